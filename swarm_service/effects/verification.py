"""A verification's first and last act: recall what is known, and store what came of it."""

import time

from swarm_service.contexts import EffectContext, Handler
from swarm_service.fingerprint import patch_fingerprint
from swarm_service.store.exchange import forget_leads, keep_counterexamples
from swarm_service.store.learning import Learning
from swarm_service.store.reports import save_report
from swarm_service.store.workers import living
from swarm_service.workflows.verification import reporting
from swarm_service.workflows.verification.lessons import lessons
from swarm_service.workflows.verification.messages import AgentRecord, CaseOrder, Memory
from swarm_service.workflows.verification.request import VerificationResult
from swarm_service.workflows.verification.state import Verification, may_learn
from verifiers.findings import Outcome


def recall(context: EffectContext, order: CaseOrder) -> Memory:
    case, learning, now = order.case, Learning(context.redis), time.time()
    mirror = context.mirror(case.repository)
    patch = patch_fingerprint(mirror, case.repository, case.submitted_base, case.submitted)
    # A dismissal is a person's decision, and no cache: it holds even when nothing else is recalled.
    dismissals = learning.dismissals(patch)
    able = (each for each in living(context.redis) if not (each.draining or each.refusal))
    slots = sum(worker.slots.get("verify", 0) for worker in able)
    if not may_learn(case):
        return Memory(patch=patch, dismissals=dismissals, slots=slots)
    agent = case.options.agent
    return Memory(
        patch=patch,
        dismissals=dismissals,
        slots=slots,
        learned=learning.beliefs(now),
        agent=learning.agents(now).get(agent, AgentRecord()) if agent else AgentRecord(),
        suite_seconds=learning.suite_seconds(case.repository),
    )


def conclude(context: EffectContext, state: Verification) -> VerificationResult:
    outcomes = reporting.briefs(state)
    for key, run in state.members.items():
        if run.result and run.result.blob:
            outcomes[key] = Outcome.model_validate_json(context.blobs.get(run.result.blob))
    report = reporting.report(state, outcomes)
    save_report(context.home, report)
    if may_learn(state.case):
        keep_counterexamples(context.redis, state.job, state.case.repository, state.ended)
        if taught := lessons(state, report.verdict):
            Learning(context.redis).learn(taught)
    forget_leads(context.redis, state.job)
    return reporting.result(report)


EFFECTS = (
    Handler("verification.recall", CaseOrder, recall),
    Handler("verification.conclude", Verification, conclude),
)
