import signal

from hypothesis import given
from hypothesis import strategies as st

from repromatrix.analysis.thinning import forgettable
from support.records import results_of, series, verdict_of
from support.workspace import wait_until

NIGHTLIES = [f"2.17.0.dev202612{day:02}" for day in range(1, 13)]


def test_gc_previews_and_then_frees_all_but_the_sides_of_a_change(workspace, index):
    index.add_torch("2.16.0")
    index.add_torch(*NIGHTLIES[:6], channel="nightly")
    workspace.case("bug", f"import torch\nassert torch.__version__ < '{NIGHTLIES[3]}', 'the bug'")
    before = workspace.run("--torch", ",".join(NIGHTLIES[:6]), "--record-only").changes("bug")

    def files():
        return sorted(workspace.folder.parent.rglob("*.jsonl"))

    everything = files()
    preview = workspace.cli("gc", "--keep-nightlies", "1").out
    assert "6 torch builds" in preview
    assert "2 results files" in preview
    assert files() == everything

    workspace.cli("gc", "--keep-nightlies", "1", "--yes")
    assert not list(workspace.cache.rglob("version.py"))
    after = workspace.cli("status", "--json")
    measured = [result["torch"] for result in after.results("bug") if result["attempts"]]
    assert (measured, after.changes("bug")) == ([NIGHTLIES[n] for n in (0, 2, 3, 5)], before)

    workspace.case("bug", "import torch", "titel = 'x'")
    assert "No nightly is thinned" in workspace.cli("gc", "--keep-nightlies", "0", "--yes").err


def test_gc_spares_the_environment_of_a_running_attempt(workspace, index, tmp_path):
    index.add_torch("2.10.0")
    started = tmp_path / "started"
    workspace.case("bug", f"import time\nopen({str(started)!r}, 'w')\ntime.sleep(600)")
    with workspace.start("run", "--torch", "2.10") as run:
        wait_until(started.exists)
        output = workspace.cli("gc", "--yes")
        run.send_signal(signal.SIGINT)
    assert "0 torch builds" in output.out
    assert list(workspace.cache.glob("builds/*/*/lib/*/site-packages/torch"))


@given(
    st.lists(st.sampled_from(["R", "P", "RRR", "PPP", "RP", "D", "E"]), min_size=13, max_size=13)
)
def test_thinning_changes_no_status_and_no_change(kinds):
    records = series(" ".join(map(":".join, zip(["2.16.0", *NIGHTLIES], kinds, strict=True))))
    whole = verdict_of(records, releases=NIGHTLIES)
    gone = forgettable(results_of(records, releases=NIGHTLIES), keep_newest=0)
    thinned = verdict_of([r for r in records if r.trial.cell.torch not in gone], releases=NIGHTLIES)
    assert (thinned.status, thinned.timelines[0].changes) == (
        whole.status,
        whole.timelines[0].changes,
    )
