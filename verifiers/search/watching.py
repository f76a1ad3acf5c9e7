"""Applies signals to runs, and confirms and shrinks what they point at."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

from verifiers.findings import Finding, Unmeasured
from verifiers.search.evidence import Objection, report
from verifiers.search.exploring import Explorer
from verifiers.search.pairs import Pair
from verifiers.search.shrinking import proven
from verifiers.search.slots import callee_of
from verifiers.values import to_text

Signal = Callable[[Pair], Objection | None]
_MOST_TRIES, _MOST_SWEEPS, _EDGES_PER_SWEEP = 3, 6, 40


class Watch:
    def __init__(self, explorer: Explorer, signals: Sequence[Signal]) -> None:
        self.explorer, self.bench, self.signals = explorer, explorer.bench, signals
        self.findings: dict[str, Finding] = {}
        self._tries: Counter[tuple[str, str]] = Counter()
        self._entered: set[str] = set()
        self._swept: set[object] = set()

    @property
    def has_objected(self) -> bool:
        return any(finding.effect != "note" for finding in self.findings.values())

    def look_at(self, pairs: Sequence[Pair]) -> None:
        self._entered.update(each.key for each in self.bench.reached(p.after for p in pairs))
        for signal in self.signals:
            suspects = [found for pair in pairs if (found := signal(pair))]
            for suspect in sorted(suspects, key=lambda each: len(to_text(each.pair.scenario))):
                self._pursue(signal, suspect)

    def look_around(self, pairs: Sequence[Pair]) -> None:
        """Faults sit beside differences, so each new kind of those has its boundaries tried."""
        for pair in sorted(pairs, key=lambda each: len(each.scenario)):
            kind = (callee_of(pair.scenario[pair.focus]), pair.old.type, pair.new.type)
            if pair.differs and kind not in self._swept and len(self._swept) < _MOST_SWEEPS:
                self._swept.add(kind)
                edges = self.explorer.varier.at_the_edges(
                    pair.scenario[: pair.focus + 1], rare=True
                )
                self.look_at(self.bench.compare(list(islice(edges, _EDGES_PER_SWEEP))))

    def _pursue(self, signal: Signal, suspect: Objection) -> None:
        subject = suspect.kind, self.bench.place(suspect.pair.after)[0].key
        if self._tries[subject] >= _MOST_TRIES:
            return
        self._tries[subject] += 1

        def shows(pair: Pair) -> bool:
            found = signal(pair)
            return found is not None and found.kind == suspect.kind

        pair = proven(self.bench, suspect.pair, shows)
        if found := pair and signal(pair):
            self._tries[subject] = _MOST_TRIES
            self.add(replace(found, steered_by=self.explorer.steered_by(suspect.pair.scenario)))

    def add(self, objection: Objection) -> None:
        finding = report(self.explorer.trial, self.bench, objection)
        self.findings.setdefault(finding.cause, finding)
        self.explorer.knows_a_fault |= finding.effect != "note"

    def gaps(self) -> tuple[Unmeasured, ...]:
        """The functions that no input entered, and why."""
        lab = self.bench.lab
        tested = set[int]().union(*(each.reached for each in lab.patch_survey.results.values()))
        return tuple(
            Unmeasured(
                subject=function.key,
                reason="the tests reach it only with arguments that cannot be built again"
                if any(place in lab.change.places(function) for place in tested)
                else "no test reaches it, and it cannot be called from its annotations alone",
            )
            for function in self.bench.functions
            if function.key not in self._entered and not function.is_module_level
        )
