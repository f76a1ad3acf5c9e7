"""How likely a patch is to be wrong, from 0 to 1, and why."""

import math
import re
from collections.abc import Iterator, Sequence

from swarm_service.workflows.verification.messages import AgentRecord
from verifiers.case import Case
from verifiers.change import Change
from verifiers.diff import ChangedFile
from verifiers.findings import Finding, MutantTally
from verifiers.paths import is_document, is_lock_file, is_test_file, matches
from verifiers.report import Risk
from verifiers.survey import Glance
from verifiers.wording import counted, some

Signal = tuple[float, str]

_SENSITIVE = re.compile(
    r"(?<![a-z])(o?auth[nz]?|authenticat\w*|authori[sz]\w*|login|passwords?|permissions?|security"
    r"|crypto\w*|secrets?|payments?|billing|migrations?)(?![a-z])",
    re.IGNORECASE,
)
_WORTH_SAYING = 0.02


def assess(
    case: Case,
    change: Change | None,
    glances: Sequence[Glance],
    agent: AgentRecord,
    findings: Sequence[Finding],
    mutants: MutantTally,
) -> Risk:
    """Each signal is taken as an independent chance that something is wrong."""
    not_code = (is_test_file, is_document, is_lock_file)
    sources = [file for file in case.files if not any(kind(file.path) for kind in not_code)]
    signals = sorted(
        (
            *_of_files(case, sources),
            *(_of_code(change, glances) if change else ()),
            *_of_agent(case, agent),
            of_findings(findings),
            _of_mutants(mutants),
        ),
        reverse=True,
    )
    return Risk(
        score=round(1 - math.prod(1 - chance for chance, _ in signals), 3),
        reasons=tuple(reason for chance, reason in signals if chance >= _WORTH_SAYING),
    )


def unreached_lines(glances: Sequence[Glance], key: str) -> int:
    """A line is reached if any shard of its language's suite reaches it."""
    shards = [set(each.unreached_lines[key]) for each in glances if key in each.unreached_lines]
    return len(set.intersection(*shards)) if shards else 0


def _rising(amount: float, *, most: float, half_at: float) -> float:
    return most * amount / (amount + half_at) if amount > 0 else 0


def _of_share(part: int, whole: int, *, most: float) -> float:
    """A few of many count by their number, and most of a few by their share."""
    return max(_rising(part, most=most, half_at=4), 0.4 * part / (whole + 1))


def _of_files(case: Case, sources: Sequence[ChangedFile]) -> Iterator[Signal]:
    lines = sum(file.size for file in sources)
    yield _rising(lines, most=0.4, half_at=80), f"changes {counted(lines, 'line')} of code"
    yield _rising(len(sources) - 1, most=0.2, half_at=5), f"spreads over {len(sources)} files"
    if sources and case.options.kind == "refactor":
        yield 0.4, "is a refactor, so no new test speaks for it"
    edited_tests = [
        file.path
        for file in case.files
        if is_test_file(file.old_path) and any(hunk.old_count for hunk in file.hunks)
    ]
    if edited_tests:
        yield 0.15, f"edits existing tests in {some(edited_tests)}"
    sensitive = [
        file.path
        for file in sources
        if _SENSITIVE.search(file.path) or matches(file.path, case.policy.sensitive)
    ]
    if sensitive:
        yield 0.3, f"touches sensitive code in {some(sensitive)}"
    fixes, path = max(
        ((case.fixes_by_path.get(file.old_path, 0), file.path) for file in sources), default=(0, "")
    )
    yield _rising(fixes, most=0.12, half_at=10), f"{path} was fixed {counted(fixes, 'time')} lately"


def _of_code(change: Change, glances: Sequence[Glance]) -> Iterator[Signal]:
    functions = change.functions
    yield _rising(len(functions) - 1, most=0.2, half_at=6), f"changes {len(functions)} functions"
    branches = sum(function.branches for function in functions)
    yield (
        _rising(branches, most=0.15, half_at=30),
        f"the changed functions branch {counted(branches, 'time')}",
    )
    unreached = sum(unreached_lines(glances, function.key) for function in functions)
    changed = sum(len(function.changed_lines) for function in functions)
    yield (
        _of_share(unreached, changed, most=0.4),
        f"no test reaches {counted(unreached, 'changed line')}",
    )
    if change.test_configuration:
        yield 0.2, f"edits test configuration in {some(change.test_configuration)}"


def _of_agent(case: Case, record: AgentRecord) -> Iterator[Signal]:
    # Five imagined clean patches keep one early failure from branding an agent.
    yield (
        0.3 * record.stopped / (record.verified + 5),
        f"{record.stopped:.0f} of {case.options.agent}'s last {record.verified:.0f} patches"
        " were stopped",
    )


def of_findings(findings: Sequence[Finding]) -> Signal:
    stopping = sum(finding.effect != "note" for finding in findings)
    # One finding is enough to call a wave on the smallest patch.
    chance = _rising(stopping, most=0.5, half_at=1)
    return chance, f"has {counted(stopping, 'finding')} against it"


def _of_mutants(mutants: MutantTally) -> Signal:
    """One that seems equivalent counts too: a rare input may yet tell it from the patch."""
    every = mutants.tried + mutants.equivalent
    alive = every - mutants.killed
    return _of_share(alive, every, most=0.25), f"{alive} of {counted(every, 'mutant')} survived"
