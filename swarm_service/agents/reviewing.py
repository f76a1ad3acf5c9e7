"""Running the agent that the `reviewer` falsifier consults."""

import time
from itertools import count

from swarm_service.agents.running import run_agent
from swarm_service.contexts import TaskContext
from swarm_service.merging.commits import create_commit
from swarm_service.workflows.agent.request import AgentRequest
from swarm_service.workflows.agent.workflow import PATIENCE_SECONDS, pause_seconds
from verifiers.errors import CannotVerify
from verifiers.proposals import Proposal
from verifiers.workspace import Workspace


def consult(context: TaskContext, workspace: Workspace, seconds: float, prompt: str) -> Proposal:
    """A merge waits out a usage limit. Anyone else is at the keyboard, or paying for CI."""
    case, repository = workspace.case, workspace.repository
    base = create_commit(repository, case.base, [], "The base", 0)
    request = AgentRequest(
        repository=case.repository,
        base=create_commit(repository, case.patched, [base], "The patch", 0),
        agent=case.options.reviewer or "",
        prompt=prompt,
        role="reviewer",
        seconds=seconds,
        options=case.options,
    )
    deadline = time.time() + PATIENCE_SECONDS * case.options.for_merge
    for pauses in count():
        result = run_agent(context, request, workspace)
        if result.status != "usage_limit" or time.time() >= deadline:
            break
        time.sleep(pause_seconds(result, pauses, time.time()))
    if result.status != "finished" and not result.work.files:
        raise CannotVerify(f"the agent {result.agent} {result.failure}")
    cost = result.usage.cost and f"${result.usage.cost:.2f}"
    return Proposal(
        result.work.tree, " ".join(filter(None, (result.agent, result.model, cost or "")))
    )
