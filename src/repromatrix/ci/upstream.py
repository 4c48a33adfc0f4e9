"""Asks GitHub whether each case's issue is open."""

from collections.abc import Iterable

from repromatrix.intake.github import ISSUE, GitHub, GitHubError, Missing, RateLimited
from repromatrix.model.records import IssueState, now
from repromatrix.model.text import count
from repromatrix.store.files import Store

_MAX_FAILURES = 3


def record_issue_states(store: Store, links: Iterable[str]) -> list[str]:
    """Stores each state that has changed. Returns what could not be found out."""
    stored = sorted((r for r in store.records if isinstance(r, IssueState)), key=lambda r: r.time)
    known = {record.link: (record.state, record.reason) for record in stored}
    issues = [match for link in sorted(set(links)) if (match := ISSUE.fullmatch(link))]
    github, checked, failures, problems = GitHub(), 0, [], []
    for issue in issues:
        try:
            state = _state_of(github, f"repos/{issue[1]}/issues/{issue[3]}")
        except RateLimited:
            failures.append("GitHub's rate limit was reached")
            break
        except (GitHubError, KeyError):
            failures.append("GitHub gave no usable answer")
            if len(failures) == _MAX_FAILURES:
                break
            continue
        checked += 1
        if state[0] == "missing":
            problems.append(f"{issue[0]} was deleted or cannot be read. Update its case's `issue`.")
        if known.get(issue[0]) != state:
            store.add(IssueState(now(), issue[0], *state))
    if failures:
        unchecked = count(len(issues) - checked, "upstream issue")
        problems.append(f"The state of {unchecked} may be out of date: {failures[-1]}.")
    return problems


def _state_of(github: GitHub, path: str) -> tuple[str, str]:
    try:
        issue = github.get(path)
    except Missing:
        return "missing", ""
    state = str(issue["state"])
    return state, str(issue.get("state_reason") or "") if state == "closed" else ""
