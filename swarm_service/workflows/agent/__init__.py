"""One run of a coding agent in a private clone."""

from swarm_service.workflows.agent.workflow import WORKFLOW

__all__ = ["WORKFLOW"]
