"""Folding and the search of `reduce`, on plain Python."""

import ast
import contextlib
import io
import sys
import types
from functools import partial
from unittest import mock

import pytest

from repromatrix.cases.overrides import Overrides
from repromatrix.commands.reduce_versions import open_project
from repromatrix.probe import observer
from repromatrix.reduce import edits
from repromatrix.reduce.candidate import Candidate
from repromatrix.reduce.fold import folded
from repromatrix.reduce.observed import OBSERVER, Observed
from repromatrix.reduce.search import Search, with_fewer
from repromatrix.reduce.trees import edited, without_leftovers


def printed_by(code):
    main = types.ModuleType("__main__")
    with (
        contextlib.redirect_stdout(io.StringIO()) as output,
        mock.patch.dict(sys.modules, __main__=main),
    ):
        exec(code, vars(main))
    return output.getvalue().strip()


PROJECTS = {
    "aliases": ("import a as b\nfrom a import x as y\nprint(b.x, y)", {"a.py": "x = 1"}, "1 1"),
    "relative imports": (
        "import p.q.m\nfrom p import f\nprint(f(), p.q.m.y)",
        {
            "p/__init__.py": "from .q.m import f\nfrom . import base",
            "p/base.py": "x = 2",
            "p/q/m.py": "from .. import base\nfrom ..base import x as y\nf = lambda: base.x + y",
        },
        "4 2",
    ),
    "one name in two modules": (
        "import a, b\ndef f(): return 3\nprint(a.f(), b.f(), f())",
        {"a.py": "def f(): return 1", "b.py": "def g(): return 2\nf = g"},
        "1 2 3",
    ),
    "a local variable hides nothing": (
        "import a\ndef f(size=a.size):\n    rate = a.rate\n    return rate, size\nprint(f())",
        {"a.py": "rate, size = 1, 2"},
        "(1, 2)",
    ),
    "a class keeps its attributes": (
        "from a import C\nx = 0\nprint(C.x, C().get())",
        {"a.py": "x = 1\nclass C:\n    x = 2\n    def get(self): return x"},
        "2 1",
    ),
    "a builtin is not hidden": ("import a\nprint(max(1, a.max))", {"a.py": "max = 5"}, "5"),
    "global state": (
        "import a\nn = 7\na.add()\na.n += 1\nprint(a.n, n)",
        {"a.py": "n = 0\ndef add():\n    global n\n    n += 1"},
        "2 7",
    ),
    "one alias for two libraries": (
        "import json as m, a\nprint(m.__name__, a.name())",
        {"a.py": "import math as m\ndef name(): return m.__name__"},
        "json math",
    ),
    "guards, stars and the future": (
        "print(0)\nfrom a import *\nprint(x)",
        {"a.py": "from __future__ import annotations\nx: No = 1\nif __name__ == '__main__': x = 2"},
        "0\n1",
    ),
    "a module as a value": ("import a\nprint(getattr(a, 'x'))", {"a.py": "x = 1"}, "1"),
    "a module as a value, without what it never bound": (
        "import a\nprint(getattr(a, 'x'), a.__dict__['x'])",
        {"a.py": "x = y = 1\ndel y\nif __name__ == '__main__':\n    z = 2"},
        "1 1",
    ),
    "src as a package": ("from src.a import x\nprint(x)", {"src/a.py": "x = 1"}, "1"),
    "an imported name that is bound again": (
        "from a import x\nfrom b import *\nimport a\nx += 1\ny *= 2\nprint(x, y, a.x)",
        {"a.py": "x = 1", "b.py": "y = 2"},
        "2 4 1",
    ),
    "a choice between imports": (
        "def f(n):\n    if n:\n        from a import x\n    else:\n        from b import x\n"
        "    return x\nprint(f(0), f(1))",
        {"a.py": "x = 1", "b.py": "x = 2"},
        "2 1",
    ),
    "a star takes only what __all__ lists": (
        "from a import x\nfrom b import *\nprint(x, _y)",
        {"a.py": "x = 1", "b.py": "__all__ = ['_y']\nx = _y = 2"},
        "1 2",
    ),
    "circles that only a late import or a type checker closes": (
        "from a import A\nprint(A().make().size)",
        {
            "a.py": "import typing\nif typing.TYPE_CHECKING:\n    from b import B\nclass A:\n"
            "    size = 3\n    def make(self):\n        from b import B\n        return B()",
            "b.py": "from a import A\nclass B(A): pass",
        },
        "3",
    ),
    "a late import that runs while importing": (
        "from a import x\nprint(x)",
        {"a.py": "def f():\n    from b import y\n    return y\nx = f()", "b.py": "y = 1"},
        "1",
    ),
    "definitions keep their names for a registry": (
        "import a\ndef f(net): return a.find(net).__name__\nprint(f('net'))",
        {"a.py": "import sys\ndef net(): pass\nfind = lambda n: getattr(sys.modules[__name__], n)"},
        "net",
    ),
    "a builtin that one module wraps": (
        "import a\nprint(a.max(1, 2), max(1, 2))",
        {"a.py": "import functools\nmax = functools.partial(max, 5)"},
        "5 2",
    ),
    "a setting that the script adds to a module": (
        "import a\ndevice = 1\na.device = 2\nprint(device, a.get())",
        {"a.py": "def get(): return device"},
        "1 2",
    ),
    "handlers and dotted imports": (
        "os = e = 1\nimport a\nprint(os, e, a.x)",
        {"a.py": "import os.path\ntry: 1 / 0\nexcept Exception as e: x = os.sep, bool(e)"},
        "1 1 ('/', True)",
    ),
    "what a module knows of itself, as Windows saves it": (
        "'Usage'\nimport a\nprint(__doc__, a.__name__, a.data)",
        {"a.py": "\ufeffimport os\r\ndata = os.path.dirname(__file__) + '/x'\r\n"},
        "Usage a ./x",
    ),
    "a circle, closed in a function": (
        "import a\nprint(a.f())",
        {
            "a.py": "x = 1\ndef f():\n    from b import g\n    return g()",
            "b.py": "import a\ng = lambda: a.x",
        },
        "1",
    ),
}


