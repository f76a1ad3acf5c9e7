"""The files of docker/, as far as they can be checked without a Docker engine."""

import json
import os
import re
import subprocess

import pytest
from redis import AuthenticationError

from swarm_service.settings import Settings
from swarm_service.store.connection import connect
from tests.support.farm import PASSWORD, ROOT, TOKEN, Farm
from tests.support.stack import wait_until
from verifiers import conda

SECRETS = {"SWARM_TOKEN": TOKEN, "REDIS_PASSWORD": PASSWORD}


@pytest.fixture(scope="module")
def compose(tmp_path_factory, pytestconfig):
    folder = tmp_path_factory.mktemp("compose")
    installed = conda.prefix("docker-compose", pytestconfig.cache.mkdir("programs"))
    program = installed / "bin" / "docker-compose"

    def read(secrets):
        command = [program, "--env-file", os.devnull, "config", "--format", "json"]
        alone = {"HOME": str(folder), "DOCKER_HOST": f"unix://{folder}/no-engine", **secrets}
        return subprocess.run(
            command, cwd=ROOT / "docker", env=alone, capture_output=True, text=True
        )

    return read


@pytest.fixture(scope="module")
def services(compose):
    done = compose(SECRETS)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_there_is_no_default_secret(compose, missing):
    done = compose({**SECRETS, missing: ""})
    assert (done.returncode != 0, missing in done.stderr) == (True, True)


def test_nothing_is_privileged_or_open_to_other_machines(services):
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert all(services[name]["cap_drop"] == ["ALL"] for name in services.keys() - {"redis"})
    assert re.findall(r"(?m)^USER (.*)", (ROOT / "docker/Dockerfile").read_text()) == ["10001"]


def test_workers_share_nothing_that_would_stop_them_from_scaling(services):
    assert not services["worker"].keys() & {"ports", "volumes", "container_name"}


def test_every_setting_in_the_files_exists():
    files = (ROOT / "docker" / name for name in ("Dockerfile", "compose.yaml"))
    named = {name for file in files for name in re.findall(r"SWARM_(\w+)", file.read_text())}
    assert {"TOKEN"} < named <= {name.upper() for name in Settings.model_fields}


def test_redis_starts_with_a_password_and_keeps_its_data(services, tmp_path):
    with Farm(tmp_path) as farm:
        place = ("--bind", farm.redis_host, "--port", farm.redis_port)
        farm.launch("redis", [*services["redis"]["command"], *place])
        wait_until(lambda: "Ready to accept" in farm.log("redis"))
        facts = farm.redis.info()
        assert (facts["aof_enabled"], facts["maxmemory_policy"]) == (1, "noeviction")
        with pytest.raises(AuthenticationError):
            connect(f"redis://{farm.redis_host}:{farm.redis_port}").ping()


def test_the_services_run_the_procfile_s_commands(services):
    lines = (ROOT / "Procfile").read_text().splitlines()
    names = services.keys() - {"redis"}
    assert {f"{name}: swarm {' '.join(services[name]['command'])}" for name in names} == set(lines)
