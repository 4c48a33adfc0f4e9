"""repromatrix bisect"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from repromatrix.analysis.wording import stretches
from repromatrix.backends.settings import BackendSettings
from repromatrix.cases.overrides import Overrides, overridden
from repromatrix.cli import answering, choices, shared
from repromatrix.cli import options as o
from repromatrix.cli.console import live_progress
from repromatrix.intake.commits import compare_nightlies
from repromatrix.matrix.axes import parse_flags
from repromatrix.model.cell import Channel
from repromatrix.model.errors import InputError
from repromatrix.model.verdict import Change, Verdict
from repromatrix.report.details import compare_link
from repromatrix.report.document import Document
from repromatrix.runner import bisect as bisecting
from repromatrix.runner.execution import executing
from repromatrix.runner.plan import Selection
from repromatrix.runner.project import Project
from repromatrix.runner.run import Options, Run
from repromatrix.runner.script import open_script
from repromatrix.runner.stages import find_stages


def bisect(
    name: Annotated[str, Argument(metavar="CASE_OR_SCRIPT")],
    arguments: o.ScriptArguments = None,
    exception: o.ExceptionName = None,
    message: o.Message = None,
    output: o.Output = None,
    reported: o.Reported = None,
    requirements: o.With = None,
    vary: o.Vary = None,
    env: o.Env = None,
    python: o.Python = None,
    cuda: o.Cuda = None,
    reports: o.OwnReports = None,
    backend: o.BackendName = "auto",
    base_image: o.BaseImage = "",
    install_network: o.InstallNetwork = "",
    jobs: o.Jobs = None,
    timeout: o.Timeout = None,
    max_disk: o.MaxDisk = None,
    max_memory: o.MaxMemory = None,
    rerun: o.Rerun = False,
    refresh: o.Refresh = False,
    stage: o.Stage = False,
    cold: o.Cold = False,
    json: o.Json = False,
    torch: Annotated[
        list[str] | None,
        Option(metavar="OLD,NEW", help="The ends, or a range.", show_default="2.3,latest"),
    ] = None,
    cases: o.Cases = o.CASES,
) -> None:
    """Find the exact release or nightly that fixed or broke something, with few installs."""
    lists = (tuple(one or ()) for one in (requirements, vary, env, arguments))
    overrides = Overrides(exception, message, output, reported, *lists)
    answering.check_arguments(overrides.arguments)
    options = Options(
        BackendSettings.read(backend, base_image, install_network),
        choices.allowance(max_memory, timeout, cold),
        choices.budget(max_disk),
        jobs or choices.default_jobs(),
        rerun,
        refresh,
        stage=stage,
    )
    ends = [text.replace("..", ",") for text in torch or ()]
    flags = parse_flags({"torch": ends, "python": python or [], "cuda": cuda or []})
    project, published = _open(name, cases, reports, overrides)
    shared.check_reports(published)
    (case,) = project.selected.cases.values()

    with live_progress(brief=True) as progress:
        run = Run(project, Selection(has_matrix=False), options, progress)
        with executing(run) as execution:
            searches = bisecting.plan_searches(execution, case, flags)
            answering.tell_notes(execution)
            for search in searches:
                bisecting.bisect(search)
            if stage:
                find_stages(execution)

    (verdict,) = project.verdicts()
    found = [_findings(search, verdict) for search in searches]
    results = [r for r in verdict.results if r.attempts or r.trial in execution.visited]
    lines = [line for one in found for line in _lines(one, is_alone=len(found) == 1)]
    lines += filter(None, [answering.command_for_symptom("bisect", verdict, results)])
    published.end_run()
    report, document = shared.publish(published), {"searches": found} if json else None
    has_measured = answering.conclude(execution, results, overrides, report, lines, document)
    raise Exit(shared.conclude([], has_measured))


def _open(
    name: str, cases: Path, reports: Path | None, overrides: Overrides
) -> tuple[Project, Project]:
    """As the options have it, and as its report shows it."""
    path = Path(name)
    is_outside = path.is_file() and not path.resolve().is_relative_to(cases.resolve())
    if is_outside or not cases.is_dir():
        project = open_script(path, overrides, reports)
        return project, project
    whole = shared.open_project(cases, reports or o.REPORTS, [name])
    case = shared.only_case(whole, name)
    if overrides.change_the_run:
        if reports:
            raise InputError("These options would replace the case's own results. Drop --reports.")
        script = next(one for one in cases.rglob("*.[pP][yY]") if one.stem == case.id)
        project = open_script(script, overrides, None)
        return project, project
    chosen = {case.id: overridden(case, overrides)}
    corpus = replace(whole.corpus, cases=whole.corpus.cases | chosen)
    return Project(corpus, replace(whole.selected, cases=chosen), whole.store, whole.reports), whole


def _findings(search: bisecting.Search, verdict: Verdict) -> Document:
    line, history = search.line, search.line.history(verdict)
    return {
        "python": line.python,
        "device": line.device,
        "with": dict(line.vary),
        "versions": search.span,
        "untested": search.untested(verdict),
        "commits": list(filter(None, map(_link, history.changes if history else ()))),
    }


def _link(change: Change) -> str | None:
    sides = (change.before, change.after)
    if all(side.trial.cell.channel is Channel.NIGHTLY for side in sides):
        commits = [side.attempts[-1].probe.commit for side in sides]
        if link := compare_nightlies(*commits):
            return link
    return compare_link(change.before.torch, change.after.torch)


def _lines(found: Document, is_alone: bool) -> list[str]:
    versions, untested = found["versions"], found["untested"]
    conditions = [f"py{found['python']}", found["device"], *map(" ".join, found["with"].items())]
    where = "" if is_alone else f" ({', '.join(conditions)})"
    inside = f"{stretches(untested, versions)}, and " if untested else ""
    return [
        *(f"Commits{where}: {link}" for link in found["commits"]),
        f"Untested{where}: {inside}all before {versions[0]} or after {versions[-1]}",
    ]
