"""One run of an agent on a worker, from the clone to the last snapshot."""

import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from swarm_service.agents import equipment, readers
from swarm_service.agents.clone import Clone
from swarm_service.agents.isolation import check_isolation
from swarm_service.agents.launch import Launch, find_agent, plan_launch
from swarm_service.agents.logins import Loan
from swarm_service.agents.process import AgentProcess
from swarm_service.agents.project import base_workspace, project_spec
from swarm_service.agents.transcript import Transcript
from swarm_service.contexts import TaskContext
from swarm_service.settings import load_settings
from swarm_service.store.checkpoints import Checkpoints
from swarm_service.workflows.agent.request import (
    AgentRequest,
    AgentResult,
    Checkpoint,
    Progress,
    Usage,
)
from verifiers import cache
from verifiers.errors import BadInput, Cancelled, CannotVerify, SwarmError
from verifiers.sandbox.base import Limits, Spec
from verifiers.workspace import Workspace

MESSAGE_CHARACTERS = 8000
_TICK_SECONDS = 0.25
_RESUMED = "\n\nYou were interrupted. The files hold your work so far: carry on from there."


def run_agent(
    context: TaskContext, request: AgentRequest, workspace: Workspace | None = None
) -> AgentResult:
    """Carries on from the job's last snapshot, if there is one.

    The policy and the environment are those of `workspace`, or else of the request's base.
    """
    folder = Path(tempfile.mkdtemp(prefix="agent-", dir=context.scratch))
    try:
        with ExitStack() as equipped:
            run = _Run(context, request, folder, workspace)
            extras = [
                equipped.enter_context(_equipment(name).equip(context, data))
                for name, data in request.equipment.items()
            ]
            return run.execute(run.prepare(extras))
    finally:
        cache.remove(folder)


