"""What a draft looks for, where its report has no plain traceback. All the text is synthetic."""

import ast
import json
import os

import pytest

from repromatrix.cases.guess import ranks_for
from repromatrix.cases.load import load_corpus
from repromatrix.cases.overrides import Overrides
from repromatrix.cli.review import to_review
from repromatrix.commands.script import open_script
from repromatrix.intake.draft import draft_case
from repromatrix.intake.magics import without_magics
from repromatrix.intake.sources import Post, Report, is_report, read_report
from repromatrix.intake.symptom import symptom_in
from repromatrix.intake.writing import write_case
from repromatrix.model.errors import InputError
from repromatrix.model.symptom import DIFFERS_FROM_EAGER, Symptom


def fence(text):
    return f"\n```\n{text}\n```\n"


def drafted(text, title="It is off"):
    return draft_case(Report("report", (Post(text),), title)).case


def quoted(wrong, right=None):
    return [Symptom.of(wrong_output=wrong, right_output=right)]


SHOW = "import torch\nprint('sum:', torch.ones(2).sum())"
PLAIN = fence(SHOW)
CALL = "torch.compile(abs)(1)"
SILENT, PRINTS = fence(f"import torch\n{CALL}"), fence(f"import torch\nprint({CALL})")
LOOPS = fence(f"import torch\nfor _ in range(9): {CALL}")
CATCHES = fence(
    f"import torch\ntry:\n    print({CALL})\nexcept Exception as e:\n    print('failed:', e)"
)
EXITS = fence(f"import sys, torch\nsys.exit(0 if {CALL} != 1 else 1)")
LOG = "V0101 10:00:00.000 1 guards.py:1] [0/{}] [__{}] {}"
RECOMPILED = "\n".join(
    LOG.format("{0}", "recompiles", text)
    for text in ["Recompiling function f", "  - 0/0: learning_rate == 0.9"]
)
BROKE = "\n".join(
    LOG.format(0, "graph_breaks", text)
    for text in [
        "Graph break in user code",
        "Reason: cannot trace a frozenset",
        "exc.Unsupported: never mind this",
    ]
)
WARNED = fence(
    "/env/torch/optim.py:4: UserWarning: the step is taken twice. (Triggered internally at a.cpp:1.)\n  step()"
)
WARNING = [Symptom.of(warning="UserWarning", message="the step is taken twice")]
TRACEBACK = fence("Traceback (most recent call last):\nTypeError: abs takes no text")
ERROR, EAGER, REVERSED = (
    [Symptom.of(exception="TypeError", message="abs takes no text")],
    [DIFFERS_FROM_EAGER],
    [Symptom.of(exit=0)],
)


BY_HAND = "Actual:\nsum: 3\nExpected:\nsum: 2"
REFERENCE = fence("import torch\nprint('got:', torch.f())\nprint('expected:', 2)")


def ending(code):
    return fence(f"import sys, torch\nok = torch.allclose({CALL}, y)\n{code}")


