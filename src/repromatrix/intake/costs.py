"""Decides whether a report is about time or memory, and makes its script fit to be measured."""

import ast
import re
import textwrap

from repromatrix.cases.checks import checks_in
from repromatrix.cases.syntax import callee, parsed
from repromatrix.intake.magics import without_marks
from repromatrix.intake.topics import Topic, topics_of

# How a script measures each cost, and how a report writes the result.
_INSTRUMENTS = {
    Topic.TIME: r"\b(time|now)\(\)|perf_counter|monotonic|timeit|\bTimer\b|do_bench|elapsed_time",
    Topic.MEMORY: r"(?i)rss|memory_(info|allocated|reserved)|virtual_memory|tracemalloc",
}
_UNITS = {Topic.TIME: r"\d ?([mµμun]?s|sec\w*|\w+/s)\b", Topic.MEMORY: r"\d ?[kKMG]i?B"}
_HOW_MUCH = re.compile(r"(?i)leak|\bus(e|age)|consum|grow|increas|overhead|peak|more (\w+ )?mem")
_OUT_OF_MEMORY = re.compile(r"(?i)out.?of.?memory|can't allocate|bad_alloc")
_ABOUT_RESULTS = re.compile(r"close|\.equal\(|shape|dtype|abs\(|finite|nan")
_STEPS = 1000


def cost_in(title: str, text: str, code: str, has_error: bool) -> Topic | None:
    """Returns TIME or MEMORY. A title may leave it to the text to name the cost, or what leaks."""
    topics = topics_of(title)
    measured = {topic for topic, names in _INSTRUMENTS.items() if re.search(names, code)}
    in_text = topics_of(text)
    if not _is_about_values(text):
        in_text |= {topic for topic, unit in _UNITS.items() if re.search(unit, text)}
    if Topic.LEAK in topics:
        topics |= (in_text | measured) & {Topic.MEMORY}
    elif topics <= {Topic.REPEATED} and not has_error:
        topics = in_text & measured
    if not topics & {Topic.TIME, Topic.MEMORY} or _is_about_values(title):
        return None
    # Memory may grow slowly, and a slow copy may be one of memory.
    is_amount = Topic.MEMORY in topics and bool(_HOW_MUCH.search(title))
    cost = Topic.MEMORY if is_amount or Topic.TIME not in topics else Topic.TIME
    if not (has_error or Topic.FAILURE in topics):
        return cost
    # A thread about a cost may quote an error too, and a bigger machine would not run out.
    is_about_error = has_error and Topic.FAILURE in topics and not _OUT_OF_MEMORY.search(text)
    return cost if (is_amount or cost in measured) and not is_about_error else None


def _is_about_values(words: str) -> bool:
    """Whether the text is about wrong values. To differ is not enough, since speeds do too."""
    return Topic.VALUES in topics_of(re.sub("(?i)differ", "", words))


def checks_cost(tree: ast.Module, cost: Topic) -> bool:
    """Whether the script fails if it costs too much. Most check only that their results agree."""
    checks = [ast.unparse(one).partition("\n")[0] for one in checks_in(tree)]
    checks = [one for one in checks if not _ABOUT_RESULTS.search(one)]
    if cost is Topic.TIME:
        checks = [one for one in checks if re.search("[<>]|Less|Greater", one)]
    looks = rf"{_INSTRUMENTS[cost]}|weakref|get_objects|getrefcount"
    return bool(checks and re.search(looks, ast.unparse(tree)))


def is_measurement(output: str, code: str) -> bool:
    """Whether the output could differ in each run, as a count or a message does not."""
    varies = re.search(rf"(?i){_INSTRUMENTS[Topic.TIME]}|rss|tracemalloc", code)
    return bool(varies or re.search(rf"\d\.\d|{_UNITS[Topic.MEMORY]}", output))


def endless_loops(tree: ast.Module) -> list[ast.While | ast.For]:
    return [
        node
        for node in ast.walk(tree)
        if (isinstance(node, ast.While) and getattr(node.test, "value", None) in (True, 1))
        or (isinstance(node, ast.For) and callee(node.iter) == "count")
        if not any(isinstance(one, ast.Break | ast.Return | ast.Yield) for one in ast.walk(node))
    ]


def measurable(code: str) -> str:
    """Gives each endless loop an end, and times what `%timeit` or `%time` did."""
    lines = code.split("\n")
    for loop in endless_loops(parsed(code) or ast.Module([], [])):
        target = ast.unparse(loop.target) if isinstance(loop, ast.For) else "_"
        bounded = f"for {target} in range({_STEPS}):"
        line = re.sub(r"(while|for)\b.*?:", bounded, lines[loop.lineno - 1], count=1)
        lines[loop.lineno - 1] = f"{line}  # In the report, this loop has no end."
    return without_marks("\n".join(lines), _timed)


def _timed(magic: str, code: str) -> str:
    if magic == "time":
        start = "from time import monotonic\nbegan = monotonic()"
        return f"{start}\n{code}\nprint(monotonic() - began)"
    body = textwrap.indent(code, "    ")
    return f"import timeit\ndef timed():\n{body}\ntimed()\ntimeit.Timer(timed).autorange()"
