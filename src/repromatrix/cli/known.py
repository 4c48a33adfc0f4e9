"""`check`: lists the known bugs of one environment, and runs no case."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from rich.text import Text
from typer import Argument, Option

from repromatrix.analysis.exposure import Exposure, Risk, Setup, exposures
from repromatrix.analysis.offers import Offers
from repromatrix.analysis.verdict import Verdict
from repromatrix.cli import options as o
from repromatrix.cli.console import say, show, show_json
from repromatrix.cli.exits import finish
from repromatrix.cli.move import show_move
from repromatrix.commands import known
from repromatrix.commands.findings import Findings
from repromatrix.commands.move import MoveCheck
from repromatrix.commands.usage import read_usage
from repromatrix.matrix.axes import parse_python
from repromatrix.matrix.releases import can_compile_on
from repromatrix.report import known as words
from repromatrix.report.document import Document
from repromatrix.report.labels import bugs, torch_versions
from repromatrix.report.search import describe_bug

_checked = partial(Option, rich_help_panel="What to check")


def check(
    folders: o.Folders,
    path: Annotated[
        Path | None,
        Argument(metavar="PATH", help="Check a move for this project, or the current one."),
    ] = None,
    to: Annotated[
        str | None,
        _checked(metavar="VERSION", help="Check a move to this torch, in place of the latest."),
    ] = None,
    torch: Annotated[
        str | None,
        _checked(metavar="VERSION", help="Check this torch version, and not an installed one."),
    ] = None,
    python: Annotated[
        str | None, _checked(metavar="VERSION", help="Check it for this Python, such as 3.12.")
    ] = None,
    interpreter: Annotated[
        str | None, _checked(metavar="PATH", help="Check this environment, and not the active one.")
    ] = None,
    published: o.Published = False,
    json: o.Json = False,
) -> None:
    """List the known bugs that affect your torch, or those that a move would bring your project.

    It reads the active environment's torch, Python and libraries, and runs no case. For example:
      repromatrix check
      repromatrix check --torch 2.7.1
      repromatrix check my-project --to 2.16
    """
    usage = read_usage(path or Path()) if path or to else None
    findings = folders.findings(published)
    setup = _setup(findings.verdicts, torch, python, interpreter)
    found = exposures(bugs(findings.verdicts), setup)
    by_risk = {risk: [one for one in found if one.risk is risk] for risk in Risk}
    possible = [one.here for one in found if one.risk is not Risk.RULED_OUT]
    ends = torch_versions(findings.verdicts)
    ends = [end for end in ends if not setup.python or can_compile_on(end, setup.python)]
    offers = Offers(possible, [setup.torch, *ends])
    if usage:
        end = known.named_version((to or "latest").partition("+")[0], "--to", findings.verdicts)
        move = MoveCheck.of(possible, setup, end, usage)
        if json:
            show_json(_check_document(findings, setup, by_risk, offers) | {"move": move.document()})
        else:
            show_move(move, findings)
    elif json:
        show_json(_check_document(findings, setup, by_risk, offers))
    else:
        _show_check(findings, setup, by_risk, offers)
    (say if json else show)(f"{findings.scope} {words.describe_platforms(findings.verdicts)}")
    finish(findings.problems)


def _setup(
    verdicts: list[Verdict], torch: str | None, python: str | None, interpreter: str | None
) -> Setup:
    setup = Setup("")
    if interpreter or not torch:
        found = known.read_environment(interpreter)
        say(f"Checking {found.executable}.")
        setup = known.setup_of(found)
    if torch:
        # As torch.__version__ gives it, a version ends with its build.
        version, _, build = torch.partition("+")
        # A vendor's build, such as +5228986c39.nv25.05, does not say whether it has CUDA.
        has_cuda = build != "cpu" if re.fullmatch(r"cpu|cu\d+", build) else setup.has_cuda
        setup = replace(
            setup, torch=known.named_version(version, "--torch", verdicts), has_cuda=has_cuda
        )
    if python and (minor := parse_python(python, "--python")) != "auto":
        setup = replace(setup, python=minor)
    return setup


def _show_check(
    findings: Findings, setup: Setup, by_risk: dict[Risk, list[Exposure]], offers: Offers
) -> None:
    for risk in (Risk.AFFECTS, Risk.MAY_AFFECT):
        if by_risk[risk] or risk is Risk.AFFECTS:
            title = words.risk_title(risk, len(by_risk[risk]), setup)
            show(Text(title + (":" if by_risk[risk] else "."), "bold"))
            for one in by_risk[risk]:
                offered = offers.for_bug(one.verdict.case.id, setup.torch)
                moves = [line for line, _ in words.describe_offers(offered, setup.python)]
                (case,) = findings.document([one.verdict])["cases"]
                show(describe_bug(case, [words.exposure_note(one, setup.torch), *moves]))
            show("")
    if unknown := [one.verdict.case.id for one in by_risk[Risk.NO_VERDICT]]:
        show(f"There is no verdict on {setup.torch} for: {', '.join(unknown)}.")
    for line in words.describe_ruled_out(by_risk[Risk.RULED_OUT]):
        show(line)
    if not setup.python:
        show("A release that is offered may not run on your Python. Name that with --python.")
    if setup.packages is None:
        show("No environment was read, so the list has the bugs of libraries that you may not use.")


def _check_document(
    findings: Findings, setup: Setup, by_risk: dict[Risk, list[Exposure]], offers: Offers
) -> Document:
    def more(one: Exposure) -> Document:
        moves = list(map(words.offer_document, offers.for_bug(one.verdict.case.id, setup.torch)))
        return {"measured": one.here.at(setup.torch).is_measured, "moves": moves}

    document = findings.document([one.verdict for one in by_risk[Risk.AFFECTS]])
    for case, one in zip(document["cases"], by_risk[Risk.AFFECTS], strict=True):
        case |= more(one)
    return document | {
        "checked": {"torch": setup.torch, "python": setup.python, "cuda": setup.has_cuda},
        "may_affect": [one.verdict.case.id for one in by_risk[Risk.MAY_AFFECT]],
        "no_verdict": [one.verdict.case.id for one in by_risk[Risk.NO_VERDICT]],
        "left_out": [one.verdict.case.id for one in by_risk[Risk.RULED_OUT]],
    }
