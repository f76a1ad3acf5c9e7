"""continue.json: all that a new foreman needs in order to take over."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from swarm_service.plans.xbrief import Lenient, Word, problems_in
from swarm_service.workflows.plan.request import Hold, ItemStatus, Note, PlanRequest
from swarm_service.workflows.plan.state import PlanState, Slot
from verifiers.errors import BadInput
from verifiers.wording import some

_STATUSES = {
    "pending": "pending",
    "merged": "completed",
    "dropped": "cancelled",
    "blocked": "blocked",
    "handoff": "blocked",
    "failed": "failed",
}


class _Camel(Lenient):
    model_config = Lenient.model_config | ConfigDict(alias_generator=to_camel)


class _Entry(_Camel):
    summary: str
    recorded_at: datetime | None = None
    mitigation: str = ""


class _ResumePoint(_Camel):
    description: str
    item_id: str = Field("", validation_alias=AliasChoices("itemId", "beadId"))


class _Progress(_Camel):
    status: Annotated[ItemStatus | Literal["in_progress"], Word]


class _GitState(_Camel):
    sha: str | None = None


class _Record(_Camel):
    version: Literal["1", 1]
    issue_id: str
    git_state: _GitState = _GitState()
    hold: Hold | None = None
    decisions: list[_Entry] = []
    hazards: list[_Entry] = []
    resume_point: _ResumePoint | None = None
    items: dict[str, _Progress] = {}


def continued(
    request: PlanRequest, document: object, has_commit: Callable[[str], bool], *, named: bool
) -> PlanRequest:
    """The request with a record's progress, hold and notes. Another plan's counts only if `named`.

    `has_commit` tells whether a commit is on the feature branch.
    """
    try:
        record = _Record.model_validate(document)
    except ValidationError as error:
        raise BadInput(f"continue.json cannot be used: {problems_in(error)}.") from None
    plan = request.plan
    if record.issue_id.lower() != plan.id.lower():
        if named:
            raise BadInput(f"continue.json is for {record.issue_id}, and this plan is {plan.id}.")
        return request
    statuses = {
        name: "running" if progress.status == "in_progress" else progress.status
        for name, progress in record.items.items()
    }
    still_open = {item.id for item in plan.items if item.status != "completed"}
    absent = [name for name in statuses if name in still_open and statuses[name] == "completed"]
    if absent and (sha := record.git_state.sha) and not has_commit(sha):
        branch = request.target.branch
        raise BadInput(
            f"continue.json has {some(absent)} completed at {sha[:12]}, which is not on "
            f"{branch} here. Run `git fetch origin {branch}:{branch}`, or start without the record."
        )
    items = tuple(
        i.model_copy(update={"status": statuses.get(i.id, i.status)}) if i.id in still_open else i
        for i in plan.items
    )
    notes = [_note("decision", entry) for entry in record.decisions]
    notes += [_note("hazard", entry) for entry in record.hazards]
    if point := record.resume_point:
        notes.append(Note(kind="resume", text=point.description, item=point.item_id))
    plan = plan.model_copy(update={"items": items})
    return request.model_copy(update={"plan": plan, "hold": record.hold, "notes": tuple(notes)})


def handover(state: PlanState) -> dict[str, Any]:
    def numbered(kind: str) -> list[dict[str, str]]:
        notes = (note for note in state.notes if note.kind == kind)
        return [
            {"id": f"{kind[0].upper()}{number}", "summary": n.text, "recordedAt": _time(n.at)}
            for number, n in enumerate(notes, 1)
        ]

    point = next((note for note in reversed(state.notes) if note.kind == "resume"), None)
    return {
        "version": "1",
        "issueId": state.request.plan.id,
        "created": _time(state.created),
        "updated": _time(state.updated),
        "gitState": {"branch": state.request.target.branch, "sha": state.tip, "dirty": False},
        "decisions": numbered("decision"),
        "hazards": numbered("hazard"),
        "resumePoint": point
        and {"description": point.text, **({"itemId": point.item} if point.item else {})},
        "sessionHistory": [
            {"timestamp": _time(each.at), "reason": each.reason, "note": each.note}
            for each in state.foreman.history
        ],
        "items": {name: _progress(slot) for name, slot in state.slots.items()},
        "scopeDrift": {name: s.outside for name, s in state.slots.items() if s.outside},
        "hold": state.hold and state.hold.model_dump(),
    }


def _note(kind: Literal["decision", "hazard"], entry: _Entry) -> Note:
    text = entry.summary + (f" Mitigation: {entry.mitigation}" if entry.mitigation else "")
    return Note(kind=kind, text=text, at=entry.recorded_at.timestamp() if entry.recorded_at else 0)


def _progress(slot: Slot) -> dict[str, str]:
    progress = {"status": _STATUSES.get(slot.phase, "in_progress")}
    if slot.owner:
        progress |= {"claimedBy": slot.owner, "claimedAt": _time(slot.claimed_at)}
    return progress | ({"doneAt": _time(slot.done_at)} if slot.done_at else {})


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
