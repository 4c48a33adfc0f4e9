"""The Jinja2 environment. Whatever a template prints is escaped, and made publishable first."""

import base64
import hashlib
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from repromatrix.analysis.constraint import constraint_for
from repromatrix.analysis.moves import outcome_on
from repromatrix.analysis.wording import describe_change
from repromatrix.model.cell import describe_pins
from repromatrix.model.text import count, digest
from repromatrix.privacy import publishable
from repromatrix.report import cells, details, markdown, strips, vocabulary

_FOLDER = Path(__file__).with_name("templates")
_MAX_HIGHLIGHTED = 50_000
_FUNCTIONS = (
    *(count, describe_pins, describe_change, constraint_for, outcome_on, markdown.comment),
    *(cells.anchor_of, cells.grid_of, details.compare_link, details.failures_of),
    *(details.package_differences, details.traceback_of),
    vocabulary.tone_of,
    vocabulary.stage_lines,
    *(strips.look_of, strips.marks_of, strips.spans_in_words, strips.spans_of),
    *(
        vocabulary.conditions_of,
        vocabulary.file_stem,
        vocabulary.history_label,
        vocabulary.label_of,
    ),
)


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        finalize=lambda value: publishable(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_bytecode_cache(),
    )
    environment.globals |= {function.__name__: function for function in _FUNCTIONS} | {
        "symbols": vocabulary.SYMBOLS,
        "meanings": vocabulary.MEANINGS,
        "classes": strips.OUTCOME_CLASSES,
        "stale_symbol": strips.STALE_SYMBOL,
        "asset": _asset,
        "script_hash": _script_hash,
        "highlighted": _highlighted,
        "issue_name": _issue_name,
    }
    return environment


def _bytecode_cache() -> jinja2.BytecodeCache | None:
    """Compiling the templates takes longer than rendering a small report."""
    try:
        # Jinja2 notices a changed template, but not changed options, which are in this file.
        return _Bytecode(pattern=f"repromatrix-{digest(Path(__file__).read_bytes())}-%s.cache")
    except (OSError, RuntimeError):
        return None


class _Bytecode(jinja2.FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def _asset(*names: str) -> Markup:
    """Styles and scripts are inlined, so that one page is whole wherever it is sent."""
    return Markup("\n".join((_FOLDER / name).read_text(encoding="utf-8") for name in names))


@cache
def _script_hash(script: Markup) -> str:
    """Lets a page's policy allow this script and no other."""
    return f"sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}"


def _highlighted(source: str) -> Markup:
    text = publishable(source)
    if len(text) > _MAX_HIGHLIGHTED:
        return escape(text)
    return Markup(highlight(text, PythonLexer(), HtmlFormatter(nowrap=True, classprefix="t-")))


def _issue_name(url: str) -> str:
    on_github = re.fullmatch(r"https://github\.com/([\w.-]+/[\w.-]+)/(?:issues|pull)/(\d+)\S*", url)
    return f"{on_github[1]}#{on_github[2]}" if on_github else url.partition("://")[2][:60]