# name: (title, report, symptoms)
REPORTS = {
    "compiles and prints": ("", PRINTS, [DIFFERS_FROM_EAGER]),
    "compiles and asserts": ("", fence(f"import torch\nassert {CALL}"), [DIFFERS_FROM_EAGER]),
    "compiles and quotes": ("", PRINTS + fence("tensor(2)"), [DIFFERS_FROM_EAGER, Symptom.of(wrong_output="tensor(2)", differs_from_eager=True)]),
    "a memory format is no cost": ("Compiled abs loses the memory format", PRINTS, EAGER),
    "both outputs": ("", f"{PLAIN}Expected output:{fence('sum: 2')}But I get:{fence('sum:  3')}", quoted("sum: 3", "sum: 2")),
    "under headings": ("", f"{PLAIN}### Actual behavior\n\nsum: 3\n\n### Expected behavior\nIt prints:{fence('sum: 2')}", quoted("sum: 3", "sum: 2")),
    "after a wish": ("", f"{PLAIN}It should be two. The output is:{fence('sum: 3')}", quoted("sum: 3")),
    "two outputs of two versions": ("", f"{PLAIN}On one:{fence('sum: 2')}On another:{fence('sum: 3')}", []),
    "in a sentence": ("", f"{PLAIN}This prints `tensor(3.)` instead of `tensor(2.)`.", quoted("tensor(3.)", "tensor(2.)")),
    "in a comment": ("", fence(f"{SHOW}  # tensor(3.), expected tensor(2.)"), quoted("tensor(3.)", "tensor(2.)")),
    "only the reference in a comment": ("", fence(f"{SHOW}  # tensor(2.)\nprint(torch.f())  # oops"), []),
    "at a console": ("A wrong sum", fence(">>> import torch\n>>> torch.ones(2).sum()\ntensor(3.)"), quoted("tensor(3.)")),
    "versions are no output": ("", f"{PLAIN}### Versions{fence('2.8.0')}", []),
    "a caught error": ("", CATCHES + fence("failed: TypeError: takes no views"), [Symptom.of(exception="TypeError", message="takes no views"), Symptom.of(output="takes no views", differs_from_eager=True)]),
    "an error that eager rightly gives": ("", CATCHES + "Only eager gives TypeError: takes no views", [DIFFERS_FROM_EAGER]),
    "exits 0 with the bug": ("", f"It exits with 0 if the bug is there.{EXITS}", [Symptom.of(exit=0)]),
    "exits 0 in spite of the bug": ("", f"It exits with 0, though the result is wrong.{EXITS}", [DIFFERS_FROM_EAGER]),
    "a warning": ("A needless warning", PLAIN + WARNED, WARNING),
    "a warning by the way": ("Wrong result, with no warning", PRINTS + WARNED, [DIFFERS_FROM_EAGER]),
    "one recompile": ("", SILENT + fence(RECOMPILED.format(1)), [Symptom.of(recompiles=1, message="learning_rate")]),
    "many recompiles": ("It recompiles", PRINTS + fence(RECOMPILED.format(3)), [Symptom.of(recompiles=3)]),
    "recompiles, unquoted": ("Recompiles on every call", f"{LOOPS}See TORCH_LOGS=recompiles.", [Symptom.of(recompiles=2)]),
    "recompiles, with few calls": ("Recompiles on every call", f"{SILENT}See TORCH_LOGS=recompiles.", []),
    "a graph break": ("A graph break", SILENT + fence(BROKE), [Symptom.of(graph_break=True, message="cannot trace a frozenset")]),
    "a silent script that recompiles": ("A needless recompile", SILENT, []),
    "what NumPy gives": ("", f"{PLAIN}NumPy gives:{fence('2.0')}", []),
    "what another release printed": ("", f"{PLAIN}On 2.6:{fence('sum: 2')}PyTorch version: 2.8.0", []),
    "beside another release": ("A wrong sum", f"{PLAIN}On 2.6:{fence('sum: 2')}On 2.8:{fence('sum: 3')}PyTorch version: 2.8.0", quoted("sum: 3", "sum: 2")),
    "what the CPU gives": ("", f"{fence(SHOW + '.cuda()')}On the CPU:{fence('sum: 2')}", []),
    "after its own version": ("A wrong sum", fence(f"{SHOW}\nprint('torch', torch.__version__)") + fence("torch 2.8.0\nsum: 3"), quoted("sum: 3")),
    "a value that is never printed": ("A wrong sum", fence("import torch\ntorch.ones(2).sum()  # tensor(3.)"), quoted("tensor(3.)")),
    "a wrong value that is never shown": ("Wrong result", fence(f"import torch\ny = {CALL}"), [DIFFERS_FROM_EAGER]),
    "a graph break that nothing names": ("Needless graph break", PRINTS, []),
    "a wrong result after a graph break": ("Wrong `abs` after a graph break", PRINTS + fence(BROKE), [DIFFERS_FROM_EAGER]),
    "before and after a fix": ("", f"{PLAIN}Before the fix:{fence('sum: 3')}After the fix:{fence('sum: 2')}", quoted("sum: 3", "sum: 2")),
    "output that is valid Python": ("A wrong sum", PLAIN + fence("0 [tensor(3.)]"), quoted("0 [tensor(3.)]")),
    "an error of a variant": ("A wrong view", f"With -1 it is `ValueError: no such shape`.{PRINTS}", [Symptom.of(exception="ValueError", message="no such shape"), DIFFERS_FROM_EAGER]),
    "a missing error": ("abs does not raise for text", f"{PLAIN}Expected:{fence('TypeError: abs takes no text')}", [Symptom.of(exit=0)]),
    "a missing error, beside a caught one": ("Compiled abs silently accepts text", CATCHES + "TypeError: abs takes no text", [DIFFERS_FROM_EAGER]),
    "an error that should be missing": ("abs should not raise", SILENT + fence("TypeError: abs takes no text"), [Symptom.of(exception="TypeError", message="abs takes no text")]),
    "exits 0 within tolerance": ("", ending("if d < 1:\n print('PASS: difference is small')\n sys.exit(0)\nsys.exit(1)"), EAGER),
    "exits 0 once resolved": ("", ending("sys.exit(int(not ok))") + "It exits 0 when the issue is resolved.", EAGER),
    "exits 0 for want of a package": ("", ending("try: import a\nexcept Exception: sys.exit(0)\nif not ok: sys.exit(1)"), EAGER),
    "exits 1 when all is well": ("", ending("sys.exit(1 if ok else 0)"), []),
    "says that it found the bug": ("", ending("if d:\n print('Bug reproduced!')\n sys.exit(0)\nsys.exit(1)"), REVERSED),
    **{f"exits 0 after {words}": ("", ending(f"if d:\n print({words})\n sys.exit(0)\nsys.exit(1)"), []) for words in ("'results differ by less than 1e-6'", "'bug present', d", "'the bug is history'")},
    "both in one block": ("", f"{PLAIN}### Actual vs expected{fence(BY_HAND)}", quoted("sum: 3", "sum: 2")),
    "both in one block, the right one first": ("", PLAIN + fence("Expected output:\nsum: 2\nActual output:\nsum: 3"), quoted("sum: 3", "sum: 2")),
    "both in a block that cannot be split": ("", f"{PLAIN}Got:{fence('sum: 3')}### Actual and expected{fence('3 2')}", quoted("sum: 3")),
    "the right value in a remark": ("", PLAIN + fence("sum: 3  <-- should be 2"), quoted("sum: 3", "2")),
    "its own reference": ("", REFERENCE + fence("got:\n3\n\nexpected:\n2\ngap: 1"), quoted("got:\n3\nexpected:\n2", "got:\n2\nexpected:\n2")),
    "its own reference, in tensors": ("", REFERENCE + fence("got:\ntensor(3.)\n\nexpected:\ntensor(2.)"), quoted("got:\ntensor(3.)\nexpected:\ntensor(2.)", "got:\ntensor(2.)\nexpected:\ntensor(2.)")),
    "only its reference": ("A wrong sum", REFERENCE + fence("expected: 2"), []),
    "its own reference on one line": ("", REFERENCE + fence("got 3, expected 2"), quoted("got 3, expected 2", "got 2, expected 2")),
    "its own reference, quoted apart": ("", f"{REFERENCE}I get:{fence('3')}Expected:{fence('2')}", quoted("3", "2\n2")),
    "a table by release": ("", PLAIN + fence("release sum\n2.6.0 sum: 2\n2.7.1 sum: 3 <- changed") + "Seen on torch 2.7.1.", quoted("sum: 3", "sum: 2")),
    "a table in Markdown": ("", f"{PLAIN}| torch | sum |\n|-|-|\n| 2.6 | `3` | wrong |\n| 2.7 | `2` | |", quoted("3", "2")),
    "a table with no reported row": ("A wrong sum", PLAIN + fence("torch 2.6: 2\ntorch 2.7: 3"), []),
    "prose in a block": ("A wrong sum", f"{PLAIN}### Error logs{fence('There is no error, only a bad sum.')}", []),
    "prose below the output": ("A wrong sum", PLAIN + fence("sum: 3\nwhich is one too many"), quoted("sum: 3")),
    "a graph break, unquoted": ("A needless graph break", SILENT, [Symptom.of(graph_break=True)]),
    "a value that is only mentioned": ("A wrong sum", f"{PLAIN}The bug is that the size is `0`.", []),
    "an error printed without its class": ("f fails", CATCHES.replace(CALL, "torch.f()") + fence("failed: list index out of range"), [Symptom.of(output="list index out of range")]),
    "a leak with both outputs": ("A leak", f"{PLAIN}Output:{fence('alive: 1')}Expected:{fence('alive: 0')}", quoted("alive: 1", "alive: 0")),
    "a bare error below the code": ("", fence(f"{SHOW}\n\nIt ends so\n--> 12   assert fake\nAssertionError: "), [Symptom.of(exception="AssertionError", pattern="^$")]),
    "asserts the bug": ("", ending("assert not ok") + "It exits 0 when the bug is present.", REVERSED),
    "exits 0 on any error": ("", ending("try: f()\nexcept Exception: sys.exit(0)\nsys.exit(1)"), []),
    "no error for eager": ("Compile crashes (no error for eager)", SILENT + TRACEBACK, ERROR),
    "eager does not raise": ("Eager does not raise but compile does", SILENT + TRACEBACK, ERROR),
    "another error is wanted": ("abs should raise ValueError, not TypeError", SILENT + TRACEBACK, ERROR),
    "a missing error, and a traceback": ("abs does not raise", SILENT + TRACEBACK, []),
    "a missing error, and eager's": ("Compiled abs does not raise", f"{SILENT}Eager gives:{TRACEBACK}", REVERSED),
    "a warning before a traceback": ("Crash with deprecated abs", SILENT + WARNED + TRACEBACK, ERROR),
    "NaN after a graph break": ("NaN after a graph break in `abs`", PRINTS, EAGER),
    "an error on a recompile": ("Error on recompile", SILENT, []),
    "recompiles for different inputs": ("Recompiles for different floats", PRINTS + fence(RECOMPILED.format(3)), [Symptom.of(recompiles=3)]),
    "a logged warning": ("A needless warning", PRINTS + fence("W1226 10:00:00.000 1 utils.py:1] [0/0] a copy was made"), [Symptom.of(warning="Warning", message="a copy was made")]),
    "output that nobody complains of": ("How to sum", f"{PLAIN}This prints:{fence('sum: 2')}", []),
    "output before a crash": ("f crashes", fence(f"{SHOW}  # tensor(2.)\ntorch.f()"), []),
    "a wish before the output": ("Wrong sum", f"{PLAIN}The output, while it should be finite:{fence('sum: nan')}", []),
    "an aside before the output": ("Wrong sum", f"{PLAIN}Output (float64 works):{fence('sum: nan')}", []),
    "output above the code": ("", f"Actual:{fence('sum: 3')}Expected:{fence('sum: 2')}{PLAIN}", quoted("sum: 3", "sum: 2")),
    "compiles and quotes both": ("", f"{PRINTS}I get:{fence('3')}Expected:{fence('2')}", EAGER + quoted("3", "2")),
    "eager has it too": ("Wrong in eager and compile", PRINTS, []),
    "a name that is no cost": ("LeakyReLU performs badly with DeepSpeed", PRINTS, EAGER),
}  # fmt: skip


