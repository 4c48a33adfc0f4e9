"""The layout of --help. It is plain text, since importing rich would double its time."""

import inspect
from collections import defaultdict
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperOption

# The order of the sections. Any other comes first, since it is the command's own.
_SHARED_SECTIONS = (
    "The bug",
    "Which versions to run on",
    "The project",
    "How to run",
    "Where to run",
    "In CI",
)
# These come with a shared group of options, and are of no use to the command.
_NOT_LISTED = {
    "plan": ("dry_run", "fail_on", "baseline"),
    "reduce": ("slower", "more_memory", "factor", "vary"),
    "test": ("cold", "on_cpu"),
}


class Command(TyperCommand):
    """Keeps the lines of the examples, and lists the options under their headings."""

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        write_description(self.help or "", formatter)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (one for one in self.params if isinstance(one, TyperArgument))
        names = (f"{one.metavar}" if one.required else f"[{one.metavar}]" for one in arguments)
        return ["[OPTIONS]", *names]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[Any]] = defaultdict(list, {"Arguments": []})
        for one in self.get_params(ctx):
            if one.name in _NOT_LISTED.get(self.name or "", ()):
                continue
            if isinstance(one, TyperArgument):
                sections["Arguments"].append((one.metavar, one.help))
            elif isinstance(one, TyperOption) and (record := one.get_help_record(ctx)):
                sections[one.rich_help_panel or ""].append((record[0], _help(one)))
        others = sections.pop("")
        for heading in _SHARED_SECTIONS:
            if heading in sections:
                sections[heading] = sections.pop(heading)
        sections["Other options" if len(sections) > 1 else "Options"] = others
        write_sections(sections, formatter)


def _help(option: TyperOption) -> str:
    if option.required:
        return f"{option.help} [required]"
    default = option.show_default if isinstance(option.show_default, str) else option.default
    defaults = " or else ".join(map(str, filter(None, [option.envvar, default])))
    variable = "$" if option.envvar else ""
    return f"{option.help} [default: {variable}{defaults}]" if defaults else f"{option.help}"


def write_description(docstring: str, formatter: Any) -> None:
    """Wraps the prose. The indented lines at the end are examples, which stay as they are."""
    prose, *examples = inspect.cleandoc(docstring).split("\n  ")
    formatter.write_paragraph()
    formatter.write_text(prose)
    for example in examples:
        formatter.write(f"  {example}\n")


def write_sections(sections: dict[str, list[Any]], formatter: Any) -> None:
    for heading, rows in sections.items():
        if rows:
            with formatter.section(heading):
                formatter.write_dl(rows, col_max=24)
