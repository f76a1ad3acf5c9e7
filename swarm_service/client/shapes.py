"""What the coordinator answers, as plain dictionaries."""

from typing import Any, Literal, TypedDict

Priority = Literal["high", "normal", "low"]
Status = Literal["waiting", "running", "done", "failed", "cancelled"]


class Problem(TypedDict):
    kind: Literal["bad_input", "cannot_verify", "fault"]
    message: str


class Job(TypedDict):
    """`note` says why it waits, or why it was cancelled."""

    format: int
    id: str
    kind: str
    status: Status
    repository: str
    priority: Priority
    parent: str | None
    submitter: str
    created: float
    started: float | None
    ended: float | None
    summary: dict[str, Any]
    result: dict[str, Any]
    problem: Problem | None
    note: str


class Submitted(Job):
    """`reused` is true when the same work had been submitted before."""

    reused: bool


class JobEvent(TypedDict):
    index: int
    at: float
    name: str
    data: dict[str, Any]


class Worker(TypedDict):
    name: str
    version: str
    slots: dict[str, int]
    busy: dict[str, int]
    offers: list[str]
    draining: bool
    refusal: str


class Health(TypedDict):
    status: Literal["ok", "draining"]
    version: str
    workers: int
    open_jobs: int
