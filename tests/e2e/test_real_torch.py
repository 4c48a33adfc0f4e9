"""Real releases, from the user's own indexes."""

import ast
import os
import re
import shutil
from pathlib import Path

import pytest

from repromatrix.environments.interpreters import describe
from repromatrix.model.records import Attempt
from repromatrix.store.files import Store
from support.real_logs import FIXTURE, HAZARDS
from support.workspace import REPOSITORY, SYMPTOM, Workspace

pytestmark = pytest.mark.e2e

AS_PYTEST = """
import operator, torch
class Settings:
    gain = property(operator.attrgetter("__class__.__flags__"))
def test_gain():
    torch.compile(lambda x, settings: x * settings.gain)(torch.ones(2), Settings())
"""
# Each rank notes its variables, and rank 1 uses the store after rank 0 has ended.
RANKS = """
import os, pathlib
rank = os.environ["RANK"]
pathlib.Path({folder!r}, rank).write_text(repr(dict(os.environ)))
if rank == "1":
    from torch.distributed import TCPStore
    store = TCPStore(os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]), is_master=False)
    assert store.add("count", 2) == 2, "the bug"
"""

# So large a block comes zeroed from the system, and both eager runs would agree on it. The
# environment's variable stands for whatever the compiler leaves in memory.
UNWRITTEN = """
import os, torch
leftover = 0 if os.environ.get("TORCHDYNAMO_DISABLE") else 7
torch.compile(lambda: torch.Tensor(10**7) + leftover, backend="eager")()
"""
# Up to 2.7, making the second scheduler decays the rate once more. A compiled `gain` stays at 1.
# Recording the weights on the meta device must not break the import of Dynamo that follows.
TRAINING = """import sys, torch
torch.nn.Linear(8, 8, device="meta")
torch.ones(1)
gains = [1.0]
gain = torch.compiler.assume_constant_result(lambda: gains[-1])
model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Dropout(), torch.nn.Linear(8, 1))
optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
def loss_of(x):
    return model(x).square().mean() * gain()
if not sys.argv[1:]:
    loss_of = torch.compile(loss_of, backend="eager")
for step in range(int(sys.argv[1]) if sys.argv[1:] else 3):
    loss_of(torch.randn(4, 8)).backward()
    gradient = model[0].weight.grad
    optimizer.step()
    if step == 1:
        torch.save(model, "model.pt")
        torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5, last_epoch=1)
        gains.append(2.0)
"""


@pytest.fixture
def project(tmp_path):
    return Workspace(tmp_path, dict(os.environ))


def test_a_real_fix_is_found_across_two_releases(project):
    arguments = ["--cases", REPOSITORY / "cases", "--torch", "2.7.1,2.8.0", "--backend", "local"]
    getter = [*arguments, "--case", "native-property-getter"]
    (case,) = project.run(*getter).document["cases"]
    assert case["summary"] == "Fixed in 2.8.0; reproduces on 2.7.1."
    assert project.run(*getter).attempts == 0
    output = project.run(*arguments, "--case", "einops-rearrange-*", "--no-confirm")
    results = output.results("einops-rearrange-recompiles")
    failing = [(one["torch"], one["with"]) for one in results if one["outcome"] != "passes"]
    assert (len(results), failing) == (4, [("2.7.1", {"einops": "0.8.2"})])

    project.write("test_gain.py", AS_PYTEST)
    options = ["--torch", "2.7.1", "--backend", "local", "--reports", "tried", "--stage", "--json"]
    (result,) = project.cli("try", "test_gain.py", "--reported", "2.7.1", *options).results(
        "test_gain"
    )
    assert (result["outcome"], result["stage"]) == (
        "reproduces",
        'first fails in Dynamo (backend="eager")',
    )


