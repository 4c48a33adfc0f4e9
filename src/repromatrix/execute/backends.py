"""Chooses between Docker and this machine, once, before anything runs."""

from collections.abc import Callable

from repromatrix.backends.local import LocalBackend
from repromatrix.backends.protocol import Backend
from repromatrix.backends.settings import BackendSettings
from repromatrix.config import cache_root
from repromatrix.model.mirrors import Mirrors


class Backends:
    def __init__(self, settings: BackendSettings, mirrors: Mirrors, notify: Callable[[str], None]):
        self.settings = settings
        self.local = LocalBackend(cache_root(), settings)
        self.docker = None
        # Why `auto` did not take Docker.
        self.no_engine = ""
        # The same text, if an engine is installed but unusable. A run then shows it first.
        self.warning = ""
        if settings.name != "local":
            # Imported here, so that a local run does without Docker's SDK.
            from repromatrix.backends.docker import backend, engine

            try:
                self.docker = backend.Docker(settings, mirrors, cache_root(), notify)
            except engine.NoEngine as error:
                if settings.name == "docker":
                    raise
                self.no_engine = str(error)
                self.warning = str(error) if isinstance(error, engine.UnusableEngine) else ""
        self.main: Backend = self.docker.plain if self.docker else self.local

    def safety_note(self, backend: Backend) -> str:
        if self.warning:
            return backend.safety_note
        return f"{backend.safety_note} {self.no_engine}".strip()

    def cancel(self) -> None:
        self.local.cancel()
        self.main.cancel()
