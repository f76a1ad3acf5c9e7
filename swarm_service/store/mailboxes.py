"""Messages between workers and their chair. Those of the last 30 days are kept."""

import threading

from swarm_service.store.connection import Connection
from swarm_service.workflows.session.request import Message
from verifiers.errors import BadInput

MOST_UNREAD = 1000
_KEPT_SECONDS = 30 * 86400
_READ_KEPT = 200
_PAGE = 50
_LOCK = threading.Lock()


class Mailboxes:
    def __init__(self, redis: Connection, repository: str) -> None:
        self._redis = redis
        self._prefix = f"swarm:mail:{repository}"

    def check_room(self, address: str) -> None:
        if self._redis.llen(f"{self._prefix}:new:{address}") >= MOST_UNREAD:
            raise BadInput(f"A recipient has {MOST_UNREAD:,} unread messages, which is the limit.")

    def deliver(self, address: str, message: Message) -> None:
        """A message with the same id goes to one address once."""
        unread, sent = (
            f"{self._prefix}:new:{address}",
            f"{self._prefix}:sent:{address}:{message.id}",
        )
        with _LOCK, self._redis.pipeline() as writes:
            if not self._redis.exists(sent):
                writes.rpush(unread, message.model_dump_json()).expire(unread, _KEPT_SECONDS)
                writes.set(sent, 1, ex=86400).execute()

    def take(self, address: str) -> list[Message]:
        """The oldest unread messages, which then count as read."""
        unread, read = f"{self._prefix}:new:{address}", f"{self._prefix}:read:{address}"
        with _LOCK, self._redis.pipeline() as writes:
            if texts := self._redis.lrange(unread, 0, _PAGE - 1):
                writes.ltrim(unread, len(texts), -1).rpush(read, *texts)
                writes.ltrim(read, -_READ_KEPT, -1).expire(read, _KEPT_SECONDS).execute()
        return [Message.model_validate_json(text) for text in texts]

    def already_read(self, address: str) -> list[Message]:
        texts = self._redis.lrange(f"{self._prefix}:read:{address}", 0, -1)
        return [Message.model_validate_json(text) for text in texts]
