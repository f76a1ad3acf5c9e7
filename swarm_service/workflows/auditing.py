"""The audit of an agent's changed files. It runs beside the handoff, which never waits for it."""

from typing import Literal

from pydantic import BaseModel

from swarm_service.workflows import protocol as p
from swarm_service.workflows.agent.request import Work
from swarm_service.workflows.inspecting import Inspect
from verifiers.record import Record

WINDOW_SECONDS = 5


class AuditResult(Record):
    """`findings` are the first few, gravest first."""

    status: Literal["scanning", "clean", "findings", "error"]
    high: int = 0
    findings: tuple[str, ...] = ()
    detail: str = ""

    def alert(self, name: str) -> str:
        """What must head a status, if anything."""
        if self.status == "error":
            return f"The audit of {name} could not run: {self.detail}"
        return f"The audit of {name} has a high finding: {self.findings[0]}" if self.high else ""


class Audit(BaseModel):
    """`key` names both its timer and its task."""

    result: AuditResult | None = None
    tree: str = ""
    waiting: bool = False
    scans: int = 0

    @property
    def busy(self) -> bool:
        return self.waiting or (self.result is not None and self.result.status == "scanning")

    def reported(self, key: str) -> list[p.Action]:
        """More may follow, so all reports within the window share the scan at its end."""
        if self.waiting:
            return []
        self.waiting = True
        return [p.SetTimer(key=f"fold-{key}", seconds=WINDOW_SECONDS)]

    def scan(self, key: str, work: Work | None, order: Inspect) -> list[p.Action]:
        actions: list[p.Action] = [p.Cancel(key=f"fold-{key}")] if self.waiting else []
        self.waiting = False
        if work is None or not work.files:
            self.result, self.tree = None, ""
            return [*actions, p.Cancel(key=key)]
        if work.tree == self.tree:
            return actions
        self.result, self.tree = AuditResult(status="scanning"), work.tree
        self.scans += 1
        return [*actions, p.RunTask(key=key, name="audit", arguments=p.as_json(order))]

    def ended(self, event: p.TaskDone | p.TaskFailed) -> AuditResult:
        if isinstance(event, p.TaskDone):
            self.result = AuditResult.model_validate(event.result)
        else:
            self.result = AuditResult(status="error", detail=event.problem.message)
        if self.result.status == "error":
            self.tree = ""
        return self.result
