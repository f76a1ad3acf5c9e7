"""Dispatching a worker, reading its diff, and promoting its work."""

import time
from itertools import count
from typing import Annotated

from pydantic import Field, StringConstraints

from swarm_service.api.boards import Scene, has_landed, sessions_of
from swarm_service.api.services import Coordinator
from swarm_service.board.clarifying import must_clarify
from swarm_service.board.model import Board
from swarm_service.board.view import WorkerStatus, worker_status
from swarm_service.errors import Conflict, NotFound
from swarm_service.merging.destination import read_tip
from swarm_service.plans.scopes import as_globs, clean_scope
from swarm_service.store.checkpoints import Checkpoints
from swarm_service.store.jobs import Job
from swarm_service.workflows.agent.request import AgentRequest, Role, Work
from swarm_service.workflows.merge.request import Author, MergeRequest, Target
from swarm_service.workflows.plan.request import Claim, Seconds
from swarm_service.workflows.plan.state import slug
from swarm_service.workflows.session import prompts
from swarm_service.workflows.session.criteria import command_in
from swarm_service.workflows.session.flow import SessionState
from swarm_service.workflows.session.request import CHAIR, Lines, SessionRequest
from verifiers.case import Options
from verifiers.errors import BadInput
from verifiers.policy import POLICY_PATH
from verifiers.record import Record
from verifiers.secrets import mask

_DIFF_BYTES = 200_000
_SNAPSHOT_PATIENCE = 20

WorkerName = Annotated[
    str, StringConstraints(strip_whitespace=True, pattern=r"^\w[\w .-]*$", max_length=60)
]


class Dispatch(Record):
    """A `prompt`, or a `task` of the board. The worker starts from the tip of `target`.

    `clarify` is the caller's own `clarify_before_spawn`, which may not be committed yet.
    """

    target: Target
    agent: str | None = Field(None, max_length=200)
    prompt: str = Field("", max_length=150_000)
    task: str | None = None
    title: str = Field("", max_length=2000)
    name: WorkerName | None = None
    role: Role = "builder"
    acceptance_criteria: Lines = ()
    files: Lines = ()
    seconds: Seconds = 1800
    force: bool = False
    clarify: bool = False
    options: Options = Options()
    policy: str | None = None
    submodules: dict[str, str] = {}


class Diff(Record):
    name: str
    files: tuple[str, ...]
    diff: str
    truncated: bool


def find_session(services: Coordinator, repository: str, named: str) -> Job:
    """By its name, of which the newest counts, or by the id of its session or its agent."""
    sessions, wanted = sessions_of(services, repository), named.strip().casefold()
    for job in sessions:
        if str(job.summary["name"]).casefold() == wanted:
            return job
    found = services.jobs.find(wanted)
    if found and found.kind == "agent":
        found = services.jobs.find(found.parent or "")
    if found and found.kind == "session" and found.repository == repository:
        return found
    names = ", ".join(list(dict.fromkeys(str(job.summary["name"]) for job in sessions))[:20])
    raise NotFound(f"There is no worker {named!r}. There are: {names or 'none'}.")


def session_state(services: Coordinator, job: Job) -> SessionState:
    return SessionState.model_validate_json(services.jobs.state(job.id) or "")


def status_of(services: Coordinator, job_id: str) -> WorkerStatus:
    job = services.jobs.get(job_id)
    return worker_status(session_state(services, job), cancelled=job.status == "cancelled")


def dispatch(scene: Scene, submitter: str, order: Dispatch, key: str) -> str:
    """The id of the session."""
    services, board = scene.services, scene.board
    job = next((job for job in scene.sessions if job.summary["key"] == key), None)
    order = _with_task(board, order)
    if job is None:
        request = _request(scene, order, key)
        job = services.engine.submit(
            "session", request, repository=scene.repository, submitter=submitter, nonce=key
        )
    board.update_task(order.task or "", session=job.id)
    return job.id


def _with_task(board: Board, order: Dispatch) -> Dispatch:
    if order.task is None:
        return order.model_copy(update={"files": clean_scope(order.files)})
    task = board.task(order.task)
    if task.done:
        raise Conflict(f"The task {task.id} is done.")
    own = task.model_dump(include={"title", "acceptance_criteria", "files"})
    prompt = f"{task.title}\n\n{task.context}".strip()
    return order.model_copy(
        update={**own, "task": task.id, "prompt": prompt, "agent": order.agent or task.agent}
    )


