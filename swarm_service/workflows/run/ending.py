"""The end of a run: the best survivor goes to the merge queue, and the rest to their branches."""

from swarm_service.workflows import protocol as p
from swarm_service.workflows.merge.branches import WriteBranch
from swarm_service.workflows.merge.request import Target
from swarm_service.workflows.run.request import RunOutcome, RunResult
from swarm_service.workflows.run.rounds import Actions, effect
from swarm_service.workflows.run.state import Builder, RunState

_BY_VERDICT: dict[str | None, RunOutcome] = {
    "accept": "accepted",
    "review": "review",
    "reject": "rejected",
    "error": "error",
}
_BY_MERGE: dict[str, RunOutcome] = {
    "merged": "merged",
    "already_merged": "merged",
    "review": "review",
    "error": "error",
}


def survivor(state: RunState) -> Builder | None:
    best = state.ranked()[0]
    return best if best.best and best.best.verification.verdict in ("accept", "review") else None


def publish(state: RunState) -> Actions:
    """Give each attempt a branch, but for one that is about to be merged, or has been."""
    state.phase = "publish"
    actions: Actions = []
    landing = state.request.merge and (state.merge is None or state.merge.outcome == "merged")
    for number, builder in enumerate(state.builders):
        attempt = state.attempt(builder)
        lands = landing and builder is survivor(state) and attempt.verdict == "accept"
        if attempt.commit and not builder.branch and not lands:
            builder.branch = state.branch_of(builder.name)
            # Without `remote`: a patch that failed is not pushed from a checkout.
            target = Target(location=state.request.target.location, branch=builder.branch)
            order = WriteBranch(
                repository=state.request.repository,
                target=target,
                commit=attempt.commit,
                report=attempt.report,
            )
            actions += effect(state, f"publish-{number}", "branch.write", p.as_json(order))
    return actions


def merge_or_finish(state: RunState) -> Actions:
    builder = survivor(state)
    if state.merge or not state.request.merge or builder is None or builder.best is None:
        return finish(state)
    best = builder.best
    request = state.merge_request(builder, best.by, best.rivals)
    state.phase = "merge"
    state.pending.add("merge")
    order = p.as_json(request.model_copy(update={"verified": best.report}))
    return [
        p.StartChild(key="merge", kind="merge", request=order),
        p.Announce(name="merging", data={"job": p.child_id(state.job, "merge")}),
    ]


def result(state: RunState, failure: str = "") -> RunResult:
    ranked = state.ranked()
    attempts = tuple(state.attempt(builder) for builder in ranked if builder.rounds)
    objector = next((builder for builder in ranked if builder.contradiction), None)
    outcome: RunOutcome
    if failure or not attempts:
        outcome, reason = "error", failure or ranked[0].given_up
    elif state.merge:
        outcome, reason = _BY_MERGE.get(state.merge.outcome, "rejected"), state.merge.reason
    elif objector and not survivor(state):
        outcome = "contradiction"
        reason = f"{objector.name} says that the task contradicts itself: {objector.given_up}"
    elif attempts[0].verdict or ranked[0].given_up:
        outcome, reason = _BY_VERDICT.get(attempts[0].verdict, "error"), attempts[0].reason
    else:
        outcome, reason = "rejected", "No agent changed anything."
    return RunResult(
        outcome=outcome,
        reason=" ".join([reason, *state.notices]),
        acceptance_tests=state.options.fail_to_pass,
        attempts=attempts,
        merge=state.merge,
        usage=state.usage,
    )


def finish(state: RunState, failure: str = "") -> Actions:
    ended = result(state, failure)
    summary = {"outcome": ended.outcome, "reason": ended.reason, **p.as_json(ended.usage)}
    return [p.Summarize(fields=summary), p.Finish(result=p.as_json(ended))]
