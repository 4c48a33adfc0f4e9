"""Real releases, from the user's own indexes."""

import os
from pathlib import Path

import pytest

from repromatrix.environments.interpreters import describe
from support.real_logs import FIXTURE, HAZARDS
from support.workspace import REPOSITORY, Workspace

pytestmark = pytest.mark.e2e

AS_PYTEST = """
import operator, torch
class Settings:
    gain = property(operator.attrgetter("__class__.__flags__"))
def test_gain():
    torch.compile(lambda x, settings: x * settings.gain)(torch.ones(2), Settings())
"""


@pytest.fixture
def project(tmp_path):
    return Workspace(tmp_path, dict(os.environ))


def test_a_real_fix_is_found_across_two_releases(project):
    arguments = ["--cases", REPOSITORY / "cases", "--torch", "2.7.1,2.8.0", "--backend", "local"]
    arguments += ["--case", "native-property-getter", "--case", "einops-rearrange-*"]
    output = project.run(*arguments)
    assert (
        output.case("native-property-getter")["summary"] == "Fixed in 2.8.0; reproduces on 2.7.1."
    )
    assert output.case("einops-rearrange-recompiles")["summary"] == (
        "Only with einops 0.8.2: fixed in 2.8.0; reproduces on 2.7.1."
    )
    assert project.run(*arguments).attempts == 0

    project.write("test_gain.py", AS_PYTEST)
    options = ["--torch", "2.7.1", "--backend", "local", "--reports", "tried", "--stage", "--json"]
    (result,) = project.cli("try", "test_gain.py", "--reported", "2.7.1", *options).results(
        "test_gain"
    )
    assert (result["outcome"], result["stage"]) == (
        "reproduces",
        'first fails in Dynamo (backend="eager")',
    )


def test_the_probe_and_the_judge_see_through_the_hazards_on_real_torch_in_docker(project, engine):
    selection = [word for name in HAZARDS for word in ("--case", name)]
    output = project.run(
        *("--cases", FIXTURE / "cases", "--torch", "2.8.0", "--backend", "docker", *selection),
        *("--python", describe(engine.plain, Path("python3")).python),
        REPROMATRIX_CACHE_DIR=str(engine.volume.cache),
    )
    assert {name: output.outcomes(name)[0] for name in HAZARDS} == HAZARDS
