"""Ordinary scripts whose exit status tells the wrong story. Each runs as a real process."""

import pytest

from repromatrix.report.reasons import describe_reason
from support.workspace import SYMPTOM as BUG

UNITTEST = """
import unittest
class Repro(unittest.TestCase):
    def test_it(self):
        {}
{}
"""
THREAD = "import threading\ndef work(): {}\nthreading.Thread(target=work).start()"
PROCESS = """
import multiprocessing
def work(): {}
if __name__ == "__main__":
    worker = multiprocessing.get_context("{}").Process(target=work)
    worker.start()
    worker.join()
"""
CATCHING = "import sys, traceback\ntry:\n    {}\nexcept Exception as error:\n    {}"
MANAGER = "class Quiet:\n    def __enter__(self): pass\n    def __exit__(self, kind, *rest):\n        {}\nwith Quiet():\n    {}"
FAIL = "raise AssertionError('the ' + 'bug')"
OTHER = "raise KeyError(1)"
OUTPUT = 'symptom = { output = "WRONG" }'
REFUSAL = "raise ValueError('the list is empty')"
CRASH = 'symptom = { signal = "SIGSEGV" }'
OLD = 'symptom = { warning = "DeprecationWarning", message = "too old" }'
WARNS = "import warnings\n{}\nexec(compile('warnings.warn(\"too \" + \"old\", DeprecationWarning)', '/lib.py', 'exec'), dict(warnings=warnings))"
ANY_OLD = 'symptom = { warning = "DeprecationWarning" }'
IMPORTS = "import sys\nsys.path.append(folder := __import__('tempfile').mkdtemp())\nopen(folder + '/aged.py', 'w').write('import warnings\\ndef use(): warnings.warn(\"too \" + \"old\", {})\\nuse()')\nimport aged\n{}"
SEGFAULT = "import os, signal; os.kill(os.getpid(), signal.SIGSEGV)"

GUARD = "import sys, torch\nif not torch.cuda.is_available():\n    {}"
FALLS_BACK = "import torch\ntorch.mps = torch.xpu = torch.cuda\ndevice = {} else 'cpu'"
HELPER = "import subprocess, sys\nsubprocess.run([sys.executable, '-c', {!r}], capture_output=True)"
RETURNING = "def outcome():\n    try:\n        return [][0]\n    except Exception as error:\n        return {}\nprint('compiled:', outcome())"
# The stand-in's `backends_used` stays empty where compiling is switched off.
COMPILED = (
    "import random, time, torch\ntorch.compile(abs{})(1)\nbroken = bool(torch.backends_used)\n{}"
)
WRONG = "import torch\ndef scale(x): return x * (1.15 if torch.backends_used else 1)\nf = torch.compile(scale)\n{}"
EAGER = "symptom = { differs-from-eager = true }"
EXIT_1 = "symptom = { exit = 1 }"
IMPORTING = "import torch\ntry:\n    from torch import novel\nexcept ImportError:\n    {}\n{}"
POOL = "from concurrent.futures import ThreadPoolExecutor\ndef work(): {}\nwith ThreadPoolExecutor() as pool:\n    {}"
GATHER = "import asyncio\nasync def work(): {}\nasync def main(): await asyncio.gather(work(), return_exceptions=True)\nasyncio.run(main())"
HANG = "symptom = { hang = true }"
ALARM = "import signal, sys, time\ndef give_up(*_): sys.exit(0)\nsignal.signal(signal.SIGALRM, give_up)\nsignal.setitimer(signal.ITIMER_REAL, {})\ntime.sleep({})"
WAITING = "import threading, time\nthread = threading.Thread(target=time.sleep, args=[{}], daemon=True)\nthread.start()\nthread.join({})\nif thread.is_alive():\n    print('stuck')"
ZERO = "symptom = { exit = 0 }"
RANK = "import os\nrank, size = int(os.environ['RANK']), os.environ['WORLD_SIZE']\n{}"


def exception(name, message=None):
    wording = f', message = "{message}"' if message else ""
    return f'symptom = {{ exception = "{name}"{wording} }}'


