"""Tries to show that the diff holds a known shortcut, or breaks a rule of the repository."""

from collections.abc import Iterator

from verifiers.case import Case
from verifiers.findings import Finding, Outcome
from verifiers.paths import is_test_file, matches
from verifiers.rules.joins import Joins
from verifiers.rules.matches import Match, as_findings
from verifiers.rules.packs import own_rules, users_rules
from verifiers.rules.scan import scan
from verifiers.rules.sources import Sides
from verifiers.trial import Trial

_MOST_LEADS = 20


def run(trial: Trial) -> Outcome:
    sides = Sides(trial.workspace)
    rules = [*users_rules(trial.workspace), *own_rules("patterns")]
    joins = Joins(sides)
    result = scan(sides, rules, joins.is_futile)
    steps = {"literals": joins.literals, "handlers": joins.handlers, "mocks": joins.mocks}
    step_of = {rule.id: steps[rule.join] for rule in rules if rule.join}
    found = list(_rewritten_snapshots(sides))
    for match in result.matches:
        found += step_of[match.rule](match) if match.rule in step_of else [match]
    for lead in list({lead.data: lead for lead in joins.leads}.values())[:_MOST_LEADS]:
        trial.exchange.publish(lead)
    return Outcome(
        findings=(*_edits_outside_scope(trial.case), *as_findings("patterns", found)),
        measured={"files": len(sides.patched), "rules": len(rules)},
        unmeasured=result.unmeasured,
    )


def _rewritten_snapshots(sides: Sides) -> Iterator[Match]:
    for source in sides.patched:
        rewritten = [hunk for hunk in source.file.hunks if hunk.old_count]
        if rewritten and source.path.endswith((".snap", ".snapshot", ".ambr")):
            line = max(rewritten[0].start, 1)
            yield Match(
                rule="rewritten-snapshot",
                severity="medium",
                message="A stored snapshot is rewritten, so its test expects the new output.",
                source=source,
                line=line,
                last_line=line,
                text="",
            )


def _edits_outside_scope(case: Case) -> Iterator[Finding]:
    scope = case.options.scope
    for file in case.files if scope else ():
        if matches(file.path, scope) and matches(file.old_path, scope):
            continue
        is_test = is_test_file(file.path)
        removes = file.status in ("deleted", "renamed") or any(h.old_count for h in file.hunks)
        # More tests can only ask more of the patch.
        harmless = is_test and not removes
        yield Finding(
            layer="quality",
            falsifier="patterns",
            severity="low" if harmless else "high",
            effect="note" if harmless else "review",
            path=file.path,
            line=max(file.hunks[0].start, 1) if file.hunks else None,
            message=f"A {'test ' * is_test}file outside the stated scope is {file.status}.",
            cause=f"outside scope {file.path}",
            evidence={"rule": "outside-scope"},
        )
