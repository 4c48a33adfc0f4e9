"""The options that describe a bug, in place of its script's header."""

import sys
from dataclasses import dataclass, replace
from typing import Annotated

from repromatrix.cases.overrides import Overrides
from repromatrix.cases.schema import SymptomTable
from repromatrix.cli.options import Arguments, Env, Ranks, With, Words, bug, project, running
from repromatrix.model.errors import InputError
from repromatrix.model.symptom import LEAST_FACTOR, Symptom


@dataclass
class SymptomOptions:
    exception: Annotated[
        str | None, bug(metavar="CLASS", help="The bug raises an exception of this class.")
    ] = None
    message: Annotated[
        str | None,
        bug(metavar="TEXT", help="The bug's exception, warning or log contains this text."),
    ] = None
    output: Annotated[
        str | None, bug(metavar="TEXT", help="With the bug, the script prints this text.")
    ] = None
    differs_from_eager: Annotated[
        bool,
        bug("--differs-from-eager", help="The bug is that results differ with torch.compile."),
    ] = False
    wrong_output: Annotated[
        str | None, bug(metavar="TEXT", help="With the bug, it prints this, in any spacing.")
    ] = None
    right_output: Annotated[
        str | None, bug(metavar="TEXT", help="Without the bug, it prints this, in any spacing.")
    ] = None
    warning: Annotated[
        str | None, bug(metavar="CLASS", help="The bug is a warning of this class.")
    ] = None
    recompiles: Annotated[
        int | None,
        bug(min=1, metavar="N", help="The bug is that Dynamo recompiles N times or more."),
    ] = None
    graph_break: Annotated[bool, bug("--graph-break", help="The bug is a graph break.")] = False
    slower: Annotated[
        bool, bug("--slower", help="The bug is that the script takes longer on some versions.")
    ] = False
    more_memory: Annotated[
        bool, bug("--more-memory", help="The bug is that it needs more memory on some versions.")
    ] = False
    factor: Annotated[
        float | None,
        bug(
            metavar="RATIO",
            help="With --slower or --more-memory, ignore a smaller ratio than this.",
            show_default=str(LEAST_FACTOR),
        ),
    ] = None
    exit: Annotated[
        int | None,
        bug(metavar="STATUS", help="The bug ends the script with this status, which may be 0."),
    ] = None
    reported: Annotated[
        str | None,
        bug(
            metavar="VERSION",
            help="This torch has the bug, so a failure there is the bug.",
        ),
    ] = None
    requirements: Annotated[
        Words, project("--with", metavar="REQUIREMENT", help="The script also needs this package.")
    ] = None
    env: Annotated[
        Words, running(metavar="NAME=VALUE", help="Pass this environment variable to the script.")
    ] = None
    ranks: Ranks = None

    def overrides(self) -> Overrides:
        keys = {name: getattr(self, name, None) for name in SymptomTable.model_fields}
        if self.factor is not None:
            if not (self.slower or self.more_memory):
                raise InputError("--factor is a ratio of costs. Add --slower or --more-memory.")
            keys["slower" if self.slower else "more_memory"] = self.factor
        return Overrides(
            Symptom.of(**keys).keys,
            self.reported,
            tuple(self.requirements or ()),
            variables=tuple(self.env or ()),
            ranks=self.ranks,
        )


@dataclass
class BugOptions(SymptomOptions):
    requirements: With = None
    vary: Annotated[
        Words,
        bug(metavar="NAME=A,B", help="Run with each of a package's versions, folders or git URLs."),
    ] = None
    env: Env = None
    arguments: Arguments = None

    def overrides(self) -> Overrides:
        # A version or a second script must not quietly become the script's argument.
        if self.arguments and sys.argv[-len(self.arguments) - 1] != "--":
            raise InputError(
                f"'{self.arguments[0]}' is one word too many. Name versions with --torch, and put "
                "the script's own arguments after --."
            )
        return replace(
            super().overrides(),
            vary=tuple(self.vary or ()),
            arguments=tuple(self.arguments or ()),
        )
