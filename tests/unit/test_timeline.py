"""What results add up to across nightlies, Pythons, builds, machines and packages."""

import pytest

from repromatrix.analysis.constraint import find_constraint
from repromatrix.analysis.moves import effect_of_move
from repromatrix.analysis.needs import needed_measurements
from repromatrix.analysis.thinning import forgettable
from repromatrix.model.records import SmokeTest
from repromatrix.report.constraint import constraint_notes
from repromatrix.report.summary import summarise
from support.records import CASE, make_case, results_of, series, verdict_of
from support.workspace import SYMPTOM


def changes(verdict):
    return [
        (change.kind, change.before.torch, change.after.torch, *change.doubts)
        for timeline in verdict.timelines
        for change in timeline.changes
    ]


def states(verdict, *versions):
    return [verdict.at(version).state for version in versions]


def needs(verdict, is_possible=lambda need: True):
    return {
        (need.trial.cell.id.removeprefix("torch"), need.attempts, *need.pins)
        for need in needed_measurements(verdict, is_possible)
    }


@pytest.mark.parametrize(
    ("text", "status", "expected"),
    [
        pytest.param(
            "2.9.0:R 2.9.1:P 2.10.0.dev1:R 2.10.0.dev2:P",
            "fixed",
            "fixed 2.9.0 2.9.1, fixed 2.10.0.dev1 2.10.0.dev2",
            id="cherry-picked",
        ),
        pytest.param(
            "2.9.0:R 2.9.1:P 2.10.0.dev1:R", "fixed", "fixed 2.9.0 2.9.1", id="only-cherry-picked"
        ),
        pytest.param(
            "2.9.1:R 2.10.0.dev1:R 2.10.0.dev2:P 2.10.0:R",
            "fixed-in-prerelease",
            "fixed 2.10.0.dev1 2.10.0.dev2",
            id="after-the-cut",
        ),
        pytest.param(
            "2.9.1:R 2.10.0:R 2.11.0.dev1:P 2.11.0.dev2:R",
            "open",
            "regressed 2.11.0.dev1 2.11.0.dev2",
            id="reverted",
        ),
        pytest.param(
            "2.8.0:R 2.9.0:P 2.10.0:P 2.11.0.dev1:R",
            "regressed-in-prerelease",
            "fixed 2.8.0 2.9.0, regressed 2.10.0 2.11.0.dev1",
            id="back-on-main",
        ),
        pytest.param(
            "2.9.0:P 2.10.0.dev1:P 2.10.0.dev2:R 2.10.0:P",
            "regressed-in-prerelease",
            "regressed 2.10.0.dev1 2.10.0.dev2",
            id="broken-after-the-cut",
        ),
        pytest.param(
            "2.9.0.dev1:R 2.9.0.dev2:P 2.9.0:P 2.10.0:R",
            "regressed",
            "fixed 2.9.0.dev1 2.9.0.dev2, regressed 2.9.0 2.10.0",
            id="old-nightlies",
        ),
        pytest.param(
            "2.9.0.dev1:R 2.9.0:P 2.10.0:P", "fixed", "fixed 2.9.0.dev1 2.10.0", id="only-on-main"
        ),
        pytest.param(
            "2.9.0:R 2.9.1:P 2.10.0.dev1:R 2.10.0:P 2.11.0.dev2:R",
            "fixed",
            "fixed 2.9.0 2.9.1",
            id="main-never-passed",
        ),
        pytest.param(
            "2.8.0:P 2.9.0.dev1:R 2.9.0:P 2.10.0.dev2:R",
            "regressed-in-prerelease",
            "regressed 2.8.0 2.9.0.dev1",
            id="reverted-on-the-branch",
        ),
        pytest.param(
            "2.9.0.dev1:R 2.9.0.dev2:P 2.9.0:P 2.9.1:R",
            "regressed",
            "fixed 2.9.0.dev1 2.9.0.dev2, regressed 2.9.0 2.9.1",
            id="broken-by-a-patch",
        ),
        pytest.param(
            "2.10.0.dev1:R 2.11.0rc:P",
            "fixed-in-prerelease",
            "fixed 2.10.0.dev1 2.11.0rc",
            id="only-a-candidate-passes",
        ),
        pytest.param(
            "2.9.0:R 2.10.0.dev1:P 2.10.0:R 2.11.0:R", "open", "", id="one-old-passing-nightly"
        ),
    ],
)
def test_releases_and_main_are_two_lines(text, status, expected):
    verdict = verdict_of(series(text) + series(text) + series(text))
    assert (verdict.status, ", ".join(map(" ".join, changes(verdict)))) == (status, expected)


