"""A plan: many agents work on its items at once, and only its gates let anything through."""

from swarm_service.workflows.plan.flow import initial, step
from swarm_service.workflows.plan.request import PlanRequest
from swarm_service.workflows.plan.state import PlanState
from swarm_service.workflows.protocol import Workflow

WORKFLOW = Workflow(kind="plan", request=PlanRequest, state=PlanState, initial=initial, step=step)
