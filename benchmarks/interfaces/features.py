"""What is timed. A row's time is that of its last call to the scene, so what precedes is free."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf

from benchmarks.interfaces import inputs
from swarm_service.submitting.merging import merge_order, run_order
from swarm_service.submitting.prepare import prepare

CODE = ("files", "tests", "functions")
_GATE_SECONDS = 0.5
_ACCEPTANCE = "tests/test_refunds.py"


@dataclass(frozen=True)
class Row:
    """It is timed with each of `sizes` ten times larger in turn, and may take `limit` seconds."""

    feature: str
    interface: str
    sizes: tuple[str, ...]
    act: Callable
    limit: float = inf


ROWS = []


def row(feature, interface, sizes, act=None, **more):
    if act is None:
        return partial(row, feature, interface, sizes, **more)
    ROWS.append(Row(feature, interface, sizes, act, **more))
    return act


@row("verify, two gates", "cli", (*CODE, "jobs"))
def _(scene):
    scene.repo.write(inputs.fix(scene.size))
    scene.swarm("verify", "--python", scene.python)


@row("verify, two gates", "http", (*CODE, "jobs"))
def _(scene):
    submission = prepare(scene.client, scene.request(patch=scene.repo.diff(inputs.fix(scene.size))))
    assert scene.finish("/v1/verifications", submission)["verdict"] == "accept"


@row("verify, two gates", "mcp", (*CODE, "jobs"))
def _(scene):
    scene.repo.write(inputs.fix(scene.size))
    assert scene.tool("verify_patch")["verdict"] == "accept"


row("verify, whole", "cli", CODE, lambda scene: scene.whole_verdict())


@row("ci", "cli", ("files", "functions"))
def _(scene):
    variables = {"GITLAB_CI": "true", "CI_COMMIT_SHA": scene.repo.commit(inputs.fix(scene.size))}
    scene.swarm("ci", "--python", scene.python, "--reports", scene.folder / "ci", env=variables)


@row("batch", "cli", ("items",))
def _(scene):
    lines = (
        json.dumps({"diff": scene.repo.diff(inputs.fix(scene.size)).decode()})
        for _ in range(scene.size.items // 50)
    )
    words = ("--out", scene.folder / os.urandom(4).hex(), "--python", scene.python)
    scene.swarm("batch", "-", *words, stdin="\n".join(lines))


@row("merge", "cli", ("files", "functions"))
def _(scene):
    patch = scene.repo.diff(inputs.fix(scene.size))
    scene.swarm("merge", "--patch", "-", "--python", scene.python, stdin=patch)


@row("merge", "http", ("files", "functions"))
def _(scene):
    request = scene.request(patch=scene.repo.diff(inputs.fix(scene.size)))
    order = merge_order(scene.client, request, None, None)
    assert scene.finish("/v1/merges", order)["outcome"] == "merged"


@row("merge", "mcp", ("files", "functions"))
def _(scene):
    worker = scene.tool("dispatch_worker", agent=scene.fixer(), prompt="Go.", wait=True)
    assert scene.tool("worktree_promote", session=worker["session_id"])["outcome"] == "merged"


@row("agent run", "cli", ("files",))
def _(scene):
    scene.repo.commit(inputs.acceptance_tests(scene.size))
    words = ("--agent", scene.fixer(), "--fail-to-pass", _ACCEPTANCE, "--python", scene.python)
    scene.swarm("run", "Refunds are free", *words)


@row("agent run", "http", ("files",))
def _(scene):
    scene.repo.commit(inputs.acceptance_tests(scene.size))
    request = scene.request(goal="Refunds are free", fail_to_pass=(_ACCEPTANCE,))
    order = run_order(scene.client, request, None, None) | {"agents": [scene.fixer()]}
    assert scene.finish("/v1/runs", order)["outcome"] == "merged"


@row("worker, start to exit", "mcp", ("files",))
def _(scene):
    worker = scene.tool("dispatch_worker", agent=scene.fixer(), prompt="Go.", wait=True)
    assert worker["verification"]["files"]


def _report(path):
    return lambda scene: scene.get(f"/v1/reports/{scene.report['id']}{path}")


def _finding(scene):
    return scene.report["id"], scene.report["findings"][0]["id"]


row("report", "cli", CODE, lambda s: s.swarm("show", s.report["id"]))
row("report", "http", CODE, _report(""))
row("report", "page", CODE, lambda s: s.visit(f"?job={s.report['id']}", ".diff"))
for form in ("html", "markdown", "sarif", "junit"):
    row(f"report as {form}", "http", ("functions",), _report(f"/{form}"))


@row("replay", "cli", ("functions",))
def _(scene):
    report, finding = _finding(scene)
    scene.swarm("replay", finding, "--report", report, codes=(1,))


@row("dismiss", "cli", ("files", "functions"))
def _(scene):
    scene.swarm("dismiss", *_finding(scene), "--reason", "It is meant")


JOBS, LIST = ("jobs",), "?view=verifications"
row("list", "cli", JOBS, lambda s: s.swarm("list"))
row("list", "http", JOBS, lambda s: s.get("/v1/jobs"))
row("list", "page", JOBS, lambda s: s.visit(LIST, "#next"))
row("list, next page", "page", JOBS, lambda s: s.visit(f"{LIST}&page=2", "#previous", LIST))
row("list, filtered", "cli", JOBS, lambda s: s.swarm("list", "--status", "failed"))
row("list, filtered", "http", JOBS, lambda s: s.get("/v1/jobs?status=failed"))
row("list, filtered", "page", JOBS, lambda s: s.visit(f"{LIST}&q=patch+7", ".title", LIST))
row("metrics", "http", JOBS, lambda s: s.get("/metrics"))
row("learning", "cli", JOBS, lambda s: s.swarm("stats"))
row("learning", "http", JOBS, lambda s: s.get("/v1/stats"))
row("learning", "page", JOBS, lambda s: s.visit("?view=learning", "main section"))
row("doctor", "cli", ("files",), lambda s: s.swarm("doctor"))
row("init", "cli", ("files",), lambda s: s.swarm("init", "--claude"))

ITEMS = ("items",)
row("swebench comparison", "http", ITEMS, lambda s: s.get(f"/v1/swebench/{s.graded_run}"))
row("swebench comparison", "page", ITEMS, lambda s: s.visit(f"?job={s.graded_run}", ".matrix"))


def _on_a_new_plan(act):
    def on_it(scene):
        with scene.open_plan() as job:
            act(scene, job)

    return on_it


def _on_the_running_plan(act):
    return lambda scene: act(scene, scene.running_plan)


def _plan_rows(feature, on, limit=inf, **acts):
    for interface, act in acts.items():
        row(feature, interface, ITEMS, on(act), limit=limit)


def _status_as_a_wave_starts(scene, job):
    scene.dispatch(job)
    scene.swarm("plan", "status")


_plan_rows("plan start", _on_a_new_plan, cli=lambda s, _: None)
_plan_rows(
    "plan dispatch",
    _on_a_new_plan,
    _GATE_SECONDS,
    cli=lambda s, _: s.swarm("plan", "dispatch"),
    http=lambda s, job: s.dispatch(job),
    mcp=lambda s, _: s.tool("plan_dispatch"),
)
_plan_rows("plan status, mid-wave", _on_a_new_plan, cli=_status_as_a_wave_starts)
# These come last, since their plan stays open.
_plan_rows(
    "plan status",
    _on_the_running_plan,
    _GATE_SECONDS,
    cli=lambda s, _: s.swarm("plan", "status"),
    http=lambda s, job: s.get(f"/v1/plans/{job}"),
    mcp=lambda s, _: s.tool("plan_status"),
)
_plan_rows("plan graph", _on_the_running_plan, page=lambda s, job: s.visit(f"?job={job}", ".graph"))
_plan_rows(
    "board",
    _on_the_running_plan,
    cli=lambda s, _: s.swarm("board"),
    http=lambda s, _: s.get(f"/v1/boards/{s.name}"),
    mcp=lambda s, _: s.tool("board"),
    page=lambda s, _: s.visit(f"?view=board&repository={s.name}", "tbody"),
)
