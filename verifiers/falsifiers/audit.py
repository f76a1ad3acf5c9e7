"""Tries to show that the patch adds a secret, unsafe code or a weak content security policy."""

from verifiers.findings import Outcome
from verifiers.rules.csp import csp_faults
from verifiers.rules.matches import Match, added, as_findings
from verifiers.rules.packs import own_rules
from verifiers.rules.scan import scan
from verifiers.rules.sources import Sides
from verifiers.rules.text import hidden_code, leaked_secrets
from verifiers.trial import Trial


def run(trial: Trial) -> Outcome:
    sides = Sides(trial.workspace)
    rules = own_rules("audit")
    result = scan(sides, rules)
    return Outcome(
        findings=tuple(as_findings("audit", [*_text_faults(sides), *result.matches])),
        measured={"files": len(sides.patched), "rules": len(rules)},
        unmeasured=result.unmeasured,
    )


def _text_faults(sides: Sides) -> list[Match]:
    faults = []
    for check in (leaked_secrets, csp_faults, hidden_code):
        if found := [match for source in sides.patched for match in check(source)]:
            old = [match for source in sides.base for match in check(source)]
            # A new secret is a new leak, even where it replaces another.
            faults += added(found, old, edits_are_old=False)
    return faults
