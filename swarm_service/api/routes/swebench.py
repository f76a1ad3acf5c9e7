"""SWE-bench runs."""

from fastapi import APIRouter

from swarm_service.api.access import Reader
from swarm_service.api.services import Services
from swarm_service.errors import NotFound
from swarm_service.store.swebench import load_results
from swarm_service.swebench.comparison import Comparison, compare
from swarm_service.swebench.records import Manifest, Run

router = APIRouter(tags=["swebench"])


@router.get("/v1/swebench/{job}")
def get_comparison(job: str, caller: Reader, services: Services) -> Comparison:
    """The systems of a run side by side, over the instances that have finished so far."""
    return comparison_of(services, job)


def comparison_of(services: Services, job: str) -> Comparison:
    found = services.jobs.get(job)
    if found.kind != "swebench":
        raise NotFound(f"Job {found.id} ({found.kind}) is not a SWE-bench run")
    run = Run.model_validate_json(services.jobs.request(found.id))
    manifest = Manifest.model_validate_json(services.blobs.get(run.manifest))
    results = load_results(services.home, found.id)
    return compare(found.id, manifest, results, falsify=run.scrutiny is not None)
