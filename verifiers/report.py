"""The record of one verification, as `swarm verify --json` prints it."""

from datetime import datetime
from typing import Literal

from verifiers.findings import Finding, Layer, Unmeasured
from verifiers.record import Record

Verdict = Literal["accept", "reject", "review", "error"]
Status = Literal["pass", "warn", "fail", "unmeasured", "error"]


class Subject(Record):
    """What was verified. `base` and `tree` are git trees."""

    repository: str
    title: str
    goal: str = ""
    base: str
    tree: str
    base_commit: str | None = None
    head_commit: str | None = None
    agent: str | None = None
    policy_digest: str


class Risk(Record):
    score: float
    reasons: tuple[str, ...] = ()


class FalsifierReport(Record):
    status: Status
    summary: str
    measured: dict[str, int] = {}
    unmeasured: tuple[Unmeasured, ...] = ()
    listed: dict[str, tuple[str, ...]] = {}


class LayerReport(Record):
    status: Status
    summary: str
    score: float | None = None
    falsifiers: dict[str, FalsifierReport] = {}


class MutationReport(Record):
    score: float | None
    tried: int
    killed: int
    equivalent: int = 0


class Span(Record):
    """One task on one worker. Times are seconds from the start of the verification."""

    key: str
    name: str
    targets: tuple[str, ...] = ()
    worker: str
    started: float
    ended: float
    cpu_seconds: float = 0
    findings: tuple[str, ...] = ()


class Steering(Record):
    """The member `follower` changed its aim because of a lead from the member `source`."""

    lead: str
    summary: str
    source: str
    follower: str
    findings: tuple[str, ...] = ()


class Report(Record):
    format: Literal[1] = 1
    id: str
    verdict: Verdict
    reason: str
    composite: float
    sandbox: str
    subject: Subject
    risk: Risk
    layers: dict[Layer, LayerReport]
    mutation: MutationReport | None = None
    findings: tuple[Finding, ...] = ()
    notices: tuple[str, ...] = ()
    # False when `--only`, a deferred part of the suite or an early end left checks out.
    complete: bool
    seed: int
    created: datetime
    seconds: float
    timeline: tuple[Span, ...] = ()
    steering: tuple[Steering, ...] = ()
