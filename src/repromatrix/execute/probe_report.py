"""Puts the probe's records, from all of an attempt's processes, together into one report."""

import ast
import os
import signal
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter

from repromatrix.cases.syntax import parsed
from repromatrix.execute.trace import Lines, trace_of
from repromatrix.execute.usage import usage_of
from repromatrix.model.observations import (
    Chain,
    CompileFailure,
    ExceptionInfo,
    GivenWarning,
    ProbeReport,
    Raised,
    Trace,
)
from repromatrix.model.recording import Recording, Step, Value

_Record = dict[str, Any]

_MAX_EXCEPTIONS = 32
_ADAPTER = TypeAdapter(ProbeReport)
# Not SIGTERM or SIGKILL, which are how a parent ends workers that it is done with.
_CRASHES = {one for one in signal.Signals if one.name[3:] in ("ABRT", "BUS", "FPE", "ILL", "SEGV")}


def read_probe_report(text: str, sources: Mapping[str, str], script: str) -> ProbeReport:
    """`sources` holds the case's Python files by name, and `script` names the one that was run."""
    try:
        probe = _assemble(text, sources, script)
        return _ADAPTER.validate_python(asdict(probe))
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError, OverflowError):
        # The script wrote to the probe's file. With no report, it cannot pass.
        return ProbeReport()


def _assemble(text: str, sources: Mapping[str, str], script: str) -> ProbeReport:
    records = []
    for line in text.splitlines():
        try:
            records.append(ast.literal_eval(line))
        except (SyntaxError, ValueError):
            # A process was killed while writing it.
            continue
    if not records:
        return ProbeReport()
    root = records[0]
    own = [record for record in records if record["pid"] == root["pid"]]
    end: dict[str, Any] = next((record for record in own if record["event"] == "end"), {})
    exits = [record["code"] for record in own if record["event"] == "exit"]
    workers = [record["status"] for record in records if record["event"] == "worker"]
    children = [record["status"] for record in records if record["event"] == "child"]
    facts = [record for record in records if "traced" in record]
    # A process writes all that it has seen so far each time, so its last record has it all.
    latest = list({fact["pid"]: fact for fact in facts}.values())
    by_process = sorted((one for one in latest if "steps" in one), key=lambda one: one["process"])
    followed = [fact for fact in latest if fact.get("lines")]
    # The probe names files from the script's own folder.
    folder = script[: script.rfind("/") + 1]
    lines = {name.removeprefix(folder): ["", *code.split("\n")] for name, code in sources.items()}

    def statement_of(link: _Record) -> str:
        """The innermost line of the script, or of a helper, that the exception passed through."""
        found = (lines[file][n : n + 1] for file, n in reversed(link["own_lines"]) if file in lines)
        return "".join(next(found, "")).strip()[:300]

    def as_chain(links: list[_Record]) -> Chain:
        return tuple(
            ExceptionInfo(
                tuple(link["classes"]),
                link["message"],
                link["relation"],
                link["package"],
                statement_of(link),
                link["names_own_code"],
            )
            for link in links
        )

    def as_raised(record: _Record) -> Raised:
        is_child = record["where"] == "main" and record["pid"] != root["pid"]
        return Raised("child" if is_child else record["where"], as_chain(record["links"]))

    raised = dict.fromkeys(as_raised(r) for r in records if r["event"] == "exception")
    # Past the limit, it is noise that goes.
    ranked = sorted(raised, key=lambda one: (one.where != "main", one.where == "destructor"))
    return ProbeReport(
        end=end.get("how"),
        requested_exit=exits[-1] if exits else None,
        dead_workers=tuple(
            sorted(filter(None, {*map(_worker_death, workers), *map(_crash, children)}))
        ),
        raised=tuple(ranked[:_MAX_EXCEPTIONS]),
        python=root.get("python", ""),
        torch=tuple(sorted({fact["torch"] for fact in facts} - {""})),
        cuda=next((fact["cuda"] for fact in facts if fact["cuda"]), ""),
        commit=next((fact["commit"] for fact in facts if fact["commit"]), ""),
        swapped=any(record["event"] == "swap" for record in records),
        backends=tuple(sorted({r["name"] for r in records if r["event"] == "backend"})),
        fallback_random=any(fact["fallback_random"] for fact in facts),
        failed_children=sum(record["event"] == "child" for record in own),
        exited_with_message=any(fact.get("exited_with_message") for fact in latest),
        parses=bool(raised) and parsed(sources[script]) is not None,
        trace=trace_of(_lines(followed, as_chain), sources, script) if followed else Trace(),
        warnings=tuple(
            dict.fromkeys(GivenWarning(*r["warning"]) for r in records if r["event"] == "warning")
        ),
        recording=_recording(by_process),
        logged=tuple(message for fact in by_process for message in fact["logged"]),
        usage=usage_of(records, latest),
        used_gpu=any(fact["used_gpu"] for fact in facts),
        origins=tuple(sorted({(name, path) for f in facts for name, path in f["origins"].items()})),
        traced=any(fact["traced"] for fact in facts),
        compile_failures=tuple(
            dict.fromkeys(
                # A graph break's first line says enough, and a script can have dozens.
                CompileFailure(name, text.partition("\n")[0] if is_break else text, is_break)
                for fact in facts
                for name, text, is_break in fact["compile_failures"]
            )
        ),
    )


def _lines(facts: list[_Record], as_chain: Callable[[list[_Record]], Chain]) -> Lines:
    return Lines(
        ran=[place for fact in facts for place in fact["lines"]],
        called={place for fact in facts for place in fact["calls"]},
        exceptions=[
            ((file, line), as_chain(links))
            for fact in facts
            for file, line, links in fact["passed_through"]
        ],
        put_aside=[as_chain(links) for fact in facts for links in fact["put_aside"]],
        timed_out=any(fact["timed_out"] for fact in facts),
        is_incomplete=any(fact["is_incomplete"] for fact in facts),
        output_held_back=any(fact["output_held_back"] for fact in facts),
    )


def _recording(facts: list[_Record]) -> Recording:
    steps = (
        Step(
            **{**step, "values": tuple(Value(**v) for v in step["values"])}, process=fact["process"]
        )
        for fact in facts
        for step in fact["steps"]
    )
    dtypes = {dtype for fact in facts for dtype in fact["dtypes"]}
    return Recording(tuple(steps), tuple(sorted(dtypes)))


def _worker_death(wait_status: int) -> str:
    if os.WIFEXITED(wait_status):
        return f"exit {os.WEXITSTATUS(wait_status)}"
    return _crash(wait_status)


def _crash(wait_status: int) -> str:
    """Returns the name of the signal that crashed a helper process, or an empty string."""
    # A shell reports its command's signal as 128 more.
    has_exited = os.WIFEXITED(wait_status)
    number = os.WEXITSTATUS(wait_status) - 128 if has_exited else os.WTERMSIG(wait_status)
    return signal.Signals(number).name if number in _CRASHES else ""
