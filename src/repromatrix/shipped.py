"""The repository's files that a wheel carries, so that no command needs a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
_IN_WHEEL = PACKAGE / "_source"
_ROOT = _IN_WHEEL if _IN_WHEEL.is_dir() else PACKAGE.parents[1]

EXAMPLE_CASE = "cases/dynamo/native-property-getter.py"
WORKFLOW = ".github/workflows/matrix.yml"
# The published findings.
CASES = "cases"
RESULTS = "reports/example/results"


def path(name: str) -> Path:
    return _ROOT / name


def read(name: str) -> bytes:
    return path(name).read_bytes()


def whole_source() -> dict[str, bytes]:
    """All that building the package needs, laid out as the repository is."""
    files = {name: read(name) for name in ("pyproject.toml", "README.md", WORKFLOW)}
    folders = {name: path(name) for name in ("images", CASES, RESULTS)}
    for name, folder in (folders | {"src/repromatrix": PACKAGE}).items():
        for file in folder.rglob("*"):
            inside = file.relative_to(folder)
            if file.is_file() and not {"__pycache__", "_source"} & {*inside.parts}:
                files[f"{name}/{inside}"] = file.read_bytes()
    return files
