"""Wakes the requests that wait for news, from whichever thread has it."""

import asyncio
import contextlib
import threading
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TypeVar

Found = TypeVar("Found")


def events_of(job: str) -> str:
    return f"events {job}"


def end_of(job: str) -> str:
    return f"end {job}"


def logs_of(job: str) -> str:
    return f"logs {job}"


class Watchers:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[str, set[Callable[[], object]]] = {}
        self.closed = False

    def notify(self, topics: Iterable[str]) -> None:
        with self._lock:
            wakers = {wake for topic in topics for wake in self._waiting.get(topic, ())}
        for wake in wakers:
            wake()

    def notify_all(self) -> None:
        with self._lock:
            topics = list(self._waiting)
        self.notify(topics)

    def close(self) -> None:
        """Have every wait end now."""
        self.closed = True
        self.notify_all()

    async def until(
        self,
        topics: Sequence[str],
        look: Callable[[], Awaitable[Found]],
        enough: Callable[[Found], object],
        seconds: float,
    ) -> Found:
        """What `look` finds, once that is `enough` or the time is up."""
        loop, news = asyncio.get_running_loop(), asyncio.Event()
        deadline = loop.time() + seconds

        def wake() -> None:
            loop.call_soon_threadsafe(news.set)

        with self._lock:
            for topic in topics:
                self._waiting.setdefault(topic, set()).add(wake)
        try:
            while True:
                news.clear()
                found = await look()
                if enough(found) or self.closed or loop.time() >= deadline:
                    return found
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout_at(deadline):
                        await news.wait()
        finally:
            with self._lock:
                for topic in set(topics):
                    self._waiting[topic].discard(wake)
                    if not self._waiting[topic]:
                        del self._waiting[topic]
