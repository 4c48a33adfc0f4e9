"""Chooses a draft's symptoms, from what the report shows and how its script is written."""

import ast
import itertools
import re
from dataclasses import dataclass
from functools import cached_property

from repromatrix.cases.schema import SymptomTable
from repromatrix.cases.syntax import phrase_of, prints_in
from repromatrix.intake.costs import checks_cost, cost_in, is_measurement
from repromatrix.intake.exits import UNCLEAR_ZERO, Zero, meaning_of_zero
from repromatrix.intake.outline import Outline
from repromatrix.intake.pieces import Piece
from repromatrix.intake.quotes import Quotes, introduces_the_right, quotes_in
from repromatrix.intake.repro import Repro
from repromatrix.intake.symptom import stable_phrase, symptom_in, table
from repromatrix.intake.topics import Topic, topics_of
from repromatrix.judge.evidence import without_log_noise
from repromatrix.judge.logged import graph_breaks_in, recompiles_in, warnings_in

DIFFERS_FROM_EAGER = table(differs_from_eager=True)
_ARTIFACT_LINE = re.compile(r"(?m)^.*\[__\w+\].*$")
_IN_LOGS = {Topic.RECOMPILES, Topic.GRAPH_BREAK, Topic.WARNING}
_ABOUT_ERROR = {Topic.MISSING_ERROR, Topic.WANTS_ERROR}
# Dynamo's limit, which ends the recompiles, differs between releases.
_MOST_RECOMPILES = 4
_TODOS = {
    Topic.LEAK: "its report is about a leak: give `more-memory`, or assert that nothing is left",
    Topic.WARNING: "its report is about a warning: give its class as `warning`",
    Topic.RECOMPILES: "its report is about recompiles: give their number as `recompiles`",
    Topic.GRAPH_BREAK: "its report is about a graph break: give `graph-break`",
}
_SLOW_OR_STUCK = "its report is about a long wait: give `slower`, or `hang` if it never ends"
_NO_CHECK = "it checks nothing: give `wrong-output` and `right-output`, or assert the right result"


@dataclass(frozen=True)
class _Report:
    title: str
    topics: set[Topic]
    # What is not code, the nearest to the repro first.
    pieces: list[Piece]
    repro: Repro
    outline: Outline
    quotes: Quotes
    # It quotes an error, and not as the one that is wished for or that eager gives.
    shows_own_error: bool

    @property
    def text(self) -> str:
        return "\n".join(piece.text for piece in self.pieces)

    @cached_property
    def error(self) -> SymptomTable:
        """The error that is quoted or mentioned nearest to the repro."""
        # If the script lacks a name, its own NameError must not pass for the bug.
        script = None if self.repro.undefined else self.repro.code
        texts = [*(_ARTIFACT_LINE.sub("", piece.text) for piece in self.pieces), self.title]
        return next(filter(None, (symptom_in(text, script) for text in texts)), table())

    @cached_property
    def cost(self) -> Topic | None:
        has_error = self.shows_own_error or bool(self.error.symptom.keys)
        return cost_in(self.title, self.text, self.repro.code, has_error)

    @property
    def has_result(self) -> bool:
        return self.outline.prints_results or self.outline.checks

    @property
    def is_about_values(self) -> bool:
        return Topic.VALUES in self.topics and self.has_result

    @property
    def lacks_an_error(self) -> bool:
        """Whether the bug is that nothing is raised, and the script does not check that."""
        is_contradicted = self.shows_own_error and Topic.MISSING_ERROR not in self.topics
        return bool(self.topics & _ABOUT_ERROR) and not (self.outline.checks or is_contradicted)

    def is_about_log(self, topic: Topic) -> bool:
        """Logs come with many reports. One is the bug if the title says so, or nothing else is."""
        if topic in self.topics:
            return self.outline.compiles and not self.is_about_values
        return not self.has_result and not self.topics & {Topic.RECOMPILES, Topic.GRAPH_BREAK}

    def shows_only_in_log(self, topic: Topic) -> bool:
        """Whether the title is about this log, and the report shows no other sign of the bug."""
        others = {Topic.VALUES, Topic.FAILURE, Topic.LOG_AS_SETTING}
        is_asked_for = re.search(r"TORCH_LOGS|set_logs", self.text + self.repro.code)
        is_the_evidence = not self.has_result or bool(is_asked_for and not self.quotes.wrong)
        return topic in self.topics and not self.topics & others and is_the_evidence


