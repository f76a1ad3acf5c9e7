"""A plugin for `farm_faults`: every task is delivered twice, and one patch kills its worker."""

import psutil

from swarm_service.contexts import Handler
from swarm_service.coordinator.publisher import Publisher
from swarm_service.workflows.verification.messages import SurveyOrder
from tasks.verification import survey_patch

POISON = "kills its worker"

_publish = Publisher.publish
_earlier = []


def _publish_twice(publisher, task, token):
    """The repeat goes to the worker of the next task, so it may race, be late, or be elsewhere."""
    _publish(publisher, task, token)
    if _earlier:
        earlier, its_token = _earlier.pop()
        _publish(publisher, earlier.model_copy(update={"worker": task.worker}), its_token)
    _earlier.append((task.model_copy(deep=True), token))


def _survey_or_die(context, order):
    if order.case.title == POISON:
        context.log("try\n")
        _celery, supervisor, *_ = psutil.Process().parents()
        supervisor.kill()
        supervisor.wait()
    return survey_patch(context, order)


Publisher.publish = _publish_twice
TASKS = (Handler("survey_patch", SurveyOrder, _survey_or_die),)
