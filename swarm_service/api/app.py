"""The FastAPI application, made of every module of `routes`."""

import warnings

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from swarm_service.api.door import Door, Traffic
from swarm_service.api.failures import Failure, answer_to
from swarm_service.api.services import Coordinator
from swarm_service.discovery import modules_of
from swarm_service.version import VERSION


async def _failed(_: Request, error: Exception) -> Response:
    return answer_to(error)


def create_app(coordinator: Coordinator, traffic: Traffic) -> FastAPI:
    # FastAPI silences this itself, but not for a model that is built at its first use.
    warnings.filterwarnings("ignore", message="The 'alias' attribute with value")
    app = FastAPI(
        title="Swarm",
        version=VERSION,
        summary="Tries to prove a patch wrong, and merges only what survives.",
        # These two pages would load scripts from another site.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses={"default": {"model": Failure, "description": "The call failed."}},
        exception_handlers={HTTPException: _failed, RequestValidationError: _failed},
    )
    app.state.coordinator = coordinator
    modules = modules_of("swarm_service.api.routes")
    for module in modules:
        app.include_router(module.router)
    public = {path for module in modules for path in getattr(module, "PUBLIC", ())}
    app.add_middleware(Door, coordinator=coordinator, public=public, traffic=traffic)
    return app