def test_a_fix_that_main_lacks_is_told_and_caps_the_constraint():
    verdict = verdict_of(series("2.15.0:RRR 2.16.0:PPP 2.17.0.dev1:R"))
    assert summarise(verdict).endswith("the newest nightly still has it.")
    assert find_constraint([verdict]).specifier == "torch>=2.16.0,<=2.16.0"


def test_a_release_does_not_lie_between_two_nightlies():
    nightlies = ("2.10.0.dev20251210", "2.11.0.dev20251211")
    verdict = verdict_of(series("{}:R {}:P".format(*nightlies)), releases=nightlies)
    assert verdict.timelines[0].changes[0].exact


def test_a_version_follows_from_both_of_its_neighbours_or_is_unknown():
    verdict = verdict_of(series("2.4.0:R 2.6.0:RRR 2.8.0:PPP 2.9.1:D 2.11.0:P"))
    versions = "2.3.0", "2.5.0", "2.7.0", "2.9.0", "2.9.1", "2.12.0", "2.10.0.dev1"
    assert states(verdict, *versions) == [
        *("unknown", "affected", "unknown", "clear"),
        *("unknown", "unknown", "unknown"),
    ]
    assert not any(verdict.at(version).is_measured for version in versions)


@pytest.mark.parametrize(
    ("old", "new", "doubt"),
    [
        ({"packages": (("inner", "1"),)}, {"packages": (("inner", "2"),)}, "package"),
        ({"packages": (("sympy", "1"),)}, {"packages": (("sympy", "2"),)}, "package"),
        ({"packages": (("nvidia-ml-py", "1"),)}, {"packages": (("nvidia-ml-py", "2"),)}, "package"),
        ({"packages": (("extra", "1"),), "source": "image"}, {"source": "image"}, "package"),
        (
            {"packages": (("requests", "1"), ("torchvision", "1"))},
            {"packages": (("torchvision", "2"),)},
            None,
        ),
        ({"gpu": "T4"}, {"gpu": "H100"}, "machine"),
        ({"driver": "570"}, {"driver": "580"}, "machine"),
        ({"instruction_sets": "avx2 avx512f"}, {"instruction_sets": "avx2"}, "machine"),
        ({"cuda": "cu126"}, {"cuda": "cu128"}, "build"),
        ({}, {"cold": True}, "set-up"),
        ({}, {"source": "pypi"}, "set-up"),
        ({}, {"instruction_sets": "avx2"}, None),
        ({"cuda": "cu126", "source": "pypi"}, {"cuda": "cu128", "source": "pypi"}, None),
        ({"packages": (("torchvision", "1"),)}, {"packages": (("torchvision", "2"),)}, None),
        ({"packages": (("nvidia-cudnn-cu12", "9"), ("triton", "3"))}, {}, None),
        (
            {"packages": (("sympy", "1"),), "smoke_test": SmokeTest(torch_requires=("sympy==1",))},
            {"packages": (("sympy", "2"),)},
            None,
        ),
        ({}, {"packages": (("new", "2"),), "smoke_test": SmokeTest(torch_requires=("new",))}, None),
        (
            {"packages": (("sympy", "1"),), "smoke_test": SmokeTest(torch_requires=("sympy>=1",))},
            {"packages": (("sympy", "2"),), "smoke_test": SmokeTest(torch_requires=("sympy>=1",))},
            "package",
        ),
    ],
)
def test_what_else_differs_is_a_doubt_unless_it_is_part_of_torch(old, new, doubt):
    verdict = verdict_of(series("2.7.1:RRR", **old) + series("2.8.0:PPP", **new))
    assert changes(verdict) == [("fixed", "2.7.1", "2.8.0", *filter(None, [doubt]))]
    assert states(verdict, "2.8.0") == ["unknown" if doubt else "clear"]


def test_measuring_both_sides_on_one_machine_removes_the_doubt():
    nights = series("2.7.1:R", gpu="A") + series("2.8.0:P", gpu="B")
    assert needs(verdict_of(nights)) == {("2.7.1-py3.11-cpu", 3), ("2.8.0-py3.11-cpu", 3)}
    verdict = verdict_of(nights + series("2.7.1:RRR 2.8.0:PPP", gpu="C"))
    assert (changes(verdict), needs(verdict)) == ([("fixed", "2.7.1", "2.8.0")], set())


