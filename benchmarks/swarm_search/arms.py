"""One verification's search, through the real step function, with parts of the swarm turned off."""

import math
from collections import deque
from dataclasses import dataclass
from unittest import mock

from swarm_service.workflows.protocol import RunTask, Started, TaskDone, as_json
from swarm_service.workflows.verification import bandit, flow
from swarm_service.workflows.verification.lessons import Lessons, lessons
from swarm_service.workflows.verification.messages import MemberResult, Memory, Surveyed
from swarm_service.workflows.verification.request import VerificationRequest
from swarm_service.workflows.verification.waves import searches

FALSIFIERS = ("mutation", "overfit", "differential", "property")


@dataclass(frozen=True)
class Arm:
    """Without `risk`, every patch gets the whole `budget`. Without `bandit`, types take turns."""

    name: str
    budget: float
    risk: bool = True
    bandit: bool = True
    sharing: bool = True
    last_wave: float = math.inf


@dataclass(frozen=True)
class Played:
    stopped: bool
    exposed_mutants: int
    cpu_seconds: float
    risk_before: float
    risk_after: float
    lessons: Lessons


def play(patch, arm, seed, learned):
    """Members run one after another, and each hears all who ran before it."""
    case, change, glance = patch.facts
    bounds = {} if arm.risk else {"min_seconds": arm.budget, "max_seconds": arm.budget}
    policy = case.policy.model_copy(update={"budget": case.policy.budget.model_copy(update=bounds)})
    options = case.options.model_copy(
        update={"only": FALSIFIERS, "seed": seed, "budget": arm.budget or None}
    )
    case = case.model_copy(update={"policy": policy, "options": options})
    fixed = {
        "verification.recall": Memory(learned=learned),
        "prepare": change,
        "suite-python": Surveyed(blob="", glance=glance),
        "base-python": Surveyed(blob=""),
    }
    state = flow.initial(patch.name, VerificationRequest(case=case))
    flow.step(state, Started(at=0))
    keys, leads, now, risk_before = deque(["verification.recall", "prepare"]), {}, 0, None
    with mock.patch.multiple(bandit, PRIOR={}, pick=bandit.pick if arm.bandit else _in_turn(seed)):
        while keys:
            key, began = keys.popleft(), now
            if key in fixed:
                result = fixed[key]
            else:
                member = state.members[key].member
                if member.falsifier == "mutation":
                    ran = patch.run(member.model_copy(update={"seed": 0}))
                else:
                    risk_before = risk_before or state.risk.score
                    ran = patch.run(member, list(leads.values()) if arm.sharing else ())
                leads |= {lead.id: lead for lead in ran.published}
                now += ran.outcome.cpu_seconds
                result = MemberResult(brief=ran.outcome)
            done = TaskDone(at=now, key=key, result=as_json(result), worker="", started=began)
            keys += (each.key for each in flow.step(state, done)[1] if isinstance(each, RunTask))
            keys = deque(() if state.stage == "judge" or state.waves > arm.last_wave else keys)
    findings = state.weighed(searches(state))
    return Played(
        stopped=any(finding.effect != "note" for finding in findings),
        exposed_mutants=sum(finding.falsifier == "mutation" for finding in findings),
        cpu_seconds=sum(run.result.brief.cpu_seconds for run in searches(state) if run.result),
        risk_before=risk_before,
        risk_after=state.risk.score,
        lessons=lessons(state, "review"),
    )


def _in_turn(turn):
    def pick(beliefs, types, random):
        nonlocal turn
        turn += 1
        return types[turn % len(types)]

    return pick
