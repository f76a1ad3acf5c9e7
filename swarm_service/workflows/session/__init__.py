"""A dispatched worker: its agent runs, its chair is told, and its claims are checked."""

from swarm_service.workflows.protocol import Workflow
from swarm_service.workflows.session.flow import SessionState, step
from swarm_service.workflows.session.request import SessionRequest

WORKFLOW = Workflow(
    kind="session",
    request=SessionRequest,
    state=SessionState,
    initial=lambda job, request: SessionState(job=job, request=request),
    step=step,
)
