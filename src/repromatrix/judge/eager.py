"""Compares an attempt with runs of the same script that had compiling switched off."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from repromatrix.judge.evidence import Evidence, describe_exception, without_log_noise
from repromatrix.judge.false_pass import is_report_of_error
from repromatrix.judge.outputs import Line, is_float, is_number, lines_of
from repromatrix.judge.signatures import signatures_of
from repromatrix.judge.tolerance import Gap, gap_between
from repromatrix.model.case import Case, Traits
from repromatrix.model.reason import Code, Reason
from repromatrix.model.records import EagerRun
from repromatrix.model.text import first_line

DIFFERS = frozenset({Code.DIFFERS_FROM_EAGER, Code.FAILS_ONLY_COMPILED, Code.FAILS_ONLY_IN_EAGER})

_NOTHING = Line("", ())
_PYTEST_SUMMARY = re.compile(
    r"^=+ (?:warnings summary|PASSES|short test summary)|^[= ]*\d+ passed", re.MULTILINE
)
_COMPILED_MODULE = re.compile(r"OptimizedModule|_orig_mod")
_ABOUT_SPEED = re.compile(r"(?i)faster|slower|speed.?up")
_READS_ADDRESSES = re.compile(r"data_ptr|_cdata|\bid\(|\bhash\(")
_NOT_CLOSE = re.compile(r"are not (close|equal)|Not equal to tolerance|do not match")
# Two eager runs may share a minute that the compiled one does not.
_TIME_OF_DAY = re.compile(r"(?<![\d:])(\d{4}-\d\d-\d\d[ T])?\d\d?:\d\d:\d\d([.,]\d{1,9})?")
_FLAGS = frozenset({"True", "False"})


class _Pair(NamedTuple):
    compiled: Line
    eager: Line
    # From the second eager run. What differs between those two is no result.
    again: Line

    @property
    def is_unsteady(self) -> bool:
        """More than a time or an id varies, so a result may."""
        if self.eager.tokens == self.again.tokens or _ABOUT_SPEED.search(self.eager.text):
            return False
        rows = list(itertools.zip_longest(self.eager.tokens, self.again.tokens))
        depths = itertools.accumulate((one == "[") - (one == "]") for one, _ in rows)
        varies_in_list = any(a != b and depth for (a, b), depth in zip(rows, depths, strict=True))
        is_tensor = "tensor" in self.eager.tokens or "array" in self.eager.tokens
        return None in rows[-1] or (varies_in_list and is_tensor)

    @property
    def has_result(self) -> bool:
        rows = zip(self.eager.tokens, self.again.tokens, strict=False)
        return any(a == b and (is_number(a) or a in _FLAGS) for a, b in rows)

    def reason(self, code: Code) -> Reason:
        ours, theirs = self.compiled.text, self.eager.text
        differences = (n for n, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b)
        first = next(differences, min(len(ours), len(theirs)))
        # In a long line, the part around the first difference.
        start = first - 30 if first > 60 else 0
        compiled, eager = (first_line(text[start:], 80) for text in (ours, theirs))
        return Reason(code, {"compiled": compiled, "eager": eager})


def ended_cleanly(run: EagerRun) -> bool:
    has_raised = any(one.where != "destructor" for one in run.probe.raised)
    return run.ending.exit_code == 0 and not has_raised


def compare_with_eager(evidence: Evidence, case: Case) -> Reason:
    """One of `DIFFERS`, or that the runs are the same, or why the comparison settles nothing."""
    comparison = evidence.attempt.eager
    if not comparison:
        return Reason(Code.NOT_WATCHED, {"key": "differs-from-eager"})
    if not comparison.runs:
        return Reason(Code.EAGER_RUN_FAILED)
    eager, again = comparison.runs[0], comparison.runs[-1]
    if not ended_cleanly(eager):
        return _compare_errors(evidence, eager)
    excuse = _other_explanation(comparison.stdout, eager, case)
    if evidence.failed:
        if excuse or not _failed_its_own_check(evidence):
            return Reason(Code.NOTHING_TO_COMPARE)
        return Reason(Code.FAILS_ONLY_COMPILED, {"failure": signatures_of(evidence)[0].reason})
    if evidence.attempt.ending.truncated or eager.ending.truncated:
        return Reason(Code.OUTPUT_CUT)

    outputs = [_lines(text, case) for text in (comparison.stdout, eager.stdout, again.stdout)]
    pairs = list(itertools.starmap(_Pair, itertools.zip_longest(*outputs, fillvalue=_NOTHING)))
    if len(outputs[1]) != len(outputs[2]):
        return next(pair for pair in pairs if pair.eager != pair.again).reason(Code.UNSTEADY_OUTPUT)
    found = _compare(pairs, case, set(eager.probe.backends))
    if found and excuse and found.code in (Code.DIFFERS_FROM_EAGER, Code.MAY_BE_ROUNDING):
        return Reason(excuse, found.data)
    is_steady = bool(pairs) and outputs[1] == outputs[2]
    has_result = case.traits.prints_results and (is_steady or any(p.has_result for p in pairs))
    is_checked = has_result or case.traits.checks
    return found or Reason(Code.SAME_AS_EAGER if is_checked else Code.NOTHING_TO_COMPARE)


def _compare_errors(evidence: Evidence, eager: EagerRun) -> Reason:
    """Code may need the compiler, so eager's error counts only if the script shows it as eager's.

    Such a script catches and prints the error, and then makes the same call compiled.
    """
    error = next((one.links[0] for one in eager.probe.raised if one.where == "main"), None)
    message = error.message.strip().partition("\n")[0] if error else ""
    if not (error and message and message in eager.stdout and message in evidence.output):
        return Reason(Code.EAGER_RUN_FAILED)
    data = {"exception": describe_exception(error)}
    if not evidence.failed:
        return Reason(Code.FAILS_ONLY_IN_EAGER, data)
    is_same = any(message in link.message for link in evidence.links)
    return Reason(Code.SAME_ERROR_AS_EAGER, data) if is_same else Reason(Code.EAGER_RUN_FAILED)


def _other_explanation(stdout: str, eager: EagerRun, case: Case) -> Code | None:
    """Why a compiled run may rightly differ."""
    backends = set(eager.probe.backends)
    if "own" in backends or case.traits.inspects_compiler or _COMPILED_MODULE.search(stdout):
        return Code.MAY_BE_OWN_BACKEND
    draws_its_own = backends != {"eager"} and "fallback_random" not in case.source
    return Code.MAY_BE_RANDOMNESS if eager.probe.compiles_randomness and draws_its_own else None


def _failed_its_own_check(evidence: Evidence) -> bool:
    """Any other error of a compiled run may be another bug, or a feature that came later."""
    if not evidence.chains:
        return bool(evidence.exit_code) and not evidence.stopped_by
    first, *causes = evidence.chains[0]
    is_check = first.statement.startswith(("assert", "raise")) and first.package == "__main__"
    is_mismatch = "AssertionError" in first.classes and bool(_NOT_CLOSE.search(first.message))
    return is_mismatch or (is_check and not causes)


def _lines(stdout: str, case: Case) -> list[Line]:
    if case.traits.runs_tests:
        stdout = _PYTEST_SUMMARY.split(stdout)[0]
    reads_addresses = bool(_READS_ADDRESSES.search(case.source))

    def is_address(token: str) -> bool:
        is_aligned = 7 <= len(token) <= 16 and token.isdecimal() and int(token) % 8 == 0
        return (token.startswith("0x") and len(token) > 7) or (reads_addresses and is_aligned)

    def numbered(line: Line) -> Line:
        # Two addresses in one line still show whether they are the same.
        seen: dict[str, str] = {}
        tokens = (seen.setdefault(t, f"@{len(seen)}") if is_address(t) else t for t in line.tokens)
        return Line(line.text, tuple(tokens))

    text = _TIME_OF_DAY.sub("<time>", without_log_noise(stdout))
    return list(map(numbered, lines_of(text)))


def _compare(pairs: list[_Pair], case: Case, backends: set[str]) -> Reason | None:
    """The first clear difference, or else the first doubt. None if the outputs are the same."""
    # The eager backend runs eager's own kernels, so nothing is rounded differently.
    least_for_a_bug = Gap.UNCLEAR if backends == {"eager"} else Gap.LARGE
    phrases = _phrases_that_rounding_flips(case.traits, backends)
    has_lost_a_line = bool(pairs) and _NOTHING in pairs[-1]
    doubts, flipped_flags, has_rounding = [], [], False
    for pair in pairs:
        if pair.is_unsteady:
            doubts.append(pair.reason(Code.UNSTEADY_OUTPUT))
            continue
        words_differ, gap = _gaps(pair, case.traits.uses_low_precision)
        if words_differ and is_report_of_error(pair.compiled.text, case.traits):
            return Reason(Code.CAUGHT_ERROR, {"line": first_line(pair.compiled.text)})
        may_flip = any(_is_flag_line(pair, phrase) for phrase in phrases)
        if (words_differ and not may_flip) or gap >= least_for_a_bug:
            return pair.reason(Code.DIFFERS_FROM_EAGER)
        if words_differ and has_lost_a_line:
            # The script took another branch, so the lines that follow no longer pair up.
            return pair.reason(Code.MAY_BE_ROUNDING)
        if gap is Gap.UNCLEAR:
            doubts.append(pair.reason(Code.MAY_BE_ROUNDING))
        if words_differ:
            flipped_flags.append(pair.reason(Code.MAY_BE_ROUNDING))
        has_rounding |= gap is Gap.TINY
    # Numbers that differ in their last digits explain why torch.equal has turned False.
    return next(iter(doubts if has_rounding else doubts + flipped_flags), None)


def _phrases_that_rounding_flips(traits: Traits, backends: set[str]) -> tuple[str, ...]:
    if backends == {"eager"}:
        return ()
    # aot_eager runs nearly the same kernels, and so stays within torch.allclose.
    if backends and backends <= {"eager", "aot_eager"}:
        return traits.prints_if_equal
    return traits.prints_if_equal + traits.prints_if_close


def _is_flag_line(pair: _Pair, phrase: str) -> bool:
    if not phrase:
        return not _FLAGS.isdisjoint(pair.eager.tokens)
    return " ".join(phrase.split()) in f"{pair.compiled.text}\n{pair.eager.text}"


def _gaps(pair: _Pair, is_low_precision: bool) -> tuple[bool, Gap]:
    """Whether its words differ, and how far its numbers do."""
    if pair.compiled.tokens == pair.eager.tokens or _ABOUT_SPEED.search(pair.eager.text):
        return False, Gap.NONE
    if len(pair.compiled.tokens) != len(pair.eager.tokens):
        return True, Gap.NONE
    rows = list(_steady_tokens(pair))
    sizes = (abs(float(eager)) for _, eager in rows if is_float(eager))
    scale = max(filter(math.isfinite, sizes), default=0)
    numbers = [row for row in rows if all(map(is_number, row))]
    in_words = any(ours != theirs for ours, theirs in set(rows).difference(numbers))
    gaps = (gap_between(ours, theirs, scale, is_low_precision) for ours, theirs in numbers)
    return in_words, max(gaps, default=Gap.NONE)


def _steady_tokens(pair: _Pair) -> Iterator[tuple[str, str]]:
    for ours, theirs, again in zip(*(line.tokens for line in pair), strict=True):
        if theirs == again:
            yield ours, theirs
