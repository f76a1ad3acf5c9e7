"""Drive many agents through a plan, gate by gate."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from pathlib import Path
from typing import Any

import click

from swarm_service.cli import exits
from swarm_service.cli.options import json_option, python_option, repo_option, sandbox_option
from swarm_service.cli.plan_text import event_line, hold_line, item_lines, status_lines, table
from swarm_service.cli.teamwork import SECONDS, show, with_team
from swarm_service.cli.text import one_line, printable
from swarm_service.submitting.plans import RemotePlan, start_plan
from swarm_service.submitting.request import VerifyRequest
from swarm_service.submitting.team import Json, Team

_Function = Callable[..., Any]
_MERGE_EXITS = {"merged": 0, "rejected": 1, "conflict": 1, "already_merged": 1, "review": 3}

reason_option = click.option("--reason", default="", metavar="TEXT", help="Why, for the record.")
operator_option = click.option("--operator", is_flag=True, help="Confirm it, as a person.")


@click.group()
def command() -> None:
    """Drive many agents through a plan, gate by gate. A SLOT is named by its item's id."""


def gate(function: _Function) -> _Function:
    @wraps(function)
    def given_plan(team: Team, named: str | None, **given: Any) -> Any:
        return function(RemotePlan(team, named), **given)

    option = click.option("--plan", "named", metavar="ID", help="Default: the one that is open.")
    return command.command(function.__name__.rstrip("_"))(option(with_team(given_plan)))


@command.command()
@click.argument("file", type=click.Path(allow_dash=True, readable=False))
@click.option("--agent", help="The builder of items that name none. Default: claude.")
@click.option(
    "--foreman", metavar="AGENT|builtin|none", help="Who calls the gates. Default: builtin."
)
@click.option("--capacity", type=click.IntRange(1, 1000), help="Agents at once. Default: 4.")
@click.option("--from", "into", metavar="BRANCH", help="Where it starts. Default: the current one.")
@click.option("--branch", help="The feature branch. Default: feature/<plan id>.")
@click.option("--remote", metavar="NAME|URL", help="Both branches are on this remote.")
@click.option("--auto-advance/--no-auto-advance", default=None, help="Overrides autoAdvance.")
@click.option("--check", "checks", multiple=True, metavar="COMMAND", help="An integration check.")
@click.option("--continue", "record", metavar="FILE", help="Take over from this continue.json.")
@click.option(
    "--agent-timeout", "agent_seconds", type=SECONDS, metavar="SECONDS", help="Default: 1800."
)
@click.option(
    "--quiet-after", "quiet_seconds", type=SECONDS, metavar="SECONDS", help="Default: 600."
)
@click.option("--policy", metavar="FILE", help="Use this in place of the branch's gates.yaml.")
@click.option("--budget", type=float, metavar="SECONDS", help="Time for each open search.")
@click.option("--test-args", default="", metavar="ARGS", help="Arguments for the test runner.")
@python_option
@sandbox_option
@repo_option
@json_option
def start(file: str, record: str | None, as_json: bool, **given: Any) -> None:
    """Start the xBRIEF plan in FILE, or attach to it."""
    names = ("repo", "policy", "budget", "test_args", "python", "sandbox")
    team = Team(VerifyRequest(**{name: given.pop(name) for name in names}))
    place = {name: given.pop(name) for name in ("into", "remote")}
    started = start_plan(team, file, record, place, given)
    status = started.pop("status")
    first = f"{'Attached to' if started['attached'] else 'Started'} job {status['id']}."
    show(as_json, status | started, [first, *started["notices"], *status_lines(status)])


@gate
def status(plan: RemotePlan, as_json: bool) -> None:
    """Show every item, and why it waits. This changes nothing."""
    found = plan.status()
    show(as_json, found, status_lines(found))


@gate
@click.option("--timeout", type=SECONDS, default=60, show_default=True, metavar="SECONDS")
@click.option("--since", type=click.IntRange(0), help="A cursor. Default: after your last wait.")
def wait(plan: RemotePlan, timeout: float, since: int | None, as_json: bool) -> None:
    """Print what has changed, as soon as anything has."""
    changes = plan.changes(timeout, since)
    nothing = "The plan has ended." if changes["ended"] else "Nothing has changed."
    show(as_json, changes, [*map(event_line, changes["events"])] or [nothing])


