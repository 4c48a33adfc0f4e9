"""Drafts from reports about time and memory. All the text is synthetic."""

import pytest

from repromatrix.intake.draft import draft_case
from repromatrix.intake.sources import Post, Report

PLAIN = "print(torch.f())"
TIMED = "began = time.time()\ntorch.f()\nprint('ms:', 1000 * (time.time() - began))"
WATCHED = "import psutil\ntorch.f()\nprint('rss', psutil.Process().memory_info().rss)"
FULL = "```\ntorch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n```"
BOTH = "Output:\n```\n{}\n```\nExpected:\n```\n{}\n```"
OTHER = "```\nTypeError: f takes no text\n```"


def drafted(title, code, prose=""):
    text = f"```\nimport time, torch\n{code}\n```\n\n{prose}"
    return draft_case(Report("report", (Post(text),), title))


@pytest.mark.parametrize(
    ("title", "code", "prose", "keys"),
    [
        ("Compiled abs is slow", "print(torch.compile(abs)(1))", "", "slower"),
        ("Compile time doubled", PLAIN, "", "slower"),
        ("Speed difference in f", "assert torch.allclose(a, b)", "", "slower"),
        ("f is slower", "assert len(torch.f()) == 3", "", "slower"),
        ("f is slower", f"{TIMED}\nassert time.time() - began < 1", "", ""),
        ("f is slow", PLAIN, BOTH.format(0.9, 0.1), "slower"),
        ("f is slow", TIMED, BOTH.format("ms: 900", "ms: 90"), "slower"),
        ("f is slower", TIMED, f"With text I get:\n{OTHER}", "slower"),
        ("f in 2.8", TIMED, "It got slower.", "slower"),
        ("Regression in each call of f", TIMED, "| 2.7.1 | 90 ms |\n| 2.8.0 | 400 ms |", "slower"),
        ("f in 2.8", TIMED, "After 3 s, the sum is wrong.", ""),
        ("Copying memory is slow", PLAIN, "", "slower"),
        ("A sampler uses a lot of memory", PLAIN, "", "more-memory"),
        ("A sampler needs more memory", "assert len(torch.f()) == 3", "", "more-memory"),
        ("Memory slowly increases", PLAIN, "", "more-memory"),
        ("The memory overhead of f doubled", PLAIN, "", "more-memory"),
        ("A slow leak in f", PLAIN, "Memory grows.", "more-memory"),
        ("f leaks", WATCHED, BOTH.format("rss 900", "rss 90"), "more-memory"),
        ("A memory leak ends in an error", PLAIN, FULL, "more-memory"),
        ("Memory leak in f", "import weakref\nassert weakref.ref(torch.f())() is None", "", ""),
        ("f runs out of memory", PLAIN, FULL, "exception message"),
        ("The slow path of f", PLAIN, OTHER, "exception message"),
        ("Measuring latency fails", TIMED, OTHER, "exception message"),
        ("f in 2.8", TIMED, f"After 3 s:\n{OTHER}", "exception message"),
    ],
)  # fmt: skip
def test_the_symptom(title, code, prose, keys):
    symptoms = drafted(title, code, prose).case.symptoms
    assert [key for one in symptoms for key in one.keys] == keys.split()


@pytest.mark.parametrize(
    ("loop", "bounded"),
    [("while True:", "for _ in range(1000):"), ("for n in itertools.count():", "for n in range(")],
)
def test_an_endless_leak_gets_an_end(loop, bounded):
    draft = drafted("Memory leak in f", f"{loop}\n    torch.f()")
    assert (bounded in draft.case.source, draft.needs) == (True, [])


def test_what_the_magic_timed_is_still_timed():
    source = drafted("f is slow", "x = torch.ones(9)\n%timeit -n 9 y = f(x)").case.source
    assert source.endswith("    y = f(x)\ntimed()\ntimeit.Timer(timed).autorange()\n")
    code = "x = torch.ones(9)\n%time y = torch.f(x)"
    timed = "began = monotonic()\ny = torch.f(x)\nprint(monotonic() - began)\n"
    assert drafted("f is slow", code).case.source.endswith(timed)
    assert drafted("f fails", code, OTHER).case.source.endswith("\ny = torch.f(x)\n")


def drafted_cell(title, cell):
    text = f"```\nimport torch\nx = torch.ones(9)\n```\n\n```\n{cell}\n```"
    return draft_case(Report("report", (Post(text),), title)).case.source


@pytest.mark.parametrize(
    ("title", "cell", "ending"),
    [
        ("f is slow", "%%timeit -n 9 z = 2\ny = torch.f(x)\ny.sum(z)", "    y.sum(z)\ntimed()\ntimeit.Timer(timed).autorange()\n"),
        ("f is slow", "%%timeit -n 1 -r 1\ntorch.f(x)", "monotonic()\ntorch.f(x)\nprint(monotonic() - began)\n"),
        ("f is slow", "%%time\nimport numpy\ntorch.f(x)", "import numpy\ntorch.f(x)\n"),
        ("f is slow", "%%timeit torch.f(x)", "\ntorch.f(x)\n"),
        ("f is slow", "# %%timeit\nx = torch.f(x)", "\nx = torch.f(x)\n"),
        ("f crashes", "%%timeit z = 2\ntorch.f(x, z)", "\nz = 2\ntorch.f(x, z)\n"),
    ],
)  # fmt: skip
def test_a_timed_cell_is_timed_without_its_set_up(title, cell, ending):
    assert drafted_cell(title, cell).endswith(ending)


@pytest.mark.parametrize(
    "title", ["reduce-overhead overwrites outputs", "Faster R-CNN is not exported"]
)
def test_a_name_is_no_word_about_time(title):
    assert not any(one.cost for one in drafted(title, "torch.f()").case.symptoms)


def test_the_script_gets_the_switches_of_the_reports_command():
    code = "import os, sys\nif os.getenv('FAST') and sys.argv[1:]: torch.f()"
    case = drafted("f fails", code, "```\n$ FAST=1 UNUSED=1 python bug.py --size 3\n```").case
    assert "sys.argv[1:] = sys.argv[1:] or ['--size', '3']" in case.source
    assert case.variables == (("FAST", "1"),)
    both = "Run `python bug.py`, and then `python bug.py --safe`."
    assert "--safe" not in drafted("f fails", code, both).case.source


def test_a_wait_that_may_be_a_slowdown_or_a_hang_cannot_pass():
    case = drafted("f takes forever and hangs", "torch.f()").case
    assert not case.symptoms
    assert "`slower`, or `hang`" in case.declared.todo


@pytest.mark.parametrize("words", ["I upgraded from", "It is slower than on", "Compared to"])
def test_the_faster_version_is_not_the_reported_one(words):
    assert drafted("f is slow", PLAIN, f"{words} torch 2.7.1.").case.reported == ""
