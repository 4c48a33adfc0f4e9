"""Does once, in the fork server, the work with which each command would begin."""

import importlib

from pygments.lexers.python import PythonLexer

from repromatrix.cli.app import COMMANDS, load_command
from repromatrix.report.templating import _environment

for name in COMMANDS:
    load_command(name)
for name in ("repromatrix.backends.docker.backend", "support.forked"):
    importlib.import_module(name)
for name in _environment().list_templates(extensions=["html"]):
    _environment().get_template(name)
PythonLexer()
