"""From an address to the markup of its view."""

import time
from functools import cache
from typing import Any

from swarm_service.api.boards import board_view
from swarm_service.api.services import Coordinator
from swarm_service.statistics import statistics
from swarm_service.store.batches import Batch, Batches
from swarm_service.store.boards import Boards
from swarm_service.store.learning import Learning
from swarm_service.store.tokens import Caller
from swarm_service.web import plots
from swarm_service.web.address import Address
from swarm_service.web.job_view import job_view
from swarm_service.web.rows import Rows
from swarm_service.web.shell import environment
from swarm_service.web.visit import View, Visit

_LISTS = {
    "verifications": ("verification",),
    "runs": ("run", "session", "agent"),
    "merges": ("merge",),
    "plans": ("plan",),
    "swebench": ("swebench",),
}
_BATCHES_SHOWN = 200
# A batch's caller speaks at least twice a minute, unless it was killed.
_SILENT_SECONDS = 120


@cache
def _rows(services: Coordinator) -> Rows:
    rows = Rows(services.redis)
    services.engine.observers.append(lambda turn: rows.note(turn.ledger.jobs))
    return rows


def render(services: Coordinator, caller: Caller, address: Address) -> str:
    visit = Visit(services, address, _rows(services).all())
    if address.job:
        view = job_view(visit)
    elif address.batch:
        view = _batch(visit)
    else:
        view = _TABS.get(address.view, _jobs)(visit)
    kind = view.values["job"].kind if address.job else None
    tab = next((tab for tab, kinds in _LISTS.items() if kind in kinds), address.view)
    shared: dict[str, Any] = {
        "address": address,
        "viewer": caller,
        "tab": "batches" if address.batch else tab,
        "awaiting": [row for row in visit.rows if row.awaits_approval],
        "flower": services.settings.flower_url.rstrip("/"),
    }
    return environment().get_template(view.template).render(shared | view.values)


def _jobs(visit: Visit) -> View:
    kinds = _LISTS[visit.address.view]
    rows = [
        row for row in visit.rows if row.kind in kinds and not (row.kind == "agent" and row.parent)
    ]
    return View("jobs.html", {"listing": visit.listing(rows)})


def _batch_state(batch: Batch) -> str:
    if sum(batch.verdicts.values()) >= batch.total:
        return "finished"
    return "stopped" if batch.ended or batch.updated < time.time() - _SILENT_SECONDS else "running"


def _batches(visit: Visit) -> View:
    words = visit.address.q.casefold().split()
    batches = [
        (batch, _batch_state(batch))
        for batch in Batches(visit.services.redis).newest(_BATCHES_SHOWN)
        if all(word in f"{batch.title} {batch.submitter}".casefold() for word in words)
    ]
    return View("batches.html", {"batches": batches})


def _batch(visit: Visit) -> View:
    batches = Batches(visit.services.redis)
    batch = batches.get(visit.address.batch)
    jobs = batches.jobs(batch.id)
    listing = visit.listing([row for row in visit.rows if row.id in jobs])
    return View("batch.html", {"batch": batch, "state": _batch_state(batch), "listing": listing})


def _board(visit: Visit) -> View:
    boards = Boards(visit.services.redis)
    # The repository with the newest job comes first.
    recent = dict.fromkeys(row.repository for row in visit.rows)
    known = set(boards.names())
    names = [*(name for name in recent if name in known), *sorted(known - recent.keys())]
    if not (name := visit.address.repository or next(iter(names), "")):
        return View("board.html", {"names": names, "board": None, "questions": ()})
    board, questions = board_view(visit.services, name), boards.load(name).open_questions
    return View("board.html", {"names": names, "board": board, "questions": questions})


def _learning(visit: Visit) -> View:
    learned = statistics(Learning(visit.services.redis), time.time())
    values = {"plots": plots.belief_plots(learned), "ticks": plots.TICKS, "agents": learned.agents}
    return View("learning.html", values)


def _farm(visit: Visit) -> View:
    engine = visit.services.engine
    return View("farm.html", {"workers": engine.workers(), "load": engine.load})


_TABS = {"batches": _batches, "board": _board, "learning": _learning, "farm": _farm}
