"""Reading a board, and claiming work on it. A claim holds once every open plan has taken it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from swarm_service.api.plans import open_plans, plan_state
from swarm_service.api.services import Coordinator
from swarm_service.board.model import Board, Task
from swarm_service.board.view import BoardView, Row
from swarm_service.errors import Conflict, NotFound
from swarm_service.plans.scopes import clean_scope
from swarm_service.plans.status import alerts
from swarm_service.store.boards import Boards
from swarm_service.store.jobs import Job
from swarm_service.workflows.plan.admission import reach
from swarm_service.workflows.plan.request import BUILT_IN, NO_FOREMAN, Claim
from swarm_service.workflows.plan.state import OVER, PlanState
from swarm_service.workflows.protocol import Json, as_json
from verifiers.errors import BadInput

_RECENT_SESSIONS = 200
_ENDED_SHOWN = 20
_LANDED = ("merged", "already_merged")


class Scene:
    """A board, with the plans and the workers that are on it now."""

    def __init__(self, services: Coordinator, repository: str, board: Board) -> None:
        self.services, self.repository, self.board = services, repository, board
        self.plans = [plan_state(services, job) for job in open_plans(services, repository)]
        self.sessions = sessions_of(services, repository)
        merges = {job.id: job for job in services.jobs.many(list(board.promotions.values()))}
        board.promotions = {s: merge for s, merge in board.promotions.items() if merge in merges}
        self.promotions = {session: merges[merge] for session, merge in board.promotions.items()}
        for task in list(board.tasks.values()):
            if (merge := self.promotions.get(task.session or "")) and has_landed(merge):
                board.update_task(task.id, done=True)
        self.lapsed = [claim for claim in board.claims.values() if self._has_lapsed(claim)]
        for claim in self.lapsed:
            del board.claims[claim.id]

    @property
    def worker_claims(self) -> list[Claim]:
        """A worker holds its task and its files for as long as it runs."""
        shown = (job.summary for job in self.sessions if job.ended is None)
        fields = (
            {"id": s["task"] or s["name"], "owner": s["name"], "files": s["files"]} for s in shown
        )
        return [Claim.model_validate(each) for each in fields]

    def tell_plans(self, gate: str, claim: Claim, plans: list[PlanState] | None = None) -> None:
        for plan in self.plans if plans is None else plans:
            # It may just have ended.
            with suppress(Conflict):
                self.services.engine.signal(plan.job, gate, {"claim": as_json(claim)})

    def _has_lapsed(self, claim: Claim) -> bool:
        if claim.item is None:
            return False
        plan = next((plan for plan in self.plans if plan.request.plan.id == claim.plan), None)
        return plan is None or (claim.item in plan.slots and plan.slots[claim.item].phase in OVER)


def sessions_of(services: Coordinator, repository: str) -> list[Job]:
    """All that run and the last that ended, newest first."""
    recent = services.jobs.list(kind="session", repository=repository, limit=_RECENT_SESSIONS)
    if len(recent) == _RECENT_SESSIONS:
        older = recent[-1].created
        recent += services.jobs.list(
            kind="session", repository=repository, status="running", before=older, limit=1000
        )
    return [job for job in recent if "name" in job.summary]


def has_landed(merge: Job) -> bool:
    return merge.result.get("outcome") in _LANDED


@contextmanager
def changing(services: Coordinator, repository: str) -> Iterator[Scene]:
    with Boards(services.redis).changing(repository) as board:
        scene = Scene(services, repository, board)
        for claim in scene.lapsed:
            scene.tell_plans("release", claim)
        yield scene


def claim(scene: Scene, owner: str, work: str | None, files: tuple[str, ...]) -> Claim:
    board, scope = scene.board, clean_scope(files)
    if work is not None:
        wanted = _named(scene, owner, work.strip())
    elif scope:
        same = (c.id for c in board.claims.values() if (c.owner, c.files) == (owner, scope))
        wanted = Claim(id=next(same, None) or board.next_id("c"), owner=owner)
    else:
        raise BadInput("Name a task, a plan's item or files to claim.")
    earlier = board.claims.get(wanted.id)
    all_files = dict.fromkeys((*wanted.files, *(earlier.files if earlier else ()), *scope))
    wanted = wanted.model_copy(update={"files": tuple(all_files)})
    board.check_free(wanted, scene.worker_claims)
    for number, plan in enumerate(scene.plans):
        try:
            scene.tell_plans("claim", wanted, [plan])
        except BadInput as refusal:
            undo = "claim" if earlier else "release"
            scene.tell_plans(undo, earlier or wanted, scene.plans[:number])
            raise Conflict(str(refusal)) from None
    board.claims[wanted.id] = wanted
    return wanted


def _named(scene: Scene, owner: str, work: str) -> Claim:
    if task := scene.board.tasks.get(work.lower()):
        if task.done:
            raise Conflict(f"The task {task.id} is done.")
        return Claim(id=task.id, owner=owner, files=task.files)
    found = [
        Claim(id=f"{plan.id}/{item.id}", owner=owner, files=item.scope, plan=plan.id, item=item.id)
        for plan in (state.request.plan for state in scene.plans)
        for item in plan.items
        if work in (item.id, f"{plan.id}/{item.id}")
    ]
    if len(found) > 1:
        raise BadInput(f"More than one plan has that item: {', '.join(c.id for c in found)}.")
    if not found:
        raise NotFound(f"There is no task, and no item of an open plan, named {work!r}.")
    return found[0]


def release(scene: Scene, owner: str, work: str, *, done: bool, force: bool) -> Json:
    board, work = scene.board, work.strip()
    claims = (c for c in board.claims.values() if work.lower() == c.id.lower() or work == c.item)
    held = next(claims, None)
    if held is None and not (done and work.lower() in board.tasks):
        raise NotFound(f"Nobody has claimed {work!r}.")
    if held and held.owner.casefold() != owner.casefold() and not force:
        raise Conflict(f"{held.id} is claimed by {held.owner}. To release it for them, use force.")
    if done and held and held.item:
        raise BadInput(f"An item is done through its gates: swarm plan done {held.item} --rev REV")
    if held:
        scene.tell_plans("release", held)
        del board.claims[held.id]
    if done:
        board.update_task(work.lower(), done=True)
    return {"format": 1, "released": held.id if held else work.lower(), "done": done}


def board_view(services: Coordinator, repository: str) -> BoardView:
    scene = Scene(services, repository, Boards(services.redis).load(repository))
    board = scene.board
    sessions = {job.id: job for job in scene.sessions}
    rows = [row for plan in scene.plans for row in _plan_rows(plan)]
    rows += [
        _task_row(scene, task, sessions.get(task.session or "")) for task in board.tasks.values()
    ]
    shown = [job for job in scene.sessions if job.ended is None]
    shown += [job for job in scene.sessions if job.ended is not None][:_ENDED_SHOWN]
    on_tasks = {task.session for task in board.tasks.values()}
    rows += [_worker_row(scene, job) for job in shown if job.id not in on_tasks]
    listed = {row.id for row in rows}
    rows += [_claim_row(scene, claim) for claim in board.claims.values() if claim.id not in listed]
    found = [alert for plan in scene.plans for alert in alerts(plan)]
    found += [str(job.summary["alert"]) for job in shown if job.summary.get("alert")]
    return BoardView(
        alerts=found, repository=repository, open_questions=len(board.open_questions), rows=rows
    )


def _plan_rows(state: PlanState) -> Iterator[Row]:
    plan, foreman = state.request.plan, state.foreman
    if foreman.name not in (BUILT_IN, NO_FOREMAN):
        yield Row(
            id=f"{plan.id}/foreman",
            title=plan.title,
            kind="worker",
            state="running" if foreman.run else "asleep",
            owner=foreman.name,
            role="coordinator",
            job=foreman.job,
        )
    for item in plan.items:
        if (slot := state.slots.get(item.id)) and slot.holds_files:
            attempt, claim = slot.attempt, state.claims.get(f"{plan.id}/{item.id}")
            yield Row(
                id=f"{plan.id}/{item.id}",
                title=item.title,
                kind="slot",
                state=slot.phase,
                owner=claim.owner if claim else slot.owner,
                role="coordinator" if slot.owner == "foreman" else "builder",
                files=tuple(reach(item)),
                job=attempt.job,
                audit=attempt.audit.result and attempt.audit.result.status,
            )


def _task_row(scene: Scene, task: Task, session: Job | None) -> Row:
    row = Row(id=task.id, title=task.title, kind="task", state="open", files=task.files)
    if held := scene.board.claims.get(task.id):
        return row.model_copy(update={"state": "claimed", "owner": held.owner, "files": held.files})
    if session:
        own = row.model_dump(include={"id", "title", "kind"})
        row = _worker_row(scene, session).model_copy(update=own)
    return row.model_copy(update={"state": "done"}) if task.done else row


def _worker_row(scene: Scene, job: Job) -> Row:
    summary = job.summary
    state = summary["state"] if job.ended is None else job.result.get("outcome", job.status)
    if merge := scene.promotions.get(job.id):
        state = merge.summary.get("outcome", "merging" if merge.ended is None else merge.status)
    shown = {name: summary.get(name) for name in ("title", "role", "files", "audit")}
    named = {"id": summary["name"], "owner": summary["name"], "kind": "worker"}
    return Row.model_validate({**shown, **named, "state": state, "job": job.id})


def _claim_row(scene: Scene, claim: Claim) -> Row:
    plans = (state.request.plan for state in scene.plans if state.request.plan.id == claim.plan)
    title = next((item.title for plan in plans for item in plan.items if item.id == claim.item), "")
    return Row(
        id=claim.id,
        title=title,
        kind="claim",
        state="claimed",
        owner=claim.owner,
        files=claim.files,
    )
