"""Git objects, blobs and the shelf: all that travels between machines besides records."""

import tempfile
from collections.abc import Iterator
from typing import IO, Annotated, Any

from fastapi import APIRouter, Body, Path, Query, Request, Response
from fastapi.responses import PlainTextResponse, StreamingResponse
from starlette.concurrency import run_in_threadpool

from swarm_service.api.access import AnyCaller, Uploader, WorkerCaller
from swarm_service.api.services import Coordinator, Services
from swarm_service.disk import check_room
from swarm_service.errors import NotFound
from swarm_service.store.mirrors import NAME

router = APIRouter(tags=["objects"])

Name = Annotated[str, Path(pattern=NAME)]
Ids = Annotated[str, Query(description="Full ids of trees or commits, with commas between.")]

_BYTES = "application/octet-stream"
_SENDS_BYTES: dict[int | str, dict[str, Any]] = {200: {"content": {_BYTES: {}}}}
_TAKES_BYTES = {
    "requestBody": {"content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}}}
}
_BLOCK = 2**20


def _split(ids: str) -> list[str]:
    return ids.split(",") if ids else []


def _check_room(services: Coordinator, request: Request) -> None:
    size = int(request.headers.get("content-length", 0))
    check_room(services.home, services.settings.min_free_disk + size)


@router.post("/v1/repositories/{name}/missing")
def missing_objects(
    name: Name, objects: Annotated[list[str], Body()], _: Uploader, services: Services
) -> list[str]:
    """Those of the git objects that the mirror lacks."""
    return services.mirrors.missing(name, objects)


@router.post("/v1/repositories/{name}/objects", status_code=204, openapi_extra=_TAKES_BYTES)
async def upload_objects(
    name: Name, roots: Ids, request: Request, _: Uploader, services: Services
) -> None:
    """Add a git pack, which with the mirror must hold all that `roots` reach."""
    _check_room(services, request)
    with tempfile.TemporaryFile(dir=services.home) as pack:
        async for block in request.stream():
            pack.write(block)
        pack.flush()
        await run_in_threadpool(services.mirrors.receive, name, pack, _split(roots), check=True)


@router.get("/v1/repositories/{name}/objects", response_class=Response, responses=_SENDS_BYTES)
def download_objects(
    name: Name, roots: Ids, _: Uploader, services: Services, have: Ids = ""
) -> Response:
    """A git pack of all that `roots` reach and `have` do not."""
    pack = tempfile.TemporaryFile(dir=services.home)  # noqa: SIM115 (the answer closes it)
    services.mirrors.pack(name, _split(roots), _split(have), pack)
    headers = {"Content-Length": str(pack.seek(0, 2))}
    return StreamingResponse(_blocks(pack), media_type=_BYTES, headers=headers)


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while block := file.read(_BLOCK):
            yield block


@router.post("/v1/blobs", response_class=PlainTextResponse, openapi_extra=_TAKES_BYTES)
async def put_blob(request: Request, _: Uploader, services: Services) -> str:
    """Store the body, and answer with its SHA-256."""
    _check_room(services, request)
    return await run_in_threadpool(services.blobs.put, await request.body())


@router.get("/v1/blobs/{name}", response_class=Response, responses=_SENDS_BYTES)
def get_blob(name: str, _: AnyCaller, services: Services) -> Response:
    return Response(services.blobs.get(name), media_type=_BYTES)


@router.get("/v1/shelf", response_class=Response, responses=_SENDS_BYTES)
def recall(key: str, _: WorkerCaller, services: Services) -> Response:
    """A result that a worker has left for all others."""
    content = services.shelf.recall(key)
    if content is None:
        raise NotFound("the shelf has no such entry")
    return Response(content, media_type=_BYTES)


@router.put("/v1/shelf", status_code=204, openapi_extra=_TAKES_BYTES)
async def remember(key: str, request: Request, _: WorkerCaller, services: Services) -> None:
    _check_room(services, request)
    await run_in_threadpool(services.shelf.remember, key, await request.body())
