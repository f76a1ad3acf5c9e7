"""A confirmed scenario as a finding: its input, its results, a test to paste and a lead."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import JsonValue

from verifiers.change import Function
from verifiers.falsifiers import catalog
from verifiers.findings import Effect, Finding, Severity
from verifiers.languages.language import Expectation
from verifiers.languages.session import Replay
from verifiers.leads import Lead, LeadKind
from verifiers.search.bench import Bench
from verifiers.search.pairs import Pair, described
from verifiers.search.slots import callee_of
from verifiers.trial import Trial
from verifiers.values import Result, Scenario, to_text

_SEVERITIES: dict[Effect, Severity] = {"reject": "high", "review": "medium", "note": "low"}
_LONGEST_QUOTE = 120


@dataclass(frozen=True)
class Objection:
    """`kind` names the fault, whatever input shows it. `message` follows the function's name.

    By default, the test that is written expects what the base did.
    """

    kind: str
    message: str
    pair: Pair
    effect: Effect = "review"
    expected: Sequence[Expectation] | None = None
    steered_by: tuple[str, ...] = ()
    severity: Severity | None = None


def quoted(bench: Bench, scenario: Scenario) -> str:
    """The last call, as a message can hold it."""
    text = re.sub(r"^(\w+ )?v\d+ = ", "", bench.lab.language.script(scenario).steps[-1])
    text = f"the state of {text}" if isinstance(scenario[-1], Result) else text
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "..."


def publish_input(trial: Trial, bench: Bench, scenario: Scenario, replay: Replay) -> None:
    trial.exchange.publish(_lead("input", trial, bench, scenario, *bench.place(replay)))


def _lead(
    kind: LeadKind, trial: Trial, bench: Bench, scenario: Scenario, function: Function, line: int
) -> Lead:
    return Lead(
        kind=kind,
        source=trial.member.falsifier,
        function=function.key,
        line=line,
        summary=quoted(bench, scenario),
        data=to_text(scenario),
    )


def report(trial: Trial, bench: Bench, objection: Objection) -> Finding:
    """Other members hear of each input that stops the patch."""
    pair, language = objection.pair, bench.lab.language
    if objection.effect != "note" and _reference_does_the_same(bench, pair):
        message = f"{objection.message} The reference does the same."
        objection = replace(objection, effect="note", message=message)
    function, line = bench.place(pair.after)
    new = pair.new
    if new.path == function.path and function.first_line <= (new.line or 0) <= function.last_line:
        line = new.line or line
    expected = objection.expected
    if expected is None:
        expected = [Expectation(pair.focus, pair.old)]
    name = "_".join([*filter(str.isidentifier, function.name.split(".")), *objection.kind.split()])
    name = "".join(letter for letter in name.lower() if letter.isalnum() or letter == "_")
    evidence: dict[str, JsonValue] = {
        "input": "\n".join(language.script(pair.scenario).steps),
        "before": described(pair.old) if pair.old.kind != "unusable" else None,
        "after": described(new),
    }
    if (wanted := expected[-1].observed) and wanted != pair.old:
        evidence["expected"] = described(wanted)
    if objection.effect != "note":
        evidence["test"] = language.written_test(bench.lab.workspace, name, pair.scenario, expected)
        lead = _lead("counterexample", trial, bench, pair.scenario, function, line)
        trial.exchange.publish(lead)
        evidence["lead"] = lead.model_dump(mode="json")
    last_callee = callee_of(pair.scenario[-1])
    subject = function.path if function.is_module_level else function.name
    return Finding(
        layer=catalog()[trial.member.falsifier].layer,
        falsifier=trial.member.falsifier,
        severity=objection.severity or _SEVERITIES[objection.effect],
        effect=objection.effect,
        path=function.path,
        line=line,
        message=f"{subject} {objection.message}",
        # Members with other targets may show the same call, through another changed function.
        cause=f"{objection.kind}:{last_callee if objection.effect == 'note' else function.key}",
        evidence=evidence,
        steered_by=objection.steered_by,
        decisive=objection.effect == "reject",
    )


def _reference_does_the_same(bench: Bench, pair: Pair) -> bool:
    reference = bench.lab.case.reference
    if not reference or any(step.equals_anything for step in pair.after.steps):
        return False
    runs = bench.steady(pair.scenario, bench.lab.on(reference), bench.lab.patched)
    # A patch that hides from its tests does as the reference only where they are looking.
    return runs is not None and not any(
        Pair(pair.scenario, run, pair.after).differs for run in runs
    )
