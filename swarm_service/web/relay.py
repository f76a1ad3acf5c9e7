"""A loopback port in front of the local stack's socket, which a browser cannot open."""

import selectors
import socket
import socketserver
from contextlib import suppress

from swarm_service.client import Client
from verifiers.errors import BadInput, SwarmError


class Relay(socketserver.ThreadingTCPServer):
    """It passes bytes and adds no credential. It ends when the stack is stopped for good."""

    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 64

    def __init__(self, client: Client, port: int) -> None:
        self._client = client
        try:
            super().__init__(("127.0.0.1", port), socketserver.BaseRequestHandler)
        except OSError as error:
            raise BadInput(f"--port {port}: {error.strerror}.") from None
        self.url = f"http://127.0.0.1:{self.server_address[1]}"

    def finish_request(self, request: object, client_address: object) -> None:
        assert isinstance(request, socket.socket)
        try:
            # This starts the stack again if it has gone idle.
            self._client.health()
        except SwarmError:
            self.shutdown()
            return
        finally:
            self._client.close()
        with suppress(OSError), socket.socket(socket.AF_UNIX) as stack:
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            stack.connect(self._client.url.removeprefix("unix://"))
            _splice(request, stack)


def _splice(one: socket.socket, other: socket.socket) -> None:
    with selectors.DefaultSelector() as selector:
        selector.register(one, selectors.EVENT_READ, (one, other))
        selector.register(other, selectors.EVENT_READ, (other, one))
        while True:
            for ready, _ in selector.select():
                source, target = ready.data
                if not (data := source.recv(2**16)):
                    return
                target.sendall(data)
