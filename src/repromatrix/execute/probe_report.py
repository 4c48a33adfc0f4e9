"""Puts the probe's records, from all of an attempt's processes, together into one report."""

import ast
import os
import signal
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, Literal

from pydantic import TypeAdapter

from repromatrix.model.records import CompileFailure, ExceptionInfo, ProbeReport, Raised

_MAX_EXCEPTIONS = 32
_ADAPTER = TypeAdapter(ProbeReport)
# Not SIGTERM or SIGKILL, which are how a parent ends workers that it is done with.
_CRASHES = {signal.Signals[f"SIG{name}"] for name in ("ABRT", "BUS", "FPE", "ILL", "SEGV")}


def read_probe_report(text: str, source: str, scrub: Callable[[str], str]) -> ProbeReport:
    try:
        probe = _assemble(text, source, scrub)
        return _ADAPTER.validate_python(asdict(probe))
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError, OverflowError):
        # The script wrote to the probe's file. With no report, it cannot pass.
        return ProbeReport()


def _assemble(text: str, source: str, scrub: Callable[[str], str]) -> ProbeReport:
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
    lines = ["", *source.split("\n")]

    def as_raised(record: dict[str, Any]) -> Raised:
        where: Literal["main", "thread", "atexit", "child", "destructor"] = record["where"]
        links = tuple(
            ExceptionInfo(
                tuple(link["classes"]),
                scrub(link["message"]),
                link["relation"],
                link["package"],
                lines[link["line"]].strip()[:300] if link["line"] < len(lines) else "",
            )
            for link in record["links"]
        )
        return Raised("child" if where == "main" and record["pid"] != root["pid"] else where, links)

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
        compiles_randomness=any(record["event"] == "randomness" for record in records),
        used_gpu=any(fact["used_gpu"] for fact in facts),
        origins=tuple(
            sorted({(name, scrub(path)) for f in facts for name, path in f["origins"].items()})
        ),
        traced=any(fact["traced"] for fact in facts),
        compile_failures=tuple(
            dict.fromkeys(
                # A graph break's first line says enough, and a script can have dozens.
                CompileFailure(name, scrub(text.partition("\n")[0] if is_break else text), is_break)
                for fact in facts
                for name, text, is_break in fact["compile_failures"]
            )
        ),
    )


def _worker_death(wait_status: int) -> str:
    if os.WIFEXITED(wait_status):
        return f"exit {os.WEXITSTATUS(wait_status)}"
    return _crash(wait_status)


def _crash(wait_status: int) -> str:
    """Any other failure of a helper process is for the script to judge."""
    # A shell reports its command's signal as 128 more.
    has_exited = os.WIFEXITED(wait_status)
    number = os.WEXITSTATUS(wait_status) - 128 if has_exited else os.WTERMSIG(wait_status)
    return signal.Signals(number).name if number in _CRASHES else ""
