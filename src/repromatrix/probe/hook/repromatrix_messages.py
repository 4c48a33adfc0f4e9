"""Gives the recorder what the script's own code sends to `logging` or to standard error."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_LOG_RECORDS = 1000


def watch_logging(recorder: Any, logging: Any) -> None:
    make_record = logging.getLogRecordFactory()

    def make(*args: Any, **kwargs: Any) -> Any:
        record = make_record(*args, **kwargs)
        if record.pathname.startswith(recorder.folder):
            text = " ".join(map(str, [record.msg, *(record.args or ())]))[:1000]
            recorder.log((record.pathname[len(recorder.folder) :], record.lineno), text)
        return record

    logging.setLogRecordFactory(make)


def is_own_message(frame: Any, folder: str) -> bool:
    """Whether this frame is the script's, and is not passing a warning, a log or a stream on."""
    if (
        not (frame and frame.f_code.co_filename.startswith(folder))
        or frame.f_code.co_name == "write"
    ):
        return False
    while frame and frame.f_globals.get("__name__") not in ("warnings", "_py_warnings", "logging"):
        frame = frame.f_back
    return frame is None


def watch_standard_error(recorder: Any) -> None:
    """Records what the script's own code writes to standard error, and not torch's logs."""
    original = sys.stderr.write

    def write(text: str) -> int:
        has_room = len(recorder.on_standard_error) < MAX_LOG_RECORDS
        if has_room and is_own_message(sys._getframe().f_back, recorder.folder):
            recorder.on_standard_error.append(str(text)[:1000])
        return original(text)

    sys.stderr.write = write  # type: ignore[method-assign]
