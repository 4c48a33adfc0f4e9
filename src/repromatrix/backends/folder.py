"""The local backend's storage: a folder of this machine."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from repromatrix.model.text import digest


@dataclass(frozen=True)
class Folder:
    root: Path

    @property
    def downloads(self) -> Path:
        return self.root / "uv"

    @property
    def ledger(self) -> Path:
        return self.root

    def size(self, path: Path) -> int:
        """du counts a hard-linked file once, and is far faster than a walk in Python."""
        words = subprocess.run(["du", "-sk", path], capture_output=True, check=False).stdout.split()
        return int(words[0]) * 1024 if words else 0

    def free(self) -> int:
        return shutil.disk_usage(self.root).free

    def remove(self, path: Path) -> None:
        shutil.rmtree(path, ignore_errors=True)

    def make_open(self, path: Path) -> None:
        path.mkdir()

    def link_tree(self, source: Path, target: Path) -> None:
        shutil.copytree(source, target, symlinks=True, copy_function=_link)

    def fingerprint(self, environment: Path) -> str:
        names = {entry.name for entry in environment.glob("lib/python3*/site-packages/*")}
        return digest(sorted(names - {"__pycache__"}), (environment / "bin/python").exists())


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