def choose_symptoms(
    pieces: list[Piece], repro: Repro, title: str, reported: str, outline: Outline
) -> tuple[list[SymptomTable], str]:
    """Returns the symptoms, or else a `todo` that keeps a clean end from counting as a pass."""
    after = pieces[repro.place + 1 :]
    nearest_first = [*after, *reversed(pieces[: repro.place])]
    # A comment may be about another version.
    nearest_first.sort(key=lambda piece: piece.is_comment)
    not_code = [piece for piece in nearest_first if not (piece.is_code or piece.flaw)]
    end = next((n for n, piece in enumerate(after) if piece.is_code), len(after))
    before = pieces[: repro.place]
    # Output above the script may be that of an earlier one.
    before = [] if any(piece.is_code for piece in before) else before
    quotes = quotes_in(before, after[:end], repro.code, outline.tree, reported)
    has_error = _shows_own_error(pieces)
    report = _Report(title, topics_of(title), not_code, repro, outline, quotes, has_error)
    if doubt := _ambiguity(report):
        return [], doubt
    rules = (
        _crash_in_title,
        _reversed_exit,
        _warning_in_title,
        _error,
        _missing_error,
        _recompiles,
        _graph_break,
        _printed_error,
        _printed,
        _cost,
    )
    symptoms = next(filter(None, (rule(report) for rule in rules)), [])
    return symptoms, "" if symptoms else _todo(report)


def _todo(report: _Report) -> str:
    """Returns "" if the script fails when it has the bug, so that a clean end is a pass."""
    topics, checks = report.topics, report.outline.checks
    if report.shows_own_error:
        return ""
    # A script about something else often checks, by the way, that its results agree.
    compares = re.search(r"allclose|assert_close|\.equal\(", report.repro.code)
    is_unchecked = (compares or not checks) and not topics & {Topic.FAILURE, Topic.VALUES}
    for topic, todo in _TODOS.items():
        if topic in topics and is_unchecked:
            return todo
    may_hang = re.search(r"(?i)\bhang", report.title)
    if Topic.TIME in topics and may_hang and (compares or not checks):
        return _SLOW_OR_STUCK
    prose = " ".join(piece.text for piece in report.pieces if not piece.is_comment).strip()
    fails = re.search(
        rf"(?i){Topic.FAILURE.value}|cannot|can't|raise|throw", f"{report.title} {prose}"
    )
    is_silent = Topic.VALUES in topics or (prose and not fails)
    return _NO_CHECK if is_silent and not checks else ""


def _shows_own_error(pieces: list[Piece]) -> bool:
    for previous, piece in itertools.pairwise([Piece(""), *pieces]):
        log = without_log_noise(piece.text)
        if not piece.is_code and (piece.is_block or "Traceback" in log) and symptom_in(log):
            words = "" if previous.is_code or previous.is_block else previous.text
            if not introduces_the_right(words):
                return True
    return False


def _ambiguity(report: _Report) -> str:
    """What a person must choose, since either reading could reverse the verdict."""
    # The title says that nothing is raised, and the body shows a traceback.
    if report.lacks_an_error and report.shows_own_error and not report.error.signal:
        return "" if report.outline.handlers else UNCLEAR_ZERO
    is_unclear = meaning_of_zero(report.outline.tree, report.text) is Zero.UNCLEAR
    return UNCLEAR_ZERO if is_unclear and not _caught_message(report) else ""


def _crash_in_title(report: _Report) -> list[SymptomTable]:
    """Returns the crash that the title names. A quoted exception may be the wished-for fix."""
    titled = symptom_in(report.title)
    return [titled] if titled and titled.signal else []


def _reversed_exit(report: _Report) -> list[SymptomTable]:
    if meaning_of_zero(report.outline.tree, report.text) is Zero.NO_BUG:
        return []
    # A block that catches everything exits with 0 for other errors too.
    return [table(exit=0, output=_caught_message(report))]


