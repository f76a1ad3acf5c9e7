"""The interpreter and dependencies that a tree's Python code runs with."""

import os
from collections.abc import Sequence
from pathlib import Path

from verifiers import cache
from verifiers.errors import CannotVerify
from verifiers.languages.environment import Environment
from verifiers.languages.python.environment import existing, layout
from verifiers.languages.python.environment.interpreter import describe
from verifiers.languages.python.environment.project import Project
from verifiers.record import Record
from verifiers.sandbox.base import SYSTEM_PATH, Limits, Spec
from verifiers.workspace import Workspace


class Recipe(Record):
    program: Path
    version: str
    fingerprint: str
    import_roots: tuple[str, ...]
    readable: tuple[Path, ...]


class PythonEnvironment(Environment):
    def __init__(self, workspace: Workspace, recipe: Recipe) -> None:
        self._workspace = workspace
        self._recipe = recipe
        self.program = recipe.program
        self.version = recipe.version
        self.fingerprint = recipe.fingerprint
        self.import_roots = recipe.import_roots

    def furnish(self, checkout: Path) -> None:
        pass

    def spec(self, checkout: Path, command: Sequence[str]) -> Spec:
        policy = self._workspace.case.policy.environment
        tree = self._workspace.sandbox.tree_path(checkout)
        return Spec(
            command=[str(word) for word in command],
            tree=checkout,
            directory=policy.directory,
            readable=self._recipe.readable,
            variables={
                "PATH": f"{self.program.parent}:{SYSTEM_PATH}",
                "PYTHONPATH": os.pathsep.join(str(tree / root) for root in self.import_roots),
                **policy.variables,
            },
            network=policy.network,
            limits=Limits(memory_mb=policy.memory_mb),
        )


def python_environment(workspace: Workspace, tree: str) -> PythonEnvironment:
    def write(folder: Path) -> None:
        (folder / "recipe.json").write_text(_prepare(workspace, tree).model_dump_json())

    folder = cache.entry(workspace.scratch, "python", tree, write, user=None)
    recipe = Recipe.model_validate_json((folder / "recipe.json").read_bytes())
    return PythonEnvironment(workspace, recipe)


def _prepare(workspace: Workspace, tree: str) -> Recipe:
    options = workspace.case.options
    if not options.python:
        raise CannotVerify("Name an environment with --python")
    project = Project(workspace.repository, tree, workspace.case.policy.environment.directory)
    interpreter = describe(options.python)
    found = existing.editables(
        interpreter, project, Path(options.checkout) if options.checkout else None
    )
    return Recipe(
        program=interpreter.program,
        version=interpreter.version,
        fingerprint=existing.fingerprint(interpreter, found.foreign),
        import_roots=tuple(dict.fromkeys([*found.roots, *layout.import_roots(project)])),
        readable=(*interpreter.readable(), *found.foreign),
    )