@pytest.mark.parametrize("name", REPORTS)
def test_the_symptoms(name):
    title, text, symptoms = REPORTS[name]
    assert list(drafted(text, title).symptoms) == symptoms


@pytest.mark.parametrize(
    ("title", "text", "option"),
    [
        ("Compiled abs leaks", SILENT, "`more-memory`"),
        ("A needless warning", SILENT, "`warning`"),
        ("Needless graph break", PRINTS, "`graph-break`"),
        ("A wrong sum", PLAIN, "`wrong-output`"),
        ("abs is odd", f"Look at this.{SILENT}", "`wrong-output`"),
        ("", ending("sys.exit(1 if ok else 0)"), "`exit = 0`"),
        ("abs fails", SILENT, ""),
        ("A leak", fence("import torch\nassert torch.alive() == 0"), ""),
    ],
)
def test_a_draft_that_could_pass_falsely_names_what_would_settle_it(title, text, option):
    case = drafted(text, title)
    assert (case.symptoms, bool(case.todo), option in case.todo) == ((), bool(option), True)


@pytest.mark.parametrize(
    ("code", "last_line"),
    [
        ("torch.manual_seed(0)\ndef show():\n    print(torch.rand(1))", "show()"),
        ("def one(): return torch.ones(1)\ndef show(n=1): one().bad()", "show()"),
        ("def model(): return torch.nn.ReLU()", "def model(): return torch.nn.ReLU()"),
        ("def unused(): torch.f()\nprint(torch.g())", "print(torch.g())"),
    ],
)
def test_a_function_that_holds_the_repro_is_called(code, last_line):
    assert drafted(fence(code)).source.splitlines()[-1] == last_line


