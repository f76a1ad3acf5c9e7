"""Fixtures for every test."""

import pytest

from tests.support.interpreter import make_interpreter
from tests.support.repos import make_repo
from tests.support.stack import LocalStack


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """One real stack for each pytest process."""
    with LocalStack(tmp_path_factory.mktemp("home")) as shared:
        yield shared


@pytest.fixture(scope="session")
def swarm(stack):
    """Runs the `swarm` command against that stack."""
    return stack.run


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo")


@pytest.fixture(scope="session")
def python(tmp_path_factory):
    """The interpreter of an environment that holds pytest alone, for `--python`."""
    return make_interpreter(tmp_path_factory.mktemp("environment"))


@pytest.fixture(scope="session")
def gates(python):
    """The options of `verify` for a quick verdict, from the two hard gates alone."""
    return ("--python", python, "--only", "intent", "--only", "regression")