@pytest.mark.parametrize(("script", "modules", "output"), PROJECTS.values(), ids=PROJECTS)
def test_a_folded_project_does_what_it_did(script, modules, output):
    files = tuple((name, text.encode()) for name, text in modules.items())
    assert printed_by(ast.unparse(folded(ast.parse(script), files))) == output


@pytest.mark.parametrize(("folder", "start"), [("src", ""), ("lib", "sys.path.append('lib')")])
def test_a_script_finds_its_package_in_a_folder_of_sources(tmp_path, folder, start):
    (tmp_path / folder / "net").mkdir(parents=True)
    (tmp_path / folder / "net/__init__.py").write_text("from base import x")
    (tmp_path / folder / "base.py").write_text("x = 1\ndef unused():\n    import einops")
    (tmp_path / "train.py").write_text(f"import sys\n{start}\nimport net\nprint(net.x)")
    project = open_project(str(tmp_path / "train.py"), Overrides(), tmp_path / "reports")
    (case,) = project.selected.cases.values()
    assert case.dependencies == ("einops",)
    with mock.patch.object(sys, "path", [*sys.path]):
        assert printed_by(ast.unparse(folded(ast.parse(case.source), case.files))) == "1"


def after_first(propose, code):
    tree = ast.parse(code)
    return ast.unparse(edited(tree, next(propose(tree))))


def test_a_class_that_is_made_once_becomes_functions_and_variables():
    code = """
class Scale:
    def __init__(self, factor, shift=1):
        super().__init__()
        self.times, self.plus = factor, shift
    def __call__(self, x):
        return x * self.times + self.plus
scale = Scale(3)
print(scale(2), scale.times)
"""
    dissolved = after_first(edits.inlined_definitions, code)
    assert "class" not in dissolved
    assert printed_by(dissolved) == "7 3"


