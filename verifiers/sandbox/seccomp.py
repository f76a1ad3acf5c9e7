"""The filters on system calls, as programs of classic BPF."""

import errno
import platform
import struct
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
# On x86-64 and on AArch64, which lacks the oldest calls.
_NUMBERS: dict[str, tuple[int, int | None]] = {
    "add_key": (248, 217), "bpf": (321, 280), "chmod": (90, None), "chown": (92, None),
    "clone": (56, 220), "clone3": (435, 435), "connect": (42, 203), "fchmod": (91, 52),
    "fchmodat": (268, 53), "fchown": (93, 55), "fchownat": (260, 54), "fcntl": (72, 25),
    "fremovexattr": (199, 16), "fsetxattr": (190, 7), "futimesat": (261, None),
    "io_uring_setup": (425, 425), "ioctl": (16, 29), "ioprio_set": (251, 30),
    "keyctl": (250, 219), "kill": (62, 129), "lchown": (94, None), "lremovexattr": (198, 15),
    "lsetxattr": (189, 6), "memfd_secret": (447, 447), "mq_open": (240, 180),
    "mq_unlink": (241, 181), "msgctl": (71, 187), "msgget": (68, 186), "msgrcv": (70, 188),
    "msgsnd": (69, 189), "perf_event_open": (298, 241), "pidfd_send_signal": (424, 424),
    "prlimit64": (302, 261), "removexattr": (197, 14), "request_key": (249, 218),
    "rt_sigqueueinfo": (129, 138), "rt_tgsigqueueinfo": (297, 240),
    "sched_setaffinity": (203, 122), "sched_setattr": (314, 274), "sched_setparam": (142, 118),
    "sched_setscheduler": (144, 119), "seccomp": (317, 277), "semctl": (66, 191),
    "semget": (64, 190), "semop": (65, 193), "semtimedop": (220, 192), "sendmmsg": (307, 269),
    "sendmsg": (46, 211), "sendto": (44, 206), "setns": (308, 268), "setpriority": (141, 140),
    "setxattr": (188, 5), "shmat": (30, 196), "shmctl": (31, 195), "shmget": (29, 194),
    "socket": (41, 198), "socketpair": (53, 199), "tgkill": (234, 131), "tkill": (200, 130),
    "unshare": (272, 97), "userfaultfd": (323, 282), "utime": (132, None),
    "utimensat": (280, 88), "utimes": (235, None),
}  # fmt: skip
# Later calls could do what a rule here forbids. Programs do without them, as on an older kernel.
_LAST_KNOWN = 450
_X32 = 0x40000000

_LOAD, _EQUAL, _ABOVE, _ANY_BIT, _RETURN = 0x20, 0x15, 0x25, 0x45, 0x06
_ALLOW, _ASK, _ERROR = 0x7FFF0000, 0x7FC00000, 0x00050000
_MISSING, _FORBIDDEN, _IGNORED = _ERROR | errno.ENOSYS, _ERROR | errno.EPERM, _ERROR
_ALL_BITS = 0xFFFFFFFF
_CLONE_NEWUSER, _MSG_FASTOPEN = 0x10000000, 0x20000000
_F_SETOWN, _F_SETOWN_EX, _FIOSETOWN, _SIOCSPGRP = 8, 15, 0x8901, 0x8902
# No figure of a process shows System V memory. PostgreSQL needs a few bytes of it.
_LARGEST_SEGMENT = 4096


class _Rule(NamedTuple):
    """`action` if the `argument`, where there is one, passes the test in that `half`."""

    call: str
    action: int
    argument: int | None = None
    test: int = _EQUAL
    operand: int = 0
    half: int = 0


def _each(action: int, calls: str) -> list[_Rule]:
    return [_Rule(call, action) for call in calls.split()]


