"""Which falsifiers run, and the guaranteed members that no learning can take away."""

from collections.abc import Iterator, Sequence

from swarm_service.workflows.verification.messages import Memory
from swarm_service.workflows.verification.state import MemberRun
from verifiers.case import Case
from verifiers.change import Change, Function
from verifiers.errors import BadInput
from verifiers.falsifiers import FalsifierType, catalog
from verifiers.member import Member
from verifiers.policy import Policy

MOST_SHARDS = 8

# Every shard pays for collecting the suite again, so only a large job is split.
_LINES_PER_MUTATION_SHARD = 60
_FUNCTIONS_PER_SEARCH = 6
_SECONDS_PER_SUITE_SHARD = 30
_SECONDS_PER_TEST_MODULE = 0.5
_SHORTEST_GUARANTEED_SEARCH = 2.0
_REVIEW_SECONDS = 600.0
_STAGES = ("scan", "gate", "check", "search")


def left_out(case: Case) -> dict[str, str]:
    """The reason for each type that will not run."""
    only = case.options.only
    if unknown := [name for name in only if name not in catalog()]:
        raise BadInput(f"Unknown falsifier {unknown[0]!r} (known: {', '.join(catalog())})")
    reasons = {name: reason for name in catalog() if (reason := _reason_to_leave_out(case, name))}
    if only and all(name in reasons for name in only):
        raise BadInput(f"--only {only[0]} leaves nothing to run: {reasons[only[0]]}")
    return reasons


def _reason_to_leave_out(case: Case, name: str) -> str | None:
    rule = case.policy.falsifiers.get(name)
    if case.options.only and name not in case.options.only:
        return "not named by --only"
    if rule and {rule.mode, *rule.paths.values()} == {"off"}:
        return "turned off by policy"
    if name == "commands" and not case.policy.commands:
        return "policy names no commands"
    if name == "reviewer" and not case.options.reviewer:
        return "no reviewer was named"
    return None


def chosen(reasons: dict[str, str]) -> list[FalsifierType]:
    """The types that run, in the order in which they get workers."""
    types = [kind for kind in catalog().values() if kind.name not in reasons]
    return sorted(types, key=lambda kind: _STAGES.index(kind.stage))


def suite_shards(case: Case, change: Change, memory: Memory, language: str) -> int:
    """By the time it took before, or else by its count of files, unless arguments narrow it."""
    is_whole = not (case.options.test_args or case.policy.tests.args)
    guess = change.test_modules.get(language, 0) * _SECONDS_PER_TEST_MODULE * is_whole
    shards = _shards(memory.suite_seconds.get(language, guess), _SECONDS_PER_SUITE_SHARD)
    return min(shards, memory.slots or MOST_SHARDS)


def _shards(size: float, size_per_shard: int) -> int:
    return max(1, min(MOST_SHARDS, int(size // size_per_shard)))


def open_functions(policy: Policy, change: Change, falsifier: str) -> list[Function]:
    """The changed functions that policy lets a falsifier work on."""
    return [each for each in change.functions if policy.mode(falsifier, each.path) != "off"]


def guaranteed(
    case: Case, change: Change | None, kind: FalsifierType, seed: int
) -> dict[str, MemberRun]:
    """A type's members by key. There are none if policy turns it off for every changed function."""
    whole = Member(falsifier=kind.name, seed=seed, seconds=_time_limit(case, kind))
    parts: list[tuple[Member, str | None]] = [(whole, None)]
    if change and change.functions and kind.name == "mutation":
        parts = list(_mutation_parts(case.policy, change, whole))
    elif change and change.functions and kind.stage == "search":
        parts = [(member, None) for member in _search_parts(case.policy, change, whole)]
    return {
        kind.name if len(parts) == 1 else f"{kind.name}-{number}": MemberRun(
            status="held", member=member, layer=kind.layer, path=path
        )
        for number, (member, path) in enumerate(parts, 1)
    }


def _time_limit(case: Case, kind: FalsifierType) -> float:
    if kind.name == "reviewer":
        return _REVIEW_SECONDS
    if kind.stage != "search":
        return case.policy.tests.timeout_seconds
    asked = max(case.options.budget or float("inf"), _SHORTEST_GUARANTEED_SEARCH)
    return min(case.policy.budget.member_seconds, asked)


def _targets(change: Change, functions: Sequence[Function]) -> tuple[str, ...]:
    return () if len(functions) == len(change.functions) else tuple(f.key for f in functions)


def _mutation_parts(
    policy: Policy, change: Change, whole: Member
) -> Iterator[tuple[Member, str | None]]:
    """Files where mutation only advises get members of their own, so their score blocks nothing."""
    for mode in ("block", "advise"):
        functions = [f for f in change.functions if policy.mode("mutation", f.path) == mode]
        lines = sum(len(function.changed_lines) for function in functions)
        shards = _shards(lines, _LINES_PER_MUTATION_SHARD) if functions else 0
        for shard in range(shards):
            part = {"targets": _targets(change, functions), "shard": shard, "shards": shards}
            path = None if mode == policy.mode("mutation") else functions[0].path
            yield whole.model_copy(update=part), path


def _search_parts(policy: Policy, change: Change, whole: Member) -> Iterator[Member]:
    functions = open_functions(policy, change, whole.falsifier)
    shards = _shards(len(functions), _FUNCTIONS_PER_SEARCH) if functions else 0
    for shard in range(shards):
        yield whole.model_copy(update={"targets": _targets(change, functions[shard::shards])})
