"""The tasks of a verification: prepare, run a suite, and be one member of the swarm."""

import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from swarm_service.agents.reviewing import consult
from swarm_service.contexts import Handler, TaskContext
from swarm_service.store.exchange import RedisExchange, kept_counterexamples
from swarm_service.workflows.verification.messages import (
    CaseOrder,
    MemberOrder,
    MemberResult,
    Surveyed,
    SurveyOrder,
    brief,
)
from swarm_service.workflows.verification.state import may_learn
from verifiers import steps
from verifiers.change import Change
from verifiers.errors import CannotVerify
from verifiers.falsifiers import catalog
from verifiers.languages import languages
from verifiers.leads import RIVAL_PATCH, Lead
from verifiers.masking import masked
from verifiers.survey import Survey
from verifiers.trial import Trial

_MOST_FOLLOWED = 30


def prepare(context: TaskContext, order: CaseOrder) -> Change:
    return steps.prepare(context.workspace(order.case))


def survey_base(context: TaskContext, order: SurveyOrder) -> Surveyed:
    survey = steps.survey_base(context.workspace(order.case), order.change, order.language)
    return Surveyed(blob=context.blobs.put(survey.model_dump_json().encode()))


def survey_patch(context: TaskContext, order: SurveyOrder) -> Surveyed:
    survey, glance = steps.survey_patch(
        context.workspace(order.case), order.change, order.language, order.shard, order.shards
    )
    return Surveyed(blob=context.blobs.put(survey.model_dump_json().encode()), glance=glance)


def falsify(context: TaskContext, order: MemberOrder) -> MemberResult:
    began = time.process_time()
    case, member = order.case, order.member
    if member.falsifier not in catalog():
        raise CannotVerify(f"the package that adds {member.falsifier} is missing on this worker")
    earlier = _earlier_leads(context, order)
    with closing(RedisExchange(context.redis, context.job, context.key, earlier)) as exchange:
        workspace = context.workspace(case)
        trial = Trial(
            workspace=workspace,
            consult=partial(consult, context, workspace, member.seconds),
            member=member,
            exchange=exchange,
            analysis=order.change,
            surveys=tuple(Survey.model_validate_json(context.blobs.get(b)) for b in order.surveys),
        )
        outcome = masked(steps.falsify(trial))
    cpu_seconds = outcome.cpu_seconds + time.process_time() - began
    outcome = outcome.model_copy(update={"cpu_seconds": cpu_seconds})
    short = brief(outcome)
    fruitful = {lead for finding in outcome.findings for lead in finding.steered_by}
    followed = sorted(exchange.followed, key=lambda each: each.lead not in fruitful)
    return MemberResult(
        brief=short,
        blob=None if short == outcome else context.blobs.put(outcome.model_dump_json().encode()),
        followed=tuple(followed[:_MOST_FOLLOWED]),
    )


def _earlier_leads(context: TaskContext, order: MemberOrder) -> Iterator[Lead]:
    case = order.case
    yield from (lead.model_copy(update={"source": RIVAL_PATCH}) for lead in case.options.leads)
    if order.change and may_learn(case):
        functions = order.member.targets or [function.key for function in order.change.functions]
        yield from kept_counterexamples(context.redis, case.repository, functions)


TASKS = (
    Handler("prepare", CaseOrder, prepare),
    Handler("survey_base", SurveyOrder, survey_base),
    Handler("survey_patch", SurveyOrder, survey_patch),
    Handler("falsify", MemberOrder, falsify),
)
PRELOAD = (
    *(kind.module for kind in catalog().values() if kind.module.startswith("verifiers.")),
    *(module for language in languages().values() for module in language.tools),
)