def _request(scene: Scene, order: Dispatch, key: str) -> SessionRequest:
    if not order.prompt.strip():
        raise BadInput("A worker needs a prompt.")
    if not order.agent:
        raise BadInput("Name the agent that is to do the work, such as claude or codex.")
    name, mirror = _free_name(scene, order), scene.services.mirrors.open(scene.repository)
    base = read_tip(mirror, order.target)
    questions = scene.board.open_questions
    if (
        questions
        and not order.force
        and (order.clarify or must_clarify(mirror.read(base, POLICY_PATH)))
    ):
        listed = " ".join(f"{each.id}: {each.question}" for each in questions[:10])
        raise Conflict(
            "Dispatch is denied while the ledger has an open question (clarify_before_spawn). "
            f"{listed} Answer with `swarm ledger answer ID TEXT`, or pass force."
        )
    # A scout changes nothing, so it is in nobody's way.
    files = () if order.role == "scout" else order.files
    scene.board.check_free(
        Claim(id=order.task or name, owner=name, files=files), scene.worker_claims
    )
    answered = [(q.question, q.answer) for q in scene.board.questions.values() if q.answer]
    agent = AgentRequest(
        **order.model_dump(include={"agent", "role", "seconds", "policy", "submodules"}),
        repository=scene.repository,
        base=base,
        prompt=prompts.worker(
            name, order.role, order.prompt, order.acceptance_criteria, files, answered
        ),
        title=order.title or order.prompt.strip().partition("\n")[0][:72],
        branch=f"swarm/workers/{slug(name.lower())}-{key[:6]}",
        snapshot_seconds=10,
        options=order.options.model_copy(update={"goal": order.prompt, "scope": as_globs(files)}),
    )
    return SessionRequest(
        name=name,
        task=order.task,
        key=key,
        target=order.target,
        agent=agent,
        criteria=order.acceptance_criteria,
        files=files,
    )


def _free_name(scene: Scene, order: Dispatch) -> str:
    if order.name is None:
        used = {job.summary["name"] for job in scene.sessions}
        stem = slug((order.agent or "").partition(":")[0].lower())
        return next(name for number in count(1) if (name := f"{stem}-{number}") not in used)
    running = {claim.owner.casefold() for claim in scene.worker_claims}
    if order.name.casefold() in (*running, CHAIR):
        raise Conflict(f"The name {order.name} is in use.")
    return order.name


def read_diff(services: Coordinator, job: Job) -> Diff:
    state = session_state(services, job)
    agent = state.request.agent
    work = (state.phase == "running" and _current_work(services, state.agent_job)) or None
    work = work or session_state(services, job).work
    mirror, commit = services.mirrors.open(agent.repository), work.commit if work else agent.base
    diff = mirror.run("diff", "--no-ext-diff", "--no-textconv", "--no-color", agent.base, commit)
    return Diff(
        name=state.request.name,
        files=work.files if work else (),
        diff=mask(diff[:_DIFF_BYTES].decode(errors="replace")),
        truncated=len(diff) > _DIFF_BYTES,
    )


def _current_work(services: Coordinator, agent_job: str) -> Work | None:
    """From a snapshot that is taken after this call, or from the last before the agent ended."""
    checkpoints = Checkpoints(services.redis, agent_job)
    asked, deadline = checkpoints.ask_for_snapshot(), time.monotonic() + _SNAPSHOT_PATIENCE
    while time.monotonic() < deadline and checkpoints.load().served < asked:
        if services.jobs.not_open([agent_job]):
            break
        time.sleep(0.02)
    progress = checkpoints.load().progress
    return progress.work if progress else None


def promote(scene: Scene, submitter: str, session: Job, nonce: str | None) -> Job:
    """The merge job. Work that is on its way, or has landed, is not queued again."""
    services, state = scene.services, session_state(scene.services, session)
    request, agent, result = state.request, state.request.agent, state.result
    earlier = scene.promotions.get(session.id)
    if earlier and (earlier.ended is None or has_landed(earlier)):
        return earlier
    if session.ended is None and state.phase != "checking":
        raise Conflict(f"{request.name} is still at work. Wait for it, or stop it.")
    if state.work is None or not state.has_changes:
        raise BadInput(f"{request.name} changed nothing, so there is nothing to promote.")
    facts = result.model_dump(include={"agent", "model", "transcript", "usage"}) if result else {}
    merge = MergeRequest(
        **agent.model_dump(include={"repository", "title", "options", "policy", "submodules"}),
        target=request.target,
        head=state.work.commit,
        squash=True,
        commands=tuple(filter(None, map(command_in, request.criteria))),
        author=Author.model_validate({"agent": agent.agent} | facts),
    )
    job = services.engine.submit(
        "merge", merge, repository=scene.repository, submitter=submitter, nonce=nonce
    )
    scene.board.promotions[session.id] = job.id
    return job
