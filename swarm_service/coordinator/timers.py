"""Workflows' timers, by job and key."""

import heapq


class Timers:
    """One that was moved or stopped stays in the heap, and is skipped when it comes up."""

    def __init__(self, due: dict[tuple[str, str], float]) -> None:
        self._due = due
        self._rebuild()

    def __len__(self) -> int:
        return len(self._due)

    def set(self, job: str, key: str, due: float) -> None:
        self._due[job, key] = due
        heapq.heappush(self._heap, (due, job, key))
        if len(self._heap) > 2 * len(self._due) + 1000:
            self._rebuild()

    def stop(self, job: str, key: str) -> None:
        self._due.pop((job, key), None)

    def first(self) -> tuple[float, str, str]:
        while self._heap:
            due, job, key = self._heap[0]
            if self._due.get((job, key)) == due:
                return due, job, key
            heapq.heappop(self._heap)
        return float("inf"), "", ""

    def _rebuild(self) -> None:
        self._heap = sorted((due, job, key) for (job, key), due in self._due.items())
