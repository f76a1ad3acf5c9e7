"""Tools for the board, messages and the ledger of questions."""

import os
from typing import Annotated, Literal

from pydantic import Field

from swarm_service.mcp.worker_tools import Criteria, Files, Role, Seconds
from swarm_service.submitting.team import Json, Team

Owner = Annotated[str, Field(description="Default: a name for this session alone.")]


class BoardTools:
    def __init__(self, team: Team) -> None:
        self._team = team

    def board(self) -> Json:
        """Who owns which task and files."""
        return self._team.get()

    def task_add(
        self,
        title: str,
        agent: str = "",
        context: str = "",
        acceptance_criteria: Criteria = [],
        files: Files = [],
    ) -> Json:
        """Put a task on the board. task_run starts its agent, and board_claim takes it yourself."""
        task = {"title": title, "agent": agent or None, "context": context, "files": files}
        return self._team.post("tasks", body={**task, "acceptance_criteria": acceptance_criteria})

    def board_claim(self, work: str = "", files: Files = [], owner: Owner = "") -> Json:
        """Claim a task, an item of a plan, or files, before you work on them. If they are taken,
        this fails with the owner's name."""
        claim = {"work": work or None, "files": files, "owner": self._owner(owner)}
        return self._team.post("claims", body=claim)

    def board_release(self, work: str, done: bool = False, owner: Owner = "") -> Json:
        """Give up a claim by its id, and with done close its task."""
        release = {"work": work, "done": done, "owner": self._owner(owner)}
        return self._team.post("releases", body=release)

    def msg_send(
        self,
        body: str,
        to_worker: Annotated[str, Field(description="A worker's name, or chair.")] = "",
        to_role: Role | Literal["sibling", "chair", ""] = "",
        kind: str = "note",
        from_session: Annotated[str, Field(description="Default: you.")] = "",
    ) -> Json:
        """Send a message to one worker, or to all that run in a role. delivery says who got it."""
        names = {"to_worker": to_worker, "to_role": to_role, "from_session": from_session}
        given = {key: name for key, name in names.items() if name}
        return self._team.post("messages", body={**given, "kind": kind, "body": body})

    def msg_read(self, wait_sec: Seconds = 0, history: bool = False) -> Json:
        """Your unread messages, waiting for the first. The chair gets a handoff for each worker
        that exits. history adds those that you have read."""
        return self._team.messages(wait_sec, history=history)

    def ledger_add(self, question: str) -> Json:
        """Record a question that the user must answer before workers start."""
        return self._team.post("questions", body={"text": question, "by": self._owner("")})

    def ledger_answer(self, id: str, answer: str) -> Json:
        """Record the user's answer to a question. Later workers are told it."""
        said = {"text": answer, "by": self._owner("")}
        return self._team.post("questions", id, "answer", body=said)

    def ledger_check(self) -> Json:
        """The questions, and how many are open."""
        return self._team.get("questions")

    def _owner(self, given: str) -> str:
        return given or f"{self._team.person}'s agent {os.getpid()}"