def _caught_message(report: _Report) -> str | None:
    """Returns the message of the reported error, if the script prints what it catches."""
    handlers = map(ast.unparse, report.outline.handlers)
    prints_error = any(re.search(r"(?s) as (\w+):.*print\(.*\b\1\b|print_exc", h) for h in handlers)
    is_the_bug = report.shows_own_error and not report.topics & _ABOUT_ERROR
    return report.error.message if prints_error and is_the_bug else None


def _error(report: _Report) -> list[SymptomTable]:
    error = report.error
    # Where an error is missing, the one that is quoted is the right behaviour.
    if not error.symptom.keys or report.cost or (report.lacks_an_error and not error.signal):
        return []
    if not error.message:
        # The script's own bare `assert` is better judged beside eager.
        return (_printed(report) if error.pattern and report.outline.checks else []) or [error]
    if report.outline.shows_caught_errors:
        return _caught_error(report, error, error.message)
    # An error that is only mentioned may come from a variant of a script that gives a wrong result.
    logs = (piece.text for piece in report.pieces if piece.is_block or "Traceback" in piece.text)
    is_only_mentioned = not any(error.message in log for log in logs)
    if is_only_mentioned and (Topic.VALUES in report.topics or report.quotes.wrong):
        return [error, *_printed(report)]
    return [error]


def _caught_error(report: _Report, error: SymptomTable, message: str) -> list[SymptomTable]:
    """The script catches errors and prints them. One that eager gives is the right behaviour."""
    before = report.text.partition(message)[0].rpartition("\n")[2]
    if re.search(r"(?i)eager|expected", before) and "compil" not in before.lower():
        return []
    if report.outline.compiles:
        return [error, table(output=message, differs_from_eager=True)]
    handlers = report.outline.handlers
    at_top = [h for node in report.outline.tree.body for h in getattr(node, "handlers", ())]
    if len(handlers) == 1 and handlers[0] in at_top:
        return [error, table(output=message)]
    # With several tries, it may be the one that did not raise that has the bug.
    return _printed(report) or [error]


def _missing_error(report: _Report) -> list[SymptomTable]:
    """Proposes `exit = 0` if the bug is a missing error and the script catches nothing."""
    return [table(exit=0)] if report.lacks_an_error and not report.outline.handlers else []


def _warning_in_title(report: _Report) -> list[SymptomTable]:
    """Picks the quoted warning that shares the most words with the title."""
    if Topic.WARNING not in report.topics or report.shows_own_error or report.is_about_values:
        return []
    found = warnings_in(re.sub(r"(?m)^[#>` ]*(?=\w*Warning: )", "unknown:0: ", report.text))
    if not found:
        return []
    words = set(re.findall(r"\w+", report.title))
    name, text = max(found, key=lambda one: len(words.intersection(re.findall(r"\w+", one[1]))))
    phrase = stable_phrase(
        re.split(r" \((?:Triggered internally|function )", text)[0], report.repro.code
    )
    if not phrase:
        return []
    is_raised = re.search(r"(simplefilter|filterwarnings)\(\s*['\"]error", report.repro.code)
    return [
        table(exception=name, message=phrase) if is_raised else table(warning=name, message=phrase)
    ]


def _recompiles(report: _Report) -> list[SymptomTable]:
    if not report.is_about_log(Topic.RECOMPILES):
        return []
    # Without a loop, even a recompile on every call may be a single one.
    has_loop = any(isinstance(node, ast.For | ast.While) for node in ast.walk(report.outline.tree))
    least = 2 if Topic.REPEATED in report.topics and has_loop else 1
    entries = recompiles_in(report.text)
    if not entries:
        # One recompile for a new size or number is the usual step to dynamic shapes.
        is_significant = least > 1 or re.search(r"dynamic ?= ?True", report.repro.code)
        is_the_bug = is_significant and report.shows_only_in_log(Topic.RECOMPILES)
        return [table(recompiles=least)] if is_the_bug else []
    # [0/7] marks the seventh recompile of a frame, of which the report may quote only a few.
    numbers = re.findall(r"\[\d+/(\d{1,4})\] \[__recompiles", report.text)
    times = max(least, len(entries), *map(int, numbers))
    guard = re.search(r"(?m)^- (?:\d+/\d+: )?(.*)", entries[-1])
    # One recompile is often right, so there it matters which guard failed.
    cause = stable_phrase(guard[1]) if guard and times == 1 else ""
    return [table(recompiles=min(times, _MOST_RECOMPILES), message=cause or None)]