def test_the_older_side_gets_the_newer_packages_or_else_the_reverse():
    old, new = (("inner", "1"),), (("inner", "2"),)
    records = series("2.7.1:RRR", packages=old) + series("2.8.0:PPP", packages=new)
    verdict = verdict_of(records)
    pinned = {("2.7.1-py3.11-cpu", 3, "inner==2"), ("2.8.0-py3.11-cpu", 3)}
    assert needs(verdict) == pinned
    assert ("2.8.0-py3.11-cpu", 3, "inner==1") in needs(verdict, lambda n: "inner==2" not in n.pins)
    assert needs(verdict, lambda need: not need.pins) == set()
    records += series("2.7.1:R", packages=new, pins=("inner==2",))
    assert needs(verdict_of(records)) == pinned
    records += series("2.7.1:RR", packages=new, pins=("inner==2",))
    assert changes(verdict_of(records)) == [("fixed", "2.7.1", "2.8.0")]


def test_two_cuda_builds_are_bridged_by_one_that_both_versions_have():
    verdict = verdict_of(series("2.7.1:RRR", cuda="cu126") + series("2.8.0:PPP", cuda="cu128"))
    assert needs(verdict) == {("2.7.1-py3.11-cu126", 3), ("2.8.0-py3.11-cu126", 3)}
    is_built = lambda need: need.trial.cell.id != "torch2.8.0-py3.11-cu126"  # noqa: E731
    assert needs(verdict, is_built) == {("2.7.1-py3.11-cu128", 3), ("2.8.0-py3.11-cu128", 3)}


@pytest.mark.parametrize(
    ("home", "away"),
    [({"gpu": "T4"}, {"gpu": "H100"}), ({"cuda": "cu126"}, {"cuda": "cu128"})],
    ids=["machine", "build"],
)
def test_a_place_that_never_had_the_bug_clears_no_release(home, away):
    records = series("2.10.0:RRR 2.12.0:PPP", **home) + series("2.11.0:PPP 2.13.0:P", **away)
    verdict = verdict_of(records)
    assert changes(verdict) == [("fixed", "2.10.0", "2.12.0")]
    assert states(verdict, "2.11.0", "2.12.0", "2.13.0") == ["unknown", "clear", "unknown"]
    assert find_constraint([verdict]).specifier == "torch>=2.12.0"
    assert {cell.partition("-")[0] for cell, _ in needs(verdict)} == {"2.10.0", "2.11.0", "2.13.0"}

    shown_there_too = verdict_of(records + series("2.10.0:RRR", **away))
    assert changes(shown_there_too) == [("fixed", "2.10.0", "2.11.0")]
    assert states(shown_there_too, "2.13.0") == ["clear"]
    spared = verdict_of(records + series("2.10.0:PPP", **away))
    assert (states(spared, "2.11.0", "2.13.0"), needs(spared)) == (["unknown"] * 2, set())


def test_a_machine_that_was_fixed_earlier_does_not_speak_for_another():
    records = series("2.9.1:RRR 2.10.0:RRR", gpu="T4")
    records += series("2.9.1:RRR 2.10.0:PPP 2.11.0:PPP", gpu="H100")
    verdict = verdict_of(records)
    assert (verdict.status, states(verdict, "2.10.0", "2.11.0")) == (
        "open",
        ["affected", "unknown"],
    )


@pytest.mark.parametrize("sparse", ["2.9.1:R", "2.5.1:R", "2.5.1:R 2.10.0:R"])
def test_a_sparse_second_python_hides_no_fix_and_is_named(sparse):
    verdict = verdict_of(series("2.9.1:R 2.10.0:RRR 2.11.0:PPP") + series(sparse, python="3.12"))
    assert (verdict.status, verdict.fixed_from) == ("fixed", "2.11.0")
    assert summarise(verdict).endswith("Python 3.12 had it too, and has not been seen to pass.")
    assert find_constraint([verdict]).assumed_pythons == {"bug": ["3.12"]}


@pytest.mark.parametrize("other", ["2.11.0:R", "2.12.0:R"])
def test_a_python_that_still_has_the_bug_keeps_it_open(other):
    verdict = verdict_of(series("2.10.0:RRR 2.11.0:PPP") + series(other, python="3.12"))
    assert (verdict.status, find_constraint([verdict]).specifier) == ("open", None)
    assert "on Python 3.11, fixed in 2.11.0" in summarise(verdict)


