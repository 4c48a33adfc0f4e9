"""Symptoms that are only logged: warnings, and Dynamo's recompiles and graph breaks."""

import re

from repromatrix.judge.evidence import LOG_PREFIX, WARNING_PLACE, Evidence
from repromatrix.judge.patterns import fits_message
from repromatrix.model.reason import Code, Reason
from repromatrix.model.symptom import BreaksGraph, Declared, Recompiles, Warns
from repromatrix.model.text import count, first_line

Logged = Warns | Recompiles | BreaksGraph

# The class, and the message with the few lines that may continue it.
_WARNING = re.compile(
    rf"^{WARNING_PLACE}([A-Z]\w*): (?=(.*(?:\n(?!{WARNING_PLACE}).+){{0,4}}))", re.MULTILINE
)
_LOGGED = re.compile(
    rf"^{LOG_PREFIX}[^\]\n]{{0,300}}\] (?:\[[\d/_!]+\] )?(?:Warning: )?(.*)", re.MULTILINE
)
_HIDDEN_BY_PYTHON = ("DeprecationWarning", "PendingDeprecationWarning", "ResourceWarning")


def warnings_in(text: str) -> list[tuple[str, str]]:
    """Lists each warning's class and message. One in torch's log counts as a plain Warning."""
    logged = [("Warning", message) for level, message in _LOGGED.findall(text) if level == "W"]
    return [*_WARNING.findall(text), *logged]


def entries_in(text: str, artifact: str, opening: str) -> list[str]:
    """What one of torch's logs says, such as "recompiles". Each entry has several lines."""
    rows = map(str.strip, re.findall(rf"\[__{artifact}(?:_verbose)?\](.*)", text))
    entries = "\n".join(["", *filter(None, rows)]).split(f"\n{opening}")[1:]
    return [opening + entry for entry in entries]


def recompiles_in(text: str) -> list[str]:
    return entries_in(text, "recompiles", "Recompiling function")


def graph_breaks_in(text: str) -> list[str]:
    return entries_in(text, "graph_breaks", "Graph break")


def shown_in_log(wanted: Logged, evidence: Evidence) -> Reason | None:
    entries = _entries(wanted, evidence)
    matches = [entry for entry in entries if fits_message(wanted, entry)]
    is_shown = matches and len(entries) >= _least(wanted)
    return _describe(wanted, entries, matches[-1]) if is_shown else None


def doubt_about_log(wanted: Logged, evidence: Evidence, declared: Declared) -> Reason | None:
    """torch rewords its messages, so something much like the symptom is no pass."""
    if isinstance(wanted, Warns):
        return _doubt_about_warning(wanted, evidence)
    is_recompile = isinstance(wanted, Recompiles)
    if ("recompiles" if is_recompile else "graph_breaks") not in declared.logs:
        return Reason(Code.NOT_WATCHED, {"key": "recompiles" if is_recompile else "graph-break"})
    entries = _entries(wanted, evidence)
    # Where the bug is many recompiles, one is the usual step from static to dynamic shapes.
    if len(entries) < min(2, _least(wanted)):
        return None
    return Reason(Code.OTHER_ENTRY, {"entry": _describe(wanted, entries, entries[-1])})


def _doubt_about_warning(wanted: Warns, evidence: Evidence) -> Reason | None:
    probe = evidence.attempt.probe
    if wanted.warning in _HIDDEN_BY_PYTHON and "warnings" not in probe.watched:
        return Reason(Code.NOT_WATCHED, {"key": "warning"})
    words = set((wanted.message or "").split())
    given = [one for one in probe.warnings if wanted.names_a_message or not one.is_from_import]
    for name, text in [*warnings_in(evidence.output), *((g.category, g.message) for g in given)]:
        # A release may give the same message with another class.
        may_fit = wanted.names_a_message or wanted.warning in (name, "Warning")
        is_similar = 2 * len(words.intersection(text.split())) > len(words)
        if is_similar or (may_fit and fits_message(wanted, text)):
            return Reason(Code.OTHER_WARNING, {"text": first_line(text, 100)})
    return None


def _least(wanted: Logged) -> int:
    return wanted.recompiles if isinstance(wanted, Recompiles) else 1


def _entries(wanted: Logged, evidence: Evidence) -> list[str]:
    probe = evidence.attempt.probe
    if isinstance(wanted, Recompiles):
        return recompiles_in(evidence.output)
    if isinstance(wanted, BreaksGraph):
        failures = [one.message for one in probe.compile_failures if one.graph_break]
        return graph_breaks_in(evidence.output) + failures
    given = [one for one in probe.warnings if not one.is_silenced]
    printed = warnings_in(evidence.output)
    if not wanted.names_a_message:
        # Nearly any import warns of something, so only a message can name such a warning.
        imported = {first_line(one.message) for one in probe.warnings if one.is_from_import}
        given = [one for one in given if not one.is_from_import]
        printed = [(name, text) for name, text in printed if first_line(text) not in imported]
    found = [*printed, *((one.category, one.message) for one in given)]
    # A script may turn warnings into errors.
    raised = [link.message for link in evidence.links if wanted.warning in link.classes]
    return [text for name, text in found if wanted.warning in (name, "Warning")] + raised


def _describe(wanted: Logged, entries: list[str], entry: str) -> Reason:
    if isinstance(wanted, Warns):
        return Reason(Code.WARNED, {"text": f"{wanted.warning}: {first_line(entry)}"})
    causes = re.findall(r"(?m)^(?:- |(?=Graph Break Reason|Reason))(.*)", entry)
    text = first_line(causes[0] if causes else entry, 100)
    code = Code.RECOMPILED if isinstance(wanted, Recompiles) else Code.GRAPH_BROKE
    return Reason(code, {"recompiles": count(len(entries), "recompile"), "text": text})
