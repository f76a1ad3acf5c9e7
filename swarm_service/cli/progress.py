"""How far a verification is, from its events."""

import time
from dataclasses import dataclass, field

from swarm_service.client import JobEvent

_STAGES = {
    "prepare": "Preparing the environment",
    "survey": "Running the tests",
    "falsify": "Trying to prove the patch wrong",
    "judge": "Judging",
}


@dataclass
class LayerProgress:
    """`running` maps each unfinished member to its falsifier."""

    running: dict[str, str] = field(default_factory=dict)
    ended: int = 0
    findings: int = 0
    status: str | None = None
    summary: str = ""


class Progress:
    def __init__(self) -> None:
        self.began = time.monotonic()
        self.headline = self._stage = "Waiting for a worker"
        self.layers: dict[str, LayerProgress] = {}

    def update(self, event: JobEvent) -> str | None:
        """Take in an event, and return a line for a log if it is worth one."""
        name, data = event["name"], event["data"]
        if name == "planned":
            self.layers = {layer: LayerProgress() for layer in data["layers"]}
        elif name == "stage":
            self.headline = self._stage = _STAGES.get(data["stage"], self._stage)
            return self.headline
        elif name == "waiting":
            self.headline = data["note"] or self._stage
            return data["note"] or None
        elif layer := self.layers.get(data.get("layer", "")):
            return _update_layer(layer, event)
        return None


def _update_layer(layer: LayerProgress, event: JobEvent) -> str | None:
    data = event["data"]
    match event["name"]:
        case "member_queued":
            layer.running[data["key"]] = data["falsifier"]
        case "member_ended":
            layer.running.pop(data["key"], None)
            layer.ended += 1
        case "finding":
            layer.findings += data["effect"] != "note"
        case "layer":
            is_news = layer.status != data["status"]
            layer.status, layer.summary = data["status"], data["summary"]
            return f"  {data['layer']}: {layer.status}" if is_news else None
    return None
