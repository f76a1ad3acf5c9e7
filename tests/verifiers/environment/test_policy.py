"""What gates.yaml can set: commands, variables, services."""

import sys

import pytest

from verifiers.errors import BadInput, CannotVerify
from verifiers.policy.loading import load_policy

ASK = "import subprocess; subprocess.run({!r}, shell=True, check=True)"


@pytest.fixture
def start(bench):
    return lambda files=None, **settings: bench.start(
        files or {}, interpreter=sys.executable, **settings
    )


def test_set_up_commands_and_variables(start):
    bench = start(
        {"lib/extra.py": ""},
        setup=['echo "WORD = $COUNT" > made.py'],
        variables={"COUNT": "3", "PYTHONPATH": "lib"},
    )
    assert bench.run("import extra, made; print(made.WORD)") == "3"


def test_a_failing_set_up_command_is_named(start):
    with pytest.raises(CannotVerify, match="`echo sorry; false` failed: sorry"):
        start(setup=["echo sorry; false"]).run("")


def test_postgres_starts_empty_each_time_and_is_seeded(start):
    bench = start(
        services=["PostgreSQL"],
        seed=["psql -c 'create table t (n int)'"],
        variables={"OUR_URL": "${DATABASE_URL}"},
    )
    code = ASK.format(
        "psql -qtA $OUR_URL -c 'insert into t values (1)' -c 'select count(*) from t'"
    )
    assert [bench.run(code), bench.run(code)] == ["1", "1"]


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_redis(start, sandbox):
    bench = start(services=["redis"], sandbox=sandbox)
    assert bench.run(ASK.format("redis-cli -u $REDIS_URL incr visits")) == "1"


def test_a_service_of_the_projects_own(start):
    web = {"name": "web", "run": "python -m http.server -b 127.0.0.1 $PORT", "port": 8123}
    code = "import urllib.request as r; print(r.urlopen('http://localhost:8123/a').read().decode())"
    assert start({"a": "served"}, services=[web]).run(code) == "served"


def test_a_service_that_dies_is_named(start):
    done = start(services=[{"name": "web", "run": "echo no room; exit 3"}]).attempt("")
    assert done.exit_code
    assert "The service web did not start: no room" in done.output


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("directory: ../other", "not a folder inside the repository"),
        ("python: newest", "not a version"),
        ("services: [mongo]", "needs `run`"),
        ("variables: {A=B: c}", "not the name of a variable"),
        ('setup: ["a\\0"]', "NUL"),
        ("memoryMb: 1", "memoryMb"),
    ],
)
def test_a_bad_setting_is_refused(setting, complaint):
    with pytest.raises(BadInput, match=complaint):
        load_policy(f"verification:\n  environment:\n    {setting}\n".encode(), "gates.yaml")
