"""From pairs of versions that ran in turns to a verdict."""

from dataclasses import replace

import pytest

from repromatrix.model.cost import Turns, Usage
from repromatrix.model.errors import InputError
from repromatrix.model.reason import Code
from repromatrix.model.records import Pairing
from repromatrix.report.cost_plot import cost_plots
from repromatrix.report.costs import describe_operators
from repromatrix.report.document import status_document
from repromatrix.report.labels import label_of
from repromatrix.report.summary import summarise
from support.records import make_case, observe, verdict_of

SLOWER = make_case("symptom = { slower = true }")
MEMORY = make_case("symptom = { more-memory = true }")


def pair(older, old, newer, new, case=SLOWER, **usage):
    def used(size, number):
        size *= 1 + number / 200
        return Usage(seconds=size, memory=int(size * 10**8), **usage)

    first = observe(older, "P", case)
    turns = Turns(tuple((used(old, n), used(new, 6 - n)) for n in range(7)))
    return [first, observe(newer, "P", case, pairing=Pairing(first.trial, first.conditions, turns))]


def chain(*costs, case=SLOWER, **usage):
    versions = ["2.7.1", "2.8.0", "2.9.0", "2.9.1", "2.10.0"]
    return [
        attempt
        for n in range(len(costs) - 1)
        for attempt in pair(versions[n], costs[n], versions[n + 1], costs[n + 1], case, **usage)
    ]


def outcomes(records, case=SLOWER):
    return "".join(result.outcome[0] for result in verdict_of(records, case).results)


def reasons(records, case=SLOWER):
    return {result.reason.code for result in verdict_of(records, case).results}


def test_a_slowdown_and_its_fix_are_firm_changes_with_an_interval():
    verdict = verdict_of(chain(1, 2.4, 2.4, 2.4, 1), SLOWER)
    assert verdict.fixed_from == "2.10.0"
    assert "2.4x slower (2.4x to 2.4x) since 2.8.0" in summarise(verdict).replace("\xd7", "x")
    (case,) = status_document([verdict], [])["cases"]
    ratios = [change["cost"]["ratio"] for change in case["histories"][0]["changes"]]
    assert ratios == pytest.approx([2.4, 1 / 2.4])


def test_the_badge_the_plot_and_the_operators_tell_of_a_slowdown():
    first, second = chain(1, 3)
    fast = Usage(operators=(("aten::mm", 0.5), ("aten::add", 0.4)))
    slow = Usage(operators=(("aten::add", 2.4), ("aten::mm", 0.51)))
    pairing = replace(second.pairing, turns=replace(second.pairing.turns, profile=(fast, slow)))
    verdict = verdict_of([first, replace(second, pairing=pairing)], SLOWER)
    assert label_of(verdict) == "3.0\xd7 slower in 2.8.0"
    (plot,) = cost_plots(verdict)
    assert [(len(row.dots), row.is_costlier) for row in plot.rows] == [(7, False), (7, True)]
    assert plot.low < sorted(plot.rows[1].dots)[3][0] < plot.high
    assert describe_operators(plot.pair).endswith("2.8.0: aten::add (2.4 s against 400 ms)")


@pytest.mark.parametrize(
    ("costs", "expected"),
    [
        ((1, 1.04, 1), "ppp"),
        # A release that is faster than all before it makes none of them a regression.
        ((1, 1, 4, 4, 0.8), "pprrp"),
        # Nor does a small drift after a large fix.
        ((8, 1, 1.2), "rpp"),
        # A partial fix is no fix.
        ((1, 10, 2.5), "prr"),
    ],
)
def test_each_version_is_placed_by_the_largest_difference(costs, expected):
    assert outcomes(chain(*costs)) == expected


def test_the_reported_version_chooses_between_two_differences():
    case = make_case('reported = "2.7.1"\nsymptom = { slower = true }')
    assert outcomes(chain(2, 1, 1, case=case), case) == "rpp"
    assert outcomes(chain(2, 1, 3, case=case), case) == "rpr"


def test_a_factor_in_the_header_is_the_least_that_counts():
    case = make_case("symptom = { slower = 2.5 }")
    assert outcomes(chain(1, 2, 6, case=case), case) == "ppr"


def test_only_ratios_are_carried_from_one_pair_to_the_next():
    on_a_slow_day = pair("2.8.0", 5, "2.9.0", 5)
    assert outcomes([*pair("2.7.1", 2, "2.8.0", 1), *on_a_slow_day]) == "rpp"


def test_a_version_that_no_pair_leads_to_has_no_verdict():
    assert outcomes([*pair("2.7.1", 1, "2.8.0", 3), *pair("2.9.1", 3, "2.10.0", 3)]) == "prnn"
    assert reasons([observe("2.7.1", "P", SLOWER)]) == {Code.COST_NOT_COMPARED}


def test_a_busy_machine_gives_no_verdict_and_erases_none():
    busy = pair("2.7.1", 1, "2.8.0", 3, waited=0.5)
    assert reasons(busy) == {Code.MACHINE_BUSY}
    assert outcomes([*chain(1, 3), *chain(1, 1, waited=0.5)]) == "pr"


def test_turns_with_an_edited_script_count_for_nothing():
    edited = replace(SLOWER, digest="another")
    fresh = [observe(version, "P", edited) for version in ("2.7.1", "2.8.0")]
    assert reasons([*chain(1, 3), *fresh], edited) == {Code.COST_NOT_COMPARED}


def test_a_leak_on_every_version_is_no_pass():
    assert reasons(chain(3, 3, case=MEMORY, kept_growing=True), MEMORY) == {Code.MAY_LEAK}


def with_rounds(records, old, new):
    first, second = records
    return [first, replace(second, pairing=replace(second.pairing, turns=Turns(((old, new),) * 7)))]


def test_a_leak_that_the_peak_does_not_show_yet_is_no_pass():
    steady, leaking = Usage(memory=10**9), Usage(memory=102 * 10**7, kept_growing=True)
    assert outcomes(with_rounds(chain(1, 1, case=MEMORY), steady, leaking), MEMORY) == "pn"


@pytest.mark.parametrize(("rise", "expected"), [(2, "pr"), (1.2, "rp")])
def test_a_faster_reference_does_not_hide_a_slowdown(rise, expected):
    old = Usage(timings=(("line 5", 1), ("line 9", 3)))
    new = Usage(timings=(("line 5", rise), ("line 9", 1)))
    assert outcomes(with_rounds(chain(1, 1), old, new)) == expected


@pytest.mark.parametrize(
    ("symptom", "words"),
    [
        ("{ slower = 0.5 }", "not a ratio above 1"),
        ('{ more-memory = "much" }', "not a ratio above 1"),
        ("{ slower = true, more-memory = true }", "the only symptom"),
        ("[{ slower = true }, { hang = true }]", "the only symptom"),
    ],
)
def test_a_bad_header_is_refused(symptom, words):
    with pytest.raises(InputError, match=words):
        make_case(f"symptom = {symptom}")
