"""Following a merge or a run, with its agents' output, until it ends or needs a person."""

import json
from collections.abc import Iterator
from typing import Any

import click

from swarm_service.cli import exits
from swarm_service.cli.rendering import echo, print_report, styled
from swarm_service.cli.text import one_line, printable
from swarm_service.cli.watching import cancelling
from swarm_service.client import Client, JobEvent
from swarm_service.submitting.verification import check_ending, fetch_report

Json = dict[str, Any]

into_option = click.option(
    "--into", metavar="BRANCH", help="The branch to move, such as main or origin/main."
)
remote_option = click.option("--remote", metavar="NAME|URL", help="The branch is on this remote.")
wait_option = click.option("--wait", is_flag=True, help="On review, wait for `swarm approve`.")

_VERDICTS = {
    **dict.fromkeys(("merged", "already_merged", "accepted"), "accept"),
    **dict.fromkeys(("rejected", "conflict"), "reject"),
    **dict.fromkeys(("review", "contradiction"), "review"),
    "error": "error",
}
_LOG_PAUSE = 0.25
_LONG_POLL = 25


class AgentLogs:
    """The output of the agents that are at work, each line after its agent's name."""

    def __init__(self, client: Client) -> None:
        self.names: dict[str, str] = {}
        self._client = client
        self._offsets: dict[tuple[str, str], int] = {}

    def new_lines(self) -> Iterator[str]:
        for job, name in list(self.names.items()):
            if self._client.job(job)["ended"] is not None:
                del self.names[job]
            for key, size in self._client.logs(job).items():
                while (offset := self._offsets.get((job, key), 0)) < size:
                    content = self._client.log(job, key, offset)
                    self._offsets[job, key] = offset + len(content) if content else size
                    lines = content.decode(errors="replace").splitlines()
                    yield from (f"{name}{printable(line)}" for line in lines)


def follow(client: Client, job: str, *, quiet: bool, wait: bool = False, start: int = 0) -> Json:
    """The job's result. Unless told to `wait`, it returns when a person is asked to approve."""
    logs = AgentLogs(client)
    with cancelling(client, job):
        while True:
            query = {"start": start, "wait": _LOG_PAUSE if logs.names else _LONG_POLL}
            page = client.get(f"/v1/jobs/{job}/events", query)
            start += len(page["events"])
            for output in logs.new_lines():
                click.echo(output, err=True)
            for event in page["events"]:
                name, data = event["name"], event["data"]
                if name == "review" and not wait:
                    return {"format": 1, "id": job, **data, "awaits_approval": True}
                if (line := _line(event)) and (not quiet or name in ("waiting", "review")):
                    click.echo(printable(line), err=True)
                if name == "agent" and not quiet:
                    logs.names[data["job"]] = f"  {data['agent']} | "
            if page["ended"]:
                return {"format": 1, "id": job, **check_ending(client.job(job))["result"]}


def conclude(client: Client, result: Json, *, as_json: bool, advisory: bool = False) -> int:
    """Print the result of a merge or a run, and give the exit code."""
    result.pop("job", None)
    verdict = _VERDICTS[result["outcome"]]
    if as_json:
        click.echo(json.dumps(result))
        return exits.for_verdict(verdict, advisory=advisory)
    merge, attempts = result.get("merge") or result, result.get("attempts", [])
    if report := merge.get("report") or next((each["report"] for each in attempts), None):
        print_report(fetch_report(client, report))
        echo("")
    for attempt in attempts:
        echo(one_line(_attempt_line(attempt)))
    echo(f"{styled(verdict, result['outcome'].upper())}  {printable(result['reason'])}")
    if merge.get("commit"):
        echo(f"swarm attest verify {merge['commit'][:12]}")
    if result.get("awaits_approval"):
        echo(f"To merge it: swarm approve {result['id']}. To drop it: swarm cancel {result['id']}")
    return exits.for_verdict(verdict, advisory=advisory)


def _attempt_line(attempt: Json) -> str:
    usage = attempt["usage"]
    tokens = usage["input_tokens"] + usage["cached_tokens"] + usage["output_tokens"]
    facts = (
        attempt["verdict"] or "no patch",
        f"round {attempt['rounds']}",
        attempt["model"],
        tokens and f"{tokens:,} tokens",
        usage["cost"] and f"${usage['cost']:.2f}",
        attempt["branch"] and f"on the branch {attempt['branch']}",
    )
    return f"{attempt['agent']}: {', '.join(filter(None, facts))}"


def _line(event: JobEvent) -> str | None:
    match event["name"], event["data"]:
        case "waiting", {"note": str(note)}:
            return note
        case "queued", {"ahead": ahead} if ahead:
            return f"In the queue, behind {ahead}"
        case "agent", {"agent": agent, "role": role, "job": job}:
            return f"{agent} works as the {role} (swarm logs {job})"
        case "acceptance", {"objection": objection, "tests": tests}:
            failing = f"These fail on the base: {', '.join(tests)}"
            return f"The tests were refused. {objection}" if objection else failing
        case "verifying", data:
            return f"Verifying the {'patch of ' + data['agent'] if 'agent' in data else 'merge'}"
        case "verdict", {"agent": agent, "verdict": verdict, "reason": reason}:
            return f"{agent}: {verdict}. {reason}"
        case "review", {"job": job, "reason": reason}:
            return f"{reason} Waiting for: swarm approve {job}"
    return None
