"""Each repository's board. Only the coordinator writes one, a request at a time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from swarm_service.board.model import Board
from swarm_service.store.connection import Connection

_BOARDS = "swarm:boards"
_CURSOR_SECONDS = 30 * 86400
_LOCKS: dict[str, threading.RLock] = {}


class Boards:
    def __init__(self, redis: Connection) -> None:
        self._redis = redis

    def names(self) -> list[str]:
        return sorted(name.decode() for name in self._redis.hkeys(_BOARDS))

    def load(self, repository: str) -> Board:
        stored = self._redis.hget(_BOARDS, repository)
        return Board.model_validate_json(stored) if stored else Board()

    @contextmanager
    def changing(self, repository: str) -> Iterator[Board]:
        """Nothing is saved if the block raises."""
        with _LOCKS.setdefault(repository, threading.RLock()):
            board = self.load(repository)
            yield board
            self._redis.hset(_BOARDS, repository, board.model_dump_json())


class Cursor:
    """How far one reader has got in a list of events or messages."""

    def __init__(self, redis: Connection, name: str) -> None:
        self._redis = redis
        self._key = f"swarm:cursor:{name}"

    def get(self) -> int:
        return int(self._redis.get(self._key) or 0)

    def set(self, position: int) -> None:
        self._redis.set(self._key, position, ex=_CURSOR_SECONDS)
