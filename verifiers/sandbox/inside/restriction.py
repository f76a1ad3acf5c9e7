"""Takes from this process, for good, all that a command must not have."""

import ctypes
import os
import struct
from typing import Any

from .kernel import checked, libc, syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_FILE = 1, 2, 4, 8, 32
_MAKE_CHAR, _MAKE_REG, _MAKE_BLOCK, _TRUNCATE = 1 << 6, 1 << 8, 1 << 11, 1 << 14
_EVERYTHING = (1 << 15) - 1
_OF_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_RIGHTS = {
    "readable": _EXECUTE | _READ_FILE | _READ_DIR,
    "writable": _EVERYTHING & ~(_MAKE_CHAR | _MAKE_BLOCK),
    "unlisted": _READ_FILE | _WRITE_FILE | _TRUNCATE | _MAKE_REG | _REMOVE_FILE,
}
_SCOPE_SOCKETS_AND_SIGNALS = 3
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITIES_VERSION = 0x20080522
_SET_FILTER, _NEW_LISTENER = 1, 8


def landlock_version() -> int:
    return syscall(_CREATE_RULESET, None, 0, 1)


def restrict(orders: dict[str, Any]) -> int:
    """Give the descriptor on which the filter asks about calls."""
    attributes = struct.pack("=QQQ", _EVERYTHING, 0, _SCOPE_SOCKETS_AND_SIGNALS * orders["scoped"])
    ruleset = syscall(_CREATE_RULESET, attributes, len(attributes), 0)
    for kind, rights in _RIGHTS.items():
        for path in filter(os.path.exists, orders[kind]):
            place = os.open(path, os.O_PATH)
            allowed = rights if os.path.isdir(path) else rights & _OF_FILES
            syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, place), 0)
            os.close(place)
    checked(libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    # Without new privileges, not even root gets these back from starting a program.
    checked(libc.capset(struct.pack("=Ii", _CAPABILITIES_VERSION, 0), bytes(24)))
    syscall(_RESTRICT_SELF, ruleset, 0)
    code = bytes.fromhex(orders["filter"])
    buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))
    return syscall(orders["numbers"]["seccomp"], _SET_FILTER, _NEW_LISTENER, program)
