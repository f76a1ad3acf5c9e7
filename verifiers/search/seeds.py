"""Turns the calls that tests make into scenarios, which are where every search starts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from verifiers import cache
from verifiers.acceptance import acceptance_candidates
from verifiers.lab import Lab
from verifiers.languages.session import RecordedCall, Recording
from verifiers.survey import OTHER_PROCESS
from verifiers.testids import file_of, files_of, without_case
from verifiers.values import Result, Scenario, Value, decode, results_used, with_steps

_MOST_TESTS, _MOST_FILES, _MOST_STEPS = 100, 12, 40
_SLOW_SECONDS = 2


@dataclass(frozen=True)
class Seed:
    """`test` made these calls. It is empty if the goal or the project itself did.

    `reached` are the places that the calls reached, where that is known.
    """

    scenario: Scenario
    test: str = ""
    reached: frozenset[int] = frozenset()


def recording(lab: Lab) -> Path:
    """Made once for a verification on each machine."""

    def write(folder: Path) -> None:
        tests = _worth_recording(lab)
        (folder / "calls.json").write_text(lab.patched.record(tests).model_dump_json())

    folder = cache.entry(lab.workspace.scratch, "recording", lab.language.name, write, user=None)
    return folder / "calls.json"


def _worth_recording(lab: Lab) -> list[str]:
    """The acceptance tests, then as many different ways through the change as possible."""
    results, acceptance = lab.patch_survey.results, acceptance_candidates(lab)[: _MOST_TESTS // 2]
    everywhere = any(function.is_module_level for function in lab.functions)
    near = set(files_of(acceptance) or files_of(results)[:1])
    seen: Counter[object] = Counter()
    ranks = {}
    for test, result in results.items():
        places = frozenset(result.reached) - {OTHER_PROCESS}
        is_relevant = places or (everywhere and file_of(test) in near)
        if result.status == "passed" and is_relevant and result.seconds < _SLOW_SECONDS:
            kinds = (places, (places, file_of(test)), without_case(test), file_of(test))
            ways, ways_in_file, cases, in_file = (seen[kind] for kind in kinds)
            ranks[test] = (not places, ways > 0, ways_in_file > 0, cases // 4 + in_file // 8)
            seen.update(kinds)
    ranked = list(dict.fromkeys([*acceptance, *sorted(ranks, key=ranks.__getitem__)]))
    files = files_of(ranked or results)[:_MOST_FILES]
    chosen = [test for test in ranked if file_of(test) in files][:_MOST_TESTS]
    return sorted(chosen, key=lambda test: files.index(file_of(test))) or list(results)[:1]


def seeds_of(recorded: Recording, *, reaching_only: bool) -> Iterator[Seed]:
    for test, calls in recorded.calls.items():
        seeds = (Seed(each, test, reached) for each, reached in _scenarios(calls))
        yield from (seed for seed in seeds if seed.reached or not reaching_only)
    for call in recorded.direct:
        if (value := decoded(call)) is not None:
            yield Seed((value,))


def decoded(call: RecordedCall) -> Value:
    """None for a call that cannot be made again."""
    with suppress(ValueError, RecursionError):
        return decode(call.value)
    return None


def _scenarios(calls: Sequence[RecordedCall]) -> Iterator[tuple[Scenario, frozenset[int]]]:
    """Calls that share no object are separate scenarios."""
    steps = tuple(map(decoded, calls))
    group_of: dict[int, int] = {}
    for number, step in enumerate(steps):
        used = results_used(step)
        if step is not None and used <= group_of.keys():
            joined = {group_of[each] for each in used}
            group_of[number] = first = min(joined, default=number)
            if len(joined) > 1:
                group_of = {n: first if g in joined else g for n, g in group_of.items()}
    groups = defaultdict(list)
    for number, group in group_of.items():
        groups[group].append(number)
    for members in groups.values():
        reached = frozenset(place for number in members for place in calls[number].reached)
        yield _with_last_look(with_steps(steps, members[:_MOST_STEPS]) or ()), reached


def _with_last_look(scenario: Scenario) -> Scenario:
    """What calls do to an object shows only if someone looks at it afterwards."""
    return (*scenario, Result(0)) if len(scenario) > 1 else scenario


def sliced(scenario: Scenario, step: int) -> Scenario:
    """One step, after only those that build what it needs."""
    return with_steps(scenario, sorted(needed_by(scenario, step))) or ()


def needed_by(scenario: Scenario, step: int) -> set[int]:
    needed = {step}
    for number in range(step, -1, -1):
        needed |= results_used(scenario[number]) if number in needed else set()
    return needed
