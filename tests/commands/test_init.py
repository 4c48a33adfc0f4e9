def test_init_overwrites_nothing_and_says_what_a_kept_noxfile_needs(workspace):
    workspace.write("matrix.yaml", "torch: [2.10]")
    workspace.write("noxfile.py", "import nox")
    output = workspace.cli("init", "--source", "git+https://host.test/repromatrix@abc")
    assert output.out.splitlines()[:2] == [
        "Kept  matrix.yaml",
        "Wrote cases/native-property-getter.py",
    ]
    assert (workspace.folder / "matrix.yaml").read_text() == "torch: [2.10]"
    assert (workspace.folder / "noxfile.py").read_text() == "import nox"
    assert '"repromatrix @ git+https://host.test/repromatrix@abc"' in output.err
    assert "Wrote" not in workspace.cli("init").out


def test_a_folder_that_cannot_be_made_is_bad_input(workspace):
    workspace.write("file", "")
    assert "Name a folder" in workspace.cli("init", "file", status=2).err


def test_the_new_matrix_takes_the_example_case(workspace, index):
    index.add_torch("2.10.0")
    workspace.cli("init", "--source", "git+https://host.test/repromatrix@abc")
    planned = workspace.cli("plan", "--torch", "2.10", "--cuda", "cpu", "--json").document
    assert [trial["case"] for trial in planned["cells"][0]["trials"]] == ["native-property-getter"]
