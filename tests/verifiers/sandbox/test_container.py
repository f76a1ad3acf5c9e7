"""What the container sandbox asks of an engine. A script stands in for the `docker` client."""

import json
import sys
import tarfile

import pytest

from tests.support.stack import wait_until
from tests.verifiers.sandbox.inmate import Inmate
from verifiers.errors import CannotVerify
from verifiers.sandbox.container import Container

CLIENT = """#!{python} -S
import json, os, sys, time
folder, arguments = os.path.dirname(sys.argv[0]), sys.argv[1:]
with open(folder + "/calls", "a") as calls:
    calls.write(json.dumps(arguments) + "\\n")
if arguments[0] == "import":
    open(folder + "/image.tar", "wb").write(sys.stdin.buffer.read())
if arguments[0] == "run":
    print(sorted(os.environ))
    time.sleep(600 if "hang" in arguments[-1] else 0)
    sys.exit(3)
"""


@pytest.fixture
def contained(tmp_path):
    (client := tmp_path / "docker").write_text(CLIENT.format(python=sys.executable))
    client.chmod(0o755)
    return Inmate(Container(client), tmp_path)


def calls(folder):
    lines = (folder / "calls").read_text().splitlines()
    return {call[0]: call for call in map(json.loads, lines)}


def test_the_container_gets_only_what_the_command_was_given(contained, tmp_path):
    shown = tmp_path / "odd,name"
    done = contained.run("", readable=[shown], variables={"DOCKER_HOST": "theirs", "KEY": "mine"})
    run = calls(tmp_path)["run"]
    assert done.exit_code == 3
    assert {"--network=none", "--read-only", "--cap-drop=ALL", "--memory=4096m"} <= set(run)
    assert f'--mount=type=bind,"source={shown}","target={shown}",readonly' in run
    writable = [word for word in run if word.startswith("--mount") and "readonly" not in word]
    assert writable == [f"--mount=type=bind,source={contained.tree},target=/swarm/tree"]
    assert "mine" not in " ".join(run)
    assert "KEY" not in done.output
    with tarfile.open(tmp_path / "image.tar") as image:
        assert "etc/passwd" in image.getnames()


def test_the_container_is_removed_when_its_client_is_killed(contained, tmp_path):
    process = contained.start("hang")
    wait_until(lambda: '["run"' in (tmp_path / "calls").read_text())
    process.end()
    assert calls(tmp_path)["rm"][:2] == ["rm", "--force"]


def test_an_engine_that_is_down_gives_its_reason(tmp_path):
    (client := tmp_path / "docker").write_text("#!/bin/sh\necho no daemon here >&2; exit 1")
    client.chmod(0o755)
    with pytest.raises(CannotVerify, match="no daemon here"):
        Container(client)