# name: (script, header, outcome, part of the reason)
SCRIPTS = {
    "clean end": ("import torch", BUG, "passes", "clean end"),
    "the symptom": (FAIL, BUG, "reproduces", "AssertionError: the bug"),
    "another failure": (OTHER, BUG, "fails-differently", "KeyError: 1"),
    "exit 77": ("print('no TPU'); exit(77)", BUG, "not-run", "no TPU"),
    "a base class": (OTHER, exception("LookupError"), "reproduces", "KeyError"),
    "a pattern": (FAIL, "symptom = { pattern = '^the b.g$' }", "reproduces", "the bug"),
    "any of a list": ("exit(1)", "symptom = [{ exit = 9 }, { exit = 1 }]", "reproduces", "exit 1"),
    "an exception is not a bare exit code": (OTHER, "symptom = { exit = 1 }", "fails-differently", "KeyError"),
    "all keys of a table": (FAIL, "symptom = { message = 'bug', exit = 9 }", "fails-differently", ""),
    "the line that a failed guard quotes": ("raise KeyError('- 0/0: rate == 0.1  # check(' + '\"the bug\")  # work/a.py:3 in f')", exception("KeyError", "the bug"), "fails-differently", ""),
    "an extension with no ninja to build it": ("raise RuntimeError('Ninja is required to load C++ extensions')", BUG, "error", "no ninja"),
    "torch's own notice that it found no CUDA": ("print(\"No CUDA runtime is found, using CUDA_HOME='/usr'\")", BUG, "passes", ""),
    # Tests that do not run.
    "test never called": (f"def test_it(): {FAIL}\nx = 1", BUG, "not-run", "`test_it` is defined"),
    "test called": ("def test_it(): pass\ntest_it()", BUG, "passes", ""),
    "main never called": (f"def main(): {FAIL}", BUG, "not-run", "`main` is defined"),
    "test class never run": (UNITTEST.format(FAIL, ""), BUG, "not-run", "`Repro` is defined"),
    "zero tests": ("import unittest; unittest.main()", BUG, "not-run", "no test ran"),
    "zero tests, where exit 0 is the bug": ("import unittest; exit(0 if unittest.main(exit=False).result.failures else 1)", ZERO, "not-run", "no test ran"),
    "all skipped": (UNITTEST.format("self.skipTest('no')", "unittest.main()"), BUG, "not-run", "skipped"),
    "one of two skipped": (UNITTEST.format("pass\n    def test_bug(self): self.skipTest('no')", "unittest.main()"), BUG, "not-run", "skipped"),
    "main never called, among other code": (f"import torch\nx = torch.ones(1)\ndef main(): {FAIL}", BUG, "not-run", "`main` is defined"),
    "silent run_tests": (UNITTEST.format(FAIL, "def run_tests(): pass\nrun_tests()"), BUG, "not-run", "never run"),
    "unittest passes": (UNITTEST.format("pass", "unittest.main()"), BUG, "passes", ""),
    # Failures that reach no hook.
    "unittest fails": (UNITTEST.format(FAIL, "unittest.main()"), BUG, "reproduces", "the bug"),
    "unittest fails otherwise": (UNITTEST.format(OTHER, "unittest.main()"), BUG, "fails-differently", "KeyError"),
    "unittest fails, exit 0": (UNITTEST.format(FAIL, "unittest.main(exit=False)"), BUG, "reproduces", ""),
    "prints and exits 1": (CATCHING.format(FAIL, "traceback.print_exc(); sys.exit(1)"), BUG, "reproduces", ""),
    "silently exits 1": (CATCHING.format(FAIL, "sys.exit(1)"), BUG, "reproduces", "the bug"),
    "replaced excepthook": (f"import sys; sys.excepthook = lambda *a: None\n{FAIL}", BUG, "reproduces", ""),
    # Failures that look clean.
    "prints the error": (CATCHING.format(FAIL, "print(error)"), BUG, "not-run", "caught an error"),
    "prints another error": (CATCHING.format("{}[1]", "print(f'not ok: {error!r}')"), BUG, "not-run", "KeyError: 1"),
    "prints another error alone": (CATCHING.format("print('start'); {}[1]", "print(repr(error))"), OUTPUT, "not-run", "KeyError"),
    "has nothing to catch": (CATCHING.format("print('ok', 1)", "print(error); print('not ok')"), BUG, "passes", ""),
    "expects an error": (CATCHING.format(f"1 / 0; {FAIL}", "print('refused, rightly')"), BUG, "passes", ""),
    "prints what the pattern matches": ("print('the ' + 'bug')", "symptom = { pattern = 'the b.g' }", "not-run", "did not fail"),
    "prints a traceback mid-line": (CATCHING.format(FAIL, "print('failed:', traceback.format_exc()); sys.exit(1)"), BUG, "reproduces", ""),
    "indents the output symptom below a warning": ("import warnings\nwarnings.warn('old')\nprint('  | WR' + 'ONG')", OUTPUT, "reproduces", ""),
    "gives up for want of a GPU": (GUARD.format("print('sorry')\nelse:\n    torch.ones(1)"), BUG, "not-run", "needs a GPU"),
    "works only on a GPU": ("import torch\nif torch.cuda.is_available():\n    torch.ones(1)", BUG, "not-run", "needs a GPU"),
    "works on a GPU too": ("import torch\ntorch.ones(1)\nif torch.cuda.is_available():\n    torch.ones(2)", BUG, "passes", ""),
    "returns for want of a GPU": ("import torch\ndef run():\n    found = torch.cuda.is_available()\n    if not found:\n        return\n    torch.ones(1)\nrun()", BUG, "not-run", "needs a GPU"),
    "stops on an old torch": ("import torch\nif not hasattr(torch, 'novel'):\n    exit(0)\ntorch.novel()", BUG, "not-run", "hasattr(torch, 'novel')"),
    "leaves before its check": ("import torch\nif torch.ones(1):\n    raise SystemExit\nassert torch.ones(1)", BUG, "not-run", "any of its checks"),
    "only talks of skipping": ("print('no CUDA needed, so not skipping')", BUG, "passes", ""),
    "only talks of a port": ("print('Address already in use is handled')", BUG, "passes", ""),
    "Inductor skips a frame": ("import torch, warnings; torch.compile(abs)(1); warnings.warn('T4 does not support bfloat16 compilation natively, skipping')", BUG, "not-run", "bfloat16"),
    "catches in silence": (CATCHING.format(OTHER, "pass"), BUG, "not-run", "KeyError"),
    "suppresses an error": (f"import contextlib\nwith contextlib.suppress(KeyError):\n    {OTHER}", BUG, "not-run", "KeyError"),
    "its context manager swallows an error": (MANAGER.format("return True", OTHER), BUG, "not-run", "KeyError"),
    "its context manager swallows one class": (MANAGER.format("return kind is KeyError", OTHER), exception("KeyError"), "not-run", "KeyError"),
    "its context manager lets an error rise": (MANAGER.format("return kind is KeyError", FAIL), BUG, "reproduces", ""),
    "its context manager has nothing to swallow": (MANAGER.format("return True", "abs(1)"), BUG, "passes", ""),
    "its context manager expects an error": (MANAGER.format("assert kind; return True", OTHER), BUG, "passes", ""),
    "returns from finally": (f"def work():\n    try:\n        {OTHER}\n    finally:\n        return 1\nwork()", BUG, "not-run", "KeyError"),
    "catches in a thread": (THREAD.format(f"\n    try: {OTHER}\n    except KeyError: pass"), BUG, "not-run", "KeyError"),
    "falls back to another import": ("try:\n    import absent\nexcept ImportError:\n    import json", BUG, "passes", ""),
    "examines the error": (CATCHING.format(OTHER, "assert error.args == (1,)"), BUG, "passes", ""),
    "a crash has become an error": (CATCHING.format(REFUSAL, "print(error)"), CRASH, "passes", ""),
    "an error comes before the crash": (CATCHING.format("int('x')\n    abs(1)", "print(error)"), CRASH, "not-run", "ValueError"),
    "a missing name comes before the crash": (CATCHING.format("import torch; torch.novel()", "print(error)"), CRASH, "not-run", "novel"),
    "prints the right output past an error": (CATCHING.format(REFUSAL, "print('done')"), 'symptom = { wrong-output = "leak", right-output = "done" }', "passes", ""),
    "lost a magic": ("pass  # Left out: %snakeviz f(x)", BUG, "not-run", "left out"),
    "holds its tests' output back": (UNITTEST.format("print('WR' + 'ONG')", "unittest.main(buffer=True)"), OUTPUT, "not-run", "buffer=True"),
    "may compile, and does not": ("import torch\nf = torch.compile(abs) if torch.release < (1,) else abs\nf(1)", BUG, "passes", ""),
    "falls back to the CPU": ("print('CUDA not available, using the CPU')", BUG, "passes", ""),
    "a worker crashes": (PROCESS.format(SEGFAULT, "fork"), BUG, "fails-differently", "SIGSEGV"),
    "a worker has the signal": (PROCESS.format(SEGFAULT, "forkserver"), 'symptom = { signal = "SIGSEGV" }', "reproduces", "worker"),
    "a worker exits 3": (PROCESS.format("exit(3)", "spawn"), BUG, "fails-differently", "exit 3"),
    "a pool ends its workers": ("import multiprocessing as m\nwith m.get_context('fork').Pool(2) as pool: pool.map(abs, [1])", BUG, "passes", ""),
    "prints a traceback": (CATCHING.format(OTHER, "traceback.print_exc()"), BUG, "not-run", "went on"),
    "prints the output symptom": ("print('WR' + 'ONG')", OUTPUT, "reproduces", "printed 'WRONG'"),
    "never traces": ("import torch; torch.compile(abs)", BUG, "not-run", "never traced"),
    "need not trace": ("import torch; torch.compile(abs)", f"{BUG}\ncompiles = false", "passes", ""),
    "traces": ("import torch; torch.compile(abs)(1)", BUG, "passes", ""),
    "traces in a child": (PROCESS.format("import torch; torch.compile(abs)(1)", "fork"), BUG, "passes", ""),
    "in a thread": (THREAD.format(FAIL), BUG, "reproduces", ""),
    "otherwise in a thread": (THREAD.format(OTHER), BUG, "fails-differently", "KeyError"),
    "in atexit": (f"import atexit\ndef end(): {FAIL}\natexit.register(end)", BUG, "reproduces", ""),
    "in a forked process": (PROCESS.format(FAIL, "fork"), BUG, "reproduces", ""),
    "otherwise in a spawned process": (PROCESS.format(OTHER, "spawn"), BUG, "fails-differently", "KeyError"),
    "noise from __del__": (f"class A:\n    def __del__(self): {OTHER}\nA()", exception("KeyError"), "passes", ""),
    # Guards, written in other ways.
    "a guard asks a function": ("import torch\ndef has_gpu(): return torch.cuda.is_available()\nif not has_gpu():\n    exit(1)\ntorch.ones(1)", EXIT_1, "not-run", "needs a GPU"),
    "a guard leaves through a function": ("def skip(why):\n    print()\n    raise SystemExit\n" + GUARD.format("skip('no GPU')\ntorch.ones(1)"), BUG, "not-run", "needs a GPU"),
    "a guard tidies up": ("import torch\ntry:\n    with open('log', 'w'):\n        if not torch.cuda.is_available():\n            print('{} GPUs'.format(0))\n            exit()\n        torch.ones(1)\nfinally:\n    abs(1)", BUG, "not-run", "needs a GPU"),
    "a guard in main leaves nothing to do": ("import torch\ndef main():\n    if torch.cuda.is_available():\n        torch.ones(1)\nmain()", BUG, "not-run", "needs a GPU"),
    "a guard's answer fails the check": ("import torch\ndef works():\n    if not torch.cuda.is_available():\n        return False\n    return torch.ones(1)\nok = works()\nassert ok, 'the bug'", BUG, "not-run", "needs a GPU"),
    "a guard reads a flag": ("import torch\nOLD = torch.__version__ < '3'\ntorch.ones(1)\nif OLD:\n    exit()\ntorch.ones(2)", BUG, "not-run", "OLD"),
    "a guard parses versions": ("import torch\nparse = str\nif parse(torch.__version__) < parse('3.0'):\n    exit()\ntorch.ones(2)", BUG, "not-run", "its own test"),
    "a guard's assertion is caught": ("import torch\ntry:\n    assert torch.cuda.is_available()\nexcept AssertionError:\n    exit(0)\nexit(torch.ones(1))", ZERO, "not-run", "needs a GPU"),
    "a guard looks for a program": ("import shutil, torch\nif not shutil.which('absent'):\n    exit(1)\ntorch.ones(1)", EXIT_1, "not-run", "shutil.which"),
    "a guard takes a version apart": ("import torch\nmajor, minor = torch.__version__.split('.')[:2]\nif (major, minor) > ('3', '0'):\n    torch.ones(1)\nelse:\n    print('too old')", CRASH, "not-run", "(major, minor)"),
    "a guard looks a name up": ("import torch\nnovel = getattr(torch, 'novel', None)\nif novel is None:\n    exit(1)\nnovel()", EXIT_1, "not-run", "novel is None"),
    "its last step needs a newer torch": ("import torch\nx = torch.ones(1)\nif hasattr(torch, 'novel'):\n    torch.novel(x)", CRASH, "not-run", "hasattr"),
    "an extra step needs a newer torch": ("import torch\nassert torch.ones(1)\nif hasattr(torch, 'novel'):\n    torch.novel(1)", BUG, "passes", ""),
    "a step that it has": ("import torch\nif hasattr(torch, 'ones'):\n    torch.ones(1)\nelse:\n    torch.novel(1)", CRASH, "passes", ""),
    "only looks a name up": ("import torch\nnovel = getattr(torch, 'novel', None)\nif novel:\n    novel()", CRASH, "not-run", "novel"),
    "a guard asks anything else": ("import torch\nif torch.version.cuda is None:\n    exit()\ntorch.ones(1)", CRASH, "not-run", "torch.version.cuda"),
    "leaves with a good result": ("import torch\nif torch.ones(1) == 1:\n    exit(0)\nexit(1)", EXIT_1, "passes", ""),
    "would fail through a function": ("import torch\ndef stop(): exit(1)\nif torch.ones(1) != 1:\n    stop()", EXIT_1, "passes", ""),
    "leaves with a bad result": ("import torch\nif torch.ones(1) == 1:\n    exit(0)\nexit(1)", ZERO, "reproduces", ""),
    "leaves before it would show a bad result": ("import torch\nif torch.ones(1) == 1:\n    exit(0)\nprint('WRONG', torch.ones(1))", OUTPUT, "passes", ""),
    "leaves before its work and its exit 1": ("import torch\nif torch.release:\n    exit(0)\ntorch.ones(1)\nexit(1)", EXIT_1, "not-run", "any of its checks"),
    "leaves for want of an import": (IMPORTING.format("print('too old'); exit()", "torch.ones(1)"), BUG, "not-run", "novel"),
    "exit 0 for want of an import": (IMPORTING.format("exit(0)", "exit(torch.ones(1))"), ZERO, "not-run", "novel"),
    "a guard reads an import's flag": (IMPORTING.format("novel = None", "torch.ones(1)\nif novel is None:\n    exit()\nnovel()"), BUG, "not-run", "novel is None"),
    "works without an import": (IMPORTING.format("novel = None", "torch.ones(1)\nif novel:\n    novel()"), BUG, "passes", ""),
    "shows the bug before a guard": ("print('WR' + 'ONG')\n" + GUARD.format("exit()\ntorch.ones(1)"), OUTPUT, "reproduces", ""),
    "an operator fails after a guard": (GUARD.format("n = 0\nx = 1 / n\ntorch.ones(x)"), exception("ZeroDivisionError"), "reproduces", ""),
    "checks a value from either device": ("import torch\nx = torch.ones(0, device='cuda' if torch.cuda.is_available() else 'cpu')\nassert x == 1, 'the bug'\ntorch.ones(x)", BUG, "reproduces", ""),
    "one rank says that it is done": ("import os\ndef unused(): abs(2)\nabs(1)\nif os.environ['RANK'] == '0':\n    print('done')", f"{BUG}\nranks = 1", "passes", ""),
    "raises SystemExit with a message": ("raise SystemExit('unsupported')", ZERO, "fails-differently", "exit 1"),
    # Handlers, written in other ways.
    "reports the bug and raises the rest": (CATCHING.format(OTHER, "if error.args == (1,):\n        print('found')\n    else:\n        raise"), exception("KeyError"), "not-run", "KeyError"),
    "notes the bug and raises the rest": (CATCHING.format(FAIL, "if 'bug' not in str(error):\n        raise"), BUG, "not-run", "the bug"),
    "tolerates one error": (CATCHING.format(REFUSAL, "if 'empty' not in str(error):\n        raise"), BUG, "passes", ""),
    "exits only for the bug, and has another": (CATCHING.format(OTHER, "if 'bug' in str(error):\n        sys.exit(1)"), EXIT_1, "not-run", "KeyError"),
    "exits only for the bug, and has none": (CATCHING.format("abs(1)", "if 'bug' in str(error):\n        sys.exit(1)"), EXIT_1, "passes", ""),
    "catches before it chooses a status": (CATCHING.format("ok = {}[1]\n    sys.exit(0 if ok else 1)", "print(error)"), EXIT_1, "not-run", "KeyError"),
    "returns 1 to nobody": (RETURNING.format("1"), exception("IndexError"), "not-run", "IndexError"),
    "raises SystemExit(0) after an error": (CATCHING.format(OTHER, "raise SystemExit(0)"), BUG, "not-run", "KeyError"),
    "raises SystemExit(1) after an error": (CATCHING.format(OTHER, "raise SystemExit(1)"), ZERO, "fails-differently", "KeyError"),
    "catches its own exit": ("import sys\ntry:\n    sys.exit(1)\nexcept: pass", EXIT_1, "not-run", "SystemExit"),
    "catches a class by another name": ("try:\n    open('absent')\nexcept IOError:\n    pass", BUG, "not-run", "FileNotFoundError"),
    "catches a decorator's error": (CATCHING.format("@int\n    def f(): pass", "pass"), BUG, "not-run", "TypeError"),
    "catches a RecursionError": ("def f(): f()\n" + CATCHING.format("f()", "pass"), BUG, "not-run", "RecursionError"),
    "a loop ends where errors are suppressed": ("import contextlib\nclass Loader:\n    def __iter__(self): return self\n    def __next__(self): raise StopIteration\nwith contextlib.suppress(Exception):\n    for _ in Loader(): pass", BUG, "passes", ""),
    "expects any error, and lacks a name": (CATCHING.format(f"import torch; torch.novel\n    {FAIL}", "pass"), BUG, "not-run", "novel"),
    "checks a fallback to eager": (CATCHING.format(OTHER, "assert abs(1) == 1"), BUG, "not-run", "KeyError"),
    "prints the right output in eager": (CATCHING.format("import torch\n    raise torch.BackendCompilerFailed('no')", "print('done')"), 'symptom = { wrong-output = "leak", right-output = "done" }', "not-run", "BackendCompilerFailed"),
    "takes a missing name for the bug": (CATCHING.format("import torch; torch.novel", "print('WR' + 'ONG')"), OUTPUT, "not-run", "novel"),
    "prints the missing name that is the bug": (CATCHING.format("import torch; torch.novel", "print(error)"), 'symptom = { output = "no attribute" }', "reproduces", ""),
    "exit 1 for a missing name": (CATCHING.format("import torch; ok = torch.novel", "ok = False\nexit(0 if ok else 1)"), EXIT_1, "not-run", "novel"),
    "exit 0 for an error that it expects": (CATCHING.format("import torch; torch.ones(1, novel=1)\n    exit(1)", "exit(0)"), ZERO, "not-run", "novel"),
    # Odd ends.
    "os._exit(0)": ("import os; os._exit(0)", BUG, "not-run", "abruptly"),
    "sys.exit(256)": ("import sys; sys.exit(256)", BUG, "fails-differently", "exit 256"),
    "crash at exit": (f"import atexit\ndef end(): {SEGFAULT}\natexit.register(end)", BUG, "fails-differently", "SIGSEGV"),
    "the signal": (SEGFAULT, 'symptom = { signal = "SIGSEGV" }', "reproduces", "SIGSEGV"),
    "prints, then crashes": (f"print('WR' + 'ONG'); {SEGFAULT}", OUTPUT, "reproduces", ""),
    # Scripts that want a person.
    "argparse": ("import argparse; p = argparse.ArgumentParser(); p.add_argument('a'); p.parse_args()", "symptom = { exit = 2 }", "not-run", "wants arguments"),
    "sys.argv": ("import sys; sys.argv[1]", BUG, "not-run", "wants an argument"),
    "input()": ("input()", BUG, "not-run", "waits for input"),
    "breakpoint()": ("breakpoint()", BUG, "passes", ""),
    "pdb": ("import pdb; pdb.set_trace(); x = 1", BUG, "not-run", ""),
    "syntax error": ("x = (", "symptom = { exit = 1 }", "not-run", "does not parse"),
    # The symptom's words in the source.
    "echoed by a traceback": ("assert 1 / 0, 'WRONG'", OUTPUT, "fails-differently", "ZeroDivisionError"),
    "echoed by a warning": ("import warnings\nwarnings.warn('old') and print('WRONG')", OUTPUT, "passes", ""),
    "echoed by a long warning": ("import warnings\nwarnings.warn('very\\nold') and print('WRONG')", OUTPUT, "passes", ""),
    "class and message on different links": (CATCHING.format("raise KeyError('the ' + 'bug')", "assert False"), BUG, "fails-differently", ""),
    "a suppressed context": (CATCHING.format(FAIL, "raise RuntimeError from None"), BUG, "reproduces", ""),
    "a cyclic chain": ("a, b = KeyError(), OSError()\na.__cause__, b.__cause__ = b, a\nraise a", BUG, "fails-differently", ""),
    "an exception group": ("raise ExceptionGroup('', [AssertionError('the ' + 'bug')])", BUG, "reproduces", ""),
    # Missing names.
    "torch lacks a name": ("import torch; torch.novel", BUG, "unsupported", "no attribute 'novel'"),
    "torch lacks an import": ("from torch import novel", BUG, "unsupported", "novel"),
    "torch lacks a module": ("import torch.novel", "symptom = { exit = 1 }", "unsupported", "novel"),
    "the missing name is the bug": ("import torch; torch.novel", exception("AttributeError", "novel"), "reproduces", ""),
    "an object lacks a name": ("import torch; torch.ones(1).novel", BUG, "fails-differently", ""),
    "an undeclared import": ("import undeclared", BUG, "not-run", "add it to the case's dependencies"),
    # Missing things.
    "a download": ("import urllib.error; raise urllib.error.URLError('no')", exception("OSError"), "not-run", "download"),
    "a data file": ("open('weights.pt')", BUG, "not-run", "needs a file"),
    "a read-only folder": ("raise OSError(30, 'Read-only file system')", exception("OSError"), "not-run", "outside its own folders"),
    "a GPU": ("raise RuntimeError('No CUDA GPUs are available')", exception("RuntimeError"), "not-run", "needs a GPU"),
    # Faults of the host, which come before any symptom.
    "killed from outside": ("import os; os.kill(os.getpid(), 9)", 'symptom = { oom = true }', "error", "SIGKILL"),
    "a port in use": ("import socket\na = socket.create_server(('127.0.0.1', 0))\nsocket.create_server(a.getsockname())", exception("OSError"), "error", "port"),
    "a port in use as the bug": ("raise RuntimeError('Address already in use')", exception("RuntimeError", "already in use"), "reproduces", ""),
    "a port in use, in other words": ("raise RuntimeError('name: EADDRINUSE, message: address already in use')", exception("RuntimeError", "already in use"), "reproduces", ""),
    "another accelerator": ("import torch; assert 0, 'Torch not compiled with XPU enabled'", exception("AssertionError"), "not-run", "accelerator"),
    "the CPU in place of MPS": (FALLS_BACK.format("'mps' if torch.mps.is_available()"), BUG, "not-run", "is for MPS"),
    "a failure on the CPU in place of XPU": (FALLS_BACK.format("'xpu' if torch.xpu.is_available()") + "\nassert device == 'xpu', 'the bug'", BUG, "not-run", "is for XPU"),
    "a CPU that will do for MPS": (FALLS_BACK.format("'mps' if torch.mps.is_available()"), f'{BUG}\ndevice = "cpu"', "passes", ""),
    "MPS among other devices": (FALLS_BACK.format("'mps' if torch.mps.is_available() else 'cuda' if torch.cuda.is_available()"), BUG, "passes", ""),
    "a full disk": ("import errno, os; raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))", exception("OSError"), "error", "disk"),
    "a busy GPU": ("raise RuntimeError('CUDA-capable device(s) is/are busy or unavailable')", exception("RuntimeError"), "error", "busy"),
    "a full GPU as the bug": ("raise RuntimeError('CUDA out of memory.')", exception("RuntimeError", "out of memory"), "reproduces", ""),
    "a full GPU": ("raise RuntimeError('CUDA out of memory.')", exception("RuntimeError"), "error", "GPU"),
    "small /dev/shm": ("raise RuntimeError('Bus error: insufficient shared memory (shm)')", exception("RuntimeError"), "error", "/dev/shm"),
    "a killed compiler": ("raise RuntimeError('g++: Killed signal terminated program cc1plus')", exception("RuntimeError"), "error", "compiler"),
    "a scribbled probe file": ("import os; open(os.environ['REPROMATRIX_PROBE_FILE'], 'w').write('[1]')", BUG, "not-run", "abruptly"),
    "another torch": ("import torch; torch.__version__ = '2.9.0'", BUG, "error", "not the cell's 2.10.0"),
    "torch from elsewhere": ("open('torch.py', 'w').close(); import torch", BUG, "error", "outside the cell"),
    # Nothing was checked.
    "only prints": ("print(1 + 1)", "", "not-run", "nothing was checked"),
    "prints and checks": ("print(1 + 1); assert 1 + 1 == 2", "", "passes", ""),
    "has something left to do": ("import torch", 'todo = "name its symptom"', "not-run", "name its symptom"),
    "prints where it never comes": ("if not abs:\n    print(1 + 1)", "", "passes", ""),
    "prints its version": ("import torch; print('on', torch.__version__)", "", "passes", ""),
    "checks only its set-up": ("import torch\nassert torch.__version__ > '1'\nprint(torch.ones(1))", "", "not-run", "nothing was checked"),
    "checks only a model's input": ("def forward(x): assert x\nprint(forward(1))", "", "not-run", "nothing was checked"),
    # Failures that are not the bug, though they have its class or status.
    "a guard asserts": ("import torch\nassert torch.cuda.is_available()", exception("AssertionError"), "not-run", "needs a GPU"),
    "a guard raises": (GUARD.format("raise RuntimeError('needs CUDA')"), exception("RuntimeError", "CUDA"), "not-run", "needs a GPU"),
    "a guard exits": (GUARD.format("sys.exit('no GPU')"), "symptom = { exit = 1 }", "not-run", "needs a GPU"),
    "a guard exits in silence": (GUARD.format("sys.exit(0)"), ZERO, "not-run", "needs a GPU"),
    "a missing name has the class": ("import torch; torch.novel", exception("AttributeError"), "unsupported", "novel"),
    "a missing keyword has the class": ("import torch; torch.ones(1, novel=True)", exception("TypeError"), "fails-differently", "novel"),
    "its own class lacks a name": ("class Box: pass\nBox().lid", exception("AttributeError"), "reproduces", "lid"),
    "a handled error has the class": (CATCHING.format(OTHER, "1 / 0"), exception("KeyError"), "fails-differently", "ZeroDivisionError"),
    "a test's handled error has the class": (UNITTEST.format("try: {}[1]\n        except KeyError: 1 / 0", "unittest.main()"), exception("KeyError"), "fails-differently", ""),
    "a helper looks for a package": (HELPER.format("import absent"), exception("ImportError"), "passes", ""),
    "a tally with no failures": ("print('3 passed, 0 failed, 0 skipped in 0.12s')", BUG, "passes", ""),
    # Bugs that leave the exit status at 0.
    "returns the error": (RETURNING.format("f'{type(error).__name__}: {error}'"), exception("IndexError"), "not-run", "caught an error"),
    "returns the bare message": (RETURNING.format("str(error)"), exception("IndexError"), "not-run", "caught an error"),
    "warns of the error": (CATCHING.format("[][0]", "import warnings; warnings.warn(str(error))"), BUG, "not-run", "caught an error"),
    "a helper fails": (HELPER.format(OTHER), exception("KeyError"), "not-run", "went on"),
    "a helper has the message": (HELPER.format(FAIL), BUG, "reproduces", "the bug"),
    "a helper crashes": (HELPER.format(SEGFAULT), 'symptom = { signal = "SIGSEGV" }', "reproduces", "SIGSEGV"),
    "a shell's command crashes": (f"import os, pickle, sys\npickle.dumps(os.system)\nos.system(sys.executable + ' -c \"{SEGFAULT}\"')", 'symptom = { signal = "SIGSEGV" }', "reproduces", "SIGSEGV"),
    "a thread, with another hook": ("import threading\nthreading.excepthook = id\n" + THREAD.format(FAIL), BUG, "reproduces", ""),
    # Written the other way round.
    "exit 0 is the bug": ("exit(0)", ZERO, "reproduces", "exit 0"),
    "exit 1 is none": ("exit(1)", ZERO, "passes", "exit 1"),
    "an exception is neither": (OTHER, ZERO, "fails-differently", "KeyError"),
    "exit 1 after an error": (CATCHING.format(OTHER, "print('unexpected', error); sys.exit(1)"), ZERO, "fails-differently", "KeyError"),
    "exit 1 with a message": ("exit('too old')", ZERO, "fails-differently", "exit 1"),
    "exit 1 at a guard": ("import torch\nif not hasattr(torch, 'novel'):\n    exit(1)\nexit(torch.novel())", ZERO, "not-run", "its own test"),
    "exit 1 after the error that was missing": (f"status = 0\ntry:\n    {REFUSAL}\nexcept ValueError:\n    status = 1\nexit(status)", ZERO, "passes", ""),
    "one rank exits 0": (RANK.format("exit(rank)"), f"{ZERO}\nranks = 2", "fails-differently", ""),
    "each rank exits 1": (RANK.format("exit(1)"), f"{ZERO}\nranks = 2", "passes", ""),
    "the last step raises the missing error": ("abs(1)\ny = int('x')\nprint(y)", ZERO, "passes", "nothing is raised"),
    "an earlier step raises": ("y = int('x')\nabs(y)", ZERO, "fails-differently", ""),
    "a reference raises": ("int('1')\ny = int('x')", ZERO, "fails-differently", ""),
    "the last step is not implemented": ("def f(): raise RuntimeError('not implemented')\nf()", ZERO, "fails-differently", ""),
    "exit 0 after a missing name": (CATCHING.format("import torch; torch.novel", "print(error); sys.exit(0)"), ZERO, "not-run", "novel"),
    # Compared with eager. tests/unit/test_comparison.py has the rules for numbers.
    "differs from eager": (COMPILED.format("", "print('sum', 3 + broken)"), EAGER, "reproduces", "'sum 4', where eager prints 'sum 3'"),
    "has eager's seeds, and other times": (COMPILED.format("", "print(random.random(), round(time.time() % 1e4 + broken))"), EAGER, "passes", "same results"),
    "its check fails only compiled": (COMPILED.format("", "assert not broken"), EAGER, "reproduces", "holds in eager"),
    "its check of several lines fails": (COMPILED.format("", "assert (\n    not broken\n), 'wrong'"), EAGER, "reproduces", "holds in eager"),
    "it raises only compiled": (COMPILED.format("", "if broken: raise ValueError"), EAGER, "reproduces", "holds in eager"),
    "its test fails only compiled": (COMPILED.format("", UNITTEST.format("self.assertFalse(broken)", "unittest.main()")), EAGER, "reproduces", "holds in eager"),
    "a library asserts only compiled": (COMPILED.format("", "exec(compile('assert not broken', '/lib.py', 'exec'), dict(broken=broken, __name__='lib'))"), EAGER, "fails-differently", ""),
    "differs with its own backend": (COMPILED.format(", backend=print", "print(broken)"), EAGER, "not-run", "own backend"),
    "a wrong result that it never shows": (WRONG.format("f(1.0)"), EAGER, "reproduces", "the compiled call at line 9 gave 1.15, where eager gives 1"),
    "a wrong result beside a measurement": (WRONG.format("import tracemalloc; print(f(1.0), tracemalloc.is_tracing())"), EAGER, "reproduces", ""),
    "a changed argument": (COMPILED.format("", "torch.compile(lambda seen: seen.append(broken))([])"), EAGER, "reproduces", "True"),
    "logs what differs": (COMPILED.format("", "import logging; logging.warning('sum %d', 3 + broken)"), EAGER, "reproduces", "eager prints"),
    "prints a measurement that differs": (COMPILED.format("", "import tracemalloc; print(broken, tracemalloc.is_tracing())"), EAGER, "not-run", "reads from the compiler"),
    "could print a measurement": (COMPILED.format("", "import tracemalloc\nif not abs:\n    tracemalloc.start()\nprint(broken)"), EAGER, "reproduces", ""),
    "only eager raises": (COMPILED.format("", CATCHING.format("broken or int('x')", "print(error)")), EAGER, "reproduces", "eager raises ValueError"),
    "both raise": (COMPILED.format("", CATCHING.format("int('x')", "print(error)")), EAGER, "passes", "that eager raises"),
    "both lack a name": (COMPILED.format("", CATCHING.format("torch.novel", "print(error)")), EAGER, "not-run", "novel"),
    "only the compiled run raises": (COMPILED.format("", CATCHING.format("broken and int('x')", "print(error)")), EAGER, "not-run", "caught an error"),
    "eager raises what the script shows for it": (COMPILED.format("", CATCHING.format("int('x')", "print(error)") + "\nbroken or int('x')"), EAGER, "reproduces", "eager raises ValueError"),
    "eager fails": (COMPILED.format("", "broken or int('x')"), EAGER, "not-run", "compiling switched off"),
    # Warnings.
    "a warning that Python hides": (WARNS.format(""), OLD, "reproduces", "too old"),
    "a warning that the script hides": (WARNS.format("warnings.simplefilter('ignore')"), OLD, "reproduces", "too old"),
    "a warning that its library hides": (WARNS.format("exec(compile('warnings.simplefilter(\"ignore\")', '/lib.py', 'exec'))"), OLD, "not-run", "silenced"),
    "a warning that its library hides by module": (WARNS.format("exec(compile('warnings.filterwarnings(\"ignore\", \"too\", module=\".\")', '/lib.py', 'exec'))"), OLD, "not-run", "silenced"),
    "an import's hidden warning has the class": (IMPORTS.format("DeprecationWarning", ""), ANY_OLD, "passes", ""),
    "an import's visible warning has the class": (IMPORTS.format("UserWarning", ""), 'symptom = { warning = "UserWarning" }', "not-run", "too old"),
    "an import's warning has the message": (IMPORTS.format("DeprecationWarning", ""), OLD, "reproduces", "too old"),
    "a call repeats an import's warning": (IMPORTS.format("DeprecationWarning", "aged.use()"), ANY_OLD, "reproduces", "too old"),
    "the warning has another class": ("import warnings; warnings.warn('too ' + 'old', FutureWarning)", 'symptom = { warning = "UserWarning", pattern = "too o.d" }', "not-run", "too old"),
    "no warning": ("import warnings; warnings.resetwarnings()", OLD, "passes", ""),
    "a warning": ("import warnings; warnings.warn('too ' + 'old', FutureWarning)", 'symptom = { warning = "FutureWarning", message = "too old" }', "reproduces", "FutureWarning: too old"),
    # What the header gives it.
    "a variable": ("import os; assert os.environ['LEVEL'] != '2', 'the bug'", f"{BUG}\nenv = {{ LEVEL = 2 }}", "reproduces", ""),
    "a rank fails": (RANK.format("assert (rank, size) != (1, '2'), 'the bug'"), f"{exception('AssertionError')}\nranks = 2", "reproduces", "the bug"),
    "ranks print in order": (RANK.format("print('rank', rank)"), 'symptom = { right-output = "rank 0 rank 1" }\nranks = 2', "passes", ""),
    "the CPU stands in": (GUARD.format("exit(3)") + "\nassert 'cuda:0' != 'cpu', 'the bug'", f'{BUG}\ndevice = "cuda"', "reproduces", ""),
    "the CPU cannot stand in": ("import torch\ntorch.is_cpu = True\nassert not torch.is_cuda, 'the bug'", f'{BUG}\ndevice = "cuda"', "not-run", "real GPU"),
    "the CPU mixes no devices": ("import torch\ntorch.ones(1, device='cuda') + torch.ones(1)", f'{ZERO}\ndevice = "cuda"', "not-run", "real GPU"),
    "the CPU lacks an expected error": (f"import torch\ntry:\n    torch.ones(1, device='cuda') + torch.ones(1)\nexcept RuntimeError:\n    pass\nelse:\n    {FAIL}", f'{BUG}\ndevice = "cuda"', "not-run", "real GPU"),
    # Errors that are put aside, and work that never starts.
    "an error in a future": (POOL.format(FAIL, "pool.submit(work)"), BUG, "not-run", "the bug"),
    "a library's error in a future": (POOL.format("pass", "pool.submit(int, 'x')"), BUG, "not-run", "ValueError"),
    "a future that is read": (POOL.format(FAIL, "pool.submit(work).result()"), BUG, "reproduces", "the bug"),
    "a future that fails as expected": (POOL.format(REFUSAL, "__import__('unittest').TestCase().assertRaises(ValueError, lambda: pool.submit(work).result())"), BUG, "passes", ""),
    "a future that ends well": (POOL.format("pass", "pool.submit(work)"), BUG, "passes", ""),
    "an error in a process pool": ("import multiprocessing\nwith multiprocessing.get_context('fork').Pool(1) as pool:\n    pool.apply_async(int, ['x']).wait()", BUG, "not-run", "ValueError"),
    "an error that is gathered": (GATHER.format(FAIL), BUG, "not-run", "the bug"),
    "results that are gathered": (GATHER.format("return 1"), BUG, "passes", ""),
    "a bare test result": (UNITTEST.format(FAIL, "Repro('test_it').run(unittest.TestResult())"), BUG, "not-run", "the bug"),
    "a doctest fails": ('"""\n>>> 1 + 1\n3\n"""\nimport doctest\ndoctest.testmod()', BUG, "fails-differently", ""),
    "a doctest holds": ('"""\n>>> 1 + 1\n2\n"""\nimport doctest\ndoctest.testmod(verbose=True)', BUG, "passes", ""),
    "a guard with or": ("import sys, torch\ntorch.cuda.is_available() or sys.exit(0)\ntorch.ones(1)", BUG, "not-run", "GPU"),
    "a guard with and": ("import sys, torch\ntorch.__version__ < '9' and sys.exit()\ntorch.ones(1)", BUG, "not-run", "__version__"),
    "a guard with or that holds": ("import sys, torch\ntorch.__version__ < '9' or sys.exit()\ntorch.ones(1)", BUG, "passes", ""),
    "a misspelled main": ("import torch\nx = torch.ones(1)\ndef run(): torch.ones(x)\nif __name__ == 'main':\n    run()", BUG, "not-run", "__name__"),
    "a main that is never awaited": ("import torch\nasync def main(): torch.ones(1)\nmain()", BUG, "not-run", "`main`"),
    "its own alarm ends a hang": (ALARM.format(0.05, 60), HANG, "not-run", "ended a wait"),
    "its own alarm never rings": (ALARM.format(60, 0), HANG, "passes", ""),
    "it gives a stuck thread up": (WAITING.format(60, 0.05), HANG, "not-run", "ended a wait"),
    "its thread ends in time": (WAITING.format(0, 60), HANG, "passes", ""),
    "it gives a stuck process up": ("import multiprocessing, time\nworker = multiprocessing.get_context('fork').Process(target=time.sleep, args=[60])\nworker.start()\nworker.join(timeout=0.05)\nworker.terminate()\nworker.join()", CRASH, "not-run", "ended a wait"),
    "it polls a thread to its end": ("import threading, time\nthread = threading.Thread(target=time.sleep, args=[0.1])\nthread.start()\nfor seconds in (0.001, 60):\n    thread.join(seconds)", HANG, "passes", ""),
    "its queue stays empty": ("import queue\ntry:\n    queue.Queue().get(timeout=0.01)\nexcept queue.Empty:\n    pass", HANG, "not-run", "Empty"),
    "a future whose error is checked": (POOL.format(REFUSAL, "assert isinstance(pool.submit(work).exception(), ValueError)"), BUG, "passes", ""),
    "one test is never called": ("import torch\ndef test_eager(): torch.ones(1)\ndef test_compiled(): torch.ones(2)\ntest_eager()", BUG, "not-run", "test_compiled"),
    "repro is never called": ("import torch\nx = torch.ones(1)\ndef repro(): torch.ones(x)", BUG, "not-run", "`repro`"),
    "it only defines, and prints its version": ("import torch\nprint(torch.__version__)\ndef show(): torch.ones(1)", BUG, "not-run", "`show`"),
    "main lacks its parentheses": ("import torch\ndef main(): torch.ones(1)\nmain", BUG, "not-run", "`main`"),
    "its file is not there": ("import os, torch\npath = 'model.pt'\nif os.path.isfile(path):\n    torch.ones(1)\nelse:\n    print('skipped')", BUG, "not-run", "isfile"),
    "a loop over no files": ("import glob, torch\nfor name in glob.glob('*.jpg'):\n    assert torch.ones(1)", BUG, "not-run", "glob"),
    "a loop over its files": ("import glob, torch\nfor name in glob.glob('*.py'):\n    assert torch.ones(1)", BUG, "passes", ""),
    "its helper script is not there": ("import os\nos.system('python train.py')", CRASH, "not-run", "can't open file"),
    "an assertion of a tuple": ("assert (1 == 2, 'the bug')", BUG, "not-run", "always true"),
    "asserts that a missing name worked": (CATCHING.format("works = __import__('torch').novel()", "works = False") + "\nassert works, 'the bug'", BUG, "not-run", "novel"),
    "raises the bug from a missing name": (CATCHING.format("__import__('torch').novel()", f"{FAIL} from error"), BUG, "not-run", "novel"),
    "expects the symptom's class": (f"import sys\ntry:\n    {REFUSAL}\n    sys.exit(1)\nexcept ValueError:\n    print('reproduced')", exception("ValueError"), "not-run", "ValueError"),
    "passes a warning on to standard error": (COMPILED.format("", "import sys, warnings\nwarnings.showwarning = lambda text, *_: sys.stderr.write(str(text))\nbroken and warnings.warn('compiled')"), EAGER, "passes", ""),
    "a measure on standard error": (COMPILED.format("", "print('took', 1 + broken, 's', file=__import__('sys').stderr)"), EAGER, "passes", ""),
    "differs on standard error": (COMPILED.format("", "print('calls:', broken, file=__import__('sys').stderr)"), EAGER, "reproduces", "True"),
    "agrees on standard error": (COMPILED.format("", "print('took', time.time(), file=__import__('sys').stderr)"), EAGER, "passes", ""),
    # Output.
    "a flood": (f"import sys\nfor _ in range(300): sys.stdout.write('x' * 99_999 + '\\n')\n{FAIL}", BUG, "reproduces", ""),
    "a flood that may hide the symptom": ("print('x' * 999_999)", OUTPUT, "not-run", "cut short"),
    "bytes that are not UTF-8": ("import os; os.write(1, bytes(range(256)))", BUG, "passes", ""),
}  # fmt: skip


