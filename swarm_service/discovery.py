"""Finding workflows, routes, tasks and effects by scanning their package."""

import importlib
import pkgutil
from collections.abc import Iterable, Sequence
from types import ModuleType

from swarm_service.contexts import Handler


def modules_of(package: str, plugins: Sequence[str] = ()) -> list[ModuleType]:
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    names = [f"{package}.{each.name}" for each in found if not each.name.startswith("_")]
    return [importlib.import_module(name) for name in (*names, *plugins)]


def handlers_in(modules: Iterable[ModuleType], listing: str) -> dict[str, Handler]:
    """A later module's handler replaces an earlier one of the same name."""
    return {each.name: each for module in modules for each in getattr(module, listing, ())}
