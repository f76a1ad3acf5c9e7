"""A worker's plugin that replaces each task of a verification with one that does nothing."""

from swarm_service.contexts import Handler
from swarm_service.workflows.verification.messages import MemberResult, Surveyed
from tasks import verification
from tests.support.verification import CLEAN, a_change
from verifiers.survey import Glance

_RESULTS = {
    "prepare": a_change(),
    "survey_base": Surveyed(blob="none"),
    "survey_patch": Surveyed(blob="none", glance=Glance(tests=3, seconds=0.1)),
    "falsify": MemberResult(brief=CLEAN),
}

TASKS = [
    Handler(real.name, real.arguments, lambda *_, result=_RESULTS[real.name]: result)
    for real in verification.TASKS
    if real.name in _RESULTS
]
