"""Writes what an interpreter is and holds to the file named first, as JSON. Imports no torch."""

from __future__ import annotations

import hashlib
import json
import os
import runpy
import site
import sys
import sysconfig
from importlib import metadata, util
from urllib.parse import unquote, urlsplit


def newest_change(folder: str) -> float:
    newest = 0.0
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (os.path.join(parent, name) for name in files):
            if path.endswith((".py", ".so")) and os.path.exists(path):
                newest = max(newest, os.path.getmtime(path))
    return newest


def stamp(distribution: metadata.Distribution) -> str:
    """Changes when the package's code does, even under the same version."""
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        return str(newest_change(unquote(urlsplit(origin["url"]).path)))
    return distribution.read_text("RECORD") or ""


def contents() -> dict[str, object]:
    packages: dict[str, str] = {}
    stamps = []
    for distribution in metadata.distributions():
        name = distribution.metadata["Name"]
        if name and name not in packages:
            packages[name] = distribution.version
            stamps.append(stamp(distribution))
    spec = util.find_spec("torch")
    torch = {}
    if spec and spec.origin:
        torch = runpy.run_path(os.path.join(os.path.dirname(spec.origin), "version.py"))
    return {
        "packages": packages,
        "digest": hashlib.sha256("".join(sorted(stamps)).encode()).hexdigest(),
        "torch": torch.get("__version__", ""),
        "cuda": torch.get("cuda") or "",
    }


description: dict[str, object] = {
    "executable": sys.executable,
    "python": "{}.{}".format(*sys.version_info),
    "prefix": sys.prefix,
    "base_prefix": sys.base_prefix,
    "user_base": site.getuserbase(),
    "is_standard": sys.implementation.name == "cpython"
    and not sysconfig.get_config_var("Py_GIL_DISABLED"),
    "has_headers": os.path.exists(os.path.join(sysconfig.get_path("include"), "Python.h")),
}
if "--contents" in sys.argv:
    description.update(contents())
with open(sys.argv[1], "w", encoding="utf-8") as output:
    json.dump(description, output)
