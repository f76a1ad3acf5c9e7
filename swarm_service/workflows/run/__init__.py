"""From a goal to a merge: agents write, the swarm attacks, and the best survivor lands."""

from swarm_service.workflows.run.workflow import WORKFLOW

__all__ = ["WORKFLOW"]
