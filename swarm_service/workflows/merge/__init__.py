"""One patch on its way through a branch's merge queue."""

from swarm_service.workflows.merge.workflow import WORKFLOW

__all__ = ["WORKFLOW"]
