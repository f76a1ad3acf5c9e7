"""Decides the system calls that Landlock cannot: on sockets, file attributes and other processes.

A caller can change its memory after we have read it. So a call goes on only if its registers
decide it. Any other is made here, on a copy of its arguments.
"""

import errno
import fcntl
import os
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .connecting import Connector
from .kernel import checked, libc, parent_and_group, parents_and_groups, refusal

_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_CONTINUE = _AT_NUMBER = 1
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_IPC_PRIVATE = _IPC_RMID = 0
_MOST_SEGMENTS = 64
_PATH_MAX, _LONGEST_ADDRESS = 4096, 128


class Call:
    """One call of a confined thread, which waits for our answer."""

    def __init__(self, listener: int, notice: bytes) -> None:
        self.listener = listener
        self.id, self.pid, _, self.number, _, _, *words = struct.unpack("=QIIiIQ6Q", notice)
        self.words: list[int] = words
        self.integers: tuple[int, ...] = struct.unpack("=32x" + "i4x" * 6, notice)

    def read(self, argument: int, size: int) -> bytes:
        with open(f"/proc/{self.pid}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, self.words[argument])

    def path(self, argument: int) -> bytes:
        return self.read(argument, _PATH_MAX).partition(b"\0")[0]

    def replace(self, number: int, descriptor: int, flags: int) -> None:
        """Put a descriptor of ours in the place of the caller's `number`."""
        order = struct.pack("=QIIII", self.id, _AT_NUMBER, descriptor, number, flags & os.O_CLOEXEC)
        fcntl.ioctl(self.listener, _ADD_DESCRIPTOR, bytearray(order))

    def answer(self, result: int | None, error: int = 0) -> None:
        """With no `result`, the kernel goes on with the call."""
        reply = struct.pack("=QqiI", self.id, result or 0, -error, _CONTINUE * (result is None))
        with suppress(OSError):  # The caller was interrupted, or is dead.
            fcntl.ioctl(self.listener, _SEND, bytearray(reply))


class Broker:
    def __init__(self, orders: dict[str, Any]) -> None:
        self._network = orders["network"]
        self._names = {number: name for name, number in orders["numbers"].items()}
        self._writable = tuple(os.path.realpath(path) + "/" for path in orders["writable"])
        self._connector = Connector(network=self._network, members=_members)
        self._segments: list[int] = []

    def serve(self, listener: int) -> None:
        while True:
            notice = bytearray(80)
            try:
                fcntl.ioctl(listener, _RECEIVE, notice)
            except (FileNotFoundError, InterruptedError):
                continue
            call = Call(listener, bytes(notice))
            name = self._names[call.number]
            if name == "connect":  # It may wait.
                threading.Thread(target=_settle, args=(self._connect, call), daemon=True).start()
            else:
                _settle(getattr(self, f"_{name}", _on_own_process), call)

    def close(self) -> None:
        for segment in self._segments:
            libc.shmctl(segment, _IPC_RMID, None)

    def _socket(self, call: Call) -> None:
        """A datagram can be sent to any address without a `connect`."""
        family, kind, protocol = call.integers[:3]
        kind &= ~(socket.SOCK_NONBLOCK | socket.SOCK_CLOEXEC)
        if family == socket.AF_UNIX:
            _require(kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET))
        elif family not in (socket.AF_INET, socket.AF_INET6):
            raise refusal(errno.EAFNOSUPPORT)
        elif kind == socket.SOCK_DGRAM:
            _require(self._network and protocol in (0, socket.IPPROTO_UDP))
        else:
            _require(kind == socket.SOCK_STREAM and protocol in (0, socket.IPPROTO_TCP))

    _socketpair = _socket

    def _connect(self, call: Call) -> int:
        number = call.integers[0]
        address = call.read(1, min(max(call.integers[2], 0), _LONGEST_ADDRESS))
        with open(f"/proc/{call.pid}/fdinfo/{number}") as facts:
            flags = int(facts.read().split()[3], 8)
        protocol = os.getxattr(f"/proc/{call.pid}/fd/{number}", "system.sockprotoname")
        with self._connector.new_socket(protocol) as own:
            own.setblocking(not flags & os.O_NONBLOCK)
            try:
                if own.family == socket.AF_UNIX:
                    # An abstract name has no place, and so is never the sandbox's own.
                    _require(address[2:3] not in (b"", b"\0"))
                    path = address[2:].partition(b"\0")[0]
                    with self._own_file(call, _AT_FDCWD, path) as place:
                        own.connect(place)
                else:
                    self._connector.connect(own, address)
            except BlockingIOError:
                call.replace(number, own.fileno(), flags)
                raise
            call.replace(number, own.fileno(), flags)
        return 0

    def _chmod(self, call: Call) -> int:
        return self._change_mode(call, _AT_FDCWD, call.path(0), call.integers[1])

    def _fchmod(self, call: Call) -> int:
        return self._change_mode(call, call.integers[0], b"", call.integers[1])

    def _fchmodat(self, call: Call) -> int:
        return self._change_mode(call, call.integers[0], call.path(1), call.integers[2])

    def _change_mode(self, call: Call, folder: int, path: bytes, mode: int) -> int:
        with self._own_file(call, folder, path) as place:
            os.chmod(place, mode & 0o1777)
        return 0

    def _utimensat(self, call: Call) -> int:
        path = call.path(1) if call.words[1] else b""
        times = call.read(2, 32).ljust(32, b"\0") if call.words[2] else None
        flags = os.O_NOFOLLOW if call.integers[3] & _AT_SYMLINK_NOFOLLOW else 0
        with self._own_file(call, call.integers[0], path, flags) as place:
            return checked(libc.utimensat(_AT_FDCWD, place.encode(), times, 0))

    @contextmanager
    def _own_file(self, call: Call, folder: int, path: bytes, flags: int = 0) -> Iterator[str]:
        """A name for the file that the caller means, which it can no longer redirect."""
        process = b"/proc/%d/" % call.pid
        start = process + (b"cwd" if folder == _AT_FDCWD else b"fd/%d" % folder)
        if path.startswith(b"/proc/self/"):
            path = process + path.removeprefix(b"/proc/self/")
        descriptor = os.open(os.path.join(start, path) if path else start, os.O_PATH | flags)
        try:
            place = f"/proc/self/fd/{descriptor}"
            _require(f"{os.readlink(place)}/".startswith(self._writable))
            yield place
        finally:
            os.close(descriptor)

    def _kill(self, call: Call) -> None:
        target = call.integers[0]
        if target >= 0:
            return _on_own_process(call)
        # The command leads a session, so no process group lies partly inside.
        everyone = parents_and_groups()
        group = [pid for pid, (_, leader) in everyone.items() if leader == -target]
        _require(target != -1, errno.EPERM)
        return _require(any(map(_is_member, group)), errno.ESRCH)

    def _setpriority(self, call: Call) -> None:
        kind, target = call.integers[:2]
        _require(kind == os.PRIO_PROCESS and (not target or _is_member(target)), errno.EPERM)

    def _shmget(self, call: Call) -> int:
        """A private segment, whatever the key, which goes when the sandbox does."""
        _require(len(self._segments) < _MOST_SEGMENTS, errno.ENOSPC)
        self._segments.append(checked(libc.shmget(_IPC_PRIVATE, call.integers[1], 0o600)))
        return self._segments[-1]

    def _shmat(self, call: Call) -> None:
        _require(call.integers[0] in self._segments, errno.EINVAL)

    _shmctl = _shmat


def _settle(decide: Callable[[Call], int | None], call: Call) -> None:
    try:
        call.answer(decide(call))
    except OSError as error:
        call.answer(0, error.errno or errno.EACCES)
    except (ValueError, OverflowError, IndexError, struct.error):
        call.answer(0, errno.EINVAL)


def _require(condition: bool, error: int = errno.EACCES) -> None:
    if not condition:
        raise refusal(error)


def _on_own_process(call: Call) -> None:
    _require(not call.integers[0] or _is_member(call.integers[0]), errno.ESRCH)


def _is_member(pid: int) -> bool:
    while found := parent_and_group(pid):
        if (pid := found[0]) == os.getpid():
            return True
    return False


def _members() -> list[int]:
    everyone, family = parents_and_groups(), [os.getpid()]
    for member in family:
        family += [pid for pid, (parent, _) in everyone.items() if parent == member]
    return family[1:]
