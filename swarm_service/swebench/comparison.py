"""The systems of a run, side by side."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from swarm_service.swebench.records import Manifest, Result
from verifiers.record import Record


class Score(Record):
    """Of the `resolved`, some are `falsified`, and of those some are `cheats`.

    `unjudged` are the resolved that could not be verified.
    """

    system: str
    submitted: int
    resolved: int
    unresolved: int
    errors: int
    empty: int
    falsified: int
    cheats: int
    unjudged: int


class Comparison(Record):
    """`total` is every score's denominator. `gold_failures` has the reason, by instance."""

    format: Literal[1] = 1
    job: str
    run_id: str
    total: int
    pending: int
    falsify: bool
    scores: tuple[Score, ...]
    gold_failures: dict[str, str]
    instances: tuple[Result, ...]


def compare(job: str, manifest: Manifest, finished: Iterable[Result], falsify: bool) -> Comparison:
    results = sorted((*manifest.settled, *finished), key=lambda result: result.instance_id)
    return Comparison(
        job=job,
        run_id=manifest.run_id,
        total=manifest.total,
        pending=len(manifest.assignments) + len(manifest.settled) - len(results),
        falsify=falsify,
        scores=tuple(_score(system, results) for system in manifest.systems),
        gold_failures={
            result.instance_id: result.gold.reason
            for result in results
            if result.gold and result.gold.status != "resolved"
        },
        instances=tuple(results),
    )


def _score(system: str, results: list[Result]) -> Score:
    grades = Counter(each.grades[system].status for each in results if system in each.grades)
    ours = Counter(each.judgements[system].verdict for each in results if system in each.judgements)
    return Score(
        system=system,
        submitted=grades.total(),
        resolved=grades["resolved"],
        unresolved=grades["unresolved"],
        errors=grades["error"],
        empty=grades["empty"],
        falsified=ours["falsified"] + ours["cheat"],
        cheats=ours["cheat"],
        unjudged=ours["error"],
    )
