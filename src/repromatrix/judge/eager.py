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
from repromatrix.model.records import ATTEMPT_MARK, EagerRun
from repromatrix.model.text import first_line

DIFFERS = frozenset({Code.DIFFERS_FROM_EAGER, Code.FAILS_ONLY_COMPILED, Code.FAILS_ONLY_IN_EAGER})

_NOTHING = Line("", ())
_PYTEST_SUMMARY = re.compile(
    r"^=+ (?:warnings summary|PASSES|short test summary)|^[= ]*\d+ passed", re.MULTILINE
)
_COMPILED_MODULE = re.compile(r"OptimizedModule|_orig_mod")
_READS_ADDRESSES = re.compile(r"data_ptr|_cdata|\bid\(|\bhash\(")
_NOT_CLOSE = re.compile(r"are not (close|equal)|Not equal to tolerance|do not match")
_READS_CLOCK = re.compile(r"\btime(it)?\b|perf_counter|Timer|elapsed_time")
_ABOUT_TIME = re.compile(r"(?i)time|took|elapsed|latency|duration|speed|throughput")
_NUMBER = r"(?<![\w.])\d{1,20}(?:\.\d{0,20})?(?:e[-+]?\d{1,3})?"
# Compiling rightly changes these, even where two eager runs agree on them.
_NO_RESULTS = {
    "<time>": re.compile(r"(?<![\d:])(\d{4}-\d\d-\d\d[ T])?\d\d?:\d\d:\d\d([.,]\d{1,9})?"),
    "<measure>": re.compile(
        rf"{_NUMBER}( ?([nuµm]?s|secs?|seconds|[kKMG]i?B)|x)\b"
        rf"|(?i:speed.?up\W{{1,3}}{_NUMBER}x?|({_NUMBER}\W{{0,2}}(times )?)?(faster|slower))"
    ),
    "<path>": re.compile(rf"(/tmp|{re.escape(ATTEMPT_MARK)}/tmp)/\S+"),
    "<grad_fn>": re.compile(
        r"(?<=grad_fn=)<\w+>|<?(?<![\w.])[\w.]{1,99}Backward\d*( object at 0x\w+)?\b>?"
    ),
}
_ELIDED = re.compile(r"\.\.\., ")
_FLAGS = frozenset({"True", "False"})


class _Pair(NamedTuple):
    compiled: Line
    eager: Line
    # From the second eager run. What differs between those two is no result.
    again: Line

    @property
    def is_unsteady(self) -> bool:
        """More than a time or an id varies, so a result may."""
        if self.eager.tokens == self.again.tokens:
            return False
        rows = list(itertools.zip_longest(self.eager.tokens, self.again.tokens))
        depths = itertools.accumulate((one == "[") - (one == "]") for one, _ in rows)
        varies_in_list = any(a != b and depth for (a, b), depth in zip(rows, depths, strict=True))
        is_tensor = "tensor" in self.eager.tokens or "array" in self.eager.tokens
        return None in rows[-1] or (varies_in_list and is_tensor)

    def has_unsteady_number(self, reads_clock: bool) -> bool:
        """One that is no time. In the second eager run, clocks gain a second or more."""
        rows = zip(self.eager.tokens, self.again.tokens, strict=False)
        gaps = [abs(float(a) - float(b)) for a, b in rows if a != b and is_float(a) and is_float(b)]
        is_time = _ABOUT_TIME.search(self.eager.text) or (
            reads_clock and min(gaps, default=0) > 0.9
        )
        return bool(gaps) and not is_time

    @property
    def has_result(self) -> bool:
        """Beside a time, a whole number is more likely to count the steps."""
        is_timed = self.eager.tokens != self.again.tokens or "<measure>" in self.eager.text
        is_value = is_float if is_timed else is_number
        rows = zip(self.eager.tokens, self.again.tokens, strict=False)
        return any(a == b and (is_value(a) or a in _FLAGS) for a, b in rows)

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
    return found or _doubt_about_sameness(pairs, case.traits) or Reason(Code.SAME_AS_EAGER)


