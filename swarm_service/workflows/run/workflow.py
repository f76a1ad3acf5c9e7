"""A run goes through its phases: scout, acceptance tests, rounds of building, and the merge."""

from swarm_service.workflows import protocol as p
from swarm_service.workflows.agent.request import AgentName, AgentResult, Checkpoint
from swarm_service.workflows.merge.request import MergeResult
from swarm_service.workflows.run import ending, prompts, rounds
from swarm_service.workflows.run.messages import Acceptance, CheckTests, Diffs, Start
from swarm_service.workflows.run.request import RunRequest
from swarm_service.workflows.run.rounds import Actions, effect, start_agent
from swarm_service.workflows.run.state import RunState, initial
from swarm_service.workflows.verification.request import VerificationResult
from verifiers.errors import BadInput

ACCEPTANCE_TRIES = 3

_CANCELLED = p.Problem(kind="fault", message="A part of the run was cancelled.")


def step(state: RunState, event: p.Event) -> tuple[RunState, Actions]:
    match event:
        case p.Started():
            return state, _begin(state)
        case p.Signalled(name="merge_review"):
            return state, _awaiting_approval(state, event.data)
        case p.TaskDone() | p.ChildEnded(ending="done"):
            state.pending.discard(event.key)
            actions = _done(state, event.key, event.result)
        case p.TaskFailed() | p.ChildEnded():
            state.pending.discard(event.key)
            actions = _failed(state, event.key, event.problem or _CANCELLED)
        case _:
            raise BadInput("A run takes no signal.")
    while not state.pending and not any(isinstance(action, p.Finish) for action in actions):
        actions += _next_phase(state)
    return state, actions


def _begin(state: RunState) -> Actions:
    request = state.request
    actions: Actions = [
        p.Summarize(fields={"title": state.title, "agent": ", ".join(request.agents)})
    ]
    # No agent is paid before all of them are known to be there.
    for agent in dict.fromkeys(
        filter(None, (*request.agents, request.scout, request.options.reviewer))
    ):
        actions += effect(
            state, f"route-{len(state.pending)}", "agent.route", p.as_json(AgentName(agent=agent))
        )
    return actions + effect(state, "start", "run.start", p.as_json(request))


def _next_phase(state: RunState) -> Actions:
    request = state.request
    match state.phase:
        case "start" if request.scout:
            state.phase = "scout"
            scout = state.agent_request(request.scout, "scout", prompts.scout(request.options))
            return start_agent(state, "scout", scout)
        case "start" | "scout" if state.acceptance is None:
            return _ask_for_tests(state, None)
        case "start" | "scout" | "tests":
            return rounds.build(state)
        case "build" | "compare":
            return rounds.read_diffs(state) or rounds.verify(state)
        case "verify":
            accepted = any(state.attempt(builder).verdict == "accept" for builder in state.builders)
            return (not accepted and rounds.build(state)) or ending.publish(state)
        case "merge":
            return ending.publish(state)
    return ending.merge_or_finish(state)


def _done(state: RunState, key: str, result: p.Json) -> Actions:
    match key.split("-"):
        case ["start"]:
            start = Start.model_validate(result)
            state.base, state.acceptance = start.base, start.acceptance
        case ["scout"]:
            state.notes = _paid(state, result).message
        case ["tests", _]:
            return _check_tests(state, _paid(state, result))
        case ["check", _]:
            return _checked(state, Acceptance.model_validate(result))
        case ["build", number, _]:
            return rounds.built(state, state.builders[int(number)], _paid(state, result))
        case ["diffs"]:
            return rounds.compare(state, Diffs.model_validate(result))
        case ["case", number, round_]:
            builder = state.builders[int(number)]
            return rounds.start_verification(state, builder, f"verify-{number}-{round_}", result)
        case ["verify", number, _]:
            builder, job = state.builders[int(number)], p.child_id(state.job, key)
            return rounds.verified(state, builder, job, VerificationResult.model_validate(result))
        case ["cost", _]:
            state.usage += Checkpoint.model_validate(result).usage
        case ["merge"]:
            state.merge = MergeResult.model_validate(result)
    return []


def _failed(state: RunState, key: str, problem: p.Problem) -> Actions:
    """Once there is work to lose, a failure ends only the part that it struck."""
    match key.split("-"):
        case ["build", *_] if problem.kind == "bad_input" and not any(
            map(state.patch_of, state.builders)
        ):
            pass
        case ["build" | "case" | "verify", number, _]:
            state.builders[int(number)].given_up = problem.message
            return []
        case ["publish", number]:
            state.builders[int(number)].branch = None
            state.notices.append(f"An attempt could not be put on a branch: {problem.message}")
            return []
        case ["merge"]:
            state.merge = MergeResult(outcome="error", reason=problem.message)
            return []
        case ["diffs" | "cost", *_]:
            return []
    return [p.Finish(problem=problem)]


def _paid(state: RunState, result: p.Json) -> AgentResult:
    ended = AgentResult.model_validate(result)
    state.usage += ended.usage
    return ended


def _ask_for_tests(state: RunState, refused: Acceptance | None) -> Actions:
    request, objection = state.request, refused.objection if refused else ""
    if state.tries == ACCEPTANCE_TRIES or state.over_budget:
        advice = "Name a test with --fail-to-pass, or describe the goal more exactly."
        cause = " ".join(filter(None, (objection, state.over_budget)))
        return ending.finish(
            state, f"The reviewer wrote no usable acceptance test. {cause} {advice}"
        )
    state.phase = "tests"
    state.tries += 1
    prompt = prompts.acceptance(request.options, state.notes, objection)
    start = refused.commit if refused else None
    order = state.agent_request(_reviewer(request), "reviewer", prompt, start=start)
    return start_agent(state, f"tests-{state.tries}", order)


def _check_tests(state: RunState, result: AgentResult) -> Actions:
    if result.status != "finished" and not result.work.files:
        return ending.finish(state, f"The reviewer {result.failure}")
    key = f"check-{state.tries}"
    state.pending.add(key)
    request = state.agent_request(_reviewer(state.request), "reviewer", "")
    order = CheckTests(request=request, commit=result.work.commit)
    return [p.RunTask(key=key, name="acceptance", arguments=p.as_json(order), label=request.label)]


def _checked(state: RunState, acceptance: Acceptance) -> Actions:
    announcement = p.Announce(name="acceptance", data=p.as_json(acceptance))
    if acceptance.objection:
        return [announcement, *_ask_for_tests(state, acceptance)]
    state.acceptance = acceptance
    return [announcement]


def _reviewer(request: RunRequest) -> str:
    return request.options.reviewer or request.agents[-1]


def _awaiting_approval(state: RunState, data: p.Json) -> Actions:
    merge = MergeResult.model_validate({key: data[key] for key in data if key != "job"})
    result = p.as_json(ending.result(state.model_copy(update={"merge": merge})))
    summary = p.Summarize(fields={"outcome": "review", "reason": merge.reason})
    return [summary, p.Announce(name="review", data={**result, "job": data["job"]})]


WORKFLOW = p.Workflow(kind="run", request=RunRequest, state=RunState, initial=initial, step=step)
