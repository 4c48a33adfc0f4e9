"""What --fail-on and --baseline mean, for cases and for a suite's tests alike."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from repromatrix.analysis.news import FAIL_ON_KINDS, Baseline, news_since
from repromatrix.analysis.verdict import Verdict
from repromatrix.commands.request import Request
from repromatrix.report.news import describe_news, read_baseline


class Gate:
    """Make it before the run. With no --baseline, what is `stored` by then is not new."""

    # With --baseline alone, a run fails for what is newly broken.
    newly_broken = frozenset({"regression", "error"})

    def __init__(self, request: Request, stored: Callable[[], Baseline]) -> None:
        if request.baseline and not request.fail_on:
            request = replace(request, fail_on=self.newly_broken)
        self.request = request
        self.baseline: Baseline | None = None
        if request.baseline:
            self.baseline = read_baseline(request.baseline)
        elif request.fail_on.intersection(FAIL_ON_KINDS):
            self.baseline = stored()

    def news(self, verdicts: list[Verdict]) -> dict[str, str]:
        """For each case, what is new about it and meets a condition of --fail-on."""
        found = defaultdict(list)
        for item in news_since(self.baseline, verdicts) if self.baseline else ():
            if item.kinds & self.request.fail_on:
                found[item.case].append(describe_news(item))
        return {case: "; ".join(items) for case, items in found.items()}