def test_a_part_of_torch_brings_the_package_that_it_needs():
    case = drafted(fence("from torch import onnx\nonnx.export(abs)"), "Café, naïve")
    assert (case.id, case.dependencies) == ("cafe-naive", ("onnxscript",))


def test_a_workaround_is_tried_with_the_symptom_of_its_bug(workspace):
    workspace.case("bug", "import torch", 'symptom = { exception = "KeyError" }')
    workspace.case("way", "import torch", 'workaround-for = "bug"')
    path = str(workspace.folder / "cases/way.py")
    (case,) = open_script(path, Overrides(), None).corpus.cases.values()
    assert case.symptoms == (Symptom.of(exception="KeyError"),)
    (workspace.folder / "cases/bug.py").unlink()
    with pytest.raises(InputError, match=r"there is no bug\.py"):
        open_script(path, Overrides(), None)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        ("NameError: name 'rindex' is not defined", "is not defined"),
        ("UnboundLocalError: local variable 'size' was not given a value", "was not given a value"),
        ("RuntimeError: the input 'primals' has no stride", "has no stride"),
        ("RuntimeError: the input 'size' has no stride", "the input 'size' has no stride"),
        ("AttributeError: 'int' object has no attribute 'x'", "'int' object has no attribute 'x'"),
        ("OverflowError: Python integer -85 out of bounds for uint8", "out of bounds for uint8"),
        ("RuntimeError: buf12 wants torch.float32, not int64", "wants torch.float32, not int64"),
        ("AssertionError: the box starts outside: [[-1, 2]]", "the box starts outside"),
        ("RuntimeError: expected Float but got BFloat16", "expected Float but got BFloat16"),
        ("KeyError: torch.uint32", "torch.uint32"),
        (
            "SerializeError: Unsupported type: <class 'complex'>",
            "Unsupported type: <class 'complex'>",
        ),
        ("RuntimeError: Output 0 of CompiledFunctionBackward is a view of it", "is a view of it"),
        (
            "Unsupported: Unsupported method call\n  Explanation: No way to trace `keys` here",
            "No way to trace `keys` here",
        ),
        (
            "TorchRuntimeError: Failed running call_function f(*(1,), **{}):\n'ndarray' object has no attribute 'ge'",
            "'ndarray' object has no attribute 'ge'",
        ),
        ("TorchRuntimeError: Failed running call_function f(*(1,), **{}):\nfrom user code:", ""),
        (
            "_pickle.UnpicklingError: Weights only load failed. Advice.\n\tWeightsUnpickler error: Unsupported class _codecs.encode",
            "Unsupported class _codecs.encode",
        ),
        ("_pickle.UnpicklingError: Weights only load failed. Advice.", ""),
    ],
)
def test_a_message_leaves_out_the_names_of_variables(error, message):
    assert (symptom_in(error, "size = 1").message or "") == message


