"""Without a network, a sandbox on the machine's own loopback reaches only its own servers."""

import errno
import os
import select
import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress

from .kernel import checked, libc, refusal

_SOCKETS = {
    b"TCP": (socket.AF_INET, socket.SOCK_STREAM),
    b"TCPv6": (socket.AF_INET6, socket.SOCK_STREAM),
    b"UDP": (socket.AF_INET, socket.SOCK_DGRAM),
    b"UDPv6": (socket.AF_INET6, socket.SOCK_DGRAM),
    b"UNIX": (socket.AF_UNIX, socket.SOCK_STREAM),
    b"UNIX-STREAM": (socket.AF_UNIX, socket.SOCK_STREAM),
}
_PATIENCE_MILLISECONDS = 1000
_LISTENING = "0A"
_MAPPED_FROM_VERSION_4 = bytes(10) + b"\xff\xff"


class Connector:
    def __init__(self, *, network: bool, members: Callable[[], list[int]]) -> None:
        self._network, self._members = network, members
        self._own: set[str] = set()

    def new_socket(self, protocol: bytes) -> socket.socket:
        if (kind := _SOCKETS.get(protocol.rstrip(b"\0"))) is None:
            raise refusal(errno.EACCES)
        return socket.socket(*kind)

    def connect(self, client: socket.socket, address: bytes) -> None:
        if not self._network:
            self._check(client.family, address)
        try:
            checked(libc.connect(client.fileno(), address, len(address)))
        except BlockingIOError:
            # Some clients ask for the result by connecting again, which here would start afresh.
            poller = select.poll()
            poller.register(client, select.POLLOUT)
            if not poller.poll(_PATIENCE_MILLISECONDS):
                raise
            if error := client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                raise refusal(error) from None

    def _check(self, family: int, address: bytes) -> None:
        if struct.unpack_from("=H", address)[0] != family:
            raise refusal(errno.EAFNOSUPPORT)
        host = address[4:8] if family == socket.AF_INET else address[8:24]
        host = host.removeprefix(_MAPPED_FROM_VERSION_4)
        if not (host[0] == 127 or not any(host) if len(host) == 4 else int.from_bytes(host) <= 1):
            raise refusal(errno.ENETUNREACH)
        listeners = set(_listeners(int.from_bytes(address[2:4])))
        if not listeners <= self._own:
            self._own |= {name for pid in self._members() for name in _open_files(pid)}
        if not listeners or not listeners <= self._own:
            raise refusal(errno.ECONNREFUSED)


def _listeners(port: int) -> Iterator[str]:
    """As a process's descriptors name them. The tables list these first."""
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(FileNotFoundError), open(table) as rows:
            next(rows)
            for fields in map(str.split, rows):
                if fields[3] != _LISTENING:
                    break
                if int(fields[1].partition(":")[2], 16) == port:
                    yield f"socket:[{fields[9]}]"


def _open_files(pid: int) -> Iterator[str]:
    with suppress(OSError):
        for number in os.listdir(f"/proc/{pid}/fd"):
            with suppress(OSError):
                yield os.readlink(f"/proc/{pid}/fd/{number}")
