"""Scripts that run inside a cell, on its Python: standard library only, and Python 3.8 syntax."""

from pathlib import Path

HOOK_SCRIPT = Path(__file__).parent / "hook/sitecustomize.py"
SMOKE_TEST_SCRIPT = Path(__file__).with_name("smoke_test.py")
COMPILE_TEST_SCRIPT = Path(__file__).with_name("compile_test.py")
DESCRIBE_SCRIPT = Path(__file__).with_name("describe.py")
SWAP_SCRIPT = HOOK_SCRIPT.with_name("repromatrix_swap.py")
RANKS_SCRIPT = Path(__file__).with_name("ranks.py")
INTACT_SCRIPT = Path(__file__).with_name("intact.py")
PYTEST_SCRIPT = Path(__file__).with_name("run_pytest.py")
