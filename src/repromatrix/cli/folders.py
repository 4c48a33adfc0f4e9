"""The options that say which cases and results to read.

`search` needs them and must start quickly, so this module imports a project only to open one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from repromatrix.cli.console import say
from repromatrix.model.errors import InputError

if TYPE_CHECKING:
    from repromatrix.commands.findings import Findings
    from repromatrix.commands.project import Project

project = partial(Option, rich_help_panel="The project")

Json = Annotated[bool, Option("--json", help="Print one JSON document on standard output.")]
Cases = Annotated[Path, project(metavar="DIR", help="Read the repro scripts from this folder.")]
Published = Annotated[
    bool,
    project("--published", help="Use repromatrix's own list of bugs, even in a project."),
]


def warn_of_damage(opened: "Project") -> "Project":
    for damage in opened.store.damage:
        say(f"warning: {damage}", "yellow")
    return opened


@dataclass
class Folders:
    cases: Cases = Path("cases")
    reports: Annotated[
        Path, project(metavar="DIR", help="Use this folder for the stored results and the report.")
    ] = Path("reports")

    def open(
        self, globs: list[str] | None = None, packages: Sequence[str] | None = None
    ) -> "Project":
        from repromatrix.commands.project import Project

        return warn_of_damage(Project.open(self.cases, self.reports, globs or [], packages))

    def are_read(self, published: bool) -> bool:
        """Whether these folders, and not the published findings, are where to look bugs up."""
        is_named = self != Folders()
        if published and is_named:
            raise InputError("--published reads no folder. Drop --cases and --reports.")
        is_project = self.cases.is_dir() and (self.reports / "results").is_dir()
        return is_named or (is_project and not published)

    def findings(self, published: bool, globs: list[str] | None = None) -> "Findings":
        from repromatrix.commands.findings import Findings, published_findings

        if self.are_read(published):
            own = Findings(self.open(globs), "project")
            if own.is_measured or globs:
                return own
            if self != Folders():
                raise InputError(
                    f"{self.reports}: holds no results for the cases in {self.cases}. "
                    "Run them, or drop --cases and --reports to use the published findings."
                )
        return published_findings(globs or [])
