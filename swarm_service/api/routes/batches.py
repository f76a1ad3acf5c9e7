"""A caller's word on how far its batch is, for the web page."""

import time
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field, NonNegativeFloat, NonNegativeInt, StringConstraints

from swarm_service.api.access import Submitter
from swarm_service.api.services import Services
from swarm_service.batch.results import Outcome
from swarm_service.store.batches import Batch, Batches
from verifiers.record import Record, digest

router = APIRouter(tags=["verifications"])

_Id = Annotated[str, StringConstraints(max_length=64)]
_DAY = 86400


class BatchProgress(Record):
    """The caller chooses the `key`. `seconds` is the batch's age, and `jobs` are its new ones."""

    key: _Id
    title: str = Field(max_length=200)
    total: NonNegativeInt
    verdicts: dict[Outcome, NonNegativeInt] = {}
    jobs: list[_Id] = Field([], max_length=100_000)
    seconds: NonNegativeFloat = Field(0, le=1e8)
    ended: bool = False


@router.post("/v1/batches")
def record_batch(progress: BatchProgress, caller: Submitter, services: Services) -> Batch:
    """Group verifications under one name."""
    now = time.time()
    batch = Batch(
        id=digest(caller.name, progress.key)[:16],
        submitter=caller.name,
        created=now - progress.seconds,
        updated=now,
        **progress.model_dump(include={"title", "total", "verdicts", "ended"}),
    )
    Batches(services.redis).save(batch, progress.jobs, int(services.settings.keep_days * _DAY) + 1)
    return batch
