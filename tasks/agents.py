"""The tasks of a run: one agent's work, and the check of a reviewer's acceptance tests."""

from swarm_service.agents.acceptance import check_tests
from swarm_service.agents.launch import readiness
from swarm_service.agents.running import run_agent
from swarm_service.contexts import Handler, TaskContext
from swarm_service.home import swarm_home
from swarm_service.workflows.agent.request import AgentOrder, AgentResult
from swarm_service.workflows.run.messages import CheckTests
from verifiers.errors import BadInput


def agent(context: TaskContext, order: AgentOrder) -> AgentResult:
    return run_agent(context, order.request)


def offers() -> list[str]:
    try:
        return [f"agent:{name}" for name, lack in readiness(swarm_home()).items() if not lack]
    except BadInput:
        # A mistake in agents.yaml stops no verification. Whoever asks for an agent is told of it.
        return []


TASKS = (Handler("agent", AgentOrder, agent), Handler("acceptance", CheckTests, check_tests))
PRELOAD = ("git",)
