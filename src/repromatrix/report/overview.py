"""What the overview says under each choice of a Python and a device."""

import itertools
from collections import defaultdict
from typing import NamedTuple

from repromatrix.analysis.verdict import Verdict
from repromatrix.report.labels import finding_label, newest_measured
from repromatrix.report.summary import summarise

DEVICE_NAMES = {"cpu": "CPU", "cuda": "GPU (CUDA)"}


class Row(NamedTuple):
    """One way in which a case reads. The headline counts the rows on show by their section."""

    verdict: Verdict
    section: str
    # As in "3.12/cpu". Either part is empty where that filter is not set.
    views: list[str]


def views_of(
    verdicts: list[Verdict], pythons: list[str], devices: list[str]
) -> tuple[dict[str, str], dict[str, list[Row]]]:
    """How the headline begins in each view, and the rows of each case, the unfiltered first."""
    headlines = {}
    rows: dict[str, dict[object, Row]] = defaultdict(dict)
    for python, device in itertools.product(["", *pythons], ["", *devices]):
        view = f"{python}/{device}"
        shown = [one for verdict in verdicts if (one := _in_view(verdict, python, device))]
        newest = newest_measured(shown)
        parts = [newest, python and f"Python {python}", DEVICE_NAMES.get(device)]
        place = ", ".join(filter(None, parts))
        nothing = "Nothing has been measured" + f" on {place}" * bool(place)
        headlines[view] = f"On {place}" if newest else nothing
        for one in shown:
            bug = one.bug or one
            section = finding_label(bug.at(newest)) if newest else "unknown"
            key = summarise(one), section, bug.status, one.deciding[:1]
            rows[one.case.id].setdefault(key, Row(one, section, [])).views.append(view)
    return headlines, {name: list(some.values()) for name, some in rows.items()}


def _in_view(verdict: Verdict, python: str, device: str) -> Verdict | None:
    if not (python or device):
        return verdict
    within = verdict.within(python, device)
    # A case that needs a GPU belongs under that filter before it has ever had one.
    is_waiting = verdict.case.device == device or not (device or verdict.timelines)
    return within if within.timelines or is_waiting else None
