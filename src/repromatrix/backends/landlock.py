"""Has Linux keep a process, and all that it starts, from changing files outside some folders.

See https://docs.kernel.org/userspace-api/landlock.html. It needs no privileges.
"""

import ctypes
import os
import struct
import sys
from collections.abc import Iterable

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PR_SET_NO_NEW_PRIVS = 38
_PATH_BENEATH = 1
_WRITE_FILE = 1 << 1
_REMOVE_AND_MAKE = 0b1_1111_1111 << 4
_MOVE_BETWEEN_FOLDERS = 1 << 13
_TRUNCATE = 1 << 14
_SIGNALS = 1 << 1


def landlock_version() -> int:
    """Returns 0 if this system has no Landlock."""
    if sys.platform != "linux":
        return 0
    version: int = ctypes.CDLL(None).syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1)
    return max(0, version)


def allow_changes_only_in(folders: Iterable[str], writable: Iterable[str]) -> None:
    """Allows changes only in `folders`, and writes to existing `writable` files. Raises OSError."""
    version, libc = landlock_version(), ctypes.CDLL(None, use_errno=True)

    def checked(result: int) -> int:
        if result < 0:
            raise OSError(ctypes.get_errno(), "Landlock cannot confine it")
        return result

    write = _WRITE_FILE | (_TRUNCATE if version >= 3 else 0)
    change = write | _REMOVE_AND_MAKE | (_MOVE_BETWEEN_FOLDERS if version >= 2 else 0)
    handled = struct.pack("QQQ", change, 0, _SIGNALS if version >= 6 else 0)
    ruleset = checked(libc.syscall(_CREATE_RULESET, handled, ctypes.c_size_t(len(handled)), 0))
    for path, access in (dict.fromkeys(writable, write) | dict.fromkeys(folders, change)).items():
        if os.path.exists(path):
            rule = struct.pack("=Qi", access, os.open(path, os.O_PATH))
            checked(libc.syscall(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0))
    checked(libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    checked(libc.syscall(_RESTRICT_SELF, ruleset, 0))