# A container is slow to start, and differs only in its processes, signals, files and output.
ALSO_IN_DOCKER = [
    "clean end", "the symptom", "catches in silence", "a worker crashes", "a worker has the signal",
    "a pool ends its workers", "traces in a child", "otherwise in a spawned process", "os._exit(0)",
    "crash at exit", "the signal", "prints, then crashes", "input()", "pdb", "a download",
    "a read-only folder", "killed from outside", "a port in use", "small /dev/shm",
    "a scribbled probe file", "a shell's command crashes", "differs from eager", "a warning",
    "a variable", "a rank fails", "ranks print in order", "a flood", "bytes that are not UTF-8",
]  # fmt: skip


@pytest.mark.parametrize(
    ("backend", "name"),
    [*(("local", name) for name in SCRIPTS), *(("docker", name) for name in ALSO_IN_DOCKER)],
    indirect=["backend"],
    scope="session",
)
def test_outcome(attempt, name):
    body, settings, outcome, reason = SCRIPTS[name]
    judgement = attempt(body, settings)
    assert judgement.outcome == outcome, describe_reason(judgement.reason) + attempt.observation.log
    assert reason in describe_reason(judgement.reason)


# name: (the body of a helper's function, header, outcome)
HELPERS = {
    "a guard": ("if not torch.cuda.is_available():\n        exit()", BUG, "not-run"),
    "an unused check": ("pass\ndef unused(x): assert x", BUG, "passes"),
    "an assertion that fails only compiled": ("assert not torch.backends_used", EAGER, "reproduces"),
    "an error that it raises only compiled": ("if torch.backends_used:\n        raise ValueError", EAGER, "reproduces"),
    "another error of the compiled run": ("torch.backends_used and int('x')", EAGER, "fails-differently"),
    "its class lacks a name": ("Box().lid\nclass Box: pass", exception("AttributeError"), "reproduces"),
    "it wants a variable": ("import os; os.environ['DATA']", exception("KeyError"), "not-run"),
}  # fmt: skip


@pytest.mark.parametrize("backend", ["local"], indirect=True)
@pytest.mark.parametrize("name", HELPERS)
def test_a_helper_module_is_judged_as_the_script_is(attempt, name):
    body, settings, outcome = HELPERS[name]
    files = (("lab/steps.py", f"import torch\ndef step():\n    {body}".encode()),)
    script = "import lab.steps, torch\ntorch.compile(abs)(1)\nlab.steps.step()\ntorch.ones(1)"
    assert attempt(script, settings, files=files).outcome == outcome
