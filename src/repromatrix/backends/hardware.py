"""What this machine is."""

import platform
import re
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path

from repromatrix import config
from repromatrix.model.gpu import Gpu

_GPU_ROW = re.compile(r"^(\d+), (\S+), ([^,\n]+), (\d[\d.]*)(?:, (\d+)\.(\d+))?", re.MULTILINE)


def platform_name() -> str:
    return f"{platform.system()}-{platform.machine()}".lower()


@cache
def cpu_model() -> str:
    """Inductor compiles for the very CPU that it runs on, so the model can decide an outcome."""
    try:
        info = Path("/proc/cpuinfo").read_text(errors="replace")
    except OSError:
        info = ""
    match = re.search(r"^(?:model name|CPU part)\s*: (.+)$", info, re.MULTILINE)
    return match[1].strip() if match else platform.processor() or platform.machine()


def visible_gpus() -> list[Gpu]:
    """Those that CUDA_VISIBLE_DEVICES leaves visible, in its order."""
    chosen = config.cuda_visible_devices()
    if chosen is not None and not chosen.strip():
        return []
    fields = "index,uuid,name,driver_version"
    # An old driver refuses the whole query if asked for the capability.
    rows = _GPU_ROW.findall(_query(f"{fields},compute_cap") or _query(fields))
    present = {
        index: Gpu(uuid, name, driver, (int(major), int(minor)) if major else None)
        for index, uuid, name, driver, major, minor in rows
    }
    if chosen is None or not present:
        return list(present.values())
    visible = []
    for entry in (entry.strip() for entry in chosen.split(",")):
        named = [gpu for gpu in present.values() if entry[4:] and gpu.uuid.startswith(entry)]
        if entry.startswith("MIG-"):
            # A slice is not listed, but it is part of a GPU that is.
            named = [replace(next(iter(present.values())), uuid=entry)]
        gpu = present.get(entry) or next(iter(named), None)
        # As CUDA does, stop at the first entry that names nothing.
        if gpu is None:
            break
        visible.append(gpu)
    return list(dict.fromkeys(visible))


def _query(fields: str) -> str:
    query = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
    try:
        return subprocess.run(query, capture_output=True, text=True, timeout=30, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return ""
