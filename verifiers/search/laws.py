"""Laws that the base keeps, such as "the order of keywords does not matter", and the patch breaks.

A law is learned from the base alone: it holds for a parameter if no run there says otherwise.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest

from verifiers.languages.language import Expectation
from verifiers.languages.session import Observation, Replay
from verifiers.search.bench import Bench
from verifiers.search.evidence import Objection, quoted
from verifiers.search.pairs import Pair, does, step_of
from verifiers.search.seeds import sliced
from verifiers.search.twins import AS_FLOAT_BY_CHANCE, AS_TEXT, SETTLES, Catalog, Twins, same
from verifiers.values import (
    Call,
    Scenario,
    results_used,
    shifted,
    to_text,
)

_MOST_CALLS, _MOST_SUBJECTS, _MOST_PER_LAW, _FEWEST_TO_HOLD = 250, 8, 30, 3


class Laws:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self._asked = {
            to_text(sliced(pair.scenario, step))
            for pair in bench.asked
            for step, (old, new) in enumerate(
                zip(pair.before.steps, pair.after.steps, strict=False)
            )
            if not same(old, new)
        }

    def broken(self, pairs: Sequence[Pair]) -> Iterator[Objection]:
        # A law is broken where the sides differ, and is learned where the base still works.
        halves = ([pair for pair in pairs if pair.differs == kind] for kind in (True, False))
        mixed = [pair for both in zip_longest(*halves) for pair in both if pair]
        calls = _single_calls([*self.bench.asked[:12], *mixed])
        groups: dict[object, list[Twins]] = defaultdict(list)
        subjects: Counter[str] = Counter()
        for twins in Catalog(self.bench, self._asked).of(calls):
            if (twins.law, twins.subject) in groups or subjects[twins.law] < _MOST_SUBJECTS:
                group = groups[twins.law, twins.subject]
                subjects[twins.law] += not group
                group += [twins] if len(group) < _MOST_PER_LAW else []
        runs = self._run([twins for group in groups.values() for twins in group[:4]], {})
        # Most laws fail on their first few cases, which spares running the rest.
        hopeful = [group for group in groups.values() if False not in _on_base(group[:4], runs)]
        self._run([twins for group in hopeful for twins in group], runs)
        holding = [group for group in hopeful if _holds_on_base(group, runs)]
        as_text = {group[0].subject for group in holding if group[0].law == AS_TEXT}
        meant = [g for g in holding if g[0].law != AS_FLOAT_BY_CHANCE or g[0].subject in as_text]
        # One fault tends to break several laws.
        found = (objection for group in meant for objection in self._objections(group, runs))
        yield from islice(found, 1)

    def _run(self, all_twins: list[Twins], runs: dict[str, Pair]) -> dict[str, Pair]:
        wanted = {
            to_text(each): each
            for t in all_twins
            for each in (t.first, t.second, t.control)
            if each
        }
        new = {text: scenario for text, scenario in wanted.items() if text not in runs}
        runs.update(zip(new, self.bench.compare(list(new.values()), reaching=False), strict=True))
        return runs

    def _objections(self, group: list[Twins], runs: dict[str, Pair]) -> Iterator[Objection]:
        broken = [
            twins
            for twins in group
            if twins.are_broken(runs[to_text(twins.first)].after, runs[to_text(twins.second)].after)
        ]
        if any(to_text(t.first if t.law == SETTLES else t.second) in self._asked for t in broken):
            return
        for twins in sorted(broken, key=lambda each: len(to_text(each.second)))[:2]:
            first, second = self.bench.confirmed(twins.first), self.bench.confirmed(twins.second)
            if not first or not second or not twins.hold(first.before, second.before):
                continue
            if twins.are_broken(first.after, second.after):
                yield self._objection(twins, first, second)
                return

    def _objection(self, twins: Twins, first: Pair, second: Pair) -> Objection:
        ends = [step_of(pair.after, len(pair.scenario) - 1) for pair in (first, second)]
        one, other = (quoted(self.bench, each) for each in (twins.first, twins.second))
        message = (
            f"no longer {twins.law}: {one} {does(ends[0])}, but "
            f"{'then ' if len(twins.second) > len(twins.first) else ''}{other} {does(ends[1])}."
        )
        offset, last = len(twins.first), len(twins.first) + len(twins.second) - 1
        both = (*twins.first, *shifted(twins.second, offset))
        before, after = (
            Replay(one.steps + other.steps, one.reached | other.reached)
            for one, other in ((first.before, second.before), (first.after, second.after))
        )
        expected = Expectation(last, like=offset - 1)
        if twins.agree is not same:
            unchanged = second.new if second.new.kind == "returned" and not second.differs else None
            expected = Expectation(last, second.old if second.differs else None, unlike=unchanged)
        return Objection("law", message, Pair(both, before, after), expected=[expected])


def _single_calls(pairs: Sequence[Pair]) -> list[Scenario]:
    calls: dict[str, Scenario] = {}
    for pair in pairs[:_MOST_CALLS]:
        builders = set[int]().union(*map(results_used, pair.scenario))
        for step in dict.fromkeys((pair.focus, *range(min(len(pair.scenario), 6)))):
            is_call = isinstance(pair.scenario[step], Call) and step not in builders
            if is_call and len(calls) < _MOST_CALLS:
                call = sliced(pair.scenario, step)
                calls.setdefault(to_text(call), call)
    return list(calls.values())


def _on_base(group: list[Twins], runs: dict[str, Pair]) -> list[bool | None]:
    return [t.hold(runs[to_text(t.first)].before, runs[to_text(t.second)].before) for t in group]


def _holds_on_base(group: list[Twins], runs: dict[str, Pair]) -> bool:
    """A function that refuses both, or always answers alike, keeps any law by chance."""
    held = _on_base(group, runs)

    def end(scenario: Scenario) -> Observation:
        return step_of(runs[to_text(scenario)].before, len(scenario) - 1)

    telling = [
        end(twins.second)
        for twins, holds in zip(group, held, strict=True)
        if holds and not (twins.control and same(end(twins.control), end(twins.first)))
    ]
    results = {each.text for each in telling if each.kind == "returned"}
    return False not in held and len(results) >= _FEWEST_TO_HOLD
