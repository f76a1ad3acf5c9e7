"""What the agents of a plan are told."""

from swarm_service.workflows.merge.request import MergeResult
from swarm_service.workflows.plan.request import Item, Plan, PlanRequest
from swarm_service.workflows.plan.state import Slot
from swarm_service.workflows.run.prompts import fenced, findings, joined, section

NUDGE = (
    "You went quiet, so you were restarted. Your work so far is in the folder. "
    "If it is complete, run `swarm plan done`. Otherwise carry on."
)
_FEEDBACK_CHARACTERS = 8000


def goal(item: Item) -> str:
    return joined(item.title, item.action, _listed(item.criteria))


def builder(plan: Plan, item: Item, slot: Slot, word: str) -> str:
    return joined(
        f"You build the item `{item.id}` of the plan “{plan.title}”, in attempt {slot.attempts}. "
        "Other agents build its other items at the same time. Your diff will be attacked: the "
        "whole suite is run, your lines are mutated, and your code gets inputs that no test has. "
        "So solve the general case, weaken no test, and add tests that fail without your change. "
        "As your last step, run `swarm plan done`, or call the tool `plan_done`.",
        section("The item", goal(item)),
        section("Change only files that match", _listed(item.scope)),
        section("These commands must exit 0", _listed(item.commands)),
        section("Expected", _listed(item.outputs)),
        section("About the whole plan", plan.context),
        section("Why the last attempt was not merged", slot.feedback),
        section("Now", word),
    )


def foreman(request: PlanRequest) -> str:
    return joined(
        f"You are the foreman of the plan “{request.plan.title}”. Agents build its items, and you "
        "drive them through the gates below, which are also tools named `plan_…`. Changes in your "
        "own folder are dropped. First read the file $SWARM_CONTINUE, which holds what earlier "
        "foremen knew. End when nothing is left for you to do: you are woken when there is.",
        "- `swarm plan status`: every item, and why it waits.\n"
        "- `swarm plan dispatch`: send one safe wave.\n"
        "- `swarm plan wait --timeout 60`: what has changed.\n"
        "- `swarm plan merge SLOT`: verify a finished slot, and merge it.\n"
        "- `swarm plan recover SLOT --action retry|handoff|reclaim --reason TEXT`: for a failed or "
        "stalled slot. The next builder reads your reason. Hand off what needs a person.\n"
        "- `swarm plan note TEXT --kind decision|hazard|resume`: for whoever follows you.\n"
        "- `swarm plan freeze --reason TEXT`: hold the plan for a person.",
        section("About the plan", request.plan.context),
    )


def refusal(result: MergeResult) -> str:
    failed = [f"`{c.command}` printed:\n{fenced(c.output)}" for c in result.commands if c.exit_code]
    verification = result.verification
    found = findings(verification) if verification and verification.stopping else ""
    return joined(result.reason, *failed, found)[:_FEEDBACK_CHARACTERS]


def _listed(lines: tuple[str, ...]) -> str:
    return "\n".join(f"- {line}" for line in lines)
