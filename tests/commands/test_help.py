"""--help, --version and shell completion."""

import pytest
from typer.main import get_command

from repromatrix.cli.app import app

_TOP = get_command(app).commands
COMMANDS = {name: command for name, command in _TOP.items() if name != "ci"} | {
    f"ci {name}": command for name, command in _TOP["ci"].commands.items()
}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_and_a_sentence_for_each_option(name):
    assert f"repromatrix {name}" in COMMANDS[name].help
    for parameter in COMMANDS[name].params:
        assert parameter.help[0].isupper(), parameter.name
        assert parameter.help.endswith("."), parameter.name


def test_the_version_completion_and_an_unknown_command(workspace):
    assert workspace.cli("--version").out.startswith("repromatrix 0.")
    words = {"COMP_WORDS": "repromatrix run --confirm", "COMP_CWORD": "2"}
    completed = workspace.cli(_REPROMATRIX_COMPLETE="complete_bash", **words)
    assert completed.out.split() == ["--confirm-only"]
    assert "bisect" in workspace.cli("bisekt", status=2).err