def test_only_on_one_python_needs_evidence_and_then_gives_a_marker():
    records = series("2.10.0:RRR 2.11.0:PPP", python="3.12") + series("2.10.0:P 2.11.0:P")
    unsure = verdict_of(records)
    assert summarise(unsure).startswith("Only on Python 3.12 (unconfirmed): fixed in 2.11.0")
    assert find_constraint([unsure]).specifier == "torch>=2.11.0"
    assert ("2.10.0-py3.11-cpu", 3) in needs(unsure)

    sure = verdict_of(records + series("2.10.0:PP"))
    assert summarise(sure).startswith("Only on Python 3.12: fixed in 2.11.0")
    assert find_constraint([sure]).specifier == 'torch>=2.11.0; python_version != "3.11"'
    case = make_case(name="everywhere")
    general = verdict_of(series("2.7.1:RRR 2.8.0:PPP", case=case), case)
    assert find_constraint([sure, general]).specifier.splitlines() == [
        "torch>=2.8.0",
        'torch>=2.11.0; python_version != "3.11"',
    ]


def test_only_with_a_library_is_not_said_of_two_machines():
    case = make_case(SYMPTOM + '\nvary = { lib = ["1", "2"] }')
    records = series("2.8.0:RRR", case=case, vary=(("lib", "1"),), gpu="T4")
    records += series("2.8.0:PPP", case=case, vary=(("lib", "2"),), gpu="H100")
    assert summarise(verdict_of(records, case)).startswith("Only with lib 1 (unconfirmed)")


@pytest.mark.parametrize(
    ("bug", "own", "machine", "works"),
    [
        ("RRR", "PPP", "", True),
        ("RRR", "P", "", False),
        ("R", "PPP", "", False),
        ("RRR", "PPP", "B", False),
    ],
)
def test_a_workaround_needs_the_evidence_of_a_fix(bug, own, machine, works):
    fix = make_case('workaround-for = "bug"', name="fix")
    records = series(f"2.8.0:{bug}") + series(f"2.8.0:{own}", case=fix, gpu=machine)
    verdict = verdict_of(records, fix, [CASE])
    assert ("works" in summarise(verdict)) == works
    assert verdict.is_doubtful_pass(verdict.results[0]) != works
    assert {need.trial.case for need in needed_measurements(verdict)} == (
        set() if works else {"bug", "fix"}
    )


def test_a_newly_flaky_bug_asks_for_twenty_attempts_on_each_side():
    verdict = verdict_of(series("2.7.1:PPP 2.8.0:RPP"))
    assert changes(verdict) == [("newly-flaky", "2.7.1", "2.8.0", "too-few-attempts")]
    assert needs(verdict) == {("2.7.1-py3.11-cpu", 20), ("2.8.0-py3.11-cpu", 20)}


def test_a_constraint_excludes_or_names_each_release_that_fails_in_another_way():
    records = series("2.9.1:RRR 2.10.0:PPP 2.11.0:D 2.12.0:P") + series("2.12.0:D", python="3.13")
    found = find_constraint([verdict_of(records)])
    assert found.specifier == "torch>=2.10.0,!=2.11.*"
    assert constraint_notes(found) == ["bug fails in another way on 2.11.0 and 2.12.0."]


def test_a_change_on_main_does_not_decide_a_move_between_releases():
    records = series("2.9.1:R 2.10.0:P") + series("2.10.0.dev1:RRR 2.10.0.dev2:PPP")
    assert effect_of_move(verdict_of(records), "2.9.1", "2.10.0").effect == "unmeasured"


def test_an_old_firm_change_does_not_vouch_for_a_move_across_a_doubtful_one():
    records = series("2.7.1:PPP 2.8.0:RRR 2.9.1:PPP") + series("2.10.0:R 2.11.0.dev1:R")
    assert effect_of_move(verdict_of(records), "2.7.1", "2.10.0").effect == "may-break"
    on_main = verdict_of(series("2.8.0:RRR 2.9.0:PPP 2.10.0.dev1:R"))
    assert effect_of_move(on_main, "2.9.0", "2.10.0.dev1").effect == "may-break"


def test_a_bug_that_has_become_rare_is_not_fixed():
    verdict = verdict_of(series(f"2.8.0:{'R' * 20} 2.9.0:R{'P' * 39} 2.10.0:{'P' * 20}"))
    assert (verdict.status, changes(verdict)) == ("flaky", [])


