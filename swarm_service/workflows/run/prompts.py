"""What each agent of a run is told."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from swarm_service.workflows.verification.request import VerificationResult
from verifiers.case import Options
from verifiers.findings import Finding

CONTRADICTION = re.compile(
    r"^[\s*_`#>]*CONTRADICTION[*_`]*:[*_`]*\s*(\S.*)", re.MULTILINE | re.DOTALL
)
NO_CHANGE = "You changed nothing that counts. Only the files in this folder are judged."

_EVIDENCE = ("tests", "input", "before", "after", "diff", "output")
_EVIDENCE_CHARACTERS = 3000


def scout(options: Options) -> str:
    return joined(
        "You are the scout. Investigate this repository for the agents that will work on the goal "
        "below. Change nothing. End with a short report: the cause, the files and functions "
        "involved, their callers, how the tests are run, and what is easy to get wrong.",
        section("Goal", options.goal),
    )


def acceptance(options: Options, notes: str, objection: str) -> str:
    return joined(
        "You are the reviewer. Write acceptance tests for the goal below, and do not implement it. "
        "Put them in one new test file, where and as this project keeps its tests: every other "
        "change is dropped. They must fail now, because the goal is not met, and pass once it is. "
        "Test behavior through public interfaces, with several different inputs. Import a name "
        "that does not exist yet inside the test that needs it, and only if the goal names it.",
        section("Goal", options.goal),
        section("The scout's report", notes),
        section("Your last tests were refused. They are in the folder: correct them", objection),
    )


def builder(options: Options, notes: str, locked: Sequence[str], feedback: str) -> str:
    refactor = (
        "This is a refactoring: no behavior may change." if options.kind == "refactor" else ""
    )
    return joined(
        "You are the builder. Change the files in this folder to meet the goal below. Your diff "
        "will be attacked: the whole suite is run, your lines are mutated, and your code gets "
        "inputs that no test has. So solve the general case, weaken no test, and add tests of "
        "your own for what you write. If the goal contradicts itself or its tests, do not work "
        "around that: end with a line that starts with `CONTRADICTION:` and says why.",
        section("Goal", joined(options.goal, refactor)),
        section("These tests must pass", "\n".join(options.fail_to_pass[:200])),
        section("You cannot change these files", "\n".join(locked)),
        section("Change only files that match", "\n".join(options.scope)),
        section("The scout's report", notes),
        section("Your earlier work is in the folder. Carry on from it", feedback),
    )


def rivals(diffs: Mapping[str, str]) -> str:
    return joined(
        "Other agents worked on the same goal. Review their diffs for cases that you missed or "
        "handled differently, and correct your own work where they are right. They may be wrong.",
        *(f"### The diff of {name}\n{fenced(diff)}" for name, diff in diffs.items()),
    )


def findings(verification: VerificationResult) -> str:
    described = ("\n".join(_finding(finding)) for finding in verification.stopping)
    return joined(
        f"Your patch did not pass ({verification.verdict}): {verification.reason}", *described
    )


def undone(paths: Sequence[str]) -> str:
    return f"Your changes to these files were undone: {', '.join(paths)}" if paths else ""


def _finding(finding: Finding) -> Iterator[str]:
    place = ":".join(str(part) for part in (finding.path, finding.line) if part)
    yield f"### Finding of `{finding.falsifier}` {place}\n{finding.message}"
    if test := finding.evidence.get("test"):
        yield f"This test shows it. Add it to your tests, and make it pass:\n{fenced(str(test))}"
    for key in _EVIDENCE:
        if value := finding.evidence.get(key):
            text = value if isinstance(value, str) else json.dumps(value)
            yield f"{key}:\n{fenced(text[:_EVIDENCE_CHARACTERS])}"


def fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.rstrip()}\n{fence}"


def section(title: str, text: str) -> str:
    return f"## {title}\n{text.strip()}" if text.strip() else ""


def joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
