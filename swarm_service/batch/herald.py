"""Telling the coordinator how far a batch is, so that the web page can show it."""

import os
import time
from collections import Counter
from contextlib import suppress

from swarm_service.batch.results import Result
from swarm_service.client import Client
from verifiers.errors import SwarmError

_LONGEST_SILENCE = 20


class Herald:
    def __init__(self, client: Client, title: str, total: int) -> None:
        self._client = client
        title = title.encode(errors="replace").decode()[:200]
        self._constant = {"key": os.urandom(8).hex(), "title": title, "total": total}
        self._verdicts: Counter[str] = Counter()
        self._untold: set[str] = set()
        self._began = time.monotonic()
        self._told = float("-inf")

    def submitted(self, job: str) -> None:
        self._untold.add(job)

    def finished(self, result: Result) -> None:
        self._verdicts[result.verdict] += 1
        self._untold.update(filter(None, [result.job]))

    def tell(self, *, ended: bool = False) -> None:
        now = time.monotonic()
        if ended or self._untold or now > self._told + _LONGEST_SILENCE:
            self._told = now
            news = {"verdicts": self._verdicts, "jobs": [*self._untold], "ended": ended}
            # A batch does not fail for want of an audience.
            with suppress(SwarmError):
                progress = {**self._constant, **news, "seconds": now - self._began}
                self._client.post("/v1/batches", progress)
                self._untold.clear()
