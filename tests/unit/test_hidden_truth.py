"""Random stores, measured from a hidden true history, against all that is then claimed of them."""

import itertools
import random
from dataclasses import dataclass
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement

from repromatrix.analysis.constraint import find_constraint
from repromatrix.analysis.moves import effect_of_move
from repromatrix.analysis.needs import needed_measurements
from repromatrix.analysis.offers import Offers
from repromatrix.analysis.thinning import forgettable
from repromatrix.report.diff import diff_document
from repromatrix.report.document import status_document
from repromatrix.report.junit import junit
from repromatrix.report.labels import label_of, tally, tone_of
from repromatrix.report.releases import changes_by_release
from repromatrix.report.summary import summarise
from repromatrix.report.upgrade import upgrade_data
from support.records import observe, results_of, verdict_of

# The day on which each left main. A release's branch also takes cherry-picks.
RELEASES = {"2.8.0": 0, "2.9.0": 10, "2.9.1": 10, "2.10.0": 20, "2.11.0": 30}
NIGHTLIES = {f"2.{9 + day // 12}.0.dev202601{day:02}": day for day in range(3, 40, 4)}
VERSIONS = [*RELEASES, *NIGHTLIES]
PYTHONS, BUILDS, MACHINES = ("3.11", "3.12"), ("cu126", "cu128"), ("T4", "H100")
EVERYWHERE = list(itertools.product(PYTHONS, BUILDS, MACHINES))


@dataclass
class Truth:
    affected: set[str]
    # The Pythons, builds and machines that have the bug on those versions.
    places: set[tuple[str, str, str]]
    is_flaky: bool
    # The second release of a package fixes it, on any torch.
    has_package_fix: bool

    @classmethod
    def draw(cls, chance):
        start, end = sorted(chance.sample(range(-8, 48), 2))
        is_inverted = chance.random() < 0.25
        days = RELEASES | NIGHTLIES
        affected = {version for version in days if (start <= days[version] < end) != is_inverted}
        if chance.random() < 0.4:
            affected -= chance.choice([{"2.9.1"}, {"2.9.0", "2.9.1"}, {"2.10.0"}, {"2.11.0"}])
        axes = (
            chance.choice([axis, axis, axis[:1], axis[1:]]) for axis in (PYTHONS, BUILDS, MACHINES)
        )
        return cls(
            affected, set(itertools.product(*axes)), chance.random() < 0.2, chance.random() < 0.3
        )

    def has_bug(self, version, place, inner="1"):
        is_cured = self.has_package_fix and inner == "2"
        return version in self.affected and place in self.places and not is_cured

    def measure(self, version, place, attempts, inner="1", phase=0, **rest):
        kinds = "R" if self.has_bug(version, place, inner) else "P"
        # In turn, so that it hides from one attempt but never from the three that confirm.
        kinds = "RP" if self.is_flaky and kinds == "R" else kinds
        return [
            attempt(version, kinds[(phase + number) % len(kinds)], place, inner, **rest)
            for number in range(attempts)
        ]


def attempt(version, kind, place, inner="1", **rest):
    python, cuda, gpu = place
    return observe(
        version, kind, python=python, cuda=cuda, gpu=gpu, packages=(("inner", inner),), **rest
    )


def place_of(measurement):
    cell = measurement.trial.cell
    return cell.python, cell.cuda, measurement.conditions.host.gpu


def random_store(seed):
    chance = random.Random(seed)
    truth, records = Truth.draw(chance), []
    has_updates = chance.random() < 0.4
    for place in chance.sample(EVERYWHERE, chance.randint(1, 4)):
        coverage = chance.choice([0.2, 0.6, 1])
        for version in (one for one in VERSIONS if chance.random() < coverage):
            inner = chance.choice("12") if has_updates else "1"
            if chance.random() < 0.12:
                records.append(attempt(version, chance.choice("DUNE"), place, inner))
            else:
                attempts = chance.choice([1, 3, 3, 3, 20 if truth.is_flaky else 3])
                records += truth.measure(version, place, attempts, inner, chance.randint(0, 1))
    return truth, records


def verdict_with_nightlies(records):
    return verdict_of(records, releases=NIGHTLIES)


@pytest.fixture(params=range(120))
def world(request):
    truth, records = random_store(request.param)
    return truth, records, verdict_with_nightlies(records)


def test_no_firm_claim_contradicts_the_truth_and_all_views_agree(world):
    truth, records, verdict = world
    check_claims(truth, records, verdict)
    check_views(verdict)
    check_thinning(records, verdict)


