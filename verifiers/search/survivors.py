"""Looks for an input that tells a surviving mutant from the patch."""

from collections.abc import Sequence

from pydantic import JsonValue

from verifiers.findings import Finding
from verifiers.languages.language import Expectation
from verifiers.languages.session import Mutant, Replay
from verifiers.search.bench import Bench
from verifiers.search.pairs import Pair, described, gist
from verifiers.values import Scenario, to_text

_MOST_INPUTS, _FEWEST_FOR_EQUIVALENCE = 250, 25

Runs = Sequence[tuple[Scenario, Replay]]


def reaching(bench: Bench, mutant: Mutant, runs: Runs) -> Runs:
    place = bench.lab.change.place(mutant.path, mutant.line)
    return [run for run in runs if mutant.unit is None or place in run[1].reached][:_MOST_INPUTS]


def exposing(bench: Bench, mutant: Mutant, runs: Runs) -> Pair | None:
    """The patch as `before`, and the mutant as `after`."""
    patched = bench.lab.patched
    for part in (runs[:20], runs[20:]):
        replays = bench.run(patched, [scenario for scenario, _ in part], mutant=mutant)
        pairs = [Pair(each, old, new) for (each, old), new in zip(part, replays, strict=True)]
        differing = [pair.scenario[: pair.focus + 1] for pair in pairs if pair.differs]
        for scenario in sorted(differing, key=lambda each: len(to_text(each)))[:2]:
            (new,) = bench.run(patched, [scenario], mutant=mutant, isolated=True)
            steady = bench.steady(scenario, patched)
            if steady and (pair := Pair(scenario, steady[0], new)).differs:
                return pair
    return None


def could_tell(bench: Bench, mutant: Mutant, runs: Runs) -> bool:
    """Whether these inputs are many, and show enough of the code, for silence to mean something.

    Every input runs a module's own statements, which says nothing of who uses their values.
    """
    function = next(each for each in bench.functions if each.key == mutant.function)
    inside = [replay for _, replay in runs if function in bench.reached([replay])]
    results = {tuple(map(gist, replay.steps)) for replay in inside}
    return len(inside) >= _FEWEST_FOR_EQUIVALENCE and len(results) > 1


def survivor(mutant: Mutant, why: str = "", exposed: tuple[Bench, Pair] | None = None) -> Finding:
    evidence: dict[str, JsonValue] = {"diff": f"- {mutant.before[:300]}\n+ {mutant.after[:300]}"}
    if exposed:
        lab, pair = exposed[0].lab, exposed[1]
        expected = [Expectation(pair.focus, pair.old)]
        name = f"line_{mutant.line}"
        evidence |= {
            "input": "\n".join(lab.language.script(pair.scenario).steps),
            "output": f"The patch gives {described(pair.old)}\nThe mutant {described(pair.new)}",
            "test": lab.language.written_test(lab.workspace, name, pair.scenario, expected),
        }
    return Finding(
        layer="regression",
        falsifier="mutation",
        severity="low",
        effect="note",
        path=mutant.path,
        line=mutant.start,
        message=why or f"No test notices this line as: {mutant.after[:120]}",
        cause=f"mutant:{mutant.function}:{mutant.before}:{mutant.after}",
        evidence=evidence,
    )
