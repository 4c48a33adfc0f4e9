"""Reads from GitHub's REST API. It never writes."""

import json
import re
import time
from collections.abc import Iterator
from typing import Any

import requests

from repromatrix import config
from repromatrix.matrix.mirrors import read_mirrors

ISSUE = re.compile(
    r"https?://(?:www\.)?github\.com/([\w-]+/[\w.-]+)/(issues|pull)/(\d+)(?:[/?#]\S*)?",
    re.IGNORECASE,
)
_SECONDS = 15
_MAX_BYTES = 10_000_000
_MAX_PAGES = 10


class GitHubError(Exception):
    """The message gives the cause and the fix."""


class Missing(GitHubError):
    pass


class RateLimited(GitHubError):
    pass


class GitHub:
    def __init__(self) -> None:
        self._api = config.github_api_url()
        self._session = requests.Session()
        self._session.headers["Accept"] = "application/vnd.github+json"
        self._session.headers["X-GitHub-Api-Version"] = "2022-11-28"
        if token := config.github_api_token():
            self._session.headers["Authorization"] = f"Bearer {token}"
        self._limit: RateLimited | None = None

    def get(self, path: str) -> dict[str, Any]:
        found = self._fetch(f"{self._api}/{path}")[0]
        if not isinstance(found, dict):
            raise GitHubError("GitHub gave no usable answer. Try again later")
        return found

    def listing(self, path: str) -> Iterator[dict[str, Any]]:
        url = f"{self._api}/{path}?per_page=100"
        for _ in range(_MAX_PAGES):
            items, url = self._fetch(url)
            if isinstance(items, list):
                yield from (item for item in items if isinstance(item, dict))
            # The token goes to no other server.
            if not url.startswith(f"{self._api}/"):
                return

    def _fetch(self, url: str) -> tuple[Any, str]:
        """The document, and the address of its next page. A moved issue's redirect is followed."""
        if self._limit:
            raise self._limit
        verify = read_mirrors().certificates or True
        try:
            with self._session.get(url, timeout=_SECONDS, stream=True, verify=verify) as response:
                body = bytearray()
                for chunk in response.iter_content(1 << 16):
                    body += chunk
                    if len(body) > _MAX_BYTES:
                        raise GitHubError("its answer is over 10 MB. Save the repro as a file")
            self._check(response, bytes(body))
            return json.loads(body), response.links.get("next", {}).get("url", "")
        except (OSError, ValueError, RecursionError):
            raise GitHubError("GitHub gave no usable answer. Check the network") from None

    def _check(self, response: requests.Response, body: bytes) -> None:
        status, headers = response.status_code, response.headers
        is_spent = headers.get("x-ratelimit-remaining") == "0"
        if status == 429 or (status == 403 and (is_spent or b"rate limit" in body)):
            retry, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
            until_reset = int(reset) - time.time() if is_spent and reset.isdigit() else 0
            minutes = int(max(0, int(retry) if retry.isdigit() else until_reset) // 60) + 1
            token = "" if "Authorization" in self._session.headers else ", or set GITHUB_TOKEN"
            self._limit = RateLimited(f"GitHub's rate limit was reached. Wait {minutes} min{token}")
            raise self._limit
        if status in (404, 410):
            raise Missing("it was deleted or cannot be read. Check the link, and GITHUB_TOKEN")
        if status != 200:
            fix = "Check GITHUB_TOKEN" if status in (401, 403) else "Try again later"
            raise GitHubError(f"GitHub answered HTTP {status}. {fix}")