def _graph_break(report: _Report) -> list[SymptomTable]:
    if not report.is_about_log(Topic.GRAPH_BREAK):
        return []
    if entries := graph_breaks_in(report.text):
        reason = re.search(r"Reason: (?:Unsupported: )?(.*)|^Graph break: (.*)", entries[0])
        cause = stable_phrase(reason[1] or reason[2] or "") if reason else ""
        return [table(graph_break=True, message=cause or None)]
    is_deliberate = "graph_break(" in report.repro.code
    is_the_bug = report.shows_only_in_log(Topic.GRAPH_BREAK) and not report.outline.checks
    return [table(graph_break=True)] if is_the_bug and not is_deliberate else []


def _printed_error(report: _Report) -> list[SymptomTable]:
    """The report is about a failure, which its script catches and prints without its class."""
    if Topic.FAILURE not in report.topics or report.topics & {*_ABOUT_ERROR, Topic.VALUES}:
        return []
    labels = {phrase_of(call.args) for call in prints_in(report.outline.handlers)} - {""}
    lines = (report.quotes.wrong or "").split("\n")
    errors = [line.removeprefix(one) for line in lines for one in labels if line.startswith(one)]
    message = stable_phrase(errors[0].strip(), report.repro.code) if len(errors) == 1 else ""
    # With several tries, the error may be the right behaviour that another one lacks.
    is_the_bug = message in report.title or len(report.outline.handlers) == 1
    return [table(output=message)] if message and is_the_bug and not report.outline.compiles else []


def _cost(report: _Report) -> list[SymptomTable]:
    if not report.cost or checks_cost(report.outline.tree, report.cost):
        return []
    return [table(slower=True) if report.cost is Topic.TIME else table(more_memory=True)]


def _printed(report: _Report) -> list[SymptomTable]:
    outline, quotes = report.outline, report.quotes
    quoted = table(wrong_output=quotes.wrong, right_output=quotes.right)
    if report.cost or (Topic.LEAK in report.topics and Topic.VALUES not in report.topics):
        is_measured = is_measurement(f"{quotes.wrong} {quotes.right}", report.repro.code)
        return [quoted] if quotes.right and not is_measured else []
    if not (report.has_result or Topic.VALUES in report.topics):
        return []
    # Equal results say nothing of a bug that is only in the logs.
    is_in_logs = bool(report.topics & _IN_LOGS) and Topic.VALUES not in report.topics
    is_eager_right = Topic.IN_EAGER_TOO not in report.topics
    if outline.compiles and is_eager_right and not outline.inspects_compiler and not is_in_logs:
        if not quotes.wrong:
            return [DIFFERS_FROM_EAGER]
        # Where the inputs are random, no run prints the reporter's right output again.
        is_repeatable = "manual_seed" in report.repro.code or "rand" not in report.repro.code
        if quotes.right and is_repeatable:
            return [DIFFERS_FROM_EAGER, quoted]
        return [DIFFERS_FROM_EAGER, table(wrong_output=quotes.wrong, differs_from_eager=True)]
    is_significant = quotes.wrong and _is_said_to_be_wrong(report)
    return [quoted] if outline.prints_results and is_significant else []


def _is_said_to_be_wrong(report: _Report) -> bool:
    """Output that nobody complains of may be healthy, or only what came before a crash."""
    if report.quotes.right or report.quotes.is_labelled:
        return True
    if isinstance(report.outline.tree.body[-1], ast.Assign):
        return False
    prose = "\n".join(piece.text for piece in report.pieces if not piece.is_block)
    complains = re.search(rf"(?i){Topic.VALUES.value}|should be", prose)
    return Topic.VALUES in report.topics or bool(complains and Topic.FAILURE not in report.topics)
