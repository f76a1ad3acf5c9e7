"""The loop of a search: vary what reached new code, and turn to what other members have found."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from random import Random

from verifiers.leads import Lead
from verifiers.record import digest
from verifiers.search.bench import Bench
from verifiers.search.evidence import quoted
from verifiers.search.pairs import Pair
from verifiers.search.slots import callee_of
from verifiers.search.variation import Varier
from verifiers.trial import Trial
from verifiers.values import Scenario, from_text, is_scalar, to_text

# A batch is measured in steps, so that long scenarios cost no more than short ones.
_STEPS_PER_BATCH, _STEPS_PER_SCENARIO = 900, 4
_QUIET_BATCHES = 6
_MOST_SHARED_INPUTS = 12


class Explorer:
    """`draw` may put its own arguments into a scenario, in place of the usual variation."""

    def __init__(
        self, trial: Trial, bench: Bench, draw: Callable[[Scenario], Scenario] | None = None
    ) -> None:
        self.trial, self.bench = trial, bench
        self.random = Random(digest(trial.member.falsifier, trial.member.seed))
        self.varier = Varier(bench.slots, bench.known_values, self.random)
        self._draw = draw or self.varier.vary
        self._deadline = time.monotonic() + trial.member.seconds
        self._by_path: dict[object, list[Pair]] = {}
        self._favored: list[Scenario] = []
        self._tried: set[str] = set()
        self._origins: dict[str, Lead] = {}
        self._shared = 0
        self.survivors: list[Lead] = []
        self.exhausted = False

    @property
    def representatives(self) -> list[Pair]:
        """A few runs for each way through the change."""
        return [pair for pairs in self._by_path.values() for pair in pairs]

    def steered_by(self, scenario: Scenario) -> tuple[str, ...]:
        lead = self._origins.get(to_text(scenario))
        return (lead.id,) if lead else ()

    def batches(self, share: int, first: list[Pair]) -> Iterator[list[Pair]]:
        """`share` batches follow from the seed alone. Leads add to them, and replace none."""
        self._keep(first)
        self._tried.update(to_text(pair.scenario) for pair in first)
        self._favored = [pair.scenario for pair in first if pair.differs][:20]
        yield first
        quiet = 0
        if self.trial.member.guaranteed:
            if self._draw == self.varier.vary:
                yield (pairs := self._run(self._boundaries()))
                self._keep(pairs, publish=True)
            for _ in range(share):
                if self._is_in_time():
                    yield (pairs := self._run(self._varied(self._parents())))
                    quiet = 0 if self._keep(pairs, publish=True) else quiet + 1
            yield self._run(self._from_leads())
            self.exhausted = not self._by_path
            return
        while quiet < _QUIET_BATCHES and self._is_in_time():
            scenarios = self._from_leads() or self._varied(self._parents())
            yield (pairs := self._run(scenarios))
            quiet = 0 if self._keep(pairs, publish=True) else quiet + 1
        self.exhausted = quiet >= _QUIET_BATCHES

    def _is_in_time(self) -> bool:
        return time.monotonic() < self._deadline

    def _run(self, scenarios: list[Scenario]) -> list[Pair]:
        return self.bench.compare(scenarios)

    def _boundaries(self) -> list[Scenario]:
        """Of the asked changes first, then of one run for each way through the change."""
        firsts = [group[0] for group in self._by_path.values() if group[0].new.kind == "returned"]
        scenarios, steps = [], _STEPS_PER_BATCH
        for pair in (*self.bench.asked[:6], *firsts):
            for scenario in self.varier.at_the_edges(pair.scenario[: pair.focus + 1]):
                if steps > 0 and (text := to_text(scenario)) not in self._tried:
                    self._tried.add(text)
                    scenarios.append(scenario)
                    steps -= len(scenario) + _STEPS_PER_SCENARIO
        return scenarios

    def _parents(self) -> Iterator[Scenario]:
        groups = list(self._by_path.values())
        while groups:
            if self._favored and self.random.random() < 0.3:
                yield self.random.choice(self._favored)
            else:
                yield self.random.choice(self.random.choice(groups)).scenario

    def _varied(self, parents: Iterator[Scenario], steps: int = _STEPS_PER_BATCH) -> list[Scenario]:
        varied = []
        for parent in parents:
            scenario = self._draw(parent)
            steps -= len(scenario) + _STEPS_PER_SCENARIO
            if (text := to_text(scenario)) not in self._tried:
                self._tried.add(text)
                varied.append(scenario)
                if self._origins and (lead := self._origins.get(to_text(parent))):
                    self._origins[text] = lead
            if steps <= 0:
                break
        return varied

    def _keep(self, pairs: list[Pair], *, publish: bool = False) -> bool:
        """Whether any run took a new way."""
        is_new = False
        for pair in pairs:
            kinds = {step.kind for step in (*pair.before.steps, *pair.after.steps)}
            if kinds & {"hung", "crashed"} or pair.after.steps[0].kind == "unusable":
                continue
            entry = callee_of(pair.scenario[0])
            path = (entry, pair.after.reached, pair.differs, pair.new.kind, pair.new.type)
            if path not in self._by_path:
                is_new = True
                if publish:
                    self._share(pair)
            group = self._by_path.setdefault(path, [])
            # Variations of a refused input are mostly refused too.
            if len(group) < (25 if not publish else 4 if pair.new.kind == "returned" else 1):
                group.append(pair)
        return is_new

    def _share(self, pair: Pair) -> None:
        if self._shared < _MOST_SHARED_INPUTS and pair.new.kind == "returned":
            self._shared += 1
            function, line = self.bench.place(pair.after)
            self.trial.exchange.publish(
                Lead(
                    kind="input",
                    source=self.trial.member.falsifier,
                    function=function.key,
                    line=line,
                    summary=quoted(self.bench, pair.scenario),
                    data=to_text(pair.scenario),
                )
            )

    def _from_leads(self) -> list[Scenario]:
        keys = {function.key: function for function in self.bench.functions}
        own: list[Scenario] = []
        parents: list[Scenario] = []
        for lead in self.trial.exchange.heard():
            if lead.function and lead.function not in keys:
                continue
            aimed = self._aim(lead)
            for scenario in aimed:
                self.trial.exchange.follow(lead)
                self._origins[to_text(scenario)] = lead
            own += aimed if lead.kind in ("input", "counterexample") else []
            parents += aimed
        if not parents:
            return []
        self._favored += parents
        chosen = iter(lambda: self.random.choice(parents), None)
        return own + self._varied(chosen, min(_STEPS_PER_BATCH, 60 * len(parents)))

    def _aim(self, lead: Lead) -> list[Scenario]:
        """The scenarios to vary because of a lead."""
        with suppress(ValueError, TypeError, RecursionError):
            if lead.kind in ("input", "counterexample"):
                return [scenario] if (scenario := from_text(str(lead.data))) else []
            if lead.kind == "literal":
                value = self.bench.lab.language.read_expression(str(lead.data))
                self.varier.known += [value] * 3 if is_scalar(value) else []
                return []
            self.survivors.append(lead)
            place = self.bench.lab.change.place(lead.function.partition("::")[0], lead.line or 0)
            return [p.scenario for p in self.representatives if place in p.after.reached][:3]
        return []
