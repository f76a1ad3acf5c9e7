"""Which git URLs a remote caller may name. Nothing is fetched here."""

import pytest

from swarm_service.api.restrictions import check_url
from swarm_service.settings import Settings
from swarm_service.store.tokens import Caller
from verifiers.errors import BadInput

SETTINGS = Settings(git_hosts="Forge.example, *.corp.example git.example:2222")
REMOTE = Caller("ci", frozenset({"submit"}))


@pytest.mark.parametrize(
    "url",
    [
        "https://forge.example/team/app.git",
        "https://FORGE.example/team/app",
        "git@forge.example:team/app.git",
        "https://git.corp.example/app",
        "ssh://git@git.example:2222/app",
    ],
)
def test_an_allowed_host_passes_and_only_because_it_is_allowed(url):
    check_url(SETTINGS, REMOTE, url)
    with pytest.raises(BadInput, match="SWARM_GIT_HOSTS"):
        check_url(Settings(git_hosts=()), REMOTE, url)


@pytest.mark.parametrize(
    "url",
    [
        "https://forge.example.other.example/app",
        "https://forge.example@other.example/app",
        "https://other.example#@forge.example/app",
        "https://other.example\\.corp.example/app",
        "https://forge.example:8443/app",
        "ssh://git@git.example/app",
        "file:///srv/app",
        "/srv/app",
        "../app",
        "ext::forge.example",
        "--upload-pack=forge.example:app",
        "https://forge.example/app\n",
    ],
)
def test_any_other_is_refused(url):
    with pytest.raises(BadInput):
        check_url(SETTINGS, REMOTE, url)


def test_a_login_in_a_url_is_refused_without_being_repeated():
    with pytest.raises(BadInput, match="holds a login") as refusal:
        check_url(SETTINGS, REMOTE, "https://me:hunter2@forge.example/app")
    assert "hunter2" not in str(refusal.value)