def test_a_constraint_admits_no_untested_release_once_main_has_the_bug():
    verdict = verdict_of(series("2.9.1:P 2.10.0.dev1:PPP 2.10.0.dev2:RRR"))
    assert find_constraint([verdict]).specifier == "torch<2.10.0"


def test_a_constraint_excludes_a_release_that_fails_otherwise_on_a_python_that_had_the_bug():
    records = series("2.9.1:RRR 2.10.0:PPP 2.11.0:P 2.12.0:D")
    verdict = verdict_of(records + series("2.9.1:R 2.10.0:D", python="3.12"))
    assert find_constraint([verdict]).specifier == "torch>=2.11.0,!=2.12.0"
    assert "Python 3.12 had it too" in summarise(verdict)


def test_only_with_a_library_is_in_doubt_while_numpy_differs_too():
    case = make_case(SYMPTOM + '\nvary = { lib = ["1", "2"] }')
    records = series("2.8.0:RRR", case=case, vary=(("lib", "1"),), packages=(("numpy", "1"),))
    records += series("2.8.0:PPP", case=case, vary=(("lib", "2"),), packages=(("numpy", "2"),))
    assert needs(verdict_of(records, case)) >= {("2.8.0-py3.11-cpu", 3, "numpy==2")}


@pytest.mark.parametrize("library", ["lib", "numpy"])
def test_the_varied_library_is_no_doubt_when_it_is_also_a_dependency(library):
    case = make_case(SYMPTOM + f'\nvary = {{ {library} = ["1", "2"] }}', dependencies=[library])
    records = series("2.8.0:RRR", case=case, vary=((library, "1"),))
    records += series("2.8.0:PPP", case=case, vary=((library, "2"),))
    verdict = verdict_of(records, case)
    assert summarise(verdict).startswith(f"Only with {library} 1:")
    assert needs(verdict) == set()


@pytest.mark.parametrize(
    ("library", "asked", "works"),
    [("lib", "lib<2", True), ("numpy", "numpy<2", True), ("lib", "lib>=1", False)],
)
def test_a_workaround_may_be_another_version_but_only_on_purpose(library, asked, works):
    bug = make_case(dependencies=[library])
    fix = make_case('workaround-for = "bug"', name="fix", dependencies=[asked])
    records = series("2.8.0:RRR", case=bug, packages=((library, "2"),))
    records += series("2.8.0:PPP", case=fix, packages=((library, "1"),))
    assert ("works" in summarise(verdict_of(records, fix, [bug]))) == works


def test_nothing_more_is_asked_for_once_it_would_tell_nothing():
    old, new = (("inner", "1"),), (("inner", "2"),)
    records = series("2.9.1:RRR", packages=old) + series("2.10.0:PPP", packages=new)
    verdict = verdict_of(records + series("2.9.1:P", packages=new, pins=("inner==2",)))
    assert (needs(verdict), verdict.is_in_doubt) == (set(), True)
    assert needs(verdict_of(series("2.9.1:RRR 2.10.0:PDDDDD"))) == set()


def test_any_release_that_passed_only_on_another_machine_gets_a_control():
    records = series("2.8.0:RRR 2.9.0:PPP 2.11.0:P") + series("2.10.0:P", gpu="other")
    assert needs(verdict_of(records)) == {("2.8.0-py3.11-cpu", 1), ("2.10.0-py3.11-cpu", 1)}


NIGHTS = [f"2.17.0.dev202612{day:02}" for day in range(1, 10)]


@pytest.mark.parametrize(
    "now",
    [
        CASE,
        make_case(body="import torch\n# A comment."),
        make_case(dependencies=["einops"]),
        make_case(dependencies=["torch<2.17"]),
        make_case(SYMPTOM + '\nvary = { lib = ["1"] }'),
        make_case(SYMPTOM + '\ndevice = "cuda"'),
        make_case('symptom = { exception = "KeyError" }'),
        make_case('symptom = { warning = "UserWarning" }'),
        make_case("symptom = { differs-from-eager = true }"),
        make_case(""),
    ],
)
def test_gc_keeps_the_sides_of_a_change_whatever_was_edited_since(now):
    records = series(" ".join(map(":".join, zip(NIGHTS, "RRRRPPPPP", strict=True))))
    kept = set(NIGHTS) - forgettable(results_of(records, now), keep_newest=1)
    assert kept == {NIGHTS[0], NIGHTS[3], NIGHTS[4], NIGHTS[8]}
