import pytest

from support.engine import ENGINE_VARIABLES, connected


@pytest.fixture
def docker(engine, workspace):
    """The engine as the workspace's commands see it, with their volume."""
    with connected(workspace.cache) as own:
        yield own


@pytest.fixture
def new_project(workspace, index, docker, image_python):
    """A project with an empty volume."""
    workspace.env |= ENGINE_VARIABLES
    index.add_torch("2.10.0", "2.11.0")
    workspace.write("matrix.yaml", f"torch: [2.10]\npython: [{image_python}]")
    return workspace


@pytest.fixture
def project(new_project, engine):
    """It shares its builds with earlier tests, since an install takes a dozen containers."""
    new_project.env["REPROMATRIX_CACHE_DIR"] = str(engine.volume.cache)
    return new_project
