"""What a falsifier hands back."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from pydantic import JsonValue, computed_field

from verifiers.record import Record, digest

Layer = Literal["intent", "regression", "quality", "behavior", "provenance"]
Severity = Literal["high", "medium", "low"]
Effect = Literal["reject", "review", "note"]


class Finding(Record):
    """One objection to the patch, or one note on it.

    `cause` names what is wrong, without the falsifier, the seed or the input that showed it.
    Findings with one cause are merged, and share an id from run to run.

    These keys of `evidence` are shown by every interface: `test` (source to paste), `tests` (ids),
    `input`, `before`, `after`, `diff`, `output` and `rule`.
    """

    model_config = Record.model_config | {"extra": "ignore"}

    layer: Layer
    falsifier: str
    severity: Severity
    effect: Effect
    path: str | None = None
    line: int | None = None
    message: str
    cause: str
    evidence: dict[str, JsonValue] = {}
    steered_by: tuple[str, ...] = ()
    # A broken test, a failing named acceptance test or a proved cheat: no more search is needed.
    decisive: bool = False

    @computed_field  # type: ignore[prop-decorator]
    @property
    def id(self) -> str:
        return digest(self.cause)[:10]


class Unmeasured(Record):
    subject: str
    reason: str


class MutantTally(Record):
    """`tried` leaves out the `equivalent` mutants, which no input tells from the patch."""

    tried: int = 0
    killed: int = 0
    equivalent: int = 0


class Outcome(Record):
    """The result of one member. With nothing `measured`, it could check nothing.

    `measured` counts what it ran on, such as `{"tests": 412}`. `listed` names what was set aside,
    such as `{"flaky": [...]}`.
    """

    findings: tuple[Finding, ...] = ()
    measured: dict[str, int] = {}
    unmeasured: tuple[Unmeasured, ...] = ()
    listed: dict[str, tuple[str, ...]] = {}
    mutants: MutantTally | None = None
    # More time on this target would reach nothing new.
    exhausted: bool = True
    cpu_seconds: float = 0


def combined(outcomes: Sequence[Outcome]) -> Outcome:
    """One outcome for a member that worked on several languages or targets."""
    measured: Counter[str] = Counter()
    listed: dict[str, tuple[str, ...]] = {}
    for outcome in outcomes:
        measured.update(outcome.measured)
        for name, items in outcome.listed.items():
            listed[name] = listed.get(name, ()) + items
    tallies = [outcome.mutants for outcome in outcomes if outcome.mutants]
    sums = {name: sum(getattr(t, name) for t in tallies) for name in MutantTally.model_fields}
    return Outcome(
        findings=tuple(finding for outcome in outcomes for finding in outcome.findings),
        measured=dict(+measured),
        unmeasured=tuple(entry for outcome in outcomes for entry in outcome.unmeasured),
        listed={name: items for name, items in listed.items() if items},
        mutants=MutantTally(**sums) if tallies else None,
        exhausted=all(outcome.exhausted for outcome in outcomes),
    )


def unmeasured(subject: str, reason: str) -> Outcome:
    return Outcome(unmeasured=(Unmeasured(subject=subject, reason=reason),))