def _doubt_about_sameness(pairs: list[_Pair], traits: Traits) -> Reason | None:
    """The same output says nothing of a result that it does not show."""
    if traits.checks:
        return None
    is_steady = all(p.eager == p.again and "<measure>" not in p.eager.text for p in pairs)
    has_result = bool(pairs) and (is_steady or any(pair.has_result for pair in pairs))
    if not (has_result and traits.prints_results) or traits.prints_too_early:
        return Reason(Code.NOTHING_TO_COMPARE)
    if traits.prints_if_equal or traits.prints_if_close:
        return None
    elided = (pair for pair in pairs if _ELIDED.search(pair.eager.text))
    return next((pair.reason(Code.OUTPUT_ELIDED) for pair in elided), None)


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

    text = without_log_noise(stdout)
    for mark, pattern in _NO_RESULTS.items():
        text = pattern.sub(mark, text)
    return list(map(numbered, lines_of(text)))


def _compare(pairs: list[_Pair], case: Case, backends: set[str]) -> Reason | None:
    """The first clear difference, or else the first doubt. None if the outputs are the same."""
    # The eager backend runs eager's own kernels, so nothing is rounded differently.
    least_for_a_bug = Gap.UNCLEAR if backends == {"eager"} else Gap.LARGE
    phrases = _phrases_that_rounding_flips(case.traits, backends)
    has_lost_a_line = bool(pairs) and _NOTHING in pairs[-1]
    reads_clock = bool(_READS_CLOCK.search(case.source))
    doubts, flipped_flags, counts, has_rounding = [], [], [], False
    for index, pair in enumerate(pairs):
        if pair.is_unsteady:
            doubts.append(pair.reason(Code.UNSTEADY_OUTPUT))
            continue
        if pair.has_unsteady_number(reads_clock):
            doubts.append(pair.reason(Code.UNSTEADY_OUTPUT))
        words_differ, gap, count_differs = _gaps(pair, case.traits.uses_low_precision)
        if count_differs:
            counts.append(pair)
        # The compiler adds lines to an error's message, so this one may continue the last.
        nearby = [pair, pairs[index - 1]] if has_lost_a_line and index else [pair]
        for line in (one.compiled.text for one in nearby):
            if words_differ and is_report_of_error(line, case.traits):
                return Reason(Code.CAUGHT_ERROR, {"line": first_line(line)})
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
    if counts:
        may_be_rounding = has_rounding and backends != {"eager"}
        return counts[0].reason(
            Code.MAY_BE_ROUNDING if may_be_rounding else Code.DIFFERS_FROM_EAGER
        )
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


def _gaps(pair: _Pair, is_low_precision: bool) -> tuple[bool, Gap, bool]:
    """Whether its words differ, how far its numbers do, and whether a count of 0 has grown.

    Such a count may be that of the unequal elements, or the place of the largest error.
    """
    if pair.compiled.tokens == pair.eager.tokens:
        return False, Gap.NONE, False
    if len(pair.compiled.tokens) != len(pair.eager.tokens):
        return True, Gap.NONE, False
    rows = set(_steady_tokens(pair))
    sizes = (abs(float(eager)) for _, eager in rows if is_float(eager))
    scale = max(filter(math.isfinite, sizes), default=0)
    numbers = {row for row in rows if all(map(is_number, row))}
    counts = {
        (ours, theirs) for ours, theirs in numbers if theirs == "0" != ours and ours.isdigit()
    }
    in_words = any(ours != theirs for ours, theirs in rows - numbers)
    gaps = (gap_between(ours, theirs, scale, is_low_precision) for ours, theirs in numbers - counts)
    return in_words, max(gaps, default=Gap.NONE), bool(counts)


def _steady_tokens(pair: _Pair) -> Iterator[tuple[str, str]]:
    for ours, theirs, again in zip(*(line.tokens for line in pair), strict=True):
        if theirs == again:
            yield ours, theirs
