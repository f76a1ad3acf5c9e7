"""The sockets on which the coordinator and Flower listen."""

import contextlib
import os
import socket
import ssl

from swarm_service.settings import Settings
from verifiers.errors import BadInput

_BACKLOG = 2048


def listen_on(address: str) -> socket.socket:
    """`address` is HOST:PORT. Without a host it is this machine's loopback."""
    host, _, port = address.rpartition(":")
    if not port.isdecimal():
        raise BadInput(f"cannot listen on {address!r}: give HOST:PORT, such as 0.0.0.0:8470")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        place = (host.strip("[]") or "127.0.0.1", int(port))
        listener = socket.create_server(place, family=family, backlog=_BACKLOG)
    except (OSError, OverflowError) as error:
        raise BadInput(f"cannot listen on {address}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def listen_privately(path: str) -> socket.socket:
    try:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
        listener = socket.create_server(path, family=socket.AF_UNIX, backlog=_BACKLOG)
        os.chmod(path, 0o600)
    except OSError as error:
        raise BadInput(f"cannot listen on {path}: {error}") from None
    return listener


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    if settings.tls_certificate is None:
        if settings.tls_key:
            raise BadInput("SWARM_TLS_KEY is set, but SWARM_TLS_CERTIFICATE is not")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(settings.tls_certificate, settings.tls_key)
    except OSError as error:
        raise BadInput(f"SWARM_TLS_CERTIFICATE or SWARM_TLS_KEY is unusable: {error}") from None
    return context
