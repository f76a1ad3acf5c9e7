"""A job's live events, and its tasks' logs."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from swarm_service.api.access import Reader, WorkerCaller
from swarm_service.api.services import Coordinator, Services
from swarm_service.api.waiting import Offset, Wait
from swarm_service.coordinator.watchers import end_of, events_of, logs_of
from swarm_service.store.jobs import JobEvent
from verifiers.record import Record
from verifiers.secrets import mask

router = APIRouter(tags=["jobs"])

_PAGE = 1000
_KEEP_ALIVE = 15


class EventPage(Record):
    """With `ended`, no event follows these."""

    events: list[JobEvent]
    ended: bool


async def _page(services: Coordinator, job: str, start: int, wait: float) -> EventPage:
    def look() -> EventPage:
        # In this order, or a job could end between the two reads and its last events be missed.
        ended = bool(services.jobs.not_open([job]))
        events = services.jobs.events(job, start, _PAGE)
        return EventPage(events=events, ended=ended and len(events) < _PAGE)

    return await services.engine.watchers.until(
        [events_of(job)],
        lambda: run_in_threadpool(look),
        lambda page: page.events or page.ended,
        wait,
    )


@router.get("/v1/jobs/{job}/events")
async def job_events(
    job: str, _: Reader, services: Services, start: Offset = 0, wait: Wait = 0
) -> EventPage:
    """The events from index `start` on, waiting for the first."""
    found = await run_in_threadpool(services.jobs.get, job)
    return await _page(services, found.id, start, wait)


@router.get(
    "/v1/jobs/{job}/stream",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def stream_events(
    job: str,
    _: Reader,
    services: Services,
    start: Offset = 0,
    last_event_id: Annotated[int | None, Header(ge=0, le=2**40)] = None,
) -> StreamingResponse:
    """The same events as server-sent events, until the job ends."""
    found = await run_in_threadpool(services.jobs.get, job)

    async def lines(position: int) -> AsyncIterator[str]:
        while not services.engine.watchers.closed:
            page = await _page(services, found.id, position, _KEEP_ALIVE)
            entries = (f"id: {e.index}\ndata: {e.model_dump_json()}\n\n" for e in page.events)
            yield "".join(entries) or ":\n\n"
            position += len(page.events)
            if page.ended:
                return

    first = start if last_event_id is None else last_event_id + 1
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(lines(first), media_type="text/event-stream", headers=headers)


@router.get("/v1/jobs/{job}/logs")
def list_logs(job: str, _: Reader, services: Services) -> dict[str, int]:
    """The size of each task's log, by the task's key."""
    return services.logs.sizes(services.jobs.get(job).id)


@router.get(
    "/v1/jobs/{job}/log", response_class=Response, responses={200: {"content": {"text/plain": {}}}}
)
async def read_log(
    job: str, key: str, _: Reader, services: Services, offset: Offset = 0, wait: Wait = 0
) -> Response:
    """Up to a mebibyte of a task's log from byte `offset` on, waiting for the first byte."""
    name = (await run_in_threadpool(services.jobs.get, job)).id

    def look() -> tuple[bool, bytes]:
        return bool(services.jobs.not_open([name])), services.logs.read(name, key, offset)

    topics = [logs_of(name), end_of(name)]
    watchers = services.engine.watchers
    _ended, content = await watchers.until(topics, lambda: run_in_threadpool(look), any, wait)
    return Response(content, media_type="text/plain", headers={"X-Content-Type-Options": "nosniff"})


@router.post("/v1/jobs/{job}/log", status_code=204)
async def append_log(
    job: str, key: str, request: Request, _: WorkerCaller, services: Services
) -> None:
    """Add the body to a task's log."""
    text = (await request.body()).decode(errors="replace")

    def append() -> None:
        name = services.jobs.get(job).id
        services.logs.append(name, key, mask(text).encode())
        services.engine.watchers.notify([logs_of(name)])

    await run_in_threadpool(append)
