import pytest

from swarm_service.workflows.session.criteria import command_in


@pytest.mark.parametrize(
    "command",
    [
        "pytest tests/test_a.py -q",
        "pytest -k 'it is the one'",
        "npm test",
        "make check",
        "go test ./...",
        "test -f README.md",
        "CI=1 ./run.sh",
        "python -c 'assert 1 is 1'",
    ],
)
def test_a_usual_program_is_a_command(command):
    assert command_in(f" {command}\n") == command


@pytest.mark.parametrize("criterion", ["$ just ci", "`just ci`", "cmd: just ci", "Run: `just ci`"])
def test_a_mark_makes_any_text_a_command(criterion):
    assert command_in(criterion) == "just ci"


@pytest.mark.parametrize(
    "prose",
    [
        "make sure that it works",
        "pytest passes",
        "go to the next page",
        "test coverage is high",
        "git history stays linear",
        "`clamp` respects `low`",
        "The README is up to date",
    ],
)
def test_a_sentence_is_prose(prose):
    assert command_in(prose) is None