_EVERYWHERE = (
    *_each(_MISSING, "add_key request_key keyctl bpf perf_event_open userfaultfd io_uring_setup"),
    *_each(_MISSING, "memfd_secret msgget msgsnd msgrcv msgctl semget semop semtimedop semctl"),
    _Rule("shmget", _FORBIDDEN, 1, _ABOVE, _LARGEST_SEGMENT),
    _Rule("shmget", _FORBIDDEN, 1, _ABOVE, 0, half=1),
)
_BESIDE_LANDLOCK = (
    *_each(_MISSING, "clone3 utime utimes futimesat mq_open mq_unlink"),
    *_each(_FORBIDDEN, "unshare setns ioprio_set"),
    *_each(_ERROR | errno.ENOTSUP, "setxattr lsetxattr fsetxattr"),
    *_each(_ERROR | errno.ENOTSUP, "removexattr lremovexattr fremovexattr"),
    *_each(_IGNORED, "chown fchown lchown fchownat"),
    _Rule("clone", _FORBIDDEN, 0, _ANY_BIT, _CLONE_NEWUSER),
    _Rule("sendto", _FORBIDDEN, 3, _ANY_BIT, _MSG_FASTOPEN),
    _Rule("sendmsg", _FORBIDDEN, 2, _ANY_BIT, _MSG_FASTOPEN),
    _Rule("sendmmsg", _FORBIDDEN, 3, _ANY_BIT, _MSG_FASTOPEN),
    *_each(_ASK, "socket socketpair connect chmod fchmod fchmodat utimensat setpriority"),
    *_each(_ASK, "shmget shmat shmctl"),
    *(
        _Rule(call, _ASK, 0, _ANY_BIT, _ALL_BITS)
        for call in _NUMBERS
        if call.startswith(("sched_", "prlimit"))
    ),
)
_SIGNALS = (
    *_each(_ASK, "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo"),
    _Rule("pidfd_send_signal", _MISSING),
    *(_Rule("fcntl", _FORBIDDEN, 1, _EQUAL, command) for command in (_F_SETOWN, _F_SETOWN_EX)),
    *(_Rule("ioctl", _FORBIDDEN, 1, _EQUAL, command) for command in (_FIOSETOWN, _SIOCSPGRP)),
)


@cache
def numbers() -> dict[str, int]:
    """Those of this machine. There are none for a processor that has no table here."""
    if platform.machine() not in _ARCHITECTURES:
        return {}
    column, _ = _ARCHITECTURES[platform.machine()]
    return {call: number for call, row in _NUMBERS.items() if (number := row[column]) is not None}


@cache
def with_namespaces() -> bytes:
    return _program(_EVERYWHERE, _X32 - 1)


@cache
def with_landlock(*, signals: bool) -> bytes:
    """Hands to the broker what Landlock does not confine: `signals` too, before Linux 6.12."""
    return _program((*_EVERYWHERE, *_BESIDE_LANDLOCK, *(_SIGNALS if signals else ())), _LAST_KNOWN)


def _program(rules: Sequence[_Rule], highest: int) -> bytes:
    _, architecture = _ARCHITECTURES[platform.machine()]
    missing, load_call = (_RETURN, 0, 0, _MISSING), (_LOAD, 0, 0, 0)
    code = [(_LOAD, 0, 0, 4), (_EQUAL, 1, 0, architecture), missing]
    code += [load_call, (_ABOVE, 0, 1, highest), missing]
    for rule in (rule for rule in rules if rule.call in numbers()):
        body = [(_RETURN, 0, 0, rule.action)]
        if rule.argument is not None:
            load = (_LOAD, 0, 0, 16 + 8 * rule.argument + 4 * rule.half)
            body = [load, (rule.test, 0, 1, rule.operand), *body, load_call]
        code += [(_EQUAL, 0, len(body), numbers()[rule.call]), *body]
    return b"".join(struct.pack("=HBBI", *line) for line in (*code, (_RETURN, 0, 0, _ALLOW)))
