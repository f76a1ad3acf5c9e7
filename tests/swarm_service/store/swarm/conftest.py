import subprocess

import pytest
from redis import Redis

from tests.support.stack import wait_until


@pytest.fixture(scope="module")
def socket(tmp_path_factory):
    path = tmp_path_factory.mktemp("redis") / "s"
    command = ["redis-server", "--port", "0", "--unixsocket", path, "--save", ""]
    with subprocess.Popen(command, cwd=path.parent, stdout=subprocess.DEVNULL) as server:
        try:
            wait_until(path.exists)
            yield path
        finally:
            server.terminate()


@pytest.fixture
def redis(socket):
    with Redis(unix_socket_path=str(socket)) as client:
        client.flushall()
        yield client
