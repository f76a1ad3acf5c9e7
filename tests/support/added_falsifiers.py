"""Two falsifier types, as another package would add them. Each needs the other to be running."""

import time

from verifiers.falsifiers import FalsifierType
from verifiers.findings import Finding, Outcome
from verifiers.leads import Lead

SCOUT = FalsifierType("scout", "behavior", "scan", __name__)
DIGGER = FalsifierType("digger", "behavior", "scan", __name__)


def run(trial):
    is_scout = trial.member.falsifier == "scout"
    if is_scout:
        _next_lead(trial)
        _publish(trial, "counterexample", 4242)
        return _outcome("scout", 4242)
    _publish(trial, "input", 1)
    lead = _next_lead(trial)
    trial.exchange.follow(lead)
    return _outcome("digger", lead.data + 1, steered_by=(lead.id,))


def _publish(trial, kind, number):
    lead = Lead(kind=kind, source="", function="f", summary=f"f({number})", data=number)
    trial.exchange.publish(lead)


def _next_lead(trial):
    deadline = time.monotonic() + 120
    while not (leads := trial.exchange.heard()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return leads[0]


def _outcome(name, number, **fields):
    finding = Finding(
        layer="behavior",
        falsifier=name,
        severity="medium",
        effect="review",
        message=f"f({number}) fails",
        cause=name,
        evidence={"input": number},
        **fields,
    )
    return Outcome(findings=(finding,), measured={"inputs": 1})
