"""The Jinja2 environment. Whatever a template prints is escaped, and made publishable first."""

import base64
import hashlib
import importlib
import re
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from repromatrix.analysis.constraint import find_constraint, requirements_for
from repromatrix.model.cell import describe_pins
from repromatrix.model.text import count, printable
from repromatrix.privacy import publishable
from repromatrix.privacy.secrets import hide_secrets

_FOLDER = Path(__file__).with_name("templates")
_MAX_HIGHLIGHTED = 50_000
# The modules of this package that the templates use, as in `labels.label_of(verdict)`.
_MODULES = """
    cells constraint cost_plot costs details labels markdown news reasons rerun search strips
    suite summary upgrade wording
""".split()  # noqa: SIM905


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        finalize=lambda value: publishable(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {n: importlib.import_module(f".{n}", __package__) for n in _MODULES} | {
        "count": count,
        "describe_pins": describe_pins,
        "find_constraint": find_constraint,
        "requirements_for": requirements_for,
        "asset": _asset,
        "script_hash": _script_hash,
        "highlighted": _highlighted,
        "issue_name": _issue_name,
    }
    return environment


def _asset(*names: str) -> Markup:
    """Styles and scripts are inlined, so that one page is whole wherever it is sent."""
    return Markup("\n".join((_FOLDER / name).read_text(encoding="utf-8") for name in names))


def _script_hash(script: Markup) -> str:
    """Lets a page's policy allow this script and no other."""
    return f"sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}"


def _highlighted(source: str) -> Markup:
    text = hide_secrets(printable(source))
    if len(text) > _MAX_HIGHLIGHTED:
        return escape(text)
    return Markup(highlight(text, PythonLexer(), HtmlFormatter(nowrap=True, classprefix="t-")))


def _issue_name(url: str) -> str:
    on_github = re.fullmatch(r"https://github\.com/([\w.-]+/[\w.-]+)/(?:issues|pull)/(\d+)\S*", url)
    return f"{on_github[1]}#{on_github[2]}" if on_github else url.partition("://")[2][:60]