@pytest.mark.skipif(not shutil.which("clang++"), reason="clang++ is not installed")
def test_inductor_works_with_clang_and_the_compiler_cache(project):
    project.case("healthy", "import torch\ntorch.compile(torch.sin)(torch.ones(64))")
    arguments = ["--torch", "2.8.0", "--backend", "local", "--record-only"]
    assert project.run(*arguments, CXX="clang++").outcomes("healthy") == ["passes"]
    records = Store(project.folder / "reports/results").records
    assert [one.had_compiler_cache for one in records if isinstance(one, Attempt)] == [True]


def test_ranks_get_the_store_and_the_variables_that_torchrun_gives(project, tmp_path):
    def variables_of_rank_1():
        return ast.literal_eval((tmp_path / "1").read_text())

    project.case("ranks", RANKS.format(folder=str(tmp_path)), f"{SYMPTOM}\nranks = 2")
    # The store has to be started in another way before 2.8.
    both = project.run("--torch", "2.7.1,2.8.0", "--backend", "local", "--record-only")
    assert both.outcomes("ranks") == ["passes", "passes"]
    ours = variables_of_rank_1()

    project.case("plain", RANKS.format(folder=str(tmp_path)))
    torchrun = ["python", "-m", "torch.distributed.run", "--nproc-per-node", "2", "repro_case.py"]
    project.cli("shell", "plain", "--torch", "2.8.0", "--backend", "local", "--", *torchrun)
    theirs = variables_of_rank_1()
    # The others are of one attempt's folder, or of a shell.
    names = [name for name in theirs if re.search("RANK|WORLD|ROLE|MASTER|ELASTIC|NCCL|OMP_", name)]
    differing = {name for name in names if ours[name] != theirs[name]}
    assert differing <= {"TORCHELASTIC_ERROR_FILE", "MASTER_PORT"}
    assert "TORCHELASTIC_USE_AGENT_STORE" in names


def test_the_recorder_finds_where_a_training_run_parts(project):
    project.write("train.py", TRAINING)
    options = ["train.py", "--backend", "local", "--json", "--torch"]
    limit = ["--no-timing", "--max-steps", "4", "--", "1000000"]
    found = project.cli("compare", *options, "2.7.1,2.8.0", *limit, status=1).document["comparison"]
    assert (found["numbers"], found["steps"]) == ("different", 4)
    assert found["first_difference"]["summary"] == (
        "train.py:19, in step 3: `ExponentialLR` sets another learning rate: "
        "0.1, where it was 0.05."
    )
    assert [(file["name"], file["loads"]) for file in found["files"]] == [("model.pt", True)]

    output = project.cli("try", *options, "2.8.0", "--differs-from-eager", "--no-confirm")
    (result,) = output.results("train")
    assert result["outcome"] == "reproduces"
    assert "the compiled call at line 14" in result["reason"]


def test_recording_leaves_the_fast_path_of_attention_on(project):
    """The bug is in that path, so a recorder that switched it off would hide the bug."""
    case = REPOSITORY / "cases/eager/encoder-attention-bias-nan.py"
    project.write("attention.py", case.read_text())
    options = ["--torch", "2.7.1", "--backend", "local", "--json", "--no-confirm"]
    (result,) = project.cli("try", "attention.py", *options, "--differs-from-eager").results(
        "attention"
    )
    assert "the fast path misread" in result["reason"]


def test_memory_that_was_never_written_is_no_difference_from_eager(project):
    project.write("unwritten.py", UNWRITTEN)
    options = ["--torch", "2.8.0", "--backend", "local", "--json", "--no-confirm"]
    output = project.cli("try", "unwritten.py", *options, "--differs-from-eager", status=1)
    assert "two eager runs differ" in output.results("unwritten")[0]["reason"]


def test_the_probe_and_the_judge_see_through_the_hazards_on_real_torch_in_docker(project, engine):
    selection = [word for name in HAZARDS for word in ("--case", name)]
    output = project.run(
        *("--cases", FIXTURE / "cases", "--torch", "2.8.0", "--backend", "docker", *selection),
        *("--python", describe(engine.plain, Path("python3")).python),
        REPROMATRIX_CACHE_DIR=str(engine.volume.cache),
    )
    assert {name: output.outcomes(name)[0] for name in HAZARDS} == HAZARDS
