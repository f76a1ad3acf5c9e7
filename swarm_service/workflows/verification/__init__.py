"""One verification: prepare, gate, falsify, judge."""

from swarm_service.workflows.protocol import Workflow
from swarm_service.workflows.verification.flow import initial, step
from swarm_service.workflows.verification.request import VerificationRequest
from swarm_service.workflows.verification.state import Verification

WORKFLOW = Workflow(
    kind="verification",
    request=VerificationRequest,
    state=Verification,
    initial=initial,
    step=step,
    queued=True,
    keeps_state=False,
)