class _Run:
    def __init__(
        self, context: TaskContext, request: AgentRequest, folder: Path, workspace: Workspace | None
    ) -> None:
        self.context, self.request, self.settings = context, request, load_settings()
        self.agent = find_agent(self.settings.home, request.agent)
        self.checkpoints = Checkpoints(context.redis, context.job)
        self.earlier = self.checkpoints.load()
        self.served = self.earlier.served
        start = request.start or request.base
        work = self.earlier.progress and self.earlier.progress.work
        self.uploaded = work.commit if work else start
        self.prompt = request.prompt + (_RESUMED if self.uploaded != start else "")
        self.repository = context.repository(request.repository, [*request.roots, self.uploaded])
        self.workspace = workspace or base_workspace(context, self.repository, request)
        self.clone = Clone(self.repository, request, self.workspace.sandbox, folder)
        self.loan = Loan(self.agent.preset, folder / "home")
        self.reader = readers.READERS[self.agent.preset.format]()
        self.transcript = Transcript(self.reader, self.loan.secrets, context.log)
        self.started = self.changed_at = time.time()
        self.ended: float | None = None

    def prepare(self, extras: list[equipment.Equipment]) -> Launch:
        sandbox, clone = self.workspace.sandbox, self.clone
        clone.create(self.context.cache, self.uploaded)
        clone.fill_submodules(self.workspace.case.patched)
        try:
            project = project_spec(self.workspace, clone.tree)
        except CannotVerify as error:
            # Mending it may be the task.
            self.context.log(f"The agent starts without the project's environment: {error}\n")
            project = Spec(command=(), tree=clone.tree)
        clone.ignore_untracked()
        limits = Limits(
            seconds=max(self.request.seconds - self.earlier.seconds, 1),
            memory_mb=self.workspace.case.policy.environment.memory_mb + 4096,
            processes=4096,
        )
        project = replace(
            project,
            readable=[*project.readable, clone.ancestry],
            variables={**project.variables, "SWARM_ROLE": self.request.role},
            limits=limits,
        )
        inside = sandbox.tree_path(clone.tree)
        launch = plan_launch(
            self.agent, self.loan, project, inside, self.prompt, extras, self.request.max_cost
        )
        check_isolation(launch.spec, sandbox.name, self.settings)
        return launch

    def execute(self, launch: Launch) -> AgentResult:
        self.started, stopped = time.time(), False
        self._checkpoint()
        due = time.monotonic() + self.request.snapshot_seconds
        try:
            with AgentProcess(self.workspace.sandbox, launch) as process:
                while process.running:
                    self.transcript.take(process.lines(_TICK_SECONDS))
                    self.loan.return_renewals()
                    self.reader.tick(time.monotonic())
                    stopped = stopped or self.checkpoints.must_stop()
                    if stopped or self.reader.hopeless:
                        process.end()
                    elif time.monotonic() > due or self.checkpoints.snapshots_asked() > self.served:
                        # The agent may be midway through something that it will clear away.
                        with suppress(CannotVerify):
                            self._snapshot()
                        due = time.monotonic() + self.request.snapshot_seconds
        except Cancelled:
            # The worker may be stopping, and then another takes over from here.
            with suppress(SwarmError):
                self._snapshot()
            raise
        finally:
            self.loan.return_renewals()
        self.ended = time.time()
        self.transcript.take((), last=True)
        self.reader.finish(self.loan.home)
        self._snapshot()
        return self._result(process, timed_out=stopped or process.exceeded == "time")

    def _snapshot(self) -> None:
        self.served = self.checkpoints.snapshots_asked()
        work = self.clone.snapshot(self.loan.secrets)
        if work.commit != self.uploaded:
            self.context.upload(self.request.repository, self.repository, [work.commit])
            self.uploaded, self.changed_at = work.commit, time.time()
        self._checkpoint()

    def _checkpoint(self) -> None:
        progress = Progress(
            job=self.context.job,
            status="running",
            work=self.clone.work,
            output_at=self.transcript.output_at,
            changed_at=self.changed_at,
            committed=self.clone.committed,
        )
        self.checkpoints.save(
            Checkpoint(
                progress=progress, usage=self._usage, seconds=self._seconds, served=self.served
            )
        )

    @property
    def _seconds(self) -> float:
        return self.earlier.seconds + (self.ended or time.time()) - self.started

    @property
    def _usage(self) -> Usage:
        usage, prices = self.reader.usage, self.agent.preset.prices
        priced = usage.model_copy(update={"cost": prices.cost(usage)}) if prices else usage
        return self.earlier.usage + priced

    def _result(self, process: AgentProcess, *, timed_out: bool) -> AgentResult:
        reader, name = self.reader, self.agent.name
        status, message = "timed_out" if timed_out else "finished", reader.message
        if not timed_out and (process.exit_code or reader.error or process.error):
            printed = "".join([*list(reader.tail)[-5:], *self.transcript.errors])
            cause = reader.error or f"{process.error}\n{printed}"
            message = self.transcript.cleared(cause.strip()) or f"It exited {process.exit_code}."
            limited = reader.resumes_at or readers.USAGE_LIMIT.search(message)
            status = (
                "usage_limit" if limited and not readers.NO_CREDIT.search(message) else "failed"
            )
            idle = self.uploaded == (self.request.start or self.request.base)
            if status == "failed" and idle and readers.NO_LOGIN.search(message):
                raise BadInput(
                    f"The login of the agent {name} was refused. Log in again with its own "
                    f"program, or check agents.presets.{name}.login. It said: {message[:500]}"
                )
        if status == "usage_limit":
            self.context.log(
                "Paused by a usage limit. It carries on by itself, at no cost in rounds.\n"
            )
        model = reader.model or self.agent.preset.model
        return AgentResult(
            status=status,
            agent=name,
            model=model and str(model)[:200],
            exit_code=None if timed_out else process.exit_code,
            message=self.transcript.cleared(message).strip()[-MESSAGE_CHARACTERS:],
            work=self.clone.work,
            undone=tuple(path.encode(errors="replace").decode() for path in self.clone.undone[:50]),
            usage=self._usage,
            seconds=self._seconds,
            transcript=self.transcript.hash.hexdigest(),
            resumes_at=reader.resumes_at if status == "usage_limit" else None,
        )


def _equipment(name: str) -> ModuleType:
    if find_spec(f"{equipment.__name__}.{name}") is None:
        raise BadInput(f"There is no equipment {name!r} for agents.")
    return import_module(f"{equipment.__name__}.{name}")
