"""Running a pack on a patch."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from verifiers.findings import Unmeasured
from verifiers.git import GitError
from verifiers.rules.engine import LARGEST_FILE, run_semgrep
from verifiers.rules.matches import Match, added
from verifiers.rules.packs import Rule
from verifiers.rules.sources import Sides, Source, role_of
from verifiers.workspace import Workspace

_CODE = ("*.py", "*.js", "*.jsx", "*.mjs", "*.cjs", "*.ts", "*.tsx", "*.mts", "*.cts")


@dataclass(frozen=True)
class Scan:
    matches: list[Match]
    unmeasured: tuple[Unmeasured, ...]


def scan(
    sides: Sides, rules: Sequence[Rule], is_futile: Callable[[Rule, Source], bool] | None = None
) -> Scan:
    """What the patch adds. Semgrep reads the base only if the patch has a match."""
    workspace = sides.workspace
    by_id = {rule.id: rule for rule in rules}
    wanted = _plan(sides.patched, rules, is_futile)
    plan = {source: chosen for source, chosen in wanted.items() if _fits(source)}
    scanned = run_semgrep(workspace, plan)
    found = [match for match in scanned.matches if match.touched or not by_id[match.rule].added]

    matched = {match.rule for match in found}
    again = [rule for rule in rules if rule.id in matched and rule.compared]
    base = _plan([source for source in sides.base if _fits(source)], again) if again else {}
    old = run_semgrep(workspace, base).matches
    old = [match for match in old if match.touched or not by_id[match.rule].added]

    @cache
    def is_usual(pattern: str) -> bool:
        return bool(pattern) and _in_product_code(workspace, pattern)

    matches = []
    for match in added(found, old, edits_are_old=True):
        rule = by_id[match.rule]
        if match.source.role not in rule.where:
            match = match.at_most("low", "This file is tooling.")
        elif rule.asked and re.search(rule.asked, workspace.case.options.goal, re.IGNORECASE):
            match = match.at_most("medium", "The goal may ask for it.")
        elif is_usual(rule.usual):
            match = match.at_most("low", "The project does this elsewhere.")
        matches.append(match)

    unmeasured = []
    for source, chosen in wanted.items():
        lines = (
            source.changed & scanned.unread.get(source, set()) if source in plan else source.changed
        )
        if lines:
            reason = (
                "could not parse it" if source in plan else f"reads {LARGEST_FILE >> 20} MB at most"
            )
            unmeasured.append(
                Unmeasured(subject=f"{source.path}:{min(lines)}", reason=f"Semgrep {reason}.")
            )
            matches += _unread_suspects(source, sorted(lines), chosen)
    return Scan(matches, tuple(unmeasured))


def _fits(source: Source) -> bool:
    return len(source.text) <= LARGEST_FILE


def _plan(
    sources: Sequence[Source],
    rules: Sequence[Rule],
    is_futile: Callable[[Rule, Source], bool] | None = None,
) -> dict[Source, list[Rule]]:
    plan = {
        source: [r for r in rules if r.applies(source) and not (is_futile and is_futile(r, source))]
        for source in sources
    }
    return {source: chosen for source, chosen in plan.items() if chosen}


def _unread_suspects(source: Source, lines: list[int], rules: Sequence[Rule]) -> Iterator[Match]:
    """Code that Semgrep cannot read must not be a place to hide a grave fault in."""
    grave = [r for r in rules if r.severity == "high" and r.trigger and source.role in r.where]
    for rule in grave:
        for line in lines:
            if word := re.search(rule.trigger, "".join(source.lines[line - 1 : line])):
                yield Match(
                    rule="unreadable-code",
                    severity="high",
                    message=f"Semgrep could not read this line, which mentions `{word[0][:40]}`.",
                    source=source,
                    line=line,
                    last_line=line,
                    text=word[0],
                )
                return


def _in_product_code(workspace: Workspace, pattern: str) -> bool:
    tree = workspace.case.base
    try:
        listing = workspace.repository.text("grep", "-lzIE", "-e", pattern, tree, "--", *_CODE)
    except GitError as error:
        if error.code == 1:
            return False
        raise
    paths = [entry.removeprefix(f"{tree}:") for entry in listing.split("\0") if entry]
    return any(role_of(path) == "product" for path in paths)
