import pytest
from rich.console import Console

from repromatrix.report.terminal import verdict_table
from support.records import series, verdict_of


@pytest.mark.parametrize("pattern", ["R" * 200 + "P" * 100, "RP" * 150])
def test_the_terminal_table_has_room_for_verdicts_beside_hundreds_of_nightlies(pattern):
    nights = (f"2.17.0.dev{20260000 + night}:{kind}" for night, kind in enumerate(pattern))
    console = Console(width=80)
    with console.capture() as captured:
        console.print(verdict_table([verdict_of(series(f"2.8.0:R {' '.join(nights)}"))]))
    for words in ("Fixed", "2.8.0", "dev20260299", "nightlies left out"):
        assert words in captured.get()
