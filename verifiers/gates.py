"""Runs one of the project's own gates, from `verification.commands`, on a tree."""

import json
import os
import posixpath
import re
import tomllib
from dataclasses import replace
from pathlib import Path

from uv import find_uv_bin

from verifiers.languages import languages
from verifiers.languages.environment import Environment
from verifiers.languages.running import failure, project_spec
from verifiers.languages.services import with_services
from verifiers.policy.environment import Command
from verifiers.record import Record
from verifiers.sandbox.base import SYSTEM_PATH, Completed, Spec
from verifiers.secrets import mask
from verifiers.trees import overlay
from verifiers.workspace import Workspace

_SETTINGS = re.compile(
    r"\.?(mypy\.ini|ruff\.toml|flake8|pylintrc|golangci\.\w+|clippy\.toml|rustfmt\.toml)"
    r"|\.(eslint|prettier|stylelint)\w*(\.\w+)?|(eslint|prettier)\.config\.\w+|biome\.jsonc?"
    r"|pyrightconfig\.json|tsconfig.*\.json|setup\.cfg|tox\.ini|noxfile\.py|Makefile|justfile"
    r"|\.(git)?ignore"
)
_SCRIPT = re.compile(r"(?:^|[;&|\n])\s*(?:(?:sh|bash|python[\d.]*|node) +)?([\w./-]+)")
_CHECKERS = ("mypy", "ruff", "pyright", "basedpyright", "ty", "pylint", "black", "isort", "flake8")
_COLOR = re.compile(r"\x1b\[[\d;]*m")
_OUTPUT_BYTES = 16 << 20


class GateRun(Record):
    exit_code: int
    output: str
    exceeded: str | None

    @property
    def passed(self) -> bool:
        return not self.exit_code and not self.exceeded

    def summary(self) -> str:
        return failure(Completed(**dict(self)))


class Gate:
    """`known_failure` holds its name once it has been seen to fail on the base."""

    def __init__(self, workspace: Workspace, name: str, command: Command) -> None:
        self._workspace, self.name, self.command = workspace, name, command
        self.known_failure: tuple[str, ...] = ()

    def with_trusted_settings(self) -> str:
        """The patched tree, with the scripts and checkers' settings of the base."""
        case = self._workspace.case
        changed = {path for file in case.files for path in (file.path, file.old_path)}
        settings = [path for path in changed if self._configures(path)]
        return overlay(self._workspace.repository, case.patched, case.base, settings)

    def run(self, tree: str) -> GateRun:
        workspace = self._workspace
        with workspace.checkout(tree) as checkout:
            done = workspace.sandbox.run(self._spec(checkout, self._environments(tree)))
            top = f"{workspace.sandbox.tree_path(checkout)}/"
        output = mask(_COLOR.sub("", done.output).replace(top, ""))
        return GateRun(exit_code=done.exit_code, output=output, exceeded=done.exceeded)

    def run_base(self) -> GateRun:
        """Afresh: no earlier run may excuse a failure."""
        done = self.run(self._workspace.case.base)
        self.known_failure = () if done.passed else (self.name,)
        return done

    def _environments(self, tree: str) -> list[Environment]:
        """Of every language, since a gate may check what the patch does not touch."""
        workspace, case = self._workspace, self._workspace.case
        installed = case.base if tree == case.base else case.patched
        paths = workspace.repository.paths(installed)
        used = (each for each in languages().values() if each.has_suite(workspace, paths))
        return [language.environment(workspace, installed) for language in used]

    def _spec(self, checkout: Path, environments: list[Environment]) -> Spec:
        command, uv = ["sh", "-ec", self.command.run], Path(find_uv_bin()).resolve()
        for environment in environments:
            environment.furnish(checkout)
        specs = [environment.spec(checkout, command) for environment in environments] or [
            with_services(self._workspace, project_spec(self._workspace, checkout, command, (), {}))
        ]
        first, system = specs[0], SYSTEM_PATH.split(os.pathsep)
        folders = [f for spec in specs for f in spec.variables.get("PATH", "").split(os.pathsep)]
        path = [*(folder for folder in folders if folder and folder not in system), *system]
        variables = {name: text for spec in specs[::-1] for name, text in spec.variables.items()}
        return replace(
            first,
            readable=[uv, *(path for spec in specs for path in spec.readable)],
            variables={
                "NO_COLOR": "1",
                "UV_NO_SYNC": "1",
                "UV_OFFLINE": str(int(not first.network)),
                **variables,
                "PATH": os.pathsep.join([*path, str(uv.parent)]),
            },
            limits=replace(
                first.limits, seconds=self.command.timeout_seconds, output_bytes=_OUTPUT_BYTES
            ),
        )

    def _configures(self, path: str) -> bool:
        case, name = self._workspace.case, posixpath.basename(path)
        if name in ("pyproject.toml", "package.json"):
            read = self._workspace.repository.read
            before, after = (read(tree, path) for tree in (case.base, case.patched))
            return bool(before) and _checkers(name, before) != _checkers(name, after)
        scripts = _SCRIPT.findall(self.command.run)
        folder = case.policy.environment.directory
        named = (posixpath.normpath(posixpath.join(folder, script)) for script in scripts)
        return bool(_SETTINGS.fullmatch(name)) or path in named


def _checkers(name: str, content: bytes | None) -> list[object]:
    """The parts of a project file that say how it is checked."""
    text = (content or b"").decode("utf-8-sig", errors="replace")
    try:
        if name == "package.json":
            return [json.loads(text).get(key) for key in ("scripts", "eslintConfig", "prettier")]
        return [tomllib.loads(text).get("tool", {}).get(key) for key in _CHECKERS]
    except (ValueError, AttributeError):
        return [text]
