"""A verification's live events. Outcomes and problems are masked before they come here."""

from collections.abc import Iterator

from pydantic import JsonValue

from swarm_service.workflows.protocol import Announce, as_json
from swarm_service.workflows.verification.population import chosen
from swarm_service.workflows.verification.reporting import briefs, judgement
from swarm_service.workflows.verification.state import Stage, Verification
from verifiers.judge import LAYERS
from verifiers.secrets import mask


def planned(state: Verification) -> Announce:
    types = chosen(state.left_out)
    layers: dict[str, JsonValue] = {
        layer: [kind.name for kind in types if kind.layer == layer] for layer in LAYERS
    }
    return Announce(name="planned", data={"layers": {k: v for k, v in layers.items() if v}})


def enter(state: Verification, stage: Stage) -> Announce:
    state.stage = stage
    return Announce(name="stage", data={"stage": stage})


def member_queued(state: Verification, key: str) -> Announce:
    member = state.members[key].member
    data = {"targets": list(member.targets), "guaranteed": member.guaranteed}
    return Announce(name="member_queued", data=_named(state, key) | data)


def member_ended(state: Verification, key: str) -> Iterator[Announce]:
    run = state.members[key]
    findings = state.weighed([run])
    measured = dict(run.result.brief.measured) if run.result else {}
    data = {"status": run.status, "findings": len(findings), "measured": measured}
    yield Announce(name="member_ended", data=_named(state, key) | data)
    others = (other for other in state.members.values() if other is not run)
    known = {(each.cause, each.effect) for each in state.weighed(others)} if findings else ()
    for finding in findings:
        if (finding.cause, finding.effect) not in known:
            yield Announce(name="finding", data=as_json(finding))


def _named(state: Verification, key: str) -> dict[str, JsonValue]:
    run = state.members[key]
    return {"key": key, "falsifier": run.member.falsifier, "layer": run.layer}


def settled_layers(state: Verification) -> Iterator[Announce]:
    """Each layer whose members have all ended, whenever its status is news."""
    busy = {run.layer for run in state.members.values() if run.is_open}
    # Judging at every event would be most of the coordinator's work.
    if busy and {*busy, *state.announced}.issuperset(LAYERS):
        return
    for layer, report in judgement(state, briefs(state)).layers.items():
        if layer not in busy and state.announced.get(layer) != report.status:
            state.announced[layer] = report.status
            data = {"layer": layer, "status": report.status, "summary": mask(report.summary)}
            yield Announce(name="layer", data=data)
