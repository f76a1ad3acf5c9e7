"""Feeding a batch to the coordinator, a bounded number of lines at a time."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus

from swarm_service.batch.herald import Herald
from swarm_service.batch.lines import BatchFile, Line, Place, as_fault_of_line
from swarm_service.batch.results import Outcome, Result, Results
from swarm_service.batch.rivals import Rivals
from swarm_service.client import ApiError, Busy, Client, Job, Submitted
from swarm_service.submitting.prepare import Preparer
from swarm_service.submitting.verification import check_ending
from verifiers.errors import BadInput, CannotVerify, SwarmError
from verifiers.record import digest

_FEWEST_OPEN, _MOST_OPEN, _OPEN_PER_SLOT = 32, 1000, 4
_COLLECT_SECONDS = 0.5
# The token or the version is refused, or the coordinator's disk is full.
_FATAL_TO_ALL = (HTTPStatus.UNAUTHORIZED, HTTPStatus.CONFLICT, HTTPStatus.INSUFFICIENT_STORAGE)


@dataclass(frozen=True)
class _Sent:
    number: int
    id: str
    advisory: bool
    key: str = ""


class BatchRunner:
    def __init__(self, client: Client, batch: BatchFile, results: Results, herald: Herald) -> None:
        self._client = client
        self._batch = batch
        self._results = results
        self._herald = herald
        self._preparer = Preparer(client)
        # Lines that say the same get one job.
        self._open: dict[str, list[_Sent]] = {}
        self._others_jobs: set[str] = set()
        self._first_line_by_id: dict[str, int] = {}

    def run(self, places: Sequence[Place]) -> Iterator[Result]:
        """Each line's result, as it comes."""
        for result in self._feed(places):
            self._herald.finished(result)
            yield result
        self._herald.tell(ended=True)

    def _feed(self, places: Sequence[Place]) -> Iterator[Result]:
        rivals = Rivals(self._batch, places, self._preparer)
        window, collected = self._window(), time.monotonic()
        for place in places:
            yield from self._take(place, rivals)
            while len(self._open) >= window:
                yield from self._collect()
                window = self._window()
            if time.monotonic() > collected + _COLLECT_SECONDS:
                yield from self._collect(0)
                collected = time.monotonic()
        while self._open:
            yield from self._collect()

    def cancel(self) -> None:
        self._client.patience = 0
        with suppress(SwarmError):
            # Newest first, so that no waiting job starts in the place of a cancelled one.
            for job in reversed(self._open):
                if job not in self._others_jobs:
                    self._client.cancel(job)
        self._herald.tell(ended=True)

    def _window(self) -> int:
        slots = sum(worker["slots"].get("verify", 0) for worker in self._client.workers())
        return min(_MOST_OPEN, max(_FEWEST_OPEN, _OPEN_PER_SLOT * slots))

    def _take(self, place: Place, rivals: Rivals) -> Iterator[Result]:
        line = self._batch.read(place)
        if (first := self._first_line_by_id.setdefault(line.id, line.number)) != line.number:
            problem = f"Line {first} already has the id {line.id!r}."
            line = Line(line.number, f"{line.id} (line {line.number})", problem=problem)
        sent = _Sent(line.number, line.id, line.advisory)
        try:
            if line.request is None:
                raise BadInput(line.problem)
            with as_fault_of_line():
                submission = {**self._preparer.prepare(line.request), "title": line.id}
                rivals.add_to(submission, line.request, place)
            sent = _Sent(line.number, line.id, line.advisory, digest(submission))
            if earlier := self._results.resume(sent.number, sent.id, sent.key, sent.advisory):
                yield earlier
                return
            while not (job := self._submit(submission)):
                yield from self._collect(5)
        except (BadInput, CannotVerify, ApiError) as error:
            if isinstance(error, ApiError) and error.status in _FATAL_TO_ALL:
                raise
            yield self._failure(sent, error)
            return
        if job["reused"] and job["id"] not in self._open:
            self._others_jobs.add(job["id"])
        self._open.setdefault(job["id"], []).append(sent)
        self._herald.submitted(job["id"])

    def _submit(self, submission: dict[str, object]) -> Submitted | None:
        """None while the farm's queue is full."""
        with suppress(Busy):
            return self._client.verify(submission, priority="low")
        return None

    def _collect(self, seconds: float = 25) -> Iterator[Result]:
        self._herald.tell()
        if not self._open:
            time.sleep(seconds)
            return
        for job in self._client.wait_any(list(self._open), seconds):
            self._others_jobs.discard(job["id"])
            for sent in self._open.pop(job["id"]):
                yield self._finish(sent, job)

    def _finish(self, sent: _Sent, job: Job) -> Result:
        try:
            check_ending(job)
        except SwarmError as error:
            return self._failure(sent, error, job["id"])
        content = self._client.send("GET", f"/v1/reports/{job['id']}")
        report = json.loads(content)
        return self._record(sent, report["verdict"], report["reason"], job["id"], content)

    def _failure(self, sent: _Sent, error: SwarmError, job: str | None = None) -> Result:
        """Such a line has a file too, so that none is left over from an earlier run."""
        verdict: Outcome = "invalid" if isinstance(error, BadInput) else "error"
        reason = str(error).encode(errors="replace").decode()
        stub = {"format": 1, "id": job, "verdict": "error", "reason": reason, "findings": ()}
        return self._record(sent, verdict, reason, job, json.dumps(stub).encode())

    def _record(
        self, sent: _Sent, verdict: Outcome, reason: str, job: str | None, report: bytes
    ) -> Result:
        result = Result(
            line=sent.number,
            id=sent.id,
            verdict=verdict,
            reason=reason,
            report=self._results.report_path(sent.id),
            job=job,
            advisory=sent.advisory,
            key=sent.key,
        )
        self._results.add(result, report)
        return result