def test_equal_sizes_shrink_together():
    assert after_first(edits.smaller_numbers, "f(64, 3)\ng(64)") == "f(1, 3)\ng(1)"


def test_steps_are_cut_before_sizes():
    assert after_first(edits.fewer_steps, "width = 64\nepochs = 50") == "width = 64\nepochs = 2"


def test_a_function_ends_at_the_part_of_its_line_that_failed():
    code = "def f():\n    for x in y:\n        z = g(h(x))\n        i(z)\n    return z\nf()"
    cut = after_first(partial(edits.ending_at_failure, log="  z = g(h(x))\nError"), code)
    assert cut == "def f():\n    for x in y:\n        return h(x)\nf()"


def test_a_local_variable_is_left_over_whatever_other_functions_read():
    before = "def f():\n    x = load()\n    g(x)\ndef g(x):\n    print(x)\nf()"
    left = without_leftovers(ast.parse(before.replace("    g(x)", "    g(1)")), ast.parse(before))
    assert "load" not in ast.unparse(left)
    assert "print" in ast.unparse(left)


@pytest.fixture
def observe(tmp_path, monkeypatch):
    record = tmp_path / "observed"
    monkeypatch.setitem(sys.modules, OBSERVER, observer)
    monkeypatch.setattr(observer, "RECORD", record)

    def run(code):
        record.write_text("")
        monkeypatch.setattr(observer, "reported", set())
        with contextlib.suppress(Exception):
            printed_by(code)
        return record.read_text()

    return run


def test_the_lines_that_never_ran_are_found(observe):
    tree = ast.parse("class A:\n  def f(self): pass\nif A:\n  x = 1\nelse:\n  x = 2\n1 / 0\nx = 3")
    never_ran = Observed(tree, observe).never_ran()
    assert set(map(ast.unparse, never_ran)) == {"def f(self):\n    pass", "x = 2", "x = 3"}


def test_unused_code_goes_in_few_checks_though_a_part_of_it_is_needed(observe):
    start = "".join(f"def unused_{n}(x):\n    if x:\n        return {n}\n" for n in range(40))
    start += "def backend():\n    return 'runs only when compiled'\nprint(backend)"
    checked = []

    def has_bug(candidate):
        checked.append(candidate.code)
        return "only when compiled" in candidate.code

    Search(Candidate(ast.unparse(ast.parse(start))), has_bug, lambda c: observe(c.code)).run()
    assert next(n for n, code in enumerate(checked) if "unused" not in code) < 15


def test_the_search_runs_only_smaller_candidates_that_define_their_names(observe):
    start = """
import argparse, math
class Model:
    def __init__(self, offset):
        self.offset = offset
    def run(self, value):
        return math.sqrt(value - self.offset)
def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--offset", type=int)
    model = Model(parser.parse_args(["--offset", "500"]).offset)
    for step in range(100):
        print(model.run(step))
main()
"""
    errors = []

    def has_bug(candidate):
        try:
            printed_by(candidate.code)
        except (Exception, SystemExit) as error:
            errors.append(type(error))
            return type(error) is ValueError
        return False

    search = Search(Candidate(ast.unparse(ast.parse(start))), has_bug, lambda c: observe(c.code))
    search.run()
    assert search.best.code == "import math\nmath.sqrt(-1)"
    assert NameError not in errors


def test_an_edit_that_failed_is_not_checked_again_for_a_change_elsewhere(observe):
    checked = []

    def has_bug(candidate):
        checked.append(candidate.code)
        return "print('a')" in candidate.code and "abs(" in candidate.code

    search = Search(Candidate("print('a')\nabs(64)"), has_bug, lambda c: observe(c.code))
    search.run()
    assert search.best.code == "print('a')\nabs()"
    assert sum(code.startswith("print()") for code in checked) == 1


def test_of_many_files_only_the_needed_ones_stay():
    start = Candidate("", dependencies=tuple("abcdefg"))
    fewer = with_fewer("dependencies", start, lambda one: {"b", "g"} <= {*one.dependencies})
    assert fewer.dependencies == ("b", "g")
