"""Symptoms that are only logged: warnings, and Dynamo's recompiles and graph breaks."""

import re

from repromatrix.judge.evidence import LOG_PREFIX, WARNING_PLACE, Evidence
from repromatrix.judge.patterns import fits_message
from repromatrix.model.case import Case, Symptom
from repromatrix.model.reason import Code, Reason
from repromatrix.model.text import count, first_line

# The class, and the message with the few lines that may continue it.
_WARNING = re.compile(
    rf"^{WARNING_PLACE}([A-Z]\w*): (?=(.*(?:\n(?!{WARNING_PLACE}).+){{0,4}}))", re.MULTILINE
)
_LOGGED = re.compile(
    rf"^{LOG_PREFIX}[^\]\n]{{0,300}}\] (?:\[[\d/_!]+\] )?(?:Warning: )?(.*)", re.MULTILINE
)


def warnings_in(text: str) -> list[tuple[str, str]]:
    """Those of torch's log have no class of their own, and so count as a plain Warning."""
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


def is_logged(symptom: Symptom) -> bool:
    return bool(symptom.warning or symptom.recompiles or symptom.graph_break)


def shown_in_log(symptom: Symptom, evidence: Evidence) -> Reason | None:
    entries = _entries(symptom, evidence)
    matches = [entry for entry in entries if fits_message(symptom, entry)]
    if not matches or len(entries) < (symptom.recompiles or 1):
        return None
    if symptom.warning:
        return Reason(Code.WARNED, {"text": f"{symptom.warning}: {first_line(matches[0])}"})
    code = Code.RECOMPILED if symptom.recompiles else Code.GRAPH_BROKE
    return Reason(code, _data(entries, matches[-1]))


def doubt_about_log(symptom: Symptom, evidence: Evidence, case: Case) -> Reason | None:
    """torch rewords its messages, so something much like the symptom is no pass."""
    logs = dict(case.variables).get("TORCH_LOGS", "")
    if symptom.recompiles and "recompiles" not in logs:
        return Reason(Code.NOT_WATCHED, {"key": "recompiles"})
    if symptom.graph_break and "graph_breaks" not in logs:
        return Reason(Code.NOT_WATCHED, {"key": "graph-break"})
    entries = _entries(symptom, evidence)
    if symptom.warning:
        words = set((symptom.message or "").split())
        texts = (message for _, message in warnings_in(evidence.output))
        alike = [text for text in texts if 2 * len(words.intersection(text.split())) > len(words)]
        return Reason(Code.OTHER_WARNING, {"text": first_line(alike[0], 100)}) if alike else None
    # Where the bug is many recompiles, one is the usual step from static to dynamic shapes.
    if len(entries) < min(2, symptom.recompiles or 1):
        return None
    code = Code.OTHER_RECOMPILES if symptom.recompiles else Code.OTHER_GRAPH_BREAK
    return Reason(code, _data(entries, entries[-1]))


def _entries(symptom: Symptom, evidence: Evidence) -> list[str]:
    if symptom.recompiles:
        return recompiles_in(evidence.output)
    if symptom.graph_break:
        failures = evidence.attempt.probe.compile_failures
        return graph_breaks_in(evidence.output) + [f.message for f in failures if f.graph_break]
    printed = warnings_in(evidence.output)
    # A script may turn warnings into errors.
    raised = [link.message for link in evidence.links if symptom.warning in link.classes]
    return [text for name, text in printed if symptom.warning in (name, "Warning")] + raised


def _data(entries: list[str], entry: str) -> dict[str, object]:
    rows = entry.split("\n")
    cause = next(
        (row for row in rows if row.startswith(("- ", "Graph Break Reason", "Reason"))), ""
    )
    text = first_line(cause.removeprefix("- ") or rows[0], 100)
    return {"recompiles": count(len(entries), "recompile"), "text": text}
