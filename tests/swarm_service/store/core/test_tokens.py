import pytest

from swarm_service.errors import Conflict
from swarm_service.store.tokens import Tokens


def test_a_token_expires(redis):
    tokens = Tokens(redis, "own", local=False)
    assert tokens.caller(tokens.create("fresh", "read", 3600)).name == "fresh"
    assert tokens.caller(tokens.create("stale", "read", -1)) is None


@pytest.mark.parametrize("name", ["ci", "admin", "local"])
def test_a_name_stands_for_one_caller(redis, name):
    tokens = Tokens(redis, "own", local=False)
    tokens.create("ci", "read")
    with pytest.raises(Conflict):
        tokens.create(name, "admin")


def test_without_a_secret_of_its_own_an_empty_password_opens_nothing(redis):
    assert Tokens(redis, "", local=False).caller("") is None
