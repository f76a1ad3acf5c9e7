"""The search beyond the guaranteed share: risk sizes it, and the bandit spends it."""

import math
from collections.abc import Sequence
from random import Random

from swarm_service.workflows.verification import bandit
from swarm_service.workflows.verification.population import open_functions
from swarm_service.workflows.verification.risk import unreached_lines
from swarm_service.workflows.verification.state import MemberRun, Verification
from verifiers.case import Case
from verifiers.change import Change, Function
from verifiers.falsifiers import catalog
from verifiers.findings import Finding
from verifiers.member import Member
from verifiers.record import digest

# A shorter slice would be spent on starting the member.
SHORTEST_SLICE = 1.0
# A worker that is new to the patch has to load its tests first.
_SHORTEST_SPREAD_SLICE = 2.0


def allowance(case: Case, risk: float) -> float:
    """Seconds of extra search. The curve is steep, so that ordinary patches get almost none."""
    bounds = case.policy.budget
    seconds = bounds.min_seconds + (bounds.max_seconds - bounds.min_seconds) * risk**4
    return min(seconds, case.options.budget or math.inf)


def searches(state: Verification) -> list[MemberRun]:
    return [
        run for run in state.members.values() if catalog()[run.member.falsifier].stage == "search"
    ]


def next_wave(state: Verification, change: Change) -> dict[str, MemberRun]:
    """The members to add now, by key. A wave waits for the last one, to learn from it."""
    earlier = searches(state)
    if any(run.is_open for run in earlier) or not (slices := _slices(state, earlier)):
        return {}
    findings = state.weighed(state.members.values())
    is_settled = any(finding.effect == "reject" for finding in findings) or _has_dried_up(state)
    if is_settled and not state.case.options.all_findings:
        return {}
    types = dict.fromkeys(run.member.falsifier for run in earlier)
    targets = {name: _worth_searching(state, change, name, findings) for name in types}
    hopeful = [name for name in types if targets[name]]
    if not hopeful:
        return {}
    beliefs = _beliefs(state, change, hopeful)
    random = Random(digest(state.seed, state.waves))
    wave: dict[str, MemberRun] = {}
    for number, seconds in enumerate(slices, 1):
        name = bandit.pick(beliefs, hopeful, random)
        visits = [run.member for run in (*earlier, *wave.values()) if run.member.falsifier == name]
        target = max(targets[name], key=lambda each: _promise(state, each, findings, visits))
        member = Member(
            falsifier=name,
            targets=(target.key,),
            seed=int(digest(state.seed, name, target.key, _count(visits, target))[:8], 16),
            seconds=seconds,
            guaranteed=False,
            ends_at_a_fault=_one_fault_is_enough(state, target),
        )
        run = MemberRun(
            status="held", member=member, layer=catalog()[name].layer, wave=state.waves + 1
        )
        wave[f"{name}-wave{state.waves + 1}-{number}"] = run
    return wave


def _one_fault_is_enough(state: Verification, function: Function) -> bool:
    """Members cannot tell a fault that stops the patch from one that is dismissed or advisory."""
    case = state.case
    modes = {
        case.policy.mode(run.member.falsifier, function.path) for run in state.members.values()
    }
    return modes == {"block"} and not (case.options.all_findings or state.recalled.dismissals)


def _has_dried_up(state: Verification) -> bool:
    """A search had already stopped the patch, and the last wave found nothing more."""
    runs = searches(state)
    before, now = (
        {each.cause for each in state.weighed(group) if each.effect != "note"}
        for group in ([run for run in runs if run.wave < state.waves], runs)
    )
    return bool(before) and before == now


def _slices(state: Verification, earlier: Sequence[MemberRun]) -> list[float]:
    """A member for every slot. With few slots, more time still means more targets and seeds."""
    bounds = state.case.policy.budget
    left = allowance(state.case, state.risk.score) - sum(_spent(run) for run in earlier)
    if state.waves >= bounds.max_waves or not bounds.max_members or left < SHORTEST_SLICE:
        return []
    share = max(left / (bounds.max_waves - state.waves), min(left, 2 * SHORTEST_SLICE))
    spread = min(state.recalled.slots, int(share / _SHORTEST_SPREAD_SLICE))
    count = min(bounds.max_members, max(spread, round(math.sqrt(share))))
    return [round(min(bounds.member_seconds, share / count), 2)] * count


def _spent(run: MemberRun) -> float:
    """A member that ran out of things to try gives the rest of its slice back."""
    if run.member.guaranteed:
        return 0
    if run.result and run.result.brief.exhausted:
        return min(run.member.seconds, run.ended - run.started)
    return run.member.seconds


def _worth_searching(
    state: Verification, change: Change, falsifier: str, findings: Sequence[Finding]
) -> list[Function]:
    """Not where the type has nothing left to try, has crashed, or the fault is already found."""
    finished = [
        run.member.targets
        for run in state.members.values()
        if run.member.falsifier == falsifier and (not run.result or run.result.brief.exhausted)
    ]
    searching = {run.member.falsifier for run in searches(state)}
    found = [each for each in findings if each.effect != "note" and each.falsifier in searching]
    return [
        function
        for function in open_functions(state.case.policy, change, falsifier)
        if not any(not targets or function.key in targets for targets in finished)
        and not any(_lies_in(finding, function) for finding in found)
    ]


def _lies_in(finding: Finding, function: Function) -> bool:
    inside = function.first_line <= (finding.line or 0) <= function.last_line
    return inside and finding.path == function.path


def _promise(
    state: Verification, function: Function, findings: Sequence[Finding], visits: Sequence[Member]
) -> float:
    doubts = unreached_lines(state.glances, function.key)
    doubts += sum(_lies_in(finding, function) for finding in findings)
    size = math.sqrt(1 + len(function.changed_lines) + function.branches)
    return (size + 2 * doubts) / (1 + _count(visits, function))


def _count(visits: Sequence[Member], function: Function) -> int:
    return sum(member.targets == (function.key,) for member in visits)


def _beliefs(state: Verification, change: Change, types: Sequence[str]) -> bandit.Beliefs:
    """The shipped prior, what other patches taught, and the seconds already spent on this one."""
    learned = state.recalled.learned.get(bandit.context(state.case, change), {})
    beliefs = {name: bandit.prior(name) + learned.get(name, bandit.Belief()) for name in types}
    for run in searches(state):
        if run.result and run.member.falsifier in beliefs:
            beliefs[run.member.falsifier] += bandit.Belief(seconds=run.result.brief.cpu_seconds)
    return beliefs
