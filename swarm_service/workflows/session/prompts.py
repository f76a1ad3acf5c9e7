"""What a dispatched worker is told."""

from collections.abc import Sequence

from swarm_service.workflows.agent.request import Role
from swarm_service.workflows.run.prompts import joined, section

_ROLES: dict[Role, str] = {
    "builder": "Your diff is attacked before it is merged: solve the general case, weaken no "
    "test, and add tests that fail without your change.",
    "reviewer": "Read the diffs of others with `worker_diff`, and tell them what is wrong. "
    "The best objection is a test that fails.",
    "scout": "Investigate and report. Your changes to files are dropped.",
    "coordinator": "Keep the other workers in step by message. The board shows who has what.",
}
_ANSWERS_SHOWN = 30


def worker(
    name: str,
    role: Role,
    prompt: str,
    criteria: Sequence[str],
    files: Sequence[str],
    answers: Sequence[tuple[str, str]],
) -> str:
    decided = (f"- {question} Answer: {answer}" for question, answer in answers[-_ANSWERS_SHOWN:])
    return joined(
        f"You are {name}, a {role}, in a clone of your own. {_ROLES[role]} The MCP server `swarm` "
        "has `msg_send` and `msg_read` for other workers and the chair, `worker_diff`, `board` and "
        "`verify_patch`. Before you end, say what you did with `verify_report`. Without MCP, use "
        "the commands `swarm msg` and `swarm board`.",
        section("Your task", prompt),
        section("Acceptance criteria", "\n".join(f"- {criterion}" for criterion in criteria)),
        section("Change only files that match", "\n".join(files)),
        section("Already decided", "\n".join(decided)),
    )
