"""Runs scenarios on the trees of one lab, and knows what the tests and the goal ask for."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath

from verifiers.acceptance import acceptance_candidates, touched_files
from verifiers.change import Function
from verifiers.findings import Outcome
from verifiers.lab import Lab
from verifiers.languages.session import Mutant, Recording, Replay, Session, Unsupported
from verifiers.search.goal import Goal
from verifiers.search.pairs import Pair, gist
from verifiers.search.seeds import Seed, recording, seeds_of
from verifiers.search.slots import Slots, short_name
from verifiers.trial import Trial
from verifiers.values import Call, Name, Scenario, Value, decode, mapped, shifted, to_text, walk

_CPU_SECONDS, _CONFIRMING_CPU_SECONDS = 0.15, 1.5
_MOST_SEEDS, _MOST_ASKED = 400, 12
_BUILT_IN_NAMES = {"len", "int", "float", "str", "list", "dict", "set", "tuple", "range", "abs"}


def on_each_bench(trial: Trial, work: Callable[["Bench"], Outcome]) -> Outcome:
    def on_bench(lab: Lab, functions: list[Function]) -> Outcome:
        if not functions:
            raise Unsupported("no function that can be called changes")
        return work(Bench(lab, functions))

    return trial.in_each_lab(on_bench)


@dataclass
class _Material:
    """What members of one verification share when they run in the same process."""

    recorded: Recording
    slots: Slots
    seeds: dict[bool, list[Seed]] = field(default_factory=dict)
    baselines: dict[object, list[tuple[Seed, Pair]]] = field(default_factory=dict)


@lru_cache(maxsize=2)
def _material(file: Path, written: int) -> _Material:
    recorded = Recording.model_validate_json(file.read_bytes())
    return _Material(recorded, Slots(recorded))


class Bench:
    def __init__(self, lab: Lab, functions: Sequence[Function]) -> None:
        self.lab, self.functions = lab, functions
        file = recording(lab)
        self._shared = _material(file, file.stat().st_mtime_ns)
        self.recorded, self.slots = self._shared.recorded, self._shared.slots
        self.tests = list(self.recorded.calls)
        self.goal = Goal(lab.case.options.goal, lab.language.read_expression)
        self._spans = [lab.change.places(function) for function in functions]
        self._everywhere = any(function.is_module_level for function in functions)
        self.runs = 0

    @cached_property
    def seeds(self) -> list[Seed]:
        if self._everywhere not in self._shared.seeds:
            self._shared.seeds[self._everywhere] = self._seeds()
        every = self._shared.seeds[self._everywhere]
        own = [seed for seed in every if not seed.reached or self._matters(seed.reached)]
        return [seed for number, seed in enumerate(own) if number < _MOST_SEEDS or not seed.test]

    @cached_property
    def _acceptance(self) -> set[str]:
        return set(acceptance_candidates(self.lab))

    def _seeds(self) -> list[Seed]:
        """The acceptance tests' come first, and the calls that the goal quotes last."""
        recorded = sorted(
            seeds_of(self.recorded, reaching_only=not self._everywhere),
            key=lambda seed: seed.test not in self._acceptance,
        )
        quoted = [self.resolved(each.call) for each in self.goal.calls]
        distinct: dict[str, Seed] = {}
        for seed in [*recorded, *(Seed((call,)) for call in quoted if call)]:
            distinct.setdefault(to_text(seed.scenario), seed)
        return list(distinct.values())

    @cached_property
    def baseline(self) -> list[tuple[Seed, Pair]]:
        """Each seed that reaches the change, as it runs on both sides."""
        key, runs = tuple(function.key for function in self.functions), self.runs
        if key not in self._shared.baselines:
            seeds = {id(seed.scenario): seed for seed in self.seeds}
            pairs = self.compare([seed.scenario for seed in self.seeds])
            self._shared.baselines[key] = [(seeds[id(pair.scenario)], pair) for pair in pairs]
        self.runs = runs + len(self.seeds)
        return self._shared.baselines[key]

    @cached_property
    def asked(self) -> list[Pair]:
        """The changes of behavior that a passing test, or the goal, stands behind."""
        return [pair for _, pair in self.baseline if pair.differs]

    @cached_property
    def accepted_by(self) -> list[tuple[str, Pair]]:
        """The first few asked changes that an acceptance test makes, with that test."""
        found = [
            (seed.test, pair)
            for seed, pair in self.baseline
            if pair.differs and seed.test in self._acceptance
        ]
        return found[:_MOST_ASKED]

    @cached_property
    def new_constants(self) -> list[Value]:
        lab = self.lab
        return [
            value
            for function in self.functions
            for line, value in lab.language.constants(
                lab.read(lab.case.patched, function.path), function
            )
            if line in function.changed_lines
        ]

    @cached_property
    def known_values(self) -> list[Value]:
        short = (v for v in self.new_constants if not isinstance(v, str | bytes) or len(v) < 40)
        return [*list(short)[:100], *self.goal.values[:100]]

    def resolved(self, call: Call) -> Call | None:
        """A call that the goal quotes, with the project's own names in it."""

        def resolve(part: Value) -> Value:
            return self._names[short_name(part)] if isinstance(part, Name) else part

        try:
            found = mapped(call, resolve)
        except KeyError:
            return None
        own = (part for _, part in walk((found,)) if isinstance(part, Name))
        is_projects = any(name.module != "builtins" for name in own)
        return found if isinstance(found, Call) and is_projects else None

    @cached_property
    def _names(self) -> dict[str, Name]:
        signatures = self.slots.signatures
        siblings = [decode(wire) for each in signatures.values() for wire in each.siblings]
        names = [Name("builtins", name) for name in _BUILT_IN_NAMES] + [*siblings, *signatures]
        return {short_name(name): name for name in names if isinstance(name, Name)}

    @cached_property
    def base(self) -> Session:
        """The base, with the patch's tests if a seed uses something that they define."""
        stems = {PurePosixPath(path).with_suffix("").name for path in touched_files(self.lab)}
        uses_tests = stems and any(
            isinstance(part, Name) and part.module.rpartition(".")[2] in stems
            for seed in self.seeds
            for _, part in walk(seed.scenario)
        )
        return self.lab.challenged if uses_tests else self.lab.base

    def run(
        self,
        session: Session,
        scenarios: Sequence[Scenario],
        *,
        isolated: bool = False,
        mutant: Mutant | None = None,
    ) -> list[Replay]:
        if not scenarios:
            return []
        return session.call(
            [self.lab.language.script(scenario) for scenario in scenarios],
            tests=self.tests,
            mutant=mutant,
            isolated=isolated,
            cpu_seconds=_CONFIRMING_CPU_SECONDS if isolated else _CPU_SECONDS,
        )

    def compare(self, scenarios: Sequence[Scenario], *, reaching: bool = True) -> list[Pair]:
        """Base beside patch. With `reaching`, those that miss the change are left out."""
        self.runs += len(scenarios)
        after = zip(scenarios, self.run(self.lab.patched, scenarios), strict=True)
        kept = [(each, new) for each, new in after if not reaching or self._matters(new.reached)]
        before = self.run(self.base, [scenario for scenario, _ in kept])
        return [Pair(each, old, new) for (each, new), old in zip(kept, before, strict=True)]

    def _matters(self, reached: frozenset[int]) -> bool:
        return self._everywhere or any(p in span for span in self._spans for p in reached)

    def steady(self, scenario: Scenario, *sessions: Session) -> list[Replay] | None:
        """How a scenario runs on each tree in a process of its own, if a second round agrees.

        The trees take turns, so a result that follows the clock is never steady. The first tree
        also runs it twice in a row, so neither is one that counts the objects made before.
        """
        first = [self.run(session, [scenario], isolated=True)[0] for session in sessions]
        twice = (*scenario, *shifted(scenario, len(scenario)))
        for session, replay in zip(sessions, first, strict=True):
            wanted = twice if session is sessions[0] else scenario
            steps = self.run(session, [wanted], isolated=True)[0].steps
            if list(map(gist, steps[: len(scenario)])) != list(map(gist, replay.steps)):
                return None
            again = zip(steps, steps[len(scenario) :], strict=False)
            if any(a.kind == b.kind == "returned" and a.text != b.text for a, b in again):
                return None
        return first

    def confirmed(self, scenario: Scenario) -> Pair | None:
        runs = self.steady(scenario, self.base, self.lab.patched)
        return Pair(scenario, *runs) if runs else None

    def reached(self, replays: Iterable[Replay]) -> list[Function]:
        """The functions that these runs entered, those with the most changed lines run first."""
        places = set[int]().union(*(replay.reached for replay in replays))
        changed = {
            function.key: sum(
                self.lab.change.place(function.path, line) in places
                for line in function.changed_lines
            )
            for function, span in zip(self.functions, self._spans, strict=True)
            if not function.is_module_level and any(place in span for place in places)
        }
        found = [function for function in self.functions if function.key in changed]
        return sorted(found, key=lambda function: -changed[function.key])

    def place(self, replay: Replay) -> tuple[Function, int]:
        """The changed function, and the line in it, that best accounts for a run."""
        function = next(iter(self.reached([replay])), self.functions[0])
        lines = [
            line
            for line in function.changed_lines
            if self.lab.change.place(function.path, line) in replay.reached
        ]
        return function, next(iter((*lines, *function.changed_lines)), function.first_line)
