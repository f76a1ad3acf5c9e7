"""Tools for verifying a patch, and for starting, watching and promoting workers."""

from typing import Annotated, Literal

from pydantic import Field

from swarm_service.submitting.team import Json, Team
from verifiers.errors import BadInput

Kind = Literal["fix", "refactor"]
Role = Literal["builder", "reviewer", "scout", "coordinator"]
Timeout = Annotated[float, Field(gt=0, description="The agent is stopped after these seconds.")]
Seconds = Annotated[float, Field(ge=0, le=86400)]
Session = Annotated[str, Field(description="A worker's name, or its session_id.")]
Criteria = Annotated[
    list[str],
    Field(description="Commands (`$ make check`) are run, and must exit 0. Prose is unchecked."),
]
Files = Annotated[list[str], Field(description="Paths or globs, from the repository's top.")]

# Past this a worker is reported as `starting`, since many clients give up after a minute.
_START_PATIENCE = 45
_REPORTED = ("format", "id", "verdict", "reason", "composite", "mutation", "notices")
_FINDINGS_SHOWN = 20


class WorkerTools:
    def __init__(self, team: Team) -> None:
        self._team = team

    def verify_patch(
        self,
        goal: str = "",
        rev: str | None = None,
        base: str | None = None,
        patch: Annotated[str, Field(description="The text of a unified diff.")] = "",
        fail_to_pass: list[str] = [],
        scope: Files = [],
        kind: Kind = "fix",
    ) -> Json:
        """Try to prove a patch wrong. With no rev and no patch, it is the current work, committed
        or not. The verdict is accept, reject, review or error, and each finding has evidence that
        was executed. A refactor needs no new test, and must change no behavior."""
        report = self._team.verify(
            goal=goal,
            rev=rev or None,
            base=base or None,
            patch=patch.encode(errors="replace") or None,
            fail_to_pass=tuple(fail_to_pass),
            scope=tuple(scope),
            kind=kind,
        )
        findings = sorted(report["findings"], key=lambda finding: finding["effect"] == "note")
        layers = report["layers"].items()
        return {
            **{key: report[key] for key in _REPORTED},
            "layers": {
                name: {"status": x["status"], "summary": x["summary"]} for name, x in layers
            },
            "findings": findings[:_FINDINGS_SHOWN],
            "findings_left_out": len(findings[_FINDINGS_SHOWN:]),
        }

    def dispatch_worker(
        self,
        agent: Annotated[str, Field(description="A preset: claude, codex, gemini, cursor…")],
        prompt: str,
        title: str = "",
        name: str = "",
        timeout_sec: Timeout = 1800,
        wait: bool = False,
        force: bool = False,
        role: Role = "builder",
        acceptance_criteria: Criteria = [],
        files: Files = [],
        kind: Kind = "fix",
    ) -> Json:
        """Start an agent in its own clone of the current branch, as last committed. Returns once
        it runs, or with wait once it has exited, with its claims beside what was observed. force
        dispatches although the ledger has an open question."""
        order = {"agent": agent, "prompt": prompt, "title": title, "name": name or None}
        work = {"role": role, "acceptance_criteria": acceptance_criteria, "files": files}
        return self._team.dispatch(
            {**order, **work, "seconds": timeout_sec, "force": force},
            kind=kind,
            wait=wait,
            patience=_START_PATIENCE,
        )

    def task_run(
        self,
        id: str,
        timeout_sec: Timeout = 1800,
        wait: bool = False,
        force: bool = False,
        agent: str = "",
        name: str = "",
        kind: Kind = "fix",
    ) -> Json:
        """Start a worker on a task of the board. It answers as dispatch_worker does."""
        order = {"task": id, "agent": agent or None, "name": name or None}
        return self._team.dispatch(
            {**order, "seconds": timeout_sec, "force": force},
            kind=kind,
            wait=wait,
            patience=_START_PATIENCE,
        )

    def worker_status(self, session: Session, wait_sec: Seconds = 0) -> Json:
        """A worker's status, waiting for its exit. After that it has exit and verification."""
        return self._team.worker(session, "exited", wait_sec)

    def worker_diff(self, session: Session) -> Json:
        """All that a worker has changed so far, for review."""
        return self._team.get("workers", session, "diff")

    def worker_stop(self, session: Session) -> Json:
        """End a worker, and keep its work."""
        stopping = self._team.post("workers", session, "stop")
        return self._team.worker(stopping["session_id"], "exited", _START_PATIENCE)

    def verify_report(
        self,
        tests: list[str] = [],
        symbols: list[str] = [],
        criteria: list[str] = [],
        summary: str = "",
        session: str = "",
    ) -> Json:
        """For a worker, before it ends: the tests that it ran, the symbols that it changed and
        the criteria that it met. They are stored as claims, and shown beside what is observed."""
        badge = self._team.badge
        if badge.get("in_plan") or not (worker := session or badge.get("job")):
            raise BadInput(
                "Only a dispatched worker has a report. To check work, use verify_patch."
            )
        claims = {"tests": tests, "symbols": symbols, "criteria": criteria, "summary": summary}
        return {"stored": True, **self._team.post("workers", worker, "report", body=claims)}

    def worktree_promote(self, session: Session) -> Json:
        """Put an exited worker's changes through the merge queue, into the branch that it started
        from. The outcome is merged, rejected, conflict, review or error."""
        return self._team.promote(session)
