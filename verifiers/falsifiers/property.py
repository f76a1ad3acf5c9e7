"""Tries to show that a changed function crashes, hangs or breaks its type contract."""

from functools import partial
from random import Random

from pydantic import JsonValue

from verifiers.findings import Outcome
from verifiers.search import crashes
from verifiers.search.annotations import inferred, plain_values
from verifiers.search.bench import Bench, on_each_bench
from verifiers.search.collateral import under_refactor
from verifiers.search.exploring import Explorer
from verifiers.search.seeds import decoded
from verifiers.search.slots import Argument
from verifiers.search.watching import Watch
from verifiers.trial import Trial
from verifiers.values import Call, Scenario, Value, replaced

_BATCHES, _DRAWN_IN_SHARE, _DRAWN_IN_SEARCH, _MOST_TYPES = 2, 25, 200, 5
_SIGNALS = (
    *(crashes.crash, crashes.void_result, crashes.leaked_error, crashes.broken_contract),
    under_refactor,
)


def run(trial: Trial) -> Outcome:
    return on_each_bench(trial, partial(_search, trial))


def _search(trial: Trial, bench: Bench) -> Outcome:
    first = [pair for _, pair in bench.baseline] + bench.compare(_from_annotations(bench))
    drawer = _Drawer(trial, bench)
    explorer = Explorer(trial, bench, drawer.draw)
    watch = Watch(explorer, [partial(signal, bench) for signal in _SIGNALS])
    for pairs in explorer.batches(_BATCHES + min(len(bench.functions) // 3, 2), first):
        watch.look_at(pairs)
    return Outcome(
        findings=tuple(watch.findings.values()),
        measured={"inputs": len(first) and bench.runs},
        unmeasured=watch.gaps(),
        exhausted=explorer.exhausted,
    )


def _from_annotations(bench: Bench) -> list[Scenario]:
    """Calls of the public changed functions, which no test needs to have made."""
    scenarios: list[Scenario] = []
    for function in bench.functions:
        call = decoded(entry) if (entry := bench.recorded.entries.get(function.key)) else None
        required = [
            (each, plain_values(each.annotation))
            for each in bench.slots.signature(call).parameters
            if each.required and each.kind not in ("rest", "options")
        ]
        for turn in range(4) if isinstance(call, Call) and all(v for _, v in required) else ():
            assert isinstance(call, Call)
            given = [(each, values[turn % len(values)]) for each, values in required]
            named = tuple((each.name, value) for each, value in given if each.kind == "keyword")
            arguments = tuple(value for each, value in given if each.kind != "keyword")
            scenarios.append((Call(call.callee, arguments, named),))
    return scenarios


class _Drawer:
    """Puts values from the language's property-testing tool into scenarios that run."""

    def __init__(self, trial: Trial, bench: Bench) -> None:
        self.bench, self.member = bench, trial.member
        self.random = Random(trial.member.seed)
        self.drawn: dict[str, list[Value]] = {}

    def draw(self, scenario: Scenario) -> Scenario:
        arguments = self.bench.slots.arguments(scenario)
        count = min(len(arguments), self.random.choice((1, 1, 2)))
        chosen = sorted(self.random.sample(arguments, count), key=lambda a: -len(a.position))
        for argument in chosen:
            if values := self._values(argument):
                scenario = replaced(scenario, argument.position, self.random.choice(values))
        return scenario

    def _values(self, argument: Argument) -> list[Value]:
        tested = self.bench.slots.accepted.get(argument.slot) or [argument.value]
        annotation: JsonValue = argument.parameter.annotation or inferred(tested)
        key, lab = str(annotation), self.bench.lab
        if key not in self.drawn and not (self.member.guaranteed and self._is_full()):
            count = _DRAWN_IN_SHARE if self.member.guaranteed else _DRAWN_IN_SEARCH
            (self.drawn[key],) = lab.language.draw(
                lab.workspace, [annotation], self.member.seed, count
            )
        known = [each for each in self.bench.known_values if type(each) is type(argument.value)]
        return [*self.drawn.get(key, ()), *known[:10]]

    def _is_full(self) -> bool:
        return sum(map(bool, self.drawn.values())) >= _MOST_TYPES
