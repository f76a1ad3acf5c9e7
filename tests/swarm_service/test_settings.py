"""A wrong setting stops a process, with a message that names it."""

import pytest

from swarm_service.listening import listen_on, tls_context
from swarm_service.serve import serve
from swarm_service.settings import Settings, load_settings
from swarm_service.store.connection import connect
from verifiers.errors import BadInput


def test_settings_are_read_as_people_write_them(monkeypatch):
    given = {"MAX_UPLOAD": "1.5 GB", "GIT_HOSTS": "a.example, b.example\r", "SLOTS": ""}
    for name, text in given.items():
        monkeypatch.setenv(f"SWARM_{name}", text)
    settings = load_settings()
    assert (settings.max_upload, settings.git_hosts) == (1_500_000_000, ("a.example", "b.example"))
    assert settings.slots > 0


@pytest.mark.parametrize(
    ("name", "text"),
    [("SWARM_MAX_UPLOAD", "plenty"), ("SWARM_SLOTS", "-1"), ("SWARM_FLOWER_URL", "flower:5555")],
)
def test_a_wrong_value_is_named(monkeypatch, name, text):
    monkeypatch.setenv(name, text)
    with pytest.raises(BadInput, match=name):
        load_settings()


def test_a_coordinator_needs_a_long_token(tmp_path):
    with pytest.raises(BadInput, match="at least 16 characters"):
        serve(Settings(home=tmp_path, url="http://farm.invalid", token="short"))


def test_an_address_that_cannot_be_used_is_named():
    with pytest.raises(BadInput, match="give HOST:PORT"):
        listen_on("everywhere")
    with listen_on(":0") as taken, pytest.raises(BadInput, match="already in use"):
        listen_on(f":{taken.getsockname()[1]}")
    with pytest.raises(BadInput, match="must start with redis://"):
        connect("redis.invalid:6379")


@pytest.mark.parametrize("name", ["tls_key", "tls_certificate"])
def test_half_of_tls_never_means_plain_http(tmp_path, name):
    with pytest.raises(BadInput, match="SWARM_TLS_CERTIFICATE"):
        tls_context(Settings(**{name: tmp_path / "missing.pem"}))
