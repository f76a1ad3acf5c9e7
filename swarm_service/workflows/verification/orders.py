"""The tasks that a verification asks workers for."""

from swarm_service.workflows.protocol import RunTask, as_json
from swarm_service.workflows.verification.messages import CaseOrder, MemberOrder, SurveyOrder
from swarm_service.workflows.verification.state import Verification
from verifiers.case import Case
from verifiers.change import Change
from verifiers.falsifiers import catalog
from verifiers.record import digest
from verifiers.secrets import mask
from verifiers.wording import some


def prepare(case: Case) -> RunTask:
    return RunTask(
        key="prepare",
        name="prepare",
        arguments=as_json(CaseOrder(case=case)),
        label=_label(case),
        needs=_needs(case),
    )


def survey_patch(case: Case, change: Change, language: str, shard: int, shards: int) -> RunTask:
    order = SurveyOrder(case=case, change=change, language=language, shard=shard, shards=shards)
    return RunTask(
        key=f"suite-{language}" + (f"-{shard + 1}" if shards > 1 else ""),
        name="survey_patch",
        arguments=as_json(order),
        label=_label(case, language=language),
        needs=_needs(case, language),
    )


def survey_base(case: Case, change: Change, language: str) -> RunTask:
    options = case.options
    same_run = digest(
        *(case.repository, case.base, case.policy, language, change.environments[language]),
        *(change.sandbox, options.test_args, options.python, options.for_merge),
    )
    return RunTask(
        key=f"base-{language}",
        name="survey_base",
        arguments=as_json(SurveyOrder(case=case, change=change, language=language)),
        label=_label(case, language=language),
        needs=_needs(case, language),
        share=None if options.no_cache else same_run,
    )


def falsify(state: Verification, key: str) -> RunTask:
    case, member = state.case, state.members[key].member
    order = MemberOrder(case=case, member=member)
    needs: tuple[str, ...] = ()
    if state.change and catalog()[member.falsifier].stage != "scan":
        surveys = tuple(run.result.blob for run in state.surveys.values() if run.result)
        order = MemberOrder(case=case, member=member, change=state.change, surveys=surveys)
        needs = _needs(case, *state.change.environments)
    is_agent = member.falsifier == "reviewer"
    # A local stack has one worker, which can say at once what the agent lacks.
    if is_agent and case.options.reviewer and case.options.checkout is None:
        needs += (f"agent:{case.options.reviewer.partition(':')[0].lower()}",)
    return RunTask(
        key=key,
        name="falsify",
        arguments=as_json(order),
        label=_label(case, falsifier=member.falsifier, targets=some(member.targets) or "all"),
        queue="agents" if is_agent else "verify",
        needs=needs,
    )


def _label(case: Case, **more: str) -> dict[str, str]:
    return {**more, "repository": case.repository, "title": mask(case.title)}


def _needs(case: Case, *languages: str) -> tuple[str, ...]:
    sandbox = [f"sandbox:{case.options.sandbox}"] if case.options.sandbox else []
    return (*sandbox, *(f"language:{language}" for language in languages))