def test_a_warning_that_the_script_raises_is_an_exception():
    code = "import warnings, torch\nwarnings.simplefilter('error')\ntorch.ones(1).old()"
    text = fence(code) + fence("UserWarning: old is deprecated, so use new")
    (symptom,) = drafted(text, "old gives a warning").symptoms
    assert symptom == Symptom.of(exception="UserWarning", message="old is deprecated, so use new")


def test_the_command_that_runs_it_gives_its_variables_and_ranks():
    code = "import torch.distributed as dist\ndist.init_process_group('gloo')"
    command = "TORCH_LOGS=+all OMP_NUM_THREADS='2' TOKEN=a torchrun --nproc-per-node 4 a.py"
    case = drafted(fence(code) + fence(command))
    assert (case.variables, case.ranks) == ((("OMP_NUM_THREADS", "2"),), 4)


@pytest.mark.parametrize(
    ("code", "ranks"),
    [
        ("init_process_group('gloo', store=dist.HashStore(), rank=0, world_size=1)", 0),
        ("init_process_group('gloo', f'file://{name()}', None, 1, 0)", 0),
        ("init_process_group('gloo', rank=0, world_size=1)\ninit_device_mesh('cpu', (1,))", 0),
        ("init_process_group('gloo', rank=int(os.getenv('RANK')))", 2),
        ("init_process_group('gloo', rank=int(os.getenv('RANK', 0)))", 0),
        ("init_device_mesh('cpu', (2, 2))", 4),
    ],
)
def test_the_ranks_that_a_script_needs(code, ranks):
    assert ranks_for(ast.parse(code)) == ranks


