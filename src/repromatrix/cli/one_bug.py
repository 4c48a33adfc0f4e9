"""`try` and `bisect`: the commands that date one bug."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, NoReturn

from typer import Argument

from repromatrix.cases.overrides import Overrides
from repromatrix.cli import options as o
from repromatrix.cli.bug_options import BugOptions
from repromatrix.cli.console import say, show, show_json
from repromatrix.cli.exits import finish
from repromatrix.cli.measuring import start_run
from repromatrix.cli.next_command import (
    command_after_try,
    command_for_one_file,
    command_for_verdict,
)
from repromatrix.cli.progress import ConsoleProgress
from repromatrix.cli.review import review, to_review
from repromatrix.commands.bisect import Search, bisect_case, open_case_or_script
from repromatrix.commands.default_versions import with_device
from repromatrix.commands.library import along_library, read_library
from repromatrix.commands.runner import Runner
from repromatrix.commands.script import draft_of, open_script
from repromatrix.model.text import grouped
from repromatrix.model.verdict import MEASURED, Result, Status
from repromatrix.report import answer
from repromatrix.report.document import Document, status_document
from repromatrix.report.labels import file_stem, stage_lines
from repromatrix.report.markdown import comment
from repromatrix.report.summary import summarise
from repromatrix.report.wording import version_ranges


def try_(
    source: Annotated[
        str,
        Argument(
            metavar="SCRIPT_OR_REPORT",
            help="Run this script, folder or notebook, or the code in a report (- for stdin).",
        ),
    ],
    bug: BugOptions,
    cells: o.CellOptions,
    how: o.SweepOptions,
    where: o.BackendOptions,
    output: o.OutputOptions,
    reports: o.OwnReports = None,
    yes: o.Yes = False,
) -> None:
    """Run one script on a few torch releases, and say which of them have its bug.

    It works in any folder, and needs no project. For example:
      repromatrix try bug.py --exception RuntimeError --message 'shape mismatch'
      repromatrix try bug.py --reported 2.7.1 --torch 2.7.1,latest --with einops
      repromatrix try https://github.com/pytorch/pytorch/issues/12345 --markdown
    """
    overrides, progress = bug.overrides(), ConsoleProgress(is_brief=True)
    request, draft = how.request(cells.selection(), where), draft_of(source)
    project = o.warn_of_damage(open_script(source, overrides, reports, draft))
    run = start_run(project, request, progress, output.json)
    if shown := draft or to_review(source, project):
        review(shown, [run.runner.machine.source(cell).backend for cell in run.plan.cells], yes)
    with progress:
        run.measure()

    (verdict,) = project.verdicts()
    results = [r for r in verdict.results if r.attempts or r.trial.cell in run.plan.cells]
    lines = command_after_try(source, overrides, verdict, results)
    if output.markdown and not draft:
        lines = command_for_one_file(verdict.case) or lines
    assert run.report
    _print_answer(run.runner, results, overrides, run.report, lines, output, {}, run.failures())


def bisect(
    name: Annotated[
        str,
        Argument(metavar="CASE_OR_SCRIPT", help="Date this case, or anything that `try` takes."),
    ],
    bug: BugOptions,
    how: o.RunOptions,
    where: o.BackendOptions,
    output: o.OutputOptions,
    torch: Annotated[
        o.Words,
        o.cells(metavar="OLD,NEW", help="Search between these two.", show_default="2.3,latest"),
    ] = None,
    along: Annotated[
        str | None,
        o.cells(
            metavar="LIBRARY",
            help="Hold one torch, and search this library's releases, or git+URL@OLD..NEW.",
        ),
    ] = None,
    python: o.Python = None,
    cuda: o.Cuda = None,
    cases: o.Cases = o.Folders.cases,
    reports: o.OwnReports = None,
    yes: o.Yes = False,
) -> None:
    """Find the exact release or nightly that fixed or broke something, with few installs.

    For example:
      repromatrix bisect bug.py --reported 2.7.1 --torch 2.7.1,latest
      repromatrix bisect my-case --torch latest,nightly
      repromatrix bisect bug.py --along einops --torch 2.7.1
    """
    overrides, settings, options = bug.overrides(), where.settings(), how.options(exact=True)
    ends = [text.replace("..", ",") for text in torch or ()]
    flags = with_device(o.axes(ends, python, cuda), options)
    draft = draft_of(name)
    if library := read_library(along) if along else None:
        # The library's name alone lifts the header's pin and `vary`, and any other copy.
        overrides = replace(overrides, requirements=(*overrides.requirements, library.name))
    project, published = open_case_or_script(name, cases, reports, overrides, draft)
    if library:
        project = published = along_library(project, library, flags)
    published.check_reports()
    with ConsoleProgress(is_brief=True) as progress:
        runner = Runner(project, settings, options, progress)
    if shown := draft or to_review(name, project):
        review(shown, [runner.machine.backends.main], yes)
    with progress:
        searches = bisect_case(runner, flags)

    (verdict,) = project.verdicts()
    results = [r for r in verdict.results if r.attempts or r.trial in runner.state.visited]
    lines = [line for one in searches for line in _search_lines(one, len(searches) == 1)]
    lines += command_for_verdict("bisect", name, verdict, results)
    documents = [search.document() for search in searches]
    published.end_run()
    report = published.write_report()
    _print_answer(runner, results, overrides, report, lines, output, {"searches": documents}, {})


def _search_lines(search: Search, is_alone: bool) -> list[str]:
    target, versions, untested = search.target, search.versions, search.untested
    conditions = [f"py{target.python}", target.device, *map(" ".join, target.vary)]
    where = "" if is_alone else f" ({', '.join(conditions)})"
    inside = f"{version_ranges(untested, versions)}, and " if untested else ""
    return [
        *(f"Commits{where}: {link}" for link in search.commits),
        f"Untested{where}: {inside}all before {versions[0]} or after {versions[-1]}",
    ]


def _print_answer(
    runner: Runner,
    results: list[Result],
    overrides: Overrides,
    report: Path,
    last_lines: list[str],
    output: o.OutputOptions,
    more_json: Document,
    failures: dict[str, str],
) -> NoReturn:
    """Markdown and JSON have standard output to themselves."""
    project = runner.project
    (verdict,) = project.verdicts()
    if output.is_text:
        for line in answer.result_lines(results):
            show(line)
        # The next command says the same more briefly.
        show(f"\n{summarise(verdict, with_advice=False)}")
    elif output.markdown:
        print(comment(verdict), end="")
    else:
        show_json(status_document([verdict], project.store.damage, **more_json))
    write = show if output.is_text else say
    flags = " and ".join(f"--{key}" for key in overrides.symptom) or "its header"
    is_silent = verdict.status in (Status.INCONCLUSIVE, Status.NOT_REPRODUCED)
    for text in [
        answer.symptom_line(verdict, flags),
        *answer.cost_lines(verdict),
        *stage_lines(verdict),
        *answer.output_lines(verdict, results if is_silent else ()),
        f"Logs: {report.resolve().with_name('pages') / file_stem(verdict.case.id)}.html",
        *last_lines,
    ]:
        write(text)
    for trial, reason in runner.errors.items():
        say(f"error: {trial.cell.id}: {reason}", "red")
    for text in grouped(failures):
        say(f"--fail-on: {text}", "red")
    finish(is_good=any(result.outcome in MEASURED for result in results) and not failures)
