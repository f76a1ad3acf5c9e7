"""HTTP to the coordinator, over TCP, TLS or a unix socket."""

import http.client
import json
import os
import socket
import ssl
import threading
import time
from collections.abc import Mapping
from typing import IO, Any
from urllib.parse import urlencode, urlsplit

from swarm_service.version import VERSION, VERSION_HEADER
from verifiers.errors import BadInput, SwarmError

Query = Mapping[str, str | float | None]
Body = bytes | IO[bytes] | None

# Longer than any wait that a route offers, and than indexing a large upload.
_TIMEOUT = 900
_CONNECT_TIMEOUT = 10
_BLOCK = 2**16
# In seconds, but for the last, which is in milliseconds. Not every system has each.
_PROBING = {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 2, "TCP_KEEPCNT": 10, "TCP_USER_TIMEOUT": 30_000}
TCP_PROBING = {getattr(socket, name): _PROBING[name] for name in _PROBING if hasattr(socket, name)}
# What a proxy answers while the coordinator behind it restarts.
_GATEWAY_STATUSES = (502, 504)


class Unreachable(SwarmError):
    """The coordinator, or the Redis behind it, does not answer."""


class ApiError(SwarmError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Refused(ApiError, BadInput):
    """The request itself is at fault, or its token."""


class NotFound(Refused):
    pass


class Busy(ApiError):
    """The queue is full, or the coordinator is draining."""


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: str) -> None:
        super().__init__("localhost", blocksize=_BLOCK)
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(self._path)


class Transport:
    """Safe to share between threads. It keeps trying for `patience` seconds when unanswered."""

    def __init__(self, url: str, token: str = "", *, patience: float = 0) -> None:
        self._address = urlsplit(url)
        if self._address.scheme not in ("unix", "http", "https"):
            raise BadInput(f"SWARM_URL must start with http://, https:// or unix://, not {url!r}")
        token = token.strip()
        if not (token.isascii() and token.isprintable()):
            raise BadInput("SWARM_TOKEN holds characters that no token has")
        self.url = url
        self.patience = patience
        self._prefix = "" if self.is_local else self._address.path.rstrip("/")
        self._headers = {"Authorization": f"Bearer {token}".strip(), VERSION_HEADER: VERSION}
        self._thread = threading.local()

    @property
    def is_local(self) -> bool:
        return self._address.scheme == "unix"

    def get(self, path: str, query: Query | None = None) -> Any:
        return json.loads(self.send("GET", path, query=query))

    def post(self, path: str, body: object = None, query: Query | None = None) -> Any:
        content = None if body is None else json.dumps(body).encode()
        answer = self.send("POST", path, content, query=query, content_type="application/json")
        return json.loads(answer or "null")

    def send(
        self,
        method: str,
        path: str,
        body: Body = None,
        *,
        query: Query | None = None,
        content_type: str = "application/octet-stream",
        into: IO[bytes] | None = None,
    ) -> bytes:
        """The body of the answer, unless it is written `into` a file."""
        given = {name: value for name, value in (query or {}).items() if value is not None}
        target = self._prefix + path + (f"?{urlencode(given)}" if given else "")
        # A repeat of this call carries the same key, so the coordinator acts on it once.
        headers = {**self._headers, "Idempotency-Key": os.urandom(16).hex()}
        if body is not None:
            headers["Content-Type"] = content_type
        pause, deadline = 0.02, None
        while True:
            try:
                return self._exchange(method, target, body, headers, into)
            except Unreachable:
                deadline = deadline or time.monotonic() + self.patience
                if time.monotonic() >= deadline:
                    raise
                time.sleep(pause)
                pause = min(pause * 2, 1)

    def close(self) -> None:
        """Close the calling thread's connection."""
        if connection := vars(self._thread).pop("connection", None):
            connection.close()

    def _exchange(
        self, method: str, target: str, body: Body, headers: dict[str, str], into: IO[bytes] | None
    ) -> bytes:
        reused = hasattr(self._thread, "connection")
        try:
            response = self._request(method, target, body, headers)
            if into is None or response.status >= 300:
                content = response.read()
            else:
                content = _copy(response, into)
        except ssl.SSLCertVerificationError as error:
            self.close()
            raise BadInput(
                f"the certificate of {self.url} is not trusted ({error.verify_message}): "
                "name its authority's file in SSL_CERT_FILE"
            ) from None
        except (OSError, http.client.HTTPException) as error:
            self.close()
            if reused:
                # The server closes a connection that lay idle.
                return self._exchange(method, target, body, headers, into)
            raise Unreachable(f"no answer from the coordinator at {self.url}: {error}") from None
        except BaseException:
            self.close()
            raise
        if response.will_close:
            self.close()
        if response.status >= 300:
            raise _error(response.status, content)
        return content

    def _request(
        self, method: str, target: str, body: Body, headers: dict[str, str]
    ) -> http.client.HTTPResponse:
        if not hasattr(self._thread, "connection"):
            self._thread.connection = self._connection()
            self._thread.connection.connect()
            _prepare(self._thread.connection.sock)
        connection: http.client.HTTPConnection = self._thread.connection
        if body is not None and not isinstance(body, bytes):
            headers = {**headers, "Content-Length": str(body.seek(0, os.SEEK_END))}
            body.seek(0)
        try:
            connection.request(method, target, body, headers)
        except (BrokenPipeError, ConnectionResetError):
            # A server that refuses a large body answers before it has read it all.
            if connection.sock is None:
                raise
        return connection.getresponse()

    def _connection(self) -> http.client.HTTPConnection:
        if self.is_local:
            return _UnixConnection(self.url.removeprefix("unix://"))
        secure = self._address.scheme == "https"
        kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        return kind(self._address.netloc, timeout=_CONNECT_TIMEOUT, blocksize=_BLOCK)


def _prepare(connected: socket.socket) -> None:
    """Without probes, a wait for a machine that has vanished would last the whole timeout."""
    connected.settimeout(_TIMEOUT)
    if connected.family != socket.AF_UNIX:
        connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option, value in TCP_PROBING.items():
            connected.setsockopt(socket.IPPROTO_TCP, option, value)


def _copy(response: http.client.HTTPResponse, into: IO[bytes]) -> bytes:
    into.seek(0)
    into.truncate()
    while block := response.read(_BLOCK):
        into.write(block)
    if response.length:
        raise http.client.IncompleteRead(b"", response.length)
    return b""


def _error(status: int, content: bytes) -> SwarmError:
    try:
        answer = json.loads(content)
        message, passing = str(answer["detail"]), bool(answer.get("retry"))
    except (ValueError, KeyError, TypeError):
        message = f"the coordinator answered {status}: {content[:200].decode(errors='replace')}"
        passing = status in _GATEWAY_STATUSES
    if passing:
        return Unreachable(message)
    if status == 404:
        return NotFound(status, message)
    if status in (429, 503):
        return Busy(status, message)
    return (Refused if status < 500 else ApiError)(status, message)
