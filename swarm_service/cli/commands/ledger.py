"""Keep the questions that must be answered before workers start."""

from collections.abc import Iterator

import click

from swarm_service.cli.teamwork import show, with_team
from swarm_service.cli.text import one_line
from swarm_service.submitting.team import Json, Team


@click.group()
def command() -> None:
    pass


@command.command()
@click.argument("question")
@with_team
def add(team: Team, question: str, as_json: bool) -> None:
    """Add an open question."""
    added = team.post("questions", body={"text": question, "by": team.person})
    show(as_json, added, [f"Added {added['id']}."])


@command.command()
@click.argument("question", metavar="ID")
@click.argument("text")
@with_team
def answer(team: Team, question: str, text: str, as_json: bool) -> None:
    """Answer a question. Later workers are told the answer."""
    answered = team.post("questions", question, "answer", body={"text": text, "by": team.person})
    show(as_json, answered, [f"Answered {answered['id']}."])


@command.command()
@with_team
def check(team: Team, as_json: bool) -> int:
    """List the open questions, and exit 1 if there is one."""
    ledger = team.get("questions")
    ledger["questions"] = [each for each in ledger["questions"] if each["answer"] is None]
    show(as_json, ledger, [*_lines(ledger)] or ["No question is open."])
    return int(ledger["open"] > 0)


@command.command("list")
@with_team
def list_questions(team: Team, as_json: bool) -> None:
    """List the questions, with their answers."""
    ledger = team.get("questions")
    show(as_json, ledger, [*_lines(ledger)] or ["The ledger is empty."])


def _lines(ledger: Json) -> Iterator[str]:
    for each in ledger["questions"]:
        yield one_line(f"{each['id']} ({each['asked_by']}): {each['question']}")
        if each["answer"]:
            yield "  " + one_line(f"{each['answered_by']}: {each['answer']}")
