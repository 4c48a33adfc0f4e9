"""The connection to a Docker engine, and the wording of its failures."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from docker.credentials.errors import StoreError
from docker.errors import APIError, DockerException
from urllib3.exceptions import HTTPError

import docker
from repromatrix import config
from repromatrix.backends.hardware import cpu_model, platform_name
from repromatrix.model.errors import HostError
from repromatrix.model.text import first_line, hide_credentials

LABEL = "repromatrix"
# The SDK's own errors, those of requests, which are OSErrors, and those of a broken stream.
FAILURES = (DockerException, OSError, HTTPError)

_CONNECT_SECONDS = 10
_CALL_SECONDS = 120


class NoEngine(HostError):
    """No usable engine answers."""


class EngineError(Exception):
    """The engine is there, and said no."""


class Engine:
    def __init__(self) -> None:
        try:
            self.api = docker.from_env(timeout=_CONNECT_SECONDS, max_pool_size=64).api
            self.info: dict[str, Any] = self.api.info()
        except (*FAILURES, ImportError, ValueError) as error:
            raise NoEngine(_why_unreachable(error)) from None
        self.api.timeout = _CALL_SECONDS
        self.platform = f"{self.info.get('OSType')}-{self.info.get('Architecture')}"
        if self.platform != platform_name():
            raise NoEngine(
                f"The Docker engine runs {self.platform}, but wheels are chosen for this "
                f"machine's {platform_name()}. Use the runner image there."
            )

    @property
    def is_on_this_machine(self) -> bool:
        return self.info.get("KernelVersion") == platform.release()

    @property
    def cpu(self) -> str:
        return cpu_model() if self.is_on_this_machine else "that of the engine's machine"

    @property
    def has_limits(self) -> bool:
        return bool(self.info.get("MemoryLimit") and self.info.get("PidsLimit"))

    @contextmanager
    def calling(self) -> Iterator[None]:
        """Turns the SDK's errors into an EngineError, or a HostError if the engine has gone."""
        try:
            yield
        except StoreError as error:
            raise HostError(
                f"Docker's credential helper failed: {first_line(str(error))}. Install it, or "
                "remove `credsStore` from ~/.docker/config.json."
            ) from None
        except FAILURES as error:
            self.check_alive()
            explanation = error.explanation if isinstance(error, APIError) else None
            raise EngineError(
                first_line(hide_credentials(str(explanation or error)), 400)
            ) from None

    def check_alive(self) -> None:
        try:
            self.api.ping()
        except FAILURES:
            raise HostError(
                "The Docker engine stopped answering. Start it and run again: "
                "finished attempts are kept."
            ) from None


def _why_unreachable(error: Exception) -> str:
    named = hide_credentials(config.docker_host())
    where = f" at {named}" if named else ""
    if "PermissionError" in repr(error):
        return (
            f"No permission to use the Docker engine{where}. Join the group that owns its "
            "socket (usually `docker`) and log in again, or use rootless Docker."
        )
    return f"No Docker engine answers{where}. Start one, or name one in DOCKER_HOST."
