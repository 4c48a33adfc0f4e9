"""Where a bug stands on a version, the effect of an upgrade, and constraints."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement

from repromatrix.analysis.constraint import find_constraint, requirements_for
from repromatrix.analysis.moves import effect_of_move
from repromatrix.analysis.offers import Offers
from repromatrix.report.labels import finding_label
from repromatrix.report.summary import summarise
from support.records import make_case, series, verdict_of

NIGHTLY = "2.17.0.dev20261220"


def standing(verdict, version):
    return finding_label(verdict.at(version))


def constraint_for(verdict):
    return find_constraint([verdict]).specifier


@pytest.mark.parametrize(
    ("text", "stands", "effect"),
    [
        ("2.7.1:RRR 2.8.0:PPP", "fixed", "fixes"),
        ("2.7.1:R 2.8.0:P", "unknown", "unmeasured"),
        ("2.7.1:PPP 2.8.0:RRR", "broken", "breaks"),
        ("2.7.1:P 2.8.0:R", "broken", "may-break"),
        ("2.7.1:PPP 2.8.0:RP", "broken", "may-break"),
        (f"2.7.1:{'P' * 20} 2.8.0:{'RP' * 10}", "broken", "breaks"),
        (f"2.7.1:{'P' * 20} 2.8.0:R{'P' * 19}", "broken", "may-break"),
        ("2.7.1:R 2.8.0:R 2.9.0:P", "broken", "leaves-broken"),
        ("2.7.1:P 2.8.0:P", "not reproduced", "unaffected"),
        ("2.7.1:P 2.8.0:PPP 2.9.0:RRR", "not reproduced", "unaffected"),
        ("2.7.1:P 2.8.0:P 2.9.0:R", "unknown", "unmeasured"),
        ("2.6.0:R 2.7.1:P 2.8.0:D", "unknown", "unmeasured"),
        ("2.7.1:RP 2.8.0:P", "unknown", "unmeasured"),
        ("2.6.0:RRR 2.8.0:PPP", "fixed", "unmeasured"),
        ("2.6.0:PPP 2.7.0:RRR 2.8.0:R", "broken", "probably leaves-broken"),
        ("2.6.0:R 2.7.1:D 2.8.0:R", "broken", "probably leaves-broken"),
        ("2.6.0:RRR 2.7.1:P 2.8.0:RRR", "broken", "may-break"),
        ("", "unknown", "unmeasured"),
    ],
)
def test_on_2_8_and_from_2_7(text, stands, effect):
    verdict = verdict_of(series(text))
    move = effect_of_move(verdict, "2.7.1", "2.8.0")
    assert (standing(verdict, "2.8.0"), "probably " * move.is_inferred + move.effect) == (
        stands,
        effect,
    )


def test_an_offer_names_what_the_move_breaks_on_one_device_alone():
    fixed = verdict_of(series("2.7.1:RRR 2.8.0:PPP"))
    case = make_case(name="other")
    on_gpu = series("2.7.1:RRR 2.8.0:RRR", case=case, cuda="cu126")
    other = verdict_of(series("2.7.1:PPP 2.8.0:RRR", case=case) + on_gpu, case)
    (offer,) = Offers([fixed, other], ["2.7.1", "2.8.0"]).for_bug("bug", "2.7.1")
    assert effect_of_move(other, "2.7.1", "2.8.0").effect == "breaks"
    assert offer.breaks == [case]


@pytest.mark.parametrize(
    ("on_cpu", "on_gpu", "effect"),
    [
        ("2.7.1:RRR 2.8.0:RRR", "2.7.1:PPP 2.8.0:D", "leaves-broken"),
        ("2.6.0:RRR 2.9.0:RRR", "2.6.0:P 2.7.1:PPP 2.7.2:RRR 2.9.0:R", "probably breaks"),
        ("2.7.1:RRR 2.8.0:PPP", "2.5.0:RRR 2.6.0:PPP 2.9.0:P", "probably fixes"),
    ],
)
def test_one_device_shows_a_bug_but_a_fix_is_measured_only_on_all(on_cpu, on_gpu, effect):
    verdict = verdict_of(series(on_cpu) + series(on_gpu, cuda="cu126"))
    move = effect_of_move(verdict, "2.7.1", "2.8.0")
    assert "probably " * move.is_inferred + move.effect == effect


def test_a_pass_on_the_cpu_says_nothing_of_a_bug_on_the_gpu():
    verdict = verdict_of(series("2.7.1:P 2.8.0:P") + series("2.7.1:R", cuda="cu126"))
    assert standing(verdict, "2.8.0") == "unknown"
    assert effect_of_move(verdict, "2.7.1", "2.8.0").effect == "unmeasured"


@pytest.mark.parametrize(
    ("other", "stands", "effect"),
    [("2.6.0:R 2.9.0:P", "fixed", "fixes"), ("2.6.0:P 2.7.1:R", "unknown", "unmeasured")],
)
def test_one_python_speaks_for_another_only_while_they_agree(other, stands, effect):
    verdict = verdict_of(series("2.6.0:R 2.7.1:RRR 2.8.0:PPP") + series(other, python="3.12"))
    assert standing(verdict, "2.8.0") == stands
    assert effect_of_move(verdict, "2.7.1", "2.8.0").effect == effect


@pytest.mark.parametrize(
    ("text", "constraint"),
    [
        ("2.7.1:RRR 2.8.0:PPP", "torch>=2.8.0"),
        ("2.7.1:RRR 2.10.0:PPP", "torch>=2.10.0"),
        ("2.9.1:PPP 2.10.0:RRR", "torch<2.10.0"),
        ("2.8.0:PPP 2.16.0:RRR", "torch<2.9.0"),
        ("2.7.0:PPP 2.7.1:RRR 2.8.0:PPP", "torch!=2.7.1"),
        ("2.6.0:PPP 2.7.1:RRR 2.8.0:PPP", "torch!=2.7.*"),
        (f"2.16.0:PPP {NIGHTLY}:RRR", "torch<=2.16.0"),
        (f"2.16.0:RRR {NIGHTLY}:PPP", None),
        ("2.7.1:RRR 2.8.0:P", None),
        ("2.7.1:RRR", None),
        ("2.7.1:PPP", None),
    ],
)
def test_constraints(text, constraint):
    assert constraint_for(verdict_of(series(text))) == constraint


VERSIONS = ["2.6.0", "2.7.0", "2.7.1", "2.8.0", "2.9.1", "2.16.0"]
KINDS = st.lists(st.sampled_from(["RRR", "PPP", "PPP", "D", ""]), min_size=6, max_size=6)


@given(KINDS, KINDS)
def test_a_constraint_admits_no_version_on_which_the_bug_showed(first, second):
    records, broken = [], set()
    for python, kinds in (("3.11", first), ("3.12", second)):
        pairs = list(zip(VERSIONS, kinds, strict=True))
        records += series(" ".join(map(":".join, pairs)), python=python)
        broken |= {version for version, kind in pairs if kind == "RRR"}
    if constraint := constraint_for(verdict_of(records)):
        assert broken
        assert not any(version in Requirement(constraint).specifier for version in broken)


def test_a_find_constraint_names_what_it_admits_untested_and_what_it_cannot_avoid():
    def verdict(name, text):
        case = make_case(name=name)
        return verdict_of(series(text, case=case), case)

    old, new = (
        verdict("old", "2.7.1:RRR 2.8.0:PPP 2.9.1:P"),
        verdict("new", "2.8.0:P 2.9.1:PPP 2.10.0:RRR"),
    )
    found = find_constraint([old, new, verdict("open", "2.8.0:R"), verdict("unseen", "2.8.0:P")])
    assert (found.specifier, found.untested) == ("torch>=2.8.0,<2.10.0", ["2.9.0"])
    assert (found.avoided, list(found.not_avoided)) == (["old", "new"], ["open", "unseen"])
    clash = find_constraint([new, verdict("late", "2.10.0:RRR 2.11.0:PPP")])
    assert (clash.specifier, len(clash.not_avoided)) == (None, 2)


@pytest.mark.parametrize(
    ("on_3_11", "requirement"),
    [
        ("2.7.1:PPP", 'torch>=2.8.0; python_version != "3.11"'),
        ("2.7.1:P", "torch>=2.8.0  # for Python 3.12"),
        ("2.7.1:D", "torch>=2.8.0"),
    ],
)
def test_a_requirement_names_the_python_that_its_bug_may_depend_on(on_3_11, requirement):
    verdict = verdict_of(series("2.7.1:RRR 2.8.0:PPP", python="3.12") + series(on_3_11))
    constraint = find_constraint([verdict])
    assert requirements_for(verdict, constraint) == [requirement]
    assert not constraint.fails_differently


def test_a_sparse_second_python_that_agrees_does_not_tighten_a_constraint():
    records = series("2.9.1:PPP 2.10.0:RRR 2.16.0:R") + series(
        "2.8.0:PPP 2.16.0:RRR", python="3.12"
    )
    assert constraint_for(verdict_of(records)) == "torch<2.10.0"


def test_a_workaround_is_not_needed_once_the_fix_is_confirmed():
    bug, fix = make_case(), make_case('workaround-for = "bug"', name="fix")
    records = series("2.7.1:RRR 2.8.0:PPP") + series("2.7.1:P", case=fix)
    assert summarise(verdict_of(records, fix, [bug])).endswith("; removable once torch>=2.8.0.")
