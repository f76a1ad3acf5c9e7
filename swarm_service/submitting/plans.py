"""The caller's side of a plan: starting one, and seeing an order through its gate."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from swarm_service.plans.documents import read_document
from swarm_service.submitting.team import Json, Team, poll
from verifiers.errors import BadInput

_UNSETTLED = ("stopping", "archiving", "merging")


def start_plan(
    team: Team,
    file: str,
    record: str | None,
    place: Mapping[str, str | None],
    given: Mapping[str, Any],
) -> Json:
    """`place` has `into` and `remote`, and `given` the other fields of a `StartPlan`."""
    order = {name: value for name, value in given.items() if value is not None}
    order |= {"document": read_document(file), "named": record is not None}
    found = team.checkout.root / ".pan/continue.json"
    if record or found.exists():
        order["record"] = read_document(record or str(found))
    # Replacing the local stack would wait for the very plan that we attach to.
    if not _is_open(team, order["document"]):
        team.begin_work()
    order |= team.place(place["into"], place["remote"])
    target = order["target"]
    if target["location"] == str(team.checkout.root) and not target["remote"] and team.has_origin:
        order["backup"] = {**target, "remote": "origin"}
    return {"format": 1, **team.client.post("/v1/plans", order)}


def _is_open(team: Team, document: Any) -> bool:
    try:
        name = str(document["plan"]["id"]).strip()
    except (KeyError, TypeError):
        return False
    jobs = team.client.jobs(kind="plan", repository=team.repository, status="running")
    return any(job["summary"].get("plan") == name for job in jobs)


class RemotePlan:
    """`named` is a plan's id or its job's. Without it, the repository must have only one open."""

    def __init__(self, team: Team, named: str | None = None) -> None:
        self._team = team
        self._named = named

    @cached_property
    def _path(self) -> str:
        team, named = self._team, self._named
        if team.badge:
            return f"/v1/plans/{team.badge['job']}"
        query = {"repository": team.repository}
        jobs = team.client.get("/v1/plans", query)
        if named:
            own = (job["id"] for job in jobs if job["summary"].get("plan") == named)
            return f"/v1/plans/{next(own, None) or self._by_job(named, jobs)}"
        still_open = [job for job in jobs if job["ended"] is None]
        if len(still_open) > 1:
            raise BadInput(f"Name one of the open plans with --plan: {_names(still_open)}.")
        if not jobs:
            raise BadInput("This repository has no plan. Start one with `swarm plan start FILE`.")
        return f"/v1/plans/{(still_open or jobs)[0]['id']}"

    def status(self) -> Json:
        return self._get("")

    def handover(self) -> Json:
        return self._get("/continue")

    def changes(self, seconds: float, since: int | None = None) -> Json:
        """Without `since`, what this caller has not been told yet."""
        reader = self._team.person if since is None else None
        return poll(
            lambda wait: self._get("/changes", since=since, reader=reader, wait=wait),
            lambda changes: changes["events"] or changes["ended"],
            seconds,
        )

    def gate(self, name: str, **given: Any) -> Json:
        body = {key: value for key, value in given.items() if value is not None}
        path = f"{self._path}/gates/{name}"
        return dict(self._team.client.post(path, {**body, "by": self._team.person}))

    def done(self, slot: str | None, rev: str | None) -> Json:
        if not (slot or self._team.badge.get("item")):
            raise BadInput("Name the slot that is done.")
        commit = None if rev is None else self._team.checkout.commit(rev)
        if commit and not self._team.badge:
            self._team.checkout.upload(self._team.client, [commit])
        return self.gate("done", slot=slot, commit=commit)

    def merge(self, slot: str, *, operator: bool = False) -> Json:
        """Returns when the merge has an outcome, and the branch has then been checked."""
        reply = self.gate("merge", slot=slot, operator=operator)
        cursor, merge = reply["cursor"], None
        while True:
            status = self.status()
            item = next(item for item in status["items"] if item["id"] == slot)
            changes = self.changes(0, cursor)
            told = (each["data"] for each in changes["events"] if each["name"] == "merge")
            known = (*told, merge, {**item["merge"], "outside_scope": item["outside_scope"]})
            merge = next(
                (m for m in known if m and m["job"] == reply["job"] and m["outcome"]), None
            )
            has_landed = merge and merge["outcome"] == "merged"
            is_checked = item["state"] == "merged" and status["integration"]["status"] != "running"
            if merge and (is_checked or not has_landed):
                integration = status["integration"] if has_landed else None
                return {"format": 1, **merge, "slot": slot, "integration": integration}
            if status["state"] in ("cancelled", "failed"):
                raise BadInput(f"The plan is {status['state']}.")
            cursor = changes["cursor"]
            self.changes(float("inf"), status["cursor"])

    def settle(self, name: str, **given: Any) -> Json:
        """Pass a gate, and wait until the slots that it touched have come to rest."""
        reply = self.gate(name, **given)
        names = reply["slots"] if "slots" in reply else [reply["slot"]]
        unsettled = _UNSETTLED if name == "reset" else _UNSETTLED[:2]
        while True:
            status = self.status()
            items = [item for item in status["items"] if item["id"] in names]
            has_ended = status["state"] in ("completed", "cancelled", "failed")
            if has_ended or not any(item["state"] in unsettled or item["saving"] for item in items):
                state = {"state": items[0]["state"]} if "slot" in reply else {}
                return {**reply, **state, "items": items}
            self.changes(float("inf"), status["cursor"])

    def _get(self, part: str, **query: str | float | None) -> Json:
        return dict(self._team.client.get(self._path + part, query))

    def _by_job(self, named: str, jobs: list[Json]) -> str:
        for job in jobs:
            if job["id"].startswith(named.lower()):
                return str(job["id"])
        raise BadInput(f"This repository has no plan {named!r}. It has: {_names(jobs) or 'none'}.")


def _names(jobs: list[Json]) -> str:
    return ", ".join(dict.fromkeys(str(job["summary"].get("plan")) for job in jobs[:20]))
