"""The verdict rules, over generated histories."""

from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from repromatrix.matrix.releases import tabled_releases
from repromatrix.report.document import status_document
from support.records import observe, verdict_of

VERSIONS = ["2.7.1", "2.8.0", "2.9.0", "2.9.1", "2.10.0", "2.17.0.dev20261220"]


def attempts(kinds, versions=VERSIONS):
    one = st.tuples(
        st.sampled_from(versions), st.sampled_from(kinds), st.sampled_from(["3.11", "3.12"])
    )
    return st.lists(one, max_size=16)


def records_of(drawn):
    return [observe(torch, kind, python=python) for torch, kind, python in drawn]


def changes(verdict):
    return sorted(
        (timeline.python, c.kind, c.before.torch, c.after.torch, c.exact, c.confirmed)
        for timeline in verdict.timelines
        for c in timeline.changes
    )


@given(attempts("RRPPDUNET"), st.data())
def test_the_order_in_which_records_arrive_changes_nothing(drawn, data):
    records = records_of(drawn)
    shuffled = verdict_of(data.draw(st.permutations(records)))
    assert status_document([shuffled], []) == status_document([verdict_of(records)], [])
    assert shuffled.results == verdict_of(records).results


@given(attempts("RRPPDUNET"), st.data())
def test_the_order_in_which_attempts_ran_changes_no_verdict(drawn, data):
    first = verdict_of(records_of(drawn))
    second = verdict_of(records_of(data.draw(st.permutations(drawn))))
    assert (changes(first), first.status) == (changes(second), second.status)


@given(attempts("RP"), attempts("DUNET"), st.data())
def test_inconclusive_attempts_neither_create_nor_alter_a_change(conclusive, noise, data):
    clean = verdict_of(records_of(conclusive))
    noisy = verdict_of(records_of(data.draw(st.permutations(conclusive + noise))))
    assert (changes(noisy), noisy.status) == (changes(clean), clean.status)


@given(attempts("RDUNET") | attempts("PDUNET"))
def test_a_change_needs_both_a_reproduction_and_a_pass(drawn):
    assert changes(verdict_of(records_of(drawn))) == []


@given(attempts("RP"), attempts("RP"))
def test_stale_results_decide_nothing(current, old):
    stale = [replace(one, script="older code") for one in records_of(old)]
    assert changes(verdict_of(records_of(current) + stale)) == changes(
        verdict_of(records_of(current))
    )


@given(attempts("RRRPPPD", VERSIONS[:4]))
def test_every_change_is_borne_out_by_the_attempts_on_its_sides(drawn):
    for python, kind, before, after, exact, confirmed in changes(verdict_of(records_of(drawn))):
        broken, sound = (before, after) if kind == "fixed" else (after, before)
        assert Version(before) < Version(after)
        assert ((broken, "P", python) in drawn) == (kind == "newly-flaky")
        assert (sound, "R", python) not in drawn
        agreeing = min(drawn.count((broken, "R", python)), drawn.count((sound, "P", python)))
        assert agreeing >= (3 if confirmed else 1)
        between = [r for r in tabled_releases() if Version(before) < Version(r) < Version(after)]
        assert exact == (not between)
