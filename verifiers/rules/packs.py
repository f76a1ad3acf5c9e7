"""Semgrep rules: ours, and those that a repository adds."""

import json
import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from verifiers.errors import CannotVerify
from verifiers.findings import Severity
from verifiers.paths import matches
from verifiers.rules.sources import Role, Source
from verifiers.workspace import Workspace

_SEVERITIES: dict[str, Severity] = {
    **dict.fromkeys(("ERROR", "CRITICAL", "HIGH"), "high"),
    **dict.fromkeys(("WARNING", "MEDIUM"), "medium"),
    **dict.fromkeys(("INFO", "LOW"), "low"),
}
_ROLES: tuple[Role, ...] = ("product", "test", "tooling", "document")
_TEXT_ANALYZERS = {"regex": "regex", "none": "regex", "generic": "spacegrep"}
_LARGEST_RULE_FILE = 4 << 20


@dataclass(frozen=True, kw_only=True, eq=False)
class Rule:
    """`definition` is what Semgrep reads. The fields after it come from our rules' `metadata`.

    - `where`: the kinds of file that it applies to.
    - `trigger`, `added`: it runs only if the file, or its changed lines, match.
    - `join`: the step of `joins` that grades its matches, from facts beyond the file.
    - `usual`, `asked`: a match is a note if the base's product code, or the goal, matches.
    """

    id: str
    severity: Severity
    definition: dict[str, Any]
    own: bool = False
    where: tuple[Role, ...] = _ROLES
    trigger: str = ""
    added: str = ""
    join: str = ""
    usual: str = ""
    asked: str = ""

    @property
    def compared(self) -> bool:
        """Whether the base is scanned too. The join of literals reads the base by itself."""
        return self.join != "literals"

    def analyzer(self, source: Source) -> str | None:
        """What Semgrep must read the file as, for this rule."""
        for language in self.definition["languages"]:
            if language in _TEXT_ANALYZERS:
                return None if source.file.binary else _TEXT_ANALYZERS[language]
            if language == source.language:
                return source.language
            if not self.own:
                name, suffixes = _semgrep_languages()[language]
                if PurePosixPath(source.path).name.endswith(suffixes):
                    return name
        return None

    def applies(self, source: Source) -> bool:
        """Grave faults of product code are looked for in tooling too, where they are notes."""
        noted = source.role == "tooling" and "product" in self.where and self.severity == "high"
        if not (source.role in self.where or noted) or not self.analyzer(source):
            return False
        if self.added and not re.search(self.added, source.changed_text):
            return False
        return bool(re.search(self.trigger, source.code))


@cache
def _semgrep_languages() -> dict[str, tuple[str, tuple[str, ...]]]:
    """Semgrep's name and file endings for each spelling of a language."""
    listing = json.loads((files("semgrep") / "semgrep_interfaces/lang.json").read_bytes())
    return {
        key: (language["id"], tuple(language["exts"]))
        for language in listing
        for key in language["keys"]
    }


@cache
def own_rules(pack: str) -> tuple[Rule, ...]:
    rules = []
    for path in sorted((Path(__file__).parent / pack).glob("*.yaml")):
        for definition in yaml.load(path.read_bytes(), yaml.CSafeLoader)["rules"]:
            metadata = definition.pop("metadata")
            rules.append(
                Rule(
                    id=definition["id"],
                    severity=_SEVERITIES[definition["severity"]],
                    definition=definition,
                    own=True,
                    where=tuple(metadata.pop("where", ["product"])),
                    **metadata,
                )
            )
    return tuple(rules)


def users_rules(workspace: Workspace) -> list[Rule]:
    """The rules that policy names, as the base has them, so that a patch cannot change them."""
    patterns, tree = workspace.case.policy.rules, workspace.case.base
    if not patterns:
        return []
    paths = [path for path in workspace.repository.paths(tree) if path.endswith((".yaml", ".yml"))]
    named: set[str] = set()
    for pattern in patterns:
        if not (found := [path for path in paths if matches(path, [pattern])]):
            raise CannotVerify(f"`rules` names {pattern!r}, but the base has no such YAML file.")
        named.update(found)
    contents = workspace.repository.read_many(tree, sorted(named))
    return [rule for path, content in contents.items() for rule in _parse(path, content)]


def _parse(path: str, content: bytes) -> list[Rule]:
    if len(content) > _LARGEST_RULE_FILE:
        raise CannotVerify(f"{path} is larger than {_LARGEST_RULE_FILE >> 20} MB.")
    try:
        document = yaml.safe_load(content)
    except (yaml.YAMLError, RecursionError) as error:
        raise CannotVerify(f"{path} is not valid YAML: {error}") from error
    definitions = document.get("rules") if isinstance(document, dict) else None
    if not isinstance(definitions, list):
        raise CannotVerify(f"{path} must hold a list of Semgrep rules under `rules`.")
    return [_users_rule(f"{path}, rule {n}", entry) for n, entry in enumerate(definitions, 1)]


def _users_rule(place: str, definition: object) -> Rule:
    if not isinstance(definition, dict) or not isinstance(definition.get("id"), str):
        raise CannotVerify(f"{place} needs an `id`.")
    severity = str(definition.get("severity")).upper()
    if severity not in _SEVERITIES:
        raise CannotVerify(f"{place} needs a `severity`: one of {', '.join(_SEVERITIES)}.")
    if not isinstance(definition.get("languages"), list) or not definition["languages"]:
        raise CannotVerify(f"{place} needs a list of `languages`.")
    languages = [str(language).lower() for language in definition["languages"]]
    if unknown := set(languages) - {*_TEXT_ANALYZERS, *_semgrep_languages()}:
        raise CannotVerify(f"{place} names a language that Semgrep lacks: {min(unknown)}.")
    cleaned = definition | {"severity": severity, "languages": languages, "metadata": {}}
    return Rule(id=definition["id"], severity=_SEVERITIES[severity], definition=cleaned)
