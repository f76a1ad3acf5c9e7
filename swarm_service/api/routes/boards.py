"""A repository's board: tasks, claims, the ledger of questions, and messages."""

import os
import time
from typing import Annotated, Literal

from fastapi import APIRouter, Depends
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from swarm_service.api import boards, messages
from swarm_service.api.access import Reader
from swarm_service.api.members import AnyMember
from swarm_service.api.routes.objects import Name
from swarm_service.api.services import Nonce, Services
from swarm_service.api.waiting import Wait
from swarm_service.board.model import NewTask, Owner, Question, Task, Title
from swarm_service.board.view import BoardView
from swarm_service.store.boards import Boards
from swarm_service.store.mailboxes import Mailboxes
from swarm_service.workflows.plan.request import Claim
from swarm_service.workflows.protocol import Json
from swarm_service.workflows.session.request import Lines, Message
from verifiers.record import Record, digest

router = APIRouter(tags=["boards"])

# A handoff is written by an effect, which cannot wake a waiting request.
_POLL_SECONDS = 0.25


async def _key(nonce: Nonce) -> str:
    return digest(nonce or os.urandom(16))[:32]


Key = Annotated[str, Depends(_key)]


class ClaimOrder(Record):
    """`work` is a task's id, or an item of an open plan."""

    owner: Owner
    work: str | None = Field(None, max_length=300)
    files: Lines = ()


class ReleaseOrder(Record):
    owner: Owner
    work: str = Field(max_length=300)
    done: bool = False
    force: bool = False


class Said(Record):
    text: Title
    by: str = Field("", max_length=200)


class Ledger(Record):
    format: Literal[1] = 1
    open: int
    questions: list[Question]


class Inbox(Record):
    format: Literal[1] = 1
    messages: list[Message]


@router.get("/v1/boards")
def list_boards(_: Reader, services: Services) -> list[str]:
    """The repositories that have a board."""
    return Boards(services.redis).names()


@router.get("/v1/boards/{name}")
def read_board(name: Name, member: AnyMember, services: Services) -> BoardView:
    """Who owns which task and files."""
    member.enter(name)
    return boards.board_view(services, name)


@router.post("/v1/boards/{name}/tasks", response_model_exclude={"key"})
def add_task(name: Name, task: NewTask, member: AnyMember, services: Services, key: Key) -> Task:
    member.as_person("submit", "add a task")
    with Boards(services.redis).changing(name) as board:
        return board.add_task(task, key)


@router.post("/v1/boards/{name}/claims")
def claim(name: Name, order: ClaimOrder, member: AnyMember, services: Services) -> Claim:
    """A claim on what someone else holds is refused with their name."""
    member.as_person("submit", "claim work")
    with boards.changing(services, name) as scene:
        return boards.claim(scene, order.owner, order.work, order.files)


@router.post("/v1/boards/{name}/releases")
def release(name: Name, order: ReleaseOrder, member: AnyMember, services: Services) -> Json:
    """Give up a claim, and with `done` close its task."""
    member.as_person("submit", "release a claim")
    with boards.changing(services, name) as scene:
        return boards.release(scene, order.owner, order.work, done=order.done, force=order.force)


@router.get("/v1/boards/{name}/questions")
def read_ledger(name: Name, member: AnyMember, services: Services) -> Ledger:
    member.enter(name)
    board = Boards(services.redis).load(name)
    return Ledger(open=len(board.open_questions), questions=list(board.questions.values()))


@router.post("/v1/boards/{name}/questions")
def ask(name: Name, said: Said, member: AnyMember, services: Services, key: Key) -> Question:
    member.enter(name, "submit")
    with Boards(services.redis).changing(name) as board:
        return board.ask(said.text, member.name(said.by), key)


@router.post("/v1/boards/{name}/questions/{question}/answer")
def answer(
    name: Name, question: str, said: Said, member: AnyMember, services: Services
) -> Question:
    """Answers go into the prompts of later workers."""
    member.as_person("admin", "answer a question")
    with Boards(services.redis).changing(name) as board:
        return board.answer(question, said.text, member.name(said.by))


@router.post("/v1/boards/{name}/messages")
def send_message(
    name: Name, letter: messages.Letter, member: AnyMember, services: Services, key: Key
) -> messages.Sent:
    member.enter(name, "admin")
    scene = boards.Scene(services, name, Boards(services.redis).load(name))
    return messages.send(scene, member, letter, key)


@router.post("/v1/boards/{name}/inbox")
async def read_messages(
    name: Name, member: AnyMember, services: Services, wait: Wait = 0, history: bool = False
) -> Inbox:
    """The caller's unread messages, waiting for one. `history` adds those that it has read."""
    member.enter(name, "admin")
    mailboxes, address = Mailboxes(services.redis, name), messages.address_of(member)
    earlier = await run_in_threadpool(mailboxes.already_read, address) if history else []
    watchers, deadline = services.engine.watchers, time.monotonic() + wait
    while True:
        seconds = min(_POLL_SECONDS, deadline - time.monotonic())
        found = await watchers.until(
            [messages.topic(name)],
            lambda: run_in_threadpool(mailboxes.take, address),
            bool,
            seconds,
        )
        if found or watchers.closed or time.monotonic() >= deadline:
            return Inbox(messages=[*earlier, *found])
