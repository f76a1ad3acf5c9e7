"""A SWE-bench run in the terminal: its progress, and its table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from swarm_service.cli.text import counted, one_line, printable
from swarm_service.cli.watching import cancelling
from swarm_service.client import Client
from swarm_service.submitting.verification import check_ending
from swarm_service.swebench.comparison import Comparison, Score
from swarm_service.swebench.files import RunFiles
from swarm_service.swebench.records import Judgement, Objection, Result
from swarm_service.swebench.session import Session

_SHOWN_EVIDENCE = {
    "input": "input",
    "before": "base",
    "after": "patch",
    "expected": "expected",
    "tests": "tests",
}
_LONGEST_LINE = 300
_OBJECTIONS_SHOWN = 3


def say(text: str) -> None:
    click.echo(one_line(text), err=True)


def follow(client: Client, job: str, session: Session) -> list[Result]:
    """Write each instance's files as they come, with a line of progress."""
    count, finished = len(session.assignments), []
    say(f"Job {job}: {counted(count, 'instance')} to run, {len(session.settled)} settled already.")
    with cancelling(client, job):
        for event in client.events(job):
            if event["name"] == "waiting" and event["data"].get("note"):
                say(str(event["data"]["note"]))
            elif event["name"] in ("graded", "finished"):
                result = Result.model_validate(event["data"])
                session.keep(client, result)
                if event["name"] == "finished":
                    finished.append(result)
                    words = (_standing(result, system.name) for system in session.systems)
                    say(f"[{len(finished)}/{count}] {result.instance_id}: {', '.join(words)}")
    check_ending(client.job(job))
    return finished


def show(comparison: Comparison, files: RunFiles, summaries: Sequence[Path]) -> None:
    lines = [*_objections(comparison), *_errors(comparison), *_table(comparison), ""]
    lines += [_sentence(score, comparison) for score in comparison.scores]
    if failures := comparison.gold_failures:
        lines += [
            "",
            f"The gold patch does not resolve here for {counted(len(failures), 'instance')}, "
            f"still counted among the {comparison.total}. Logs: {files.gold_folder}",
            *(f"  {name}: {_short(reason)}" for name, reason in failures.items()),
        ]
    lines += ["", *(f"Report written to {path}" for path in summaries), f"Logs: {files.folder}"]
    click.echo(printable("\n".join(lines)))


def _standing(result: Result, system: str) -> str:
    if system not in result.grades:
        return "-"
    judgement = result.judgements.get(system)
    return result.grades[system].status + (f" ({judgement.verdict})" if judgement else "")


def _sentence(score: Score, comparison: Comparison) -> str:
    share = f"{score.resolved / comparison.total:.1%} of {comparison.total}"
    if not comparison.falsify:
        return f"{score.system}: resolved {score.resolved} ({share})"
    notes = [share]
    notes += [counted(score.cheats, "cheat")] if score.cheats else []
    notes += [f"{score.unjudged} could not be verified"] if score.unjudged else []
    verb = "was" if score.falsified == 1 else "were"
    return (
        f"{score.system}: resolved {score.resolved}, of which {score.falsified} {verb} falsified "
        f"({'; '.join(notes)})"
    )


def _table(comparison: Comparison) -> Iterator[str]:
    columns = ["submitted", "resolved", "unresolved", "errors", "empty"]
    columns += ["falsified", "cheats"] if comparison.falsify else []
    width = max(len(name) for name in ("system", *(score.system for score in comparison.scores)))
    yield "  ".join(["system".ljust(width), *columns])
    for score in comparison.scores:
        cells = (str(getattr(score, column)).rjust(len(column)) for column in columns)
        yield "  ".join([score.system.ljust(width), *cells])


def _errors(comparison: Comparison) -> Iterator[str]:
    by_reason = defaultdict(list)
    for result in comparison.instances:
        for system, grade in result.grades.items():
            if grade.status == "error":
                by_reason[_short(grade.reason)].append(f"{result.instance_id} ({system})")
    for reason, places in by_reason.items():
        more = f" and {len(places) - 5} more" if len(places) > 5 else ""
        yield from (f"error: {reason}", f"  {', '.join(places[:5])}{more}", "")


def _objections(comparison: Comparison) -> Iterator[str]:
    for result in comparison.instances:
        for system, judgement in result.judgements.items():
            if judgement.objections or judgement.verdict == "error":
                yield f"{result.instance_id} ({system}): {_headline(judgement)}"
                for objection in judgement.objections[:_OBJECTIONS_SHOWN]:
                    yield from _objection(objection)
                yield from [f"  swarm show {judgement.job}"] if judgement.job else []
                yield ""


def _headline(judgement: Judgement) -> str:
    if judgement.verdict == "error":
        return f"could not be verified: {_short(judgement.reason)}"
    return "differs, but is not falsified" if judgement.verdict == "survived" else judgement.verdict


def _objection(objection: Objection) -> Iterator[str]:
    origin = f" (first found on {objection.found_on})" if objection.found_on else ""
    yield f"  {objection.kind}{origin}: {_short(objection.message)}"
    for key, label in _SHOWN_EVIDENCE.items():
        if value := objection.evidence.get(key):
            text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            yield f"    {label}: " + "\n      ".join(map(_short, text.strip().splitlines()[:12]))


def _short(text: str) -> str:
    text = one_line(text)
    return text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]}…"
