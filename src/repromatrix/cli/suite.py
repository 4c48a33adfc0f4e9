"""`test`: the command that runs a project's test suite."""

import sys
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from repromatrix.analysis.suite_results import SuiteRuns
from repromatrix.cli import options as o
from repromatrix.cli.console import show, show_json
from repromatrix.cli.measuring import finish_run, show_stages_and_report, start_run, sum_up
from repromatrix.cli.progress import ConsoleProgress
from repromatrix.commands.project import Project
from repromatrix.commands.selection import Selection
from repromatrix.commands.suite import SuiteGate, default_reports
from repromatrix.commands.suite_case import NO_TESTS, SuiteRequest, suite_case
from repromatrix.model.reason import Code
from repromatrix.model.verdict import Result
from repromatrix.report.document import status_document
from repromatrix.report.reasons import describe_reason
from repromatrix.report.suite import suite_findings
from repromatrix.report.suite_site import write_suite_report
from repromatrix.report.suite_text import advice_lines, findings_lines
from repromatrix.schedule.suite import follow_suite

_tests = partial(Option, rich_help_panel="The tests")
# pytest's exit status for arguments or settings that it cannot use.
_USAGE_ERROR = 4


@dataclass
class SuiteOptions:
    words: Annotated[
        o.Words,
        Argument(
            metavar="PATH_OR_NODE_ID... -- PYTEST_ARGUMENTS",
            help="Run only these tests, and pass what follows -- to pytest.",
        ),
    ] = None
    case: Annotated[
        o.Words, _tests(metavar="GLOB", help="Run only the tests whose node ids match this.")
    ] = None
    group: Annotated[
        o.Words, _tests(metavar="NAME", help="Install this dependency group, not `test` or `dev`.")
    ] = None
    extra: Annotated[
        o.Words, _tests(metavar="NAME", help="Install this extra, not `test` or `dev`.")
    ] = None
    requirements: Annotated[
        list[Path] | None,
        _tests("--requirements", "-r", metavar="FILE", help="Install what this file lists."),
    ] = None
    env: Annotated[
        o.Words, _tests(metavar="NAME[=VALUE]", help="Pass this environment variable to the tests.")
    ] = None
    network: Annotated[
        bool, _tests("--network", help="Let the tests use the network from inside Docker.")
    ] = False

    def request(self, selection: Selection) -> SuiteRequest:
        words = self.words or []
        arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
        return SuiteRequest(
            paths=words[: len(words) - len(arguments)],
            globs=self.case or (),
            arguments=arguments,
            groups=self.group or (),
            extras=self.extra or (),
            requirement_files=self.requirements or (),
            packages=selection.all_packages(),
            variables=self.env or (),
            network=self.network,
            installs=selection.installs_torch,
        )


def test(
    suite: SuiteOptions,
    cells: o.MatrixOptions,
    how: o.SplitRunOptions,
    where: o.BackendOptions,
    reports: o.OwnReports = None,
    json: o.Json = False,
) -> None:
    """Run this project's pytest suite on several torch versions, and say what changed.

    It installs the project and its test dependencies, and needs no matrix file. For example:
      repromatrix test
      repromatrix test tests/test_ops.py --torch '>=2.7' --exact -- -m 'not slow'
    """
    request = how.request(cells.selection().with_optional_matrix(), where)
    reports, progress = reports or default_reports(), ConsoleProgress()
    with progress:
        progress.doing("Building the project")
        case = suite_case(suite.request(request.selection), reports, progress.note)
    project = o.warn_of_damage(Project.of_case(case, reports))
    if request.writes_report and not request.is_dry:
        project.check_reports()
    gate = SuiteGate(case, project, request)
    # The report and the gate are about the tests, while the run's one case is the whole suite.
    measuring = replace(request, writes_report=False, fail_on=frozenset(), baseline=None)
    run = start_run(project, measuring, progress, json, follow_suite)
    with progress:
        run.measure(follow_suite)

    sum_up(run)
    whole, tests = SuiteRuns(case, project.results).verdicts()
    if request.writes_report:
        run.report = write_suite_report(reports, whole, tests, project.store.damage)
    if json:
        show_json(status_document(tests, project.store.damage, suite=suite_findings(whole, tests)))
    findings = None if json or how.record_only else suite_findings(whole, tests)
    for text in findings_lines(findings) if findings else ():
        show(text)
    show_stages_and_report(run, json, tests)
    for text in advice_lines(findings) if findings else ():
        show(text)
    finish_run(run, gate.failures(run, tests), _bad_input(run.results), gate.needs_result(run))


def _bad_input(passes: list[Result]) -> list[str]:
    """If pytest finds no tests or refuses its arguments in every cell, the input is at fault."""
    started = [result for result in passes if result.attempts]
    if started and all(result.reason.code is Code.NO_TEST_RAN for result in started):
        return [NO_TESTS]
    if started and all(one.attempts[-1].ending.exit_code == _USAGE_ERROR for one in started):
        return [f"{describe_reason(started[-1].reason)}. Check its arguments and dependencies."]
    return []
