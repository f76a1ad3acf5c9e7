"""Leads between running members: pub/sub for speed, and a stream for those who were not there."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, cast

from redis import Redis, RedisError
from redis.client import PubSub

from swarm_service.workflows.verification.messages import Followed
from verifiers.leads import EARLIER_PATCH, Lead
from verifiers.masking import masked
from verifiers.record import digest

MOST_LEADS_PER_MEMBER = 300
LARGEST_LEAD_BYTES = 16_000
COUNTEREXAMPLES_PER_FUNCTION = 20

_STREAM_SECONDS = 6 * 3600
_COUNTEREXAMPLE_SECONDS = 180 * 86400


def leads_key(job: str) -> str:
    """The name of both the channel and the stream."""
    return f"swarm:leads:1:{job}"


class RedisExchange:
    """One member's end. Leads are only hints, so a Redis fault loses them and fails nothing.

    `earlier` are leads to hear before any other, and is read only if the member listens.
    """

    def __init__(self, redis: Redis, job: str, member: str, earlier: Iterable[Lead] = ()) -> None:
        self._redis = redis
        self._key = leads_key(job)
        self._member = member
        self._earlier = iter(earlier)
        self._subscription: PubSub | None = None
        self._known: set[str] = set()
        self._published: set[str] = set()
        self._followed: dict[str, Followed] = {}

    @property
    def followed(self) -> tuple[Followed, ...]:
        return tuple(self._followed.values())

    def publish(self, lead: Lead) -> None:
        is_routine = lead.kind == "input"
        room = MOST_LEADS_PER_MEMBER // 2 if is_routine else MOST_LEADS_PER_MEMBER
        if len(self._published) >= room:
            return
        lead = masked(lead.model_copy(update={"source": self._member}))
        content = lead.model_dump_json()
        if lead.id in self._published or len(content) > LARGEST_LEAD_BYTES:
            return
        self._published.add(lead.id)
        self._known.add(lead.id)
        with suppress(RedisError), self._redis.pipeline() as pipeline:
            pipeline.xadd(self._key, {"lead": content})
            pipeline.expire(self._key, _STREAM_SECONDS)
            pipeline.publish(self._key, content)
            pipeline.execute()

    def heard(self) -> Sequence[Lead]:
        news = []
        try:
            for lead in self._arrivals():
                if lead.id not in self._known and lead.source != self._member:
                    self._known.add(lead.id)
                    news.append(lead)
        except RedisError:
            self.close()
        return news

    def follow(self, lead: Lead) -> None:
        self._followed[lead.id] = Followed(lead=lead.id, summary=lead.summary, source=lead.source)

    def close(self) -> None:
        if self._subscription:
            self._subscription.close()
        self._subscription = None

    def _arrivals(self) -> Iterator[Lead]:
        yield from self._earlier
        if self._subscription is None:
            self._subscription = self._redis.pubsub()
            self._subscription.subscribe(self._key)
            yield from published_leads(self._redis, self._key)
        while message := self._subscription.get_message():
            # Redis confirms again after each silent reconnection. What came before a
            # confirmation was not sent to us, but is in the stream.
            if message["type"] == "subscribe":
                yield from published_leads(self._redis, self._key)
            elif message["type"] == "message":
                yield Lead.model_validate_json(message["data"])


def published_leads(redis: Redis, key: str) -> list[Lead]:
    entries = cast(list[Any], redis.xrange(key))
    return [Lead.model_validate_json(fields[b"lead"]) for _, fields in entries]


def keep_counterexamples(redis: Redis, job: str, repository: str, now: float) -> None:
    """Keep the newest few for each function, to try on the next patch that changes it."""
    leads = published_leads(redis, leads_key(job))
    with redis.pipeline() as pipeline:
        for lead in leads:
            if lead.kind == "counterexample" and lead.function:
                key = _counterexamples_key(repository, lead.function)
                kept = lead.model_copy(update={"source": EARLIER_PATCH})
                pipeline.zadd(key, {kept.model_dump_json(): now})
                pipeline.zremrangebyrank(key, 0, -COUNTEREXAMPLES_PER_FUNCTION - 1)
                pipeline.expire(key, _COUNTEREXAMPLE_SECONDS)
        pipeline.execute()


def kept_counterexamples(redis: Redis, repository: str, functions: Sequence[str]) -> Iterator[Lead]:
    with redis.pipeline(transaction=False) as pipeline:
        for function in functions:
            pipeline.zrevrange(_counterexamples_key(repository, function), 0, -1)
        kept = pipeline.execute()
    yield from (Lead.model_validate_json(content) for contents in kept for content in contents)


def forget_leads(redis: Redis, job: str) -> None:
    redis.delete(leads_key(job))


def _counterexamples_key(repository: str, function: str) -> str:
    return f"swarm:counterexamples:1:{repository}:{digest(function)[:16]}"
