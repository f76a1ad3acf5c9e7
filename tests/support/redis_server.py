"""Fixtures for a real Redis of a module's own, emptied before each test."""

import subprocess

import pytest

from swarm_service.store.connection import connect
from tests.support.stack import wait_until


@pytest.fixture(scope="module")
def redis_socket(tmp_path_factory):
    path = tmp_path_factory.mktemp("redis") / "s"
    command = ["redis-server", "--port", "0", "--unixsocket", path, "--save", ""]
    with subprocess.Popen(command, cwd=path.parent, stdout=subprocess.DEVNULL) as server:
        try:
            wait_until(path.exists)
            yield path
        finally:
            server.terminate()


@pytest.fixture
def redis(redis_socket):
    with connect(f"unix://{redis_socket}") as client:
        client.flushall()
        yield client
