"""Refusing to start an agent that could reach the service that judges it."""

from pathlib import Path
from urllib.parse import urlsplit

from swarm_service.settings import Settings
from verifiers.errors import BadInput
from verifiers.sandbox.base import Spec


def check_isolation(spec: Spec, sandbox: str, settings: Settings) -> None:
    """An agent has the network, so only a password and unseen files keep it out."""
    url = urlsplit(settings.redis_url)
    unseen = url.scheme == "unix" and sandbox in ("bubblewrap", "container")
    if not (url.password or "password=" in url.query or unseen):
        raise BadInput(
            "An agent has the network, and could reach this Redis. "
            "Give Redis a password, and put it in SWARM_REDIS_URL."
        )
    private = [settings.home.resolve(), Path.home().resolve()]
    for path in (*spec.readable, *spec.writable):
        shown = path.resolve()
        inside = shown.is_relative_to(settings.coordinator_home.resolve())
        if inside or any(folder.is_relative_to(shown) for folder in private):
            raise BadInput(
                f"An agent may not see {path}, which holds secrets that are not its own. "
                "Name a narrower folder under `readable`, or install the program elsewhere."
            )
