"""The loop of a search: vary what reached new code, and turn to what other members have found."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from random import Random

from verifiers.leads import Lead
from verifiers.record import digest
from verifiers.search.bench import Bench
from verifiers.search.evidence import publish_input
from verifiers.search.pairs import Pair
from verifiers.search.slots import callee_of
from verifiers.search.variation import Varier
from verifiers.trial import Trial
from verifiers.values import Scenario, from_text, to_text

# A batch is measured in steps, so that long scenarios cost no more than short ones.
_STEPS_PER_BATCH, _STEPS_PER_SCENARIO = 900, 4
# A surviving mutant is a fault that could hide there, which is a reason to go on for longer.
_QUIET_BATCHES, _QUIET_BATCHES_NEAR_A_SURVIVOR = 6, 30
# The rest is for the last batch to end, and for the laws and mutants that follow it.
_BATCHES_PART_OF_A_SLICE = 0.75
_MOST_SHARED_INPUTS, _INPUTS_PER_SURVIVOR = 12, 3


class Explorer:
    """`draw` may put its own arguments into a scenario, in place of the usual variation.

    `led` holds the runs that leads added to a guaranteed share. The `remembered` ones, which are
    other patches' counterexamples, are the first batch. The `pioneers` each took a new way.
    """

    def __init__(
        self, trial: Trial, bench: Bench, draw: Callable[[Scenario], Scenario] | None = None
    ) -> None:
        self.trial, self.bench = trial, bench
        self.random = Random(digest(trial.member.falsifier, trial.member.seed))
        self.varier = Varier(bench.slots, bench.known_values, self.random)
        self._draw = draw or self.varier.vary
        self._tries_edges = draw is None
        part = 1 if trial.member.guaranteed else _BATCHES_PART_OF_A_SLICE
        self._deadline = time.monotonic() + part * trial.member.seconds
        self._by_path: dict[object, list[Pair]] = {}
        self._favored: list[Scenario] = []
        self._unswept: list[Scenario] = []
        self._tried: set[str] = set()
        self._origins: dict[str, Lead] = {}
        self._shared = 0
        self.led: list[Pair] = []
        self.pioneers: list[Pair] = []
        self.remembered: list[Pair] = []
        self.survivors: list[Lead] = []
        self.exhausted = self.knows_a_fault = False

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
        leads = self._heard()
        if kept := [lead for lead in leads if lead.is_from_another_patch]:
            self.remembered = self._run_led([one for lead in kept for one in self._input_of(lead)])
            yield self.remembered
        yield first
        if self.trial.member.guaranteed:
            yield from self._guaranteed(share, leads)
        else:
            yield from self._until_quiet(leads)

    def _guaranteed(self, share: int, leads: list[Lead]) -> Iterator[list[Pair]]:
        firsts = [group[0] for group in self._by_path.values() if group[0].new.kind == "returned"]
        yield self._run(self._edges(map(_up_to_focus, (*self.bench.asked[:6], *firsts))))
        for _ in range(share):
            if self._is_in_time():
                yield self._run(self._varied(self._parents()))
        leads += self._heard()
        # Where nobody has anything suspicious to tell, a patch pays nothing for the leads.
        if any(lead.kind != "input" for lead in leads):
            yield self._run_led(self._from_leads(leads))
        self.exhausted = not self._by_path

    def _until_quiet(self, leads: list[Lead]) -> Iterator[list[Pair]]:
        quiet = 0
        while quiet < self._patience and self._is_in_time():
            ways, unswept, self._unswept = len(self._by_path), self._unswept, []
            scenarios = self._from_leads(leads) + self._edges(unswept)
            steps = _STEPS_PER_BATCH - sum(map(_steps, scenarios))
            yield self._run(scenarios + self._varied(self._parents(), steps))
            if self.is_settled:
                break
            quiet = quiet + 1 if len(self._by_path) == ways else 0
            leads = self._heard()
        self.exhausted = self.is_settled or quiet >= self._patience

    @property
    def is_settled(self) -> bool:
        return self.knows_a_fault and self.trial.member.ends_at_a_fault

    @property
    def _patience(self) -> int:
        return _QUIET_BATCHES_NEAR_A_SURVIVOR if self.survivors else _QUIET_BATCHES

    def _is_in_time(self) -> bool:
        return time.monotonic() < self._deadline

    def _run(self, scenarios: list[Scenario]) -> list[Pair]:
        pairs = self.bench.compare(scenarios)
        for pair in self._keep(pairs, is_found=True):
            self.pioneers.append(pair)
            if pair.new.kind == "returned":
                self._unswept.append(_up_to_focus(pair))
                self._share(pair)
        return pairs

    def _run_led(self, scenarios: list[Scenario]) -> list[Pair]:
        """These runs become no parents, so what the seed decides stays as it is."""
        pairs = self.bench.compare(scenarios)
        self.led += pairs
        return pairs

    def _parents(self) -> Iterator[Scenario]:
        groups = list(self._by_path.values())
        while groups:
            if self._favored and self.random.random() < 0.3:
                yield self.random.choice(self._favored)
            else:
                yield self.random.choice(self.random.choice(groups)).scenario

    def _varied(self, parents: Iterator[Scenario], steps: int = _STEPS_PER_BATCH) -> list[Scenario]:
        return self._untried(((parent, self._draw(parent)) for parent in parents), steps)

    def _edges(self, parents: Iterable[Scenario], steps: int = _STEPS_PER_BATCH) -> list[Scenario]:
        edges = ((parent, each) for parent in parents for each in self.varier.at_the_edges(parent))
        return self._untried(edges, steps) if self._tries_edges else []

    def _untried(self, children: Iterator[tuple[Scenario, Scenario]], steps: int) -> list[Scenario]:
        """A child owes itself to the lead that its parent came from."""
        fresh = []
        for parent, scenario in children if steps > 0 else ():
            steps -= _steps(scenario)
            if (text := to_text(scenario)) not in self._tried:
                self._tried.add(text)
                fresh.append(scenario)
                if self._origins and (lead := self._origins.get(to_text(parent))):
                    self._origins[text] = lead
            if steps <= 0:
                break
        return fresh

    def _keep(self, pairs: list[Pair], *, is_found: bool = False) -> list[Pair]:
        """The runs that took a new way."""
        pioneers = []
        for pair in pairs:
            kinds = {step.kind for step in (*pair.before.steps, *pair.after.steps)}
            if kinds & {"hung", "crashed"} or pair.after.steps[0].kind == "unusable":
                continue
            entry = callee_of(pair.scenario[0])
            path = (entry, pair.after.reached, pair.differs, pair.new.kind, pair.new.type)
            if path not in self._by_path:
                pioneers.append(pair)
            group = self._by_path.setdefault(path, [])
            # Variations of a refused input are mostly refused too.
            if len(group) < (25 if not is_found else 4 if pair.new.kind == "returned" else 1):
                group.append(pair)
        return pioneers

    def _share(self, pair: Pair) -> None:
        if self._shared < _MOST_SHARED_INPUTS and not self._is_heard(pair.scenario):
            self._shared += 1
            publish_input(self.trial, self.bench, pair.scenario, pair.after)

    def _is_heard(self, scenario: Scenario) -> bool:
        lead = self._origins.get(text := to_text(scenario))
        return lead is not None and lead.data == text

    def _heard(self) -> list[Lead]:
        keys = {"", *(function.key for function in self.bench.functions)}
        heard = self.trial.exchange.heard()
        leads = [lead for lead in heard if lead.function in keys and lead.kind != "literal"]
        self.knows_a_fault |= any(
            lead.kind == "counterexample" and not lead.is_from_another_patch for lead in leads
        )
        return leads

    def _from_leads(self, leads: list[Lead]) -> list[Scenario]:
        """The others' inputs as they are, then inputs around whatever is suspicious."""
        inputs: list[Scenario] = []
        suspects: list[Scenario] = []
        for lead in leads:
            aimed = self._reaching(lead) if lead.kind == "survivor" else self._input_of(lead)
            inputs += aimed if lead.kind != "survivor" else []
            suspects += aimed if lead.kind != "input" else []
        inputs = self._untried(((each, each) for each in inputs), _STEPS_PER_BATCH)
        if not suspects:
            return inputs
        self._favored += suspects
        steps = min(_STEPS_PER_BATCH, 120 * len(suspects)) // 2
        chosen = iter(lambda: self.random.choice(suspects), None)
        return inputs + self._edges(suspects, steps) + self._varied(chosen, steps)

    def _input_of(self, lead: Lead) -> list[Scenario]:
        if lead.kind == "input" and str(lead.data) in self._tried:
            return []
        with suppress(ValueError, TypeError, RecursionError):
            return self._follow(lead, list(filter(None, [from_text(str(lead.data))])))
        return []

    def _reaching(self, survivor: Lead) -> list[Scenario]:
        """Inputs that run its line. Those on which the patch differs from the base come first."""
        self.survivors.append(survivor)
        path = survivor.function.partition("::")[0]
        if path not in self.bench.lab.change.watched:
            return []
        place = self.bench.lab.change.place(path, survivor.line or 0)
        pairs = [pair for pair in self.representatives if place in pair.after.reached]
        pairs.sort(key=lambda p: (to_text(p.scenario) in self._origins, not p.differs))
        return self._follow(survivor, [pair.scenario for pair in pairs[:_INPUTS_PER_SURVIVOR]])

    def _follow(self, lead: Lead, scenarios: list[Scenario]) -> list[Scenario]:
        for scenario in scenarios:
            self.trial.exchange.follow(lead)
            self._origins[to_text(scenario)] = lead
        return scenarios


def _up_to_focus(pair: Pair) -> Scenario:
    return pair.scenario[: pair.focus + 1]


def _steps(scenario: Scenario) -> int:
    return len(scenario) + _STEPS_PER_SCENARIO
