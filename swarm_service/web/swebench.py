"""The view of a SWE-bench run: the systems side by side, and then each instance."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from swarm_service.api.routes.swebench import comparison_of
from swarm_service.api.services import Coordinator
from swarm_service.store.jobs import Job
from swarm_service.swebench.comparison import Comparison
from swarm_service.swebench.records import Result
from swarm_service.web.rows import paged
from swarm_service.web.visit import View, Visit


@dataclass(frozen=True)
class Cell:
    """`job` is the verification behind a judgement."""

    outcome: str
    reason: str = ""
    job: str | None = None


def _cell(result: Result, system: str) -> Cell:
    if judgement := result.judgements.get(system):
        outcome = "unjudged" if judgement.verdict == "error" else judgement.verdict
        return Cell(outcome, judgement.reason, judgement.job)
    grade = result.grades.get(system)
    return Cell(grade.status, grade.reason) if grade else Cell("missing")


@lru_cache(maxsize=4)
def _read(
    services: Coordinator, job: str, progress: str
) -> tuple[Comparison, dict[str, list[Cell]]]:
    """Thousands of files are read again only when `progress` has changed."""
    comparison = comparison_of(services, job)
    cells = {
        result.instance_id: [_cell(result, score.system) for score in comparison.scores]
        for result in comparison.instances
    }
    return comparison, cells


def swebench_view(visit: Visit, job: Job) -> View:
    comparison, cells = _read(visit.services, job.id, f"{job.status} {job.summary}")
    address = visit.address
    kinds = {
        name: {cell.outcome for cell in row}
        for name, row in cells.items()
        if address.q.strip().casefold() in name.casefold()
    }
    for outcomes in kinds.values():
        if len(outcomes) > 1:
            outcomes.add("systems_differ")
    counts = Counter(outcome for outcomes in kinds.values() for outcome in outcomes)
    names = [name for name in kinds if not address.outcome or address.outcome in kinds[name]]
    instances = paged(names, address.page, counts, len(kinds))
    return View("swebench.html", {"comparison": comparison, "cells": cells, "instances": instances})
