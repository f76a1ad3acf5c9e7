"""The caller's side of a board: a person in a checkout, or an agent with a badge."""

import base64
import getpass
import json
import os
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any
from urllib.parse import quote

from swarm_service.client import Client
from swarm_service.local import connect
from swarm_service.submitting.checkout import Checkout
from swarm_service.submitting.merging import run_order
from swarm_service.submitting.prepare import POLICY_FILE, EmptyPatch
from swarm_service.submitting.request import VerifyRequest
from swarm_service.submitting.snapshot import take_snapshot
from swarm_service.submitting.verification import check_ending, verify
from verifiers.errors import BadInput

BADGE_VARIABLE = "SWARM_BADGE"
FORCE_VARIABLE = "SWARM_FORCE_DISPATCH"
LONG_POLL = 25

Json = dict[str, Any]


def poll(ask: Callable[[float], Json], enough: Callable[[Json], object], seconds: float) -> Json:
    """`ask` is given the seconds that it may wait."""
    deadline = time.monotonic() + seconds
    while True:
        answer = ask(max(0, min(LONG_POLL, deadline - time.monotonic())))
        if enough(answer) or time.monotonic() >= deadline:
            return answer


class Team:
    """`request` has the checkout, and the options for all that is verified."""

    def __init__(self, request: VerifyRequest) -> None:
        self.request = request
        self.badge: Json = json.loads(os.environ.get(BADGE_VARIABLE) or "{}")
        self._thread = threading.local()

    @property
    def client(self) -> Client:
        """Each MCP call has its own thread, and so finds the stack anew, even after `down`."""
        if not hasattr(self._thread, "client"):
            self._thread.client = connect(reading=True)
        client: Client = self._thread.client
        return client

    def begin_work(self) -> None:
        """New work must run under the caller's own settings, which may replace the local stack."""
        self._thread.client = connect()

    @cached_property
    def checkout(self) -> Checkout:
        return Checkout(self.request.repo)

    @cached_property
    def repository(self) -> str:
        return str(self.badge.get("repository") or self.checkout.name)

    @cached_property
    def person(self) -> str:
        if self.badge:
            return str(self.badge["name"])
        return self.checkout.git.text("config", "--default=", "user.name") or getpass.getuser()

    def get(self, *path: str, **query: str | float) -> Json:
        return dict(self.client.get(self._path(path), query))

    def post(self, *path: str, body: Mapping[str, Any] | None = None, **query: str | float) -> Json:
        return {"format": 1, **self.client.post(self._path(path), body, query)}

    def place(self, into: str | None, remote: str | None) -> Json:
        """The repository, target and options of work that starts from a branch."""
        if self.badge:
            # For the coordinator to refuse: an agent's clone has nothing to upload.
            return {"repository": self.repository, "target": {"location": "", "branch": ""}}
        if remote is None and not self.client.is_local and self.has_origin:
            remote, into = "origin", into and into.removeprefix("origin/")
        return run_order(self.client, self.request, into, remote)

    @property
    def has_origin(self) -> bool:
        return "origin" in self.checkout.git.text("remote").split()

    def dispatch(self, order: Mapping[str, Any], *, kind: str, wait: bool, patience: float) -> Json:
        """Returns once the worker runs, or with `wait` once its work has been checked."""
        from swarm_service.board.clarifying import must_clarify

        self.begin_work()
        body = {**self.place(None, None), **{k: v for k, v in order.items() if v is not None}}
        del body["repository"]
        body["options"] = {**body.get("options", {}), "kind": kind}
        forced = os.environ.get(FORCE_VARIABLE, "").strip().lower() in ("1", "true", "yes", "on")
        body["force"] = forced or bool(body.get("force"))
        with suppress(FileNotFoundError):
            body["clarify"] = must_clarify((self.checkout.root / POLICY_FILE).read_bytes())
        session = self.post("workers", body=body)["session_id"]
        until, seconds = ("exited", float("inf")) if wait else ("running", patience)
        status = self.worker(session, until, seconds)
        if status["status"] == "failed" and status["exit"] is None:
            raise BadInput(f"{status['name']} could not run. {status['note']}")
        return status

    def worker(self, name: str, until: str, seconds: float) -> Json:
        early = ("running", "paused") if until == "running" else ()
        return poll(
            lambda wait: self.get("workers", name, until=until, wait=wait),
            lambda status: status["verification"] or status["status"] in early,
            seconds,
        )

    def promote(self, name: str) -> Json:
        """The outcome of the merge, or of its verification if a person must approve it."""
        job = self.post("workers", name, "promotion")["id"]
        for event in self.client.events(job):
            waiting = event["data"] if event["name"] == "review" else None
            if waiting and self.client.job(job)["summary"].get("outcome") == "review":
                return {"format": 1, **waiting, "note": f"A person must run: swarm approve {job}"}
        return {"format": 1, "job": job, **check_ending(self.client.job(job))["result"]}

    def messages(self, seconds: float, *, history: bool = False) -> Json:
        return poll(
            lambda wait: self.post("inbox", wait=wait, history=int(history)),
            lambda inbox: inbox["messages"],
            seconds,
        )

    def verify(self, **given: Any) -> Json:
        """A report. An agent of ours is held to its own base, goal and scope."""
        if not self.badge:
            self.begin_work()
            return verify(self.client, replace(self.request, **given))
        checkout = Checkout(self.request.repo)
        tree = take_snapshot(checkout, untracked=True).tree
        patch = checkout.git.run("diff-tree", "-p", "--binary", self.badge["base"], tree)
        if not (patch := given.get("patch") or patch):
            raise EmptyPatch("You have changed nothing yet.")
        own = {"patch": base64.b64encode(patch).decode(), "fail_to_pass": given["fail_to_pass"]}
        path = f"/v1/own/verifications/{self.client.post('/v1/own/verifications', own)['id']}"
        found = poll(
            lambda wait: self.client.get(path, {"wait": wait}),
            lambda own: own["job"]["ended"],
            float("inf"),
        )
        check_ending(found["job"])
        return dict(found["report"])

    def _path(self, parts: tuple[str, ...]) -> str:
        if not all(part.strip() for part in parts):
            raise BadInput("A name is empty.")
        return "/".join(["/v1/boards", *(quote(p, safe="") for p in (self.repository, *parts))])
