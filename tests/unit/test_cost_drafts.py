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


def test_a_timed_cell_is_timed_without_its_set_up():
    code = "x = torch.ones(9)\n%%timeit -n 9 z = 2\ny = torch.f(x)\ny.sum(z)"
    timed = "z = 2\nimport timeit\ndef timed():\n    y = torch.f(x)\n    y.sum(z)\ntimed()\n"
    assert timed in drafted("f is slow", code).case.source
    assert drafted("f fails", code, OTHER).case.source.endswith("z = 2\ny = torch.f(x)\ny.sum(z)\n")


def test_a_wait_that_may_be_a_slowdown_or_a_hang_cannot_pass():
    case = drafted("f takes forever and hangs", "torch.f()").case
    assert not case.symptoms
    assert "`slower`, or `hang`" in case.declared.todo


@pytest.mark.parametrize("words", ["I upgraded from", "It is slower than on", "Compared to"])
def test_the_faster_version_is_not_the_reported_one(words):
    assert drafted("f is slow", PLAIN, f"{words} torch 2.7.1.").case.reported == ""
