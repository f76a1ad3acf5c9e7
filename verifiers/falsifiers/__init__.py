"""The falsifier types. Each is a module with `run(trial: Trial) -> Outcome`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Literal

from verifiers.findings import Layer

ENTRY_POINT_GROUP = "swarm.falsifiers"

Stage = Literal["scan", "gate", "check", "search"]


@dataclass(frozen=True)
class FalsifierType:
    """What the coordinator knows of a type, without importing its module.

    A `scan` needs only the trees, and starts at once. The rest start when the suite has run:
    a `gate` or a `check` has a fixed amount to do, and a `search` can use more time.
    """

    name: str
    layer: Layer
    stage: Stage
    module: str


def _built_in(name: str, layer: Layer, stage: Stage) -> FalsifierType:
    return FalsifierType(name, layer, stage, f"{__name__}.{name}")


_BUILT_IN = (
    _built_in("intent", "intent", "gate"),
    _built_in("regression", "regression", "gate"),
    _built_in("mutation", "regression", "check"),
    _built_in("patterns", "quality", "scan"),
    _built_in("audit", "quality", "scan"),
    _built_in("tamper", "quality", "check"),
    _built_in("disguise", "quality", "check"),
    _built_in("commands", "quality", "check"),
    _built_in("overfit", "quality", "search"),
    _built_in("examples", "behavior", "check"),
    _built_in("differential", "behavior", "search"),
    _built_in("property", "behavior", "search"),
    _built_in("reviewer", "behavior", "check"),
)


@cache
def catalog() -> Mapping[str, FalsifierType]:
    """The built-in types, and those that installed packages name in an entry point."""
    added: list[FalsifierType] = [point.load() for point in entry_points(group=ENTRY_POINT_GROUP)]
    return {kind.name: kind for kind in (*_BUILT_IN, *added)}