def check_claims(truth, records, verdict):
    for timeline in (*verdict.timelines, *verdict.deciding):
        for change in (one for one in timeline.changes if one.firm):
            was, now = (side.torch in truth.affected for side in change.sides)
            assert place_of(change.before) == place_of(change.after)
            assert (was, now) == ((True, False) if change.kind == "fixed" else (False, True))
    for contrast in (one for one in verdict.contrasts if one.firm):
        assert place_of(contrast.after) not in truth.places

    # A single pass proves little if the bug is flaky, or if a package's release hides it.
    is_deceptive = truth.is_flaky or truth.has_package_fix
    for version in VERSIONS:
        finding = verdict.at(version)
        if finding.is_measured and finding.state == "affected":
            assert version in truth.affected
        if finding.is_measured and finding.is_fixed and not is_deceptive:
            assert version not in truth.affected

    constraint = find_constraint([verdict])
    for release in RELEASES if constraint.specifier else ():
        requirement = Requirement(constraint.specifier)
        if release in requirement.specifier:
            assert verdict.at(release).state != "affected"
            is_vouched_for = release not in constraint.untested and not is_deceptive
            assert not (is_vouched_for and release in truth.affected)
            if any(
                r.torch == release and r.outcome == "fails-differently" for r in verdict.results
            ):
                assert release in constraint.fails_differently["bug"]
        for python, _, _ in truth.places if requirement.marker else ():
            assert requirement.marker.evaluate({"python_version": python})


def check_views(verdict):
    (document,) = status_document([verdict], [])["cases"]
    is_green = tone_of(verdict).startswith("fixed")
    assert is_green == (document["status"].startswith("fixed") and not document["in_doubt"])
    if is_green:
        fix = verdict.deciding[0].latest_change
        assert label_of(verdict) == f"fixed {'in' if fix.exact else 'by'} {fix.after.torch}"
        assert fix.after.torch in summarise(verdict).partition(";")[0]
    if is_green and verdict.status == "fixed":
        newest = [one for one in RELEASES if verdict.at(one).is_measured][-1:]
        assert all(verdict.at(one).state != "affected" for one in newest)
    if verdict.status == "regressed-in-prerelease":
        assert verdict.deciding[0].at("2.11.0").state != "affected"

    tests = ElementTree.fromstring(junit([verdict])).iter("testcase")
    for result, test in zip(verdict.results, tests, strict=True):
        if len(test) == 0 and any(result in one.results for one in verdict.deciding):
            assert any(one.at(result.torch).state != "unknown" for one in verdict.deciding)

    (table,) = upgrade_data([verdict], VERSIONS, Offers([verdict], VERSIONS))["cases"]
    headings = changes_by_release([verdict])
    for (row, start), (column, end) in itertools.permutations(
        zip(table["rows"], VERSIONS, strict=False), 2
    ):
        move = effect_of_move(verdict, start, end)
        section = "inferred-" * move.is_inferred + move.effect
        assert table["answers"][table["table"][row][column]][0] == section
        if section == "fixes":
            assert [*tally([verdict], end)] in (["fixed"], ["not reproduced"])
        if section in ("breaks", "leaves-broken"):
            assert [*tally([verdict], end)] == ["broken"]
        is_kept = move.effect in ("breaks", "leaves-broken", "may-break")
        assert is_kept == (verdict.at(end).state == "affected")
    for version in VERSIONS:
        if any(heading.startswith("Fixed") for heading in headings[version]):
            assert [*tally([verdict], version)] == ["fixed"]
    lists = diff_document([verdict], "2.9.1", "2.11.0")
    assert not (lists["fixed"] and lists["not_measured_on_both"])


def check_thinning(records, verdict):
    def claims(one):
        (document,) = status_document([one], [])["cases"]
        timelines = [timeline for timeline in document["histories"] if timeline["changes"]]
        return document["status"], sorted(timelines, key=lambda timeline: timeline["python"])

    gone = forgettable(results_of(records, releases=NIGHTLIES), keep_newest=0)
    kept = [record for record in records if record.trial.cell.torch not in gone]
    assert claims(verdict_with_nightlies(kept)) == claims(verdict)


@pytest.mark.parametrize("seed", range(60))
def test_a_plain_history_gets_its_firm_and_exact_changes_though_each_night_has_another_machine(
    seed,
):
    chance = random.Random(seed)
    truth = Truth(Truth.draw(chance).affected, set(EVERYWHERE), False, False)

    def tonight(python="3.11"):
        return python, "cu126", chance.choice(MACHINES)

    records = [one for version in VERSIONS for one in truth.measure(version, tonight(), 1)]
    for version in chance.sample(VERSIONS, 2):
        records += truth.measure(version, tonight("3.12"), 1)
    for _ in range(3):
        _, _, machine = tonight()
        for need in needed_measurements(verdict_with_nightlies(records)):
            cell = need.trial.cell
            records += truth.measure(cell.torch, (cell.python, cell.cuda, machine), need.attempts)

    verdict = verdict_with_nightlies(records)
    assert needed_measurements(verdict) == []
    found = {
        (change.before.torch, change.after.torch)
        for change in verdict.deciding[0].changes
        if change.firm and change.exact
    }
    assert found == {
        (before, after)
        for line in (RELEASES, NIGHTLIES)
        for before, after in itertools.pairwise(line)
        if (before in truth.affected) != (after in truth.affected)
    }
    assert verdict.at("2.11.0").state == ("affected" if "2.11.0" in truth.affected else "clear")
