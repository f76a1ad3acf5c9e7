"""The builders' rounds: build, compare with the others once, be verified, and try again."""

from swarm_service.workflows import protocol as p
from swarm_service.workflows.agent.request import AgentRequest, AgentResult, JobName
from swarm_service.workflows.run import prompts
from swarm_service.workflows.run.messages import BuildCase, Diffs, ReadDiffs
from swarm_service.workflows.run.state import Builder, Judged, RunState
from swarm_service.workflows.verification.request import VerificationResult

Actions = list[p.Action]


def start_agent(state: RunState, key: str, request: AgentRequest, name: str = "") -> Actions:
    state.pending.add(key)
    who: p.Json = {"agent": name or request.agent, "role": request.role}
    return [
        p.StartChild(key=key, kind="agent", request=p.as_json(request)),
        p.Announce(name="agent", data={"job": p.child_id(state.job, key), **who}),
    ]


def effect(state: RunState, key: str, name: str, arguments: p.Json) -> Actions:
    state.pending.add(key)
    return [p.RunEffect(key=key, name=name, arguments=arguments)]


def build(state: RunState) -> Actions:
    """Start the next round of each builder that may have one."""
    state.phase = "build"
    actions: Actions = []
    for number, builder in enumerate(state.builders):
        if not builder.given_up and builder.rounds < state.request.rounds:
            builder.given_up = state.over_budget
            if not builder.given_up:
                builder.rounds += 1
                actions += _instruct(state, f"build-{number}-{builder.rounds}", builder)
    return actions


def built(state: RunState, builder: Builder, result: AgentResult) -> Actions:
    unchanged = result.work.commit == (builder.last.work.commit if builder.last else state.start)
    builder.usage += result.usage
    # A run that changed nothing did not write the patch.
    if not (unchanged and builder.last):
        builder.last = result
    if claim := result.status == "finished" and prompts.CONTRADICTION.search(result.message):
        builder.given_up, builder.contradiction = claim[1].strip()[:2000], True
    elif unchanged and result.status != "finished":
        builder.given_up = f"The agent {result.failure}"[:2000]
    elif unchanged and builder.best and builder.best.verification.verdict == "review":
        builder.given_up = "The agent left it as it was."
    elif unchanged and not state.patch_of(builder):
        builder.feedback = f"{prompts.NO_CHANGE} {prompts.undone(result.undone)}"
    return []


def read_diffs(state: RunState) -> Actions:
    """With several patches on the table for the first time, fetch them for their rivals."""
    commits = tuple(filter(None, map(state.patch_of, state.builders)))
    if state.compared or len(set(commits)) < 2 or state.over_budget:
        return []
    state.phase, state.compared = "compare", True
    order = ReadDiffs(repository=state.request.repository, start=state.start, commits=commits)
    return effect(state, "diffs", "run.diffs", p.as_json(order))


def compare(state: RunState, diffs: Diffs) -> Actions:
    actions: Actions = []
    for number, builder in enumerate(state.builders):
        if not builder.given_up:
            theirs = {name: diffs.by_commit[at] for name, at in state.rivals_of(builder).items()}
            builder.feedback = prompts.rivals(theirs)
            actions += _instruct(state, f"build-{number}-compare", builder)
            builder.feedback = ""
    return actions


def verify(state: RunState) -> Actions:
    """Verify each patch that is new, with the others as its rivals."""
    state.phase = "verify"
    actions: Actions = []
    for number, builder in enumerate(state.builders):
        commit = state.patch_of(builder)
        if builder.last and commit not in (None, builder.judged) and not builder.contradiction:
            builder.judged = commit
            merge = state.merge_request(builder, builder.last, _rivals(state, builder))
            order = p.as_json(BuildCase(base=state.base, merge=merge))
            actions += effect(state, f"case-{number}-{builder.rounds}", "run.case", order)
    return actions


def start_verification(state: RunState, builder: Builder, key: str, request: p.Json) -> Actions:
    state.pending.add(key)
    data: p.Json = {
        "job": p.child_id(state.job, key),
        "agent": builder.name,
        "round": builder.rounds,
    }
    return [
        p.StartChild(key=key, kind="verification", request=request),
        p.Announce(name="verifying", data=data),
    ]


def verified(state: RunState, builder: Builder, job: str, result: VerificationResult) -> Actions:
    assert builder.last is not None
    judged = Judged(
        by=builder.last, report=job, verification=result, rivals=_rivals(state, builder)
    )
    if builder.best is None or judged.rank[0] >= builder.best.rank[0]:
        builder.best = judged
    builder.feedback = f"{prompts.findings(result)}\n\n{prompts.undone(builder.last.undone)}"
    if result.verdict == "error":
        builder.given_up = "Its last patch could not be verified."
    data: p.Json = {"agent": builder.name, "verdict": result.verdict, "reason": result.reason}
    actions: Actions = [p.Announce(name="verdict", data={**data, "report": job})]
    if state.options.reviewer:
        actions += effect(state, f"cost-{job}", "agent.checkpoint", p.as_json(JobName(job=job)))
    return actions


def _rivals(state: RunState, builder: Builder) -> tuple[str, ...]:
    return tuple(state.rivals_of(builder).values())


def _instruct(state: RunState, key: str, builder: Builder) -> Actions:
    prompt = prompts.builder(state.options, state.notes, state.locked, builder.feedback)
    start = state.patch_of(builder) or state.start
    request = state.agent_request(builder.agent, "builder", prompt, start=start, name=builder.name)
    return start_agent(state, key, request, builder.name)