@pytest.mark.parametrize(
    ("magic", "code"),
    [
        *((f"%{name} g(x)", "g(x)") for name in ("lprun -f m.f", "mprun -f f", "debug", "prun -r")),
        *(
            (f"%timeit {options} g(x)", "g(x)  # %timeit")
            for options in ("-qo", "-n=3", "-n1_000 -r 2")
        ),
        ("%load_ext line_profiler", ""),
        ("%snakeviz g(x)", "pass  # Left out: %snakeviz g(x)"),
    ],
)
def test_a_magic_never_vanishes_with_its_call(magic, code):
    assert without_magics(magic) == code


def test_a_report_is_read_from_a_pipe():
    reading, writing = os.pipe()
    os.write(writing, f"# It is wrong\n{PRINTS}".encode())
    os.close(writing)
    name = f"/dev/fd/{reading}"
    assert (is_report(name), read_report(name, None).title) == (True, "It is wrong")
    os.close(reading)


@pytest.mark.parametrize(
    ("name", "has_terminal", "asks"),
    [("issue.txt", True, True), ("issue.txt", False, False), ("repro.py", True, False)],
)
def test_valid_python_may_be_a_report(tmp_path, monkeypatch, name, has_terminal, asks):
    (tmp_path / name).write_text("# It is wrong\nimport torch")
    monkeypatch.setattr("sys.stdin.isatty", lambda: has_terminal)
    project = open_script(str(tmp_path / name), Overrides(), tmp_path / "reports")
    assert bool(to_review(str(tmp_path / name), project)) == asks


def test_a_name_that_is_too_long_is_no_file():
    with pytest.raises(InputError, match="no such file"):
        open_script("a" * 5000, Overrides(), None)


def test_a_notebook_becomes_a_script_that_prints_what_its_cells_showed(tmp_path):
    def cell(source, result=None):
        outputs = [{"output_type": "execute_result", "data": {"text/plain": result}}]
        return {
            "cell_type": "code",
            "execution_count": 1,
            "source": source,
            "outputs": outputs * bool(result),
        }

    cells = [
        {"cell_type": "markdown", "source": ["# Sums are wrong\n", fence("torch.other()")]},
        cell("%env LEVEL=2\n!pip install torch\nimport torch"),
        cell("%%bash\nnvidia-smi -L"),
        cell("%%time\nx = torch.ones(2)\nx.sum()", "tensor(3.)"),
    ]
    path = tmp_path / "saved.py"
    path.write_text(json.dumps({"cells": cells}))
    case = draft_case(read_report(str(path), None)).case
    assert (is_report(str(path)), case.title) == (True, "Sums are wrong")
    assert [line for line in case.source.split("\n") if line and line[0] != "#"] == [
        "import os",
        'os.environ["LEVEL"] = "2"',
        "import torch",
        "x = torch.ones(2)",
        "print(repr(x.sum()))",
    ]
    assert list(case.symptoms) == quoted("tensor(3.)")
    path.write_text('{"cells": [{"cell_type": "code"}]}')
    with pytest.raises(InputError, match="not a valid notebook"):
        read_report(str(path), None)


def test_a_folder_keeps_its_helpers_and_data_beside_the_case(tmp_path):
    folder = tmp_path / "bug"
    folder.mkdir()
    (folder / "show.py").write_text("import net\nnet.run()")
    (folder / "net.py").write_text(f"\ufeffimport einops, torch\ndef run(): print({CALL})")
    (folder / "data.bin").write_bytes(b"\xff")
    draft = draft_case(read_report(str(folder), None))
    write_case(draft.case, tmp_path / "cases")
    (case,) = load_corpus(tmp_path / "cases").cases.values()
    assert (case, draft.needs) == (draft.case, [])
    assert (case.dependencies, case.symptoms) == (("einops",), (DIFFERS_FROM_EAGER,))

    (tmp_path / "cases/bug.files/data.bin").write_bytes(b"\x00")
    assert load_corpus(tmp_path / "cases").cases["bug"].digest != case.digest
    (folder / "other.py").write_text("pass")
    with pytest.raises(InputError, match=r"other\.py and show\.py could each be the script"):
        read_report(str(folder), None)
