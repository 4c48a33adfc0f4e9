"""Describes the files that a training run wrote, and loads an earlier run's checkpoints.

It works inside the script's own process, since a checkpoint may need the script's classes.
The fields are those of `TrainingReport` in model/training.py.
"""

from __future__ import annotations

import base64
import hashlib
import io
import json
import os
import sys
import threading
import warnings
import zipfile
import zlib

from repromatrix_summaries import Together, is_tensor, of_tensors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator

CHECKPOINTS = (".pt", ".pth", ".ckpt", ".bin", ".pth.tar")
MAX_FILES = 100
MAX_CHECKPOINTS = 8
MAX_TEXT = 20_000
MAX_PACKED = 10**7
MAX_DEPTH = 8
CHUNK = 2**20


def write_report(scratch: str, inputs: dict[str, int], was_stopped: bool) -> None:
    # torch.load may import modules that refuse to load once Python has begun to shut down.
    threading._SHUTTING_DOWN = False  # type: ignore[attr-defined]
    os.chdir(os.path.join(scratch, "work"))
    earlier = os.path.join(scratch, "earlier")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        written = sorted(name for name, _ in stamps(scratch).items() - inputs.items())
        files = [describe(name) for name in written[:MAX_FILES]]
        if os.path.exists(earlier):
            with open(earlier) as file:
                packed = json.load(file)
        else:
            packed = pack_some([one["name"] for one in files if one.get("is_checkpoint")])
        errors = [(name, load_errors(unpacked(data))) for name, data in packed]
    report = {"files": files, "packed": packed, "load_errors": errors}
    with open(os.path.join(scratch, "training"), "w") as file:
        json.dump({"was_stopped": was_stopped, **report}, file)


def stamps(scratch: str) -> dict[str, int]:
    """When each file of the working folder was last written."""
    work = os.path.join(scratch, "work")
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(work) for name in names)
    regular = (path for path in paths if os.path.isfile(path) and "__pycache__" not in path)
    return {os.path.relpath(path, work): os.stat(path).st_mtime_ns for path in regular}


def describe(name: str) -> dict[str, Any]:
    digest = hashlib.sha256()
    with open(name, "rb") as file:
        start = file.read(MAX_TEXT)
        digest.update(start)
        for chunk in iter(lambda: file.read(CHUNK), b""):
            digest.update(chunk)
    facts = {"name": name, "size": os.path.getsize(name), "digest": digest.hexdigest()}
    is_checkpoint = name.endswith(CHECKPOINTS) or b"/data.pkl" in start[:300]
    text = "" if is_checkpoint or b"\0" in start else start.decode(errors="replace")
    try:
        contents = load(name, is_checkpoint)
        if tensors := Together(tensors_in(contents, MAX_DEPTH)):
            facts["tensors"] = of_tensors(tensors)
        elif isinstance(contents, (list, tuple, dict)):
            text = repr(contents)[:MAX_TEXT]
    except Exception:
        # Whatever it is, its bytes can still be compared.
        pass
    return {**facts, "is_checkpoint": is_checkpoint, "text": text}


def load(name: str, is_checkpoint: bool) -> object:
    torch = __import__("torch")
    if name.endswith(".safetensors"):
        return __import__("safetensors.torch").torch.load_file(name)
    if name.endswith((".npy", ".npz")):
        arrays = sys.modules["numpy"].load(name)
        return list(map(torch.as_tensor, arrays.values() if name.endswith("z") else [arrays]))
    return torch.load(name, map_location="cpu", weights_only=False) if is_checkpoint else None


def tensors_in(value: Any, depth: int) -> Iterator[Any]:
    if is_tensor(value):
        yield value
    elif hasattr(value, "state_dict"):
        yield from tensors_in(value.state_dict(), depth - 1)
    elif isinstance(value, (list, tuple, dict)) and depth > 0:
        for part in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(part, depth - 1)


def pack_some(names: list[str]) -> list[tuple[str, str]]:
    packed: list[tuple[str, str]] = []
    for name in names[-MAX_CHECKPOINTS:]:
        if zipfile.is_zipfile(name) or os.path.getsize(name) < MAX_PACKED:
            data = base64.b64encode(zlib.compress(without_elements(name))).decode()
            if len(data) + sum(len(other) for _, other in packed) < MAX_PACKED:
                packed.append((name, data))
    return packed


def without_elements(name: str) -> bytes:
    """Returns the checkpoint with its large tensors zeroed, which is enough to test loading."""
    if not zipfile.is_zipfile(name):
        with open(name, "rb") as file:
            return file.read()
    packed = io.BytesIO()
    with zipfile.ZipFile(name) as source, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as to:
        for entry in source.infolist():
            is_elements = "/data/" in entry.filename and entry.file_size > MAX_TEXT
            to.writestr(
                entry.filename, bytes(entry.file_size) if is_elements else source.read(entry)
            )
    return packed.getvalue()


def unpacked(data: str) -> str:
    path = os.path.join(os.environ["TMPDIR"], "checkpoint.pt")
    with open(path, "wb") as file:
        file.write(zlib.decompress(base64.b64decode(data)))
    return path


def load_errors(path: str) -> tuple[str, str]:
    def error(**options: object) -> str:
        try:
            __import__("torch").load(path, **options)
        except Exception as failure:
            return f"{type(failure).__name__}: {failure}"[:MAX_TEXT]
        return ""

    by_default = error()
    return by_default, by_default and error(weights_only=False)
