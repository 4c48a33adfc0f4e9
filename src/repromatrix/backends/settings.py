"""The user's choices about where commands run."""

import os
import re
from dataclasses import dataclass
from typing import Literal

from repromatrix.model.errors import InputError, suggest

DEFAULT_BASE_IMAGE = "debian:bookworm-slim"
_MIN_PROCESSES = 1024
# torch starts a thread for each core in each of its processes.
_PROCESSES_PER_CORE = 64
GPU_ACCESS = ("auto", "toolkit", "cdi", "devices")


@dataclass(frozen=True)
class BackendSettings:
    name: Literal["auto", "local", "docker"] = "auto"
    base_image: str = DEFAULT_BASE_IMAGE
    # Empty for the engine's default network.
    install_network: str = ""
    # A repository that holds built images, such as ghcr.io/me/repromatrix.
    registry: str = ""
    nvcc_base_image: str = ""
    gpu_access: str = "auto"
    driver_folder: str = ""
    max_processes: int = 0

    def processes(self, cores: int) -> int:
        return self.max_processes or max(_MIN_PROCESSES, _PROCESSES_PER_CORE * cores)

    @classmethod
    def from_variables(cls) -> "BackendSettings":
        base, network = (
            os.environ.get(f"REPROMATRIX_{n}", "") for n in ("BASE_IMAGE", "INSTALL_NETWORK")
        )
        return cls.read("docker", base, network)

    @classmethod
    def read(
        cls,
        name: Literal["auto", "local", "docker"],
        base_image: str,
        install_network: str,
        registry: str = "",
    ) -> "BackendSettings":
        """From these options, and the environment variables that have none."""

        def variable(suffix: str) -> str:
            return os.environ.get(f"REPROMATRIX_{suffix}", "").strip()

        access = variable("GPU_ACCESS").lower() or "auto"
        if access not in GPU_ACCESS:
            raise InputError(
                f"REPROMATRIX_GPU_ACCESS: unknown way '{access}'. {suggest(access, GPU_ACCESS)}"
            )
        processes = variable("MAX_PROCESSES") or "0"
        if not re.fullmatch(r"[0-9]{1,7}", processes):
            raise InputError(
                f"REPROMATRIX_MAX_PROCESSES: '{processes}' is not a count. Write it like 2000."
            )
        return cls(
            name,
            base_image.strip() or DEFAULT_BASE_IMAGE,
            install_network.strip(),
            (registry.strip() or variable("REGISTRY")).rstrip("/"),
            variable("NVCC_BASE_IMAGE"),
            access,
            variable("DRIVER_DIR"),
            int(processes),
        )
