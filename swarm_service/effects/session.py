"""Telling a worker's chair that it has exited."""

from swarm_service.contexts import EffectContext, Handler
from swarm_service.store.mailboxes import Mailboxes
from swarm_service.workflows.session.request import Handoff, Message


def handoff(context: EffectContext, order: Handoff) -> Message:
    Mailboxes(context.redis, order.repository).deliver(order.message.to, order.message)
    return order.message


EFFECTS = (Handler("session.handoff", Handoff, handoff),)
