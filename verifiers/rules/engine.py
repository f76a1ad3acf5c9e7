"""Running Semgrep's native engine, which starts ten times sooner than its Python front end.

It reads no ignore file and no settings, reports matches that `nosemgrep` marks, and has no network.
"""

import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path, PurePosixPath
from typing import Any

from verifiers.errors import CannotVerify
from verifiers.rules.matches import Match
from verifiers.rules.packs import Rule
from verifiers.rules.sources import Source
from verifiers.sandbox.base import Limits, Spec
from verifiers.workspace import Workspace

LARGEST_FILE = 2 << 20

_OPTIONS = ("-json_nodots", "-j", "1", "-timeout", "120", "-max_match_per_file", "100000")
_LIMITS = Limits(seconds=900, output_bytes=256 << 20)
_RESULT = re.compile(r'^\{"version":.*', re.MULTILINE)
_PARSE_ERRORS = ("PartialParsing", "Syntax error", "Lexical error", "Other syntax error")
_PLAIN_SUFFIX = re.compile(r"\.\w{1,12}", re.ASCII)


@dataclass
class Scanned:
    """`unread` holds the lines of each file that Semgrep could not parse."""

    matches: list[Match] = field(default_factory=list)
    unread: dict[Source, set[int]] = field(default_factory=dict)


@cache
def _program() -> Path:
    return Path(str(files("semgrep") / "bin/semgrep-core")).resolve()


def run_semgrep(workspace: Workspace, plan: Mapping[Source, Sequence[Rule]]) -> Scanned:
    """Run each file's rules on it."""
    if not plan:
        return Scanned()
    rules = list(dict.fromkeys(rule for chosen in plan.values() for rule in chosen))
    # Files and rules go by number: their names are the patch's and the user's to choose.
    sources = {_file_name(number, source): source for number, source in enumerate(plan)}
    output = _run(workspace, sources, rules, plan)
    scanned = Scanned()
    for error in output["errors"]:
        _record_error(error, sources, rules, scanned)
    if missed := sources.keys() - {*output["paths"]["scanned"]}:
        skipped = [sources[name] for name in missed if _must_be_scanned(plan[sources[name]])]
        if skipped:
            raise CannotVerify(f"Semgrep skipped {skipped[0].path}.")
    contents = {name: source.code.encode() for name, source in sources.items()}
    for result in output["results"]:
        source, rule = sources[result["path"]], rules[int(result["check_id"][1:])]
        if rule in plan[source]:
            scanned.matches.append(_match(result, rule, source, contents[result["path"]]))
    return scanned


def _must_be_scanned(rules: Sequence[Rule]) -> bool:
    return any("paths" not in rule.definition for rule in rules)


def _file_name(number: int, source: Source) -> str:
    suffix = PurePosixPath(source.path).suffix
    return f"{number}{suffix if _PLAIN_SUFFIX.fullmatch(suffix) else ''}"


def _run(
    workspace: Workspace,
    sources: Mapping[str, Source],
    rules: Sequence[Rule],
    plan: Mapping[Source, Sequence[Rule]],
) -> Any:
    definitions = [rule.definition | {"id": f"r{number}"} for number, rule in enumerate(rules)]
    targets = [
        [
            "CodeTarget",
            {
                "path": {"fpath": name, "ppath": f"/{source.path}"},
                "analyzer": analyzer,
                "products": ["sast"],
            },
        ]
        for name, source in sources.items()
        for analyzer in dict.fromkeys(rule.analyzer(source) for rule in plan[source])
    ]
    with tempfile.TemporaryDirectory(prefix="semgrep-", dir=workspace.scratch) as name:
        folder = Path(name)
        for file_name, source in sources.items():
            (folder / file_name).write_bytes(source.code.encode())
        (folder / "rules.json").write_text(json.dumps({"rules": definitions}, default=str))
        (folder / "targets.json").write_text(json.dumps(["Targets", targets]))
        command = [str(_program()), "-rules", "rules.json", "-targets", "targets.json", *_OPTIONS]
        done = workspace.sandbox.run(
            Spec(command=command, tree=folder, readable=[_program().parent], limits=_LIMITS)
        )
    if done.exceeded:
        raise CannotVerify(f"Semgrep exceeded its limit on {done.exceeded}.")
    if not (result := _RESULT.search(done.output)):
        raise CannotVerify(f"Semgrep failed with exit code {done.exit_code}: {done.output[-500:]}")
    return json.loads(result[0])


def _record_error(
    error: Any, sources: Mapping[str, Source], rules: Sequence[Rule], scanned: Scanned
) -> None:
    typed: Any = error["error_type"]
    parts: list[Any] = [typed] if isinstance(typed, str) else typed
    kind, *details = parts
    source = sources.get(error.get("location", {}).get("path"))
    if source and kind in _PARSE_ERRORS:
        spans = (
            [(span["start"]["line"], span["end"]["line"]) for span in details[0]]
            if details
            else [(1, len(source.lines))]
        )
        lines = scanned.unread.setdefault(source, set())
        lines.update(n for first, last in spans for n in range(first, last + 1))
        return
    rule = f" with the rule {rules[int(error['rule_id'][1:])].id}" if error.get("rule_id") else ""
    place = f" on {source.path}" if source else ""
    raise CannotVerify(f"Semgrep failed{rule}{place}: {kind}: {error['message'][:500]}")


def _match(result: Any, rule: Rule, source: Source, content: bytes) -> Match:
    def text(span: Any) -> str:
        return content[span["start"]["offset"] : span["end"]["offset"]].decode(errors="replace")

    return Match(
        rule=rule.id,
        severity=rule.severity,
        message=" ".join(result["extra"].get("message", rule.id).split()),
        source=source,
        line=result["start"]["line"],
        last_line=result["end"]["line"],
        text=text(result),
        bound={name: text(span) for name, span in result["extra"]["metavars"].items()},
    )
