"""Calls into the kernel that Python has no function for."""

import ctypes
import os

libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int) -> int:
    if result < 0:
        raise refusal(ctypes.get_errno())
    return result


def refusal(number: int) -> OSError:
    return OSError(number, os.strerror(number))


def syscall(*arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(word) if isinstance(word, int) else word for word in arguments]
    return checked(libc.syscall(*words))


def parents_and_groups() -> dict[int, tuple[int, int]]:
    """Of every process of the machine."""
    listed = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    return {pid: found for pid in listed if (found := parent_and_group(pid))}


def parent_and_group(pid: int) -> tuple[int, int] | None:
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as status:
            fields = status.read(1024).rpartition(b")")[2].split()
        return int(fields[1]), int(fields[2])
    except (OSError, IndexError):
        return None