@gate
@click.option("--ack", "acknowledge", is_flag=True, help="Allow a wave while autoAdvance is off.")
def dispatch(plan: RemotePlan, acknowledge: bool, as_json: bool) -> None:
    """Send one safe wave, and say why each other item waits."""
    wave = plan.gate("dispatch", acknowledge=acknowledge)
    sent = f"Wave {wave['wave']}: {', '.join(wave['dispatched'])}"
    rows = [(name, wait["gate"], wait["detail"]) for name, wait in wave["waiting"].items()]
    lines = table([("WAITS", "GATE", "WHY"), *rows] if rows else [])
    show(as_json, wave, _before(sent if wave["dispatched"] else "Nothing can start.", lines))


@gate
@click.argument("slot", required=False)
@click.option("--rev", metavar="REV", help="The work is this commit of yours.")
def done(plan: RemotePlan, slot: str | None, rev: str | None, as_json: bool) -> None:
    """Write a slot's completion marker. Its own agent need not name it."""
    marked = plan.done(slot, rev)
    show(as_json, marked, [one_line(f"{marked['slot']} is marked done.")])


@gate
@click.argument("slot")
@operator_option
def merge(plan: RemotePlan, slot: str, operator: bool, as_json: bool) -> int:
    """Verify a finished slot on the feature branch, merge it, and check the branch."""
    merged = plan.merge(slot, operator=operator)
    checks = merged["integration"] or {"status": "", "detail": ""}
    outside = ", ".join(merged["outside_scope"])
    lines = (
        f"{merged['outcome'].upper()}  {merged['reason']}",
        outside and f"Outside its scope: {outside}",
        merged["report"] and f"swarm show {merged['report']}",
        merged["outcome"] == "review" and f"To merge it: swarm approve {merged['job']}",
        checks["status"] and f"Integration {checks['status']}. {checks['detail']}".strip(),
    )
    show(as_json, merged, (printable(line) for line in lines if line))
    return 1 if checks["status"] == "failed" else _MERGE_EXITS.get(merged["outcome"], exits.ERROR)


@gate
@click.argument("slot")
@click.option(
    "--action",
    required=True,
    type=click.Choice(["retry", "drop", "handoff", "reclaim"], case_sensitive=False),
)
@reason_option
@operator_option
def recover(plan: RemotePlan, as_json: bool, **given: Any) -> int:
    """Retry a slot, drop it, hand it to a person, or give it to the foreman."""
    return _settled(as_json, plan.settle("recover", **given), given["action"] != "handoff")


@gate
@reason_option
def freeze(plan: RemotePlan, reason: str, as_json: bool) -> None:
    """Hold the plan. Agents that are at work go on."""
    held = plan.gate("freeze", reason=reason)
    show(as_json, held, [hold_line(held["hold"])])


@gate
@reason_option
def stop(plan: RemotePlan, reason: str, as_json: bool) -> int:
    """Hold the plan, then end its agents. Their work is kept for `resume`."""
    return _settled(as_json, plan.settle("stop", reason=reason), False)


@gate
@reason_option
def resume(plan: RemotePlan, reason: str, as_json: bool) -> None:
    """Lift the hold, and let stopped agents carry on."""
    show(as_json, plan.gate("resume", reason=reason), ["The plan goes on."])


@gate
@reason_option
def reset(plan: RemotePlan, reason: str, as_json: bool) -> int:
    """Hold the plan, push each unmerged branch, delete it, and queue its item again."""
    return _settled(as_json, plan.settle("reset", reason=reason), True)


@gate
@click.argument("text")
@click.option("--kind", type=click.Choice(["decision", "hazard", "resume"]), default="decision")
@click.option("--slot", help="The item that a resume point is about.")
def note(plan: RemotePlan, text: str, as_json: bool, **given: Any) -> None:
    """Record a decision, a hazard or a resume point for the next foreman."""
    show(as_json, plan.gate("note", reason=text, **given), ["Noted."])


@gate
@click.option("--output", type=click.Path(dir_okay=False), help="Write it to this file.")
def continue_(plan: RemotePlan, output: str | None, as_json: bool) -> None:
    """Print the plan's continue.json."""
    record = plan.handover()
    text = json.dumps(record, indent=2)
    if output:
        from swarm_service.disk import write_whole

        write_whole(Path(output), f"{text}\n".encode())
    show(as_json, record, [one_line(f"Wrote {output}.") if output else text])


def _before(first: str, lines: Iterable[str]) -> Iterator[str]:
    yield one_line(first)
    yield from lines


def _settled(as_json: bool, reply: Json, must_clear: bool) -> int:
    items = reply["items"]
    held = [hold_line(reply["hold"])] if "hold" in reply else []
    kept = [one_line(f"{i['id']} is archived on {b}") for i in items for b in i["archived"]]
    show(as_json, reply, [*held, *item_lines(items), *kept])
    stuck = any((item["state"], item["failure"]) == ("failed", "error") for item in items)
    return exits.ERROR if stuck and must_clear else 0
