"""Passes an agent's calls from a unix socket to the coordinator, and outlasts its restarts."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer

from swarm_service import limits
from swarm_service.client import ApiError, Client
from verifiers.errors import SwarmError

# A diff in base64, and its envelope.
_BODY_BYTES = 2 * limits.DIFF_BYTES


@contextmanager
def relay(socket: Path, client: Client) -> Iterator[None]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            length = self.headers.get("Content-Length", "0")
            if length.isdecimal() and int(length) <= _BODY_BYTES:
                status, content = _pass_on(
                    client, self.command, self.path, self.rfile.read(int(length))
                )
            else:
                status, content = _refusal(413, f"the request is over {_BODY_BYTES:,} bytes")
            with suppress(ConnectionError):
                self.send_response_only(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

        do_POST = do_GET  # noqa: N815

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingUnixStreamServer(str(socket), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _pass_on(client: Client, method: str, path: str, body: bytes) -> tuple[int, bytes]:
    try:
        return 200, client.send(method, path, body or None, content_type="application/json")
    except SwarmError as error:
        return _refusal(error.status if isinstance(error, ApiError) else 500, str(error))
    finally:
        client.close()


def _refusal(status: int, detail: str) -> tuple[int, bytes]:
    return status, json.dumps({"detail": detail}).encode()
