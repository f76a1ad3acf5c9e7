"""What an agent's job asks of the coordinator."""

from swarm_service.contexts import EffectContext, Handler
from swarm_service.settings import load_settings
from swarm_service.store.checkpoints import Checkpoints
from swarm_service.store.workers import living
from swarm_service.workflows.agent.request import AgentName, Checkpoint, JobName, Nothing, Route


def route(context: EffectContext, order: AgentName) -> Route:
    """If no worker offers the agent, any may take the task, and say at once what it lacks."""
    from swarm_service.agents.launch import find_agent
    from swarm_service.agents.presets import preset_name

    if (settings := load_settings()).socket:
        find_agent(settings.home, order.agent)
    need = f"agent:{preset_name(order.agent)}"
    offered = any(need in worker.offers for worker in living(context.redis))
    return Route(needs=(need,) if offered and not settings.socket else ())


def checkpoint(context: EffectContext, order: JobName) -> Checkpoint:
    return Checkpoints(context.redis, order.job).load()


def stop(context: EffectContext, nothing: Nothing) -> Nothing:
    Checkpoints(context.redis, context.job).ask_to_stop()
    return nothing


EFFECTS = (
    Handler("agent.route", AgentName, route),
    Handler("agent.checkpoint", JobName, checkpoint),
    Handler("agent.stop", Nothing, stop),
)
