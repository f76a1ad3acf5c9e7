"""The interpreter and dependencies that a tree's Python code runs with."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from verifiers import cache
from verifiers.languages.environment import Environment
from verifiers.languages.python.environment.recipe import Recipe, recipe_for
from verifiers.languages.running import project_spec, set_up
from verifiers.languages.services import with_services
from verifiers.sandbox.base import SYSTEM_PATH, Spec
from verifiers.workspace import Workspace


class PythonEnvironment(Environment):
    def __init__(self, workspace: Workspace, recipe: Recipe) -> None:
        self._workspace = workspace
        self._recipe = recipe
        self.program = recipe.program
        self.version = recipe.version
        self.fingerprint = recipe.fingerprint
        self.import_roots = recipe.own.import_roots
        self.notices = recipe.own.notices

    def furnish(self, checkout: Path) -> None:
        for generated in (build / "tree" for build in self._recipe.own.builds):
            for file in filter(Path.is_file, generated.rglob("*")):
                if target := _vacancy(checkout, file.relative_to(generated)):
                    shutil.copy(file, target)
        for name, home in self._recipe.own.aliases.items():
            if target := _vacancy(checkout, Path(self.import_roots[-1], name)):
                target.symlink_to(os.path.relpath(checkout / home, target.parent))
        set_up(self._workspace, self._plain_spec(checkout, ()))

    def spec(self, checkout: Path, command: Sequence[str]) -> Spec:
        return with_services(self._workspace, self._plain_spec(checkout, command))

    def _plain_spec(self, checkout: Path, command: Sequence[str]) -> Spec:
        tree, builds = self._workspace.sandbox.tree_path(checkout), self._recipe.own.builds
        imports = [*(tree / root for root in self.import_roots), *(b / "site" for b in builds)]
        programs = [*(build / "bin" for build in builds), self.program.parent, SYSTEM_PATH]
        spec = project_spec(
            self._workspace, checkout, command, [*self._recipe.readable, *builds], {}
        )
        variables = dict(spec.variables)
        # The policy adds to these two: without ours, the tests would not find the patch.
        for name, entries in (("PATH", programs), ("PYTHONPATH", imports)):
            given = (entry for entry in variables.get(name, "").split(os.pathsep) if entry)
            added = [tree / spec.directory / entry for entry in given if not entry.startswith("$")]
            variables[name] = os.pathsep.join(map(str, (*added, *entries)))
        return replace(spec, variables=variables)


def python_environment(workspace: Workspace, tree: str) -> PythonEnvironment:
    def write(folder: Path) -> None:
        (folder / "recipe.json").write_text(recipe_for(workspace, tree).model_dump_json())

    folder = cache.entry(workspace.scratch, "python", tree, write, user=None)
    recipe = Recipe.model_validate_json((folder / "recipe.json").read_bytes())
    return PythonEnvironment(workspace, recipe)


def _vacancy(checkout: Path, path: Path) -> Path | None:
    """The place for a new file, unless it is taken or a link of the tree leads elsewhere."""
    target = checkout.resolve() / path
    if os.path.lexists(target) or Path(os.path.realpath(target)) != target:
        return None
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        return None
    return target
