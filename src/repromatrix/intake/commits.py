"""Finds the commits of PyTorch's main branch that two nightlies were built from."""

import re

from repromatrix.intake.github import GitHub, GitHubError

_REPOSITORY = "pytorch/pytorch"


def compare_nightlies(before: str, after: str) -> str | None:
    """A nightly's own commit is not on main, but its message names the one that is."""
    github, sources = GitHub(), []
    for commit in (before, after):
        if not re.fullmatch("[0-9a-f]{40}", commit):
            return None
        try:
            message = github.get(f"repos/{_REPOSITORY}/commits/{commit}")["commit"]["message"]
        except (GitHubError, KeyError):
            return None
        sources += re.findall(r"nightly release \(([0-9a-f]{40})\)", message)[:1]
    if len(sources) < 2:
        return None
    return f"https://github.com/{_REPOSITORY}/compare/{sources[0]}...{sources[1]}"
