"""A project's cases, run on the maintainer's own code."""

import pytest

from support.workspace import own_package, script, standin_environment

CHECK = "import mine\nassert mine.works, 'the bug'"


@pytest.fixture
def project(workspace, index):
    index.add_torch("2.10.0")
    index.add("mine", "1.0", files={"mine.py": "works = True"})
    own_package(workspace.folder, "mine", "works = False")
    workspace.write("matrix.yaml", "torch: 2.10")
    return workspace


def with_source(source):
    header = f"# [tool.uv.sources]\n# mine = {source}\n# ///\n"
    return script(CHECK, dependencies=["mine==1.0"]).replace("# ///\n", header)


def test_results_follow_the_working_tree_and_a_known_bug_can_fail_the_run(project):
    project.case("bug", CHECK, dependencies=["mine==1.0"])
    failing = project.run("--with", ".", "--fail-on", "reproduces", status=1)
    assert "--fail-on: bug in torch2.10.0" in failing.err
    assert project.cli("status", "--json").outcomes("bug") == ["reproduces"]

    project.write("matrix.yaml", "torch: 2.10\nwith: .")
    assert project.run("--fail-on", "reproduces", status=1).attempts == 0
    project.write("mine.py", "works = True")
    assert project.run("--fail-on", "reproduces").outcomes("bug") == ["passes"]
    project.write("mine.py", "works = None")
    assert "passed, but now shows" in project.run("--fail-on", "regression", status=1).err


def test_a_header_names_a_source_and_one_that_is_missing_stops_only_its_case(project):
    project.write("cases/bug.py", with_source('{ path = "..", editable = true }'))
    project.write("cases/lost.py", with_source('{ path = "nowhere" }'))
    project.write("cases/member.py", with_source("{ workspace = true }"))
    output = project.run(status=2)
    assert "member: tool.uv.sources.mine: a workspace's members" in output.err
    assert output.outcomes("bug") == ["reproduces"]
    assert "lost: tool.uv.sources.mine: " in output.err


def test_a_package_that_came_with_a_script_is_not_built(project):
    own_package(project.folder / "cases/bug.files", "mine", "works = True")
    project.write("cases/bug.py", with_source('{ path = "bug.files" }'))
    assert "name it with --with" in project.run(status=2).err
    assert not list(project.cache.glob("own/*"))


def test_an_existing_environment_imports_the_folder_and_not_its_own_copy(project, tmp_path):
    environment = standin_environment(tmp_path / "env")
    next(environment.glob("lib/*/site-packages")).joinpath("mine.py").write_text("works = True")
    project.case("bug", CHECK)
    output = project.run("--interpreter", environment, "--with", ".")
    assert output.outcomes("bug") == ["reproduces"]
