import itertools

import pytest

from support.actions import WorkflowRun, git
from support.engine import ENGINE_VARIABLES, connected
from support.workspace import FIXED_IN_2_11, SYMPTOM

ISSUE = "https://github.com/owner/repo/issues/"


class Repository:
    """A project made by `init`, and the bare repository that stands for it on GitHub."""

    def __init__(self, workspace, folder):
        self.workspace, self.folder, self.origin = workspace, folder, folder / "origin.git"
        self.numbers = itertools.count()
        git(folder, "init", "--bare", self.origin)
        git(workspace.folder, "init", "--initial-branch", "main")
        git(workspace.folder, "remote", "add", "origin", self.origin)

    def commit(self):
        git(self.workspace.folder, "add", "--all")
        git(self.workspace.folder, "commit", "--allow-empty", "--message", "A change")
        git(self.workspace.folder, "push", "origin", "main")

    def play(self, workflow="matrix.yml", only=None, **options):
        folder = self.folder / f"run-{next(self.numbers)}"
        return WorkflowRun(folder, self.origin, self.workspace.env, **options).execute(
            workflow, only
        )

    def stored(self):
        return git(self.origin, "ls-tree", "-r", "--name-only", "results").split()


@pytest.fixture
def repository(workspace, index, github, tmp_path):
    index.add_torch("2.10.0", "2.11.0")
    github.answers["issues/1"] = (200, {"state": "open"}, {})
    workspace.write("matrix.yaml", "torch: [2.10, 2.11]")
    workspace.cli("init")
    (workspace.folder / "cases/native-property-getter.py").unlink()
    workspace.case("bug", FIXED_IN_2_11, f'{SYMPTOM}\nissue = "{ISSUE}1"')
    made = Repository(workspace, tmp_path)
    made.commit()
    return made


@pytest.fixture
def with_docker(repository, engine):
    repository.workspace.env |= ENGINE_VARIABLES
    del repository.workspace.env["REPROMATRIX_BACKEND"]
    yield
    for cache in repository.folder.glob("run-*/job-*/cache"):
        with connected(cache):
            pass
