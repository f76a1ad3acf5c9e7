"""The gates of a plan. Those that need an operator are on the command line alone."""

from typing import Annotated, Literal

from pydantic import Field

from swarm_service.mcp.worker_tools import Seconds
from swarm_service.submitting.plans import RemotePlan, start_plan
from swarm_service.submitting.team import Json, Team
from verifiers.errors import BadInput

Plan = Annotated[str, Field(description="The plan's id. Default: the one that is open.")]
Slot = Annotated[str, Field(description="The id of the slot's item.")]

# A model's context is small, and a plan may have thousands of items.
_WAITS_SHOWN = 50


class PlanTools:
    def __init__(self, team: Team) -> None:
        self._team = team

    def plan_start(
        self,
        file: str,
        agent: str | None = None,
        foreman: Annotated[str, Field(description="builtin, an agent, or none for you.")] = "",
        capacity: int | None = None,
    ) -> Json:
        """Start the xBRIEF plan in a JSON or YAML file on a feature branch, or attach to it."""
        given = {"agent": agent, "foreman": foreman or None, "capacity": capacity}
        path = str(self._team.checkout.root / file)
        started = start_plan(self._team, path, None, {"into": None, "remote": None}, given)
        return _brief(started.pop("status")) | started

    def plan_status(self, plan: Plan = "", slot: Slot = "") -> Json:
        """The slots in use, and why the next items wait. With slot, just that item."""
        status = RemotePlan(self._team, plan).status()
        if not slot:
            return _brief(status)
        if not (items := [item for item in status["items"] if item["id"] == slot]):
            raise BadInput(f"The plan {status['plan']} has no item {slot!r}.")
        return {**status, "items": items}

    def plan_wait(self, timeout_sec: Seconds = 45, plan: Plan = "") -> Json:
        """What has changed since you last asked, as soon as anything has."""
        return RemotePlan(self._team, plan).changes(timeout_sec)

    def plan_dispatch(self, acknowledge: bool = False, plan: Plan = "") -> Json:
        """Send one safe wave, and say why other items wait. With autoAdvance off, ask the user
        before you acknowledge."""
        wave = RemotePlan(self._team, plan).gate("dispatch", acknowledge=acknowledge)
        waiting = list(wave["waiting"].items())
        shown = dict(waiting[:_WAITS_SHOWN])
        return {**wave, "waiting": shown, "left_out": len(waiting) - len(shown)}

    def plan_done(self, slot: Slot = "", rev: str | None = None, plan: Plan = "") -> Json:
        """Write a slot's completion marker. Its own agent gives no argument. rev is a commit of
        yours that does the item."""
        return RemotePlan(self._team, plan).done(slot, rev or None)

    def plan_merge(self, slot: Slot, plan: Plan = "") -> Json:
        """Verify a finished slot on the feature branch, merge it, and check the branch."""
        return RemotePlan(self._team, plan).merge(slot)

    def plan_recover(
        self,
        slot: Slot,
        action: Literal["retry", "drop", "handoff", "reclaim"],
        reason: str = "",
        plan: Plan = "",
    ) -> Json:
        """retry archives the attempt and queues the item, handoff leaves it to a person, and
        reclaim gives it to the foreman. A drop, or a fourth try, needs the user to run
        `swarm plan recover --operator`."""
        return RemotePlan(self._team, plan).settle(
            "recover", slot=slot, action=action, reason=reason
        )

    def plan_freeze(self, reason: str, plan: Plan = "") -> Json:
        """Hold the plan. Agents that are at work go on."""
        return RemotePlan(self._team, plan).gate("freeze", reason=reason)

    def plan_stop(self, reason: str, plan: Plan = "") -> Json:
        """Hold the plan, then end its agents. Their work is kept."""
        return RemotePlan(self._team, plan).settle("stop", reason=reason)

    def plan_resume(self, plan: Plan = "") -> Json:
        """Lift the hold, and let stopped agents carry on."""
        return RemotePlan(self._team, plan).gate("resume")

    def plan_note(
        self, text: str, kind: Literal["decision", "hazard", "resume"] = "decision", plan: Plan = ""
    ) -> Json:
        """Record something for the next foreman."""
        return RemotePlan(self._team, plan).gate("note", reason=text, kind=kind)

    def plan_continue(self, plan: Plan = "") -> Json:
        """The plan's continue.json: decisions, hazards, the resume point and each item's status."""
        return RemotePlan(self._team, plan).handover()


def _brief(status: Json) -> Json:
    items = status["items"]
    in_use = [item for item in items if item["state"] not in ("pending", "merged", "dropped")]
    pending = sorted((i for i in items if i["state"] == "pending"), key=lambda i: bool(i["waits"]))
    shown = [{key: v for key, v in item.items() if v} for item in in_use + pending[:_WAITS_SHOWN]]
    return {**status, "items": shown, "left_out": len(items) - len(shown)}
