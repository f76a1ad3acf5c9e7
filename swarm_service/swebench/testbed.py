"""One instance, installed: our counterpart of its official image.

The project is installed once, into a thin virtual environment over the shared one. That layer,
and every file that the installation left in the tree, compiled ones too, are kept in the cache.
"""

import base64
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from swarm_service.swebench.checkout import Checkout
from swarm_service.swebench.environments import copy_environment, shared_environment, site_of
from swarm_service.swebench.installers import SETUP_LIMITS, UNREACHABLE, Machine, SetupFailed
from swarm_service.swebench.records import Setting
from swarm_service.swebench.scripts import APPLY_SCRIPT, local_scripts, localized
from verifiers import conda
from verifiers.git import Repository
from verifiers.record import Record, digest
from verifiers.sandbox.base import SYSTEM_PATH, Completed, Spec

LAYER = ".git/environment"
EVAL_SCRIPT = ".git/eval.sh"
# Paths come in the order of these files' names, and the project's must be first.
SHARED_LINK = "zzz-shared.pth"
COMPILED_SOURCE = re.compile(r"\.(pyx|pxd|pxi|c|cc|cpp|cxx|h|hpp|f|f90|tp|rs)(\.in|\.templ)?$")
_PACKAGING = re.compile(
    r"(^|/)(setup\.py|setup_package\.py|meson\.build)$"
    r"|^(setup\.cfg|pyproject\.toml|MANIFEST\.in|setupext\.py|requirements[^/]*\.txt)$"
)
_EDITABLE = re.compile(r"\s(-e|--editable|develop)\b")
# What the specs take from apt, and tests cannot do without, as conda-forge has it.
_PROGRAMS_BY_PACKAGE = {"graphviz": "dot"}


class Build(Record):
    """`head` is the base with the set-up's edits. `tree` has what git ignores as well."""

    base: str
    head: str
    tree: str
    made_at: str


class Testbed:
    def __init__(
        self, machine: Machine, checkout: Checkout, repository: Repository, setting: Setting
    ) -> None:
        instance, recipe, origin = setting.instance, setting.recipe, setting.origin
        assert recipe is not None
        assert origin is not None
        self.machine, self.checkout, self.setting = machine, checkout, setting
        self.recipe, self.origin, self.conditions = recipe, origin, setting.conditions
        self.scripts = local_scripts(instance, recipe)
        self.environment = shared_environment(machine, recipe.packages)
        self._place = machine.sandbox.tree_path(checkout.tree)
        self._objects = repository.path / "objects"
        shell = (recipe.pre_install, recipe.install, self.scripts.exports, self.scripts.installs)
        self.name = digest(str(self.environment.folder), origin, shell)
        self.folder = machine.entry("builds", self.name, self._install)
        self.build = Build.model_validate_json((self.folder / "build.json").read_bytes())
        self.start = self.build.tree
        checkout.borrow([self._objects, self.folder / "objects"])

    def use_bytecode(self, tree: str, store: Path) -> None:
        """Start each run from `tree`, which is the build's with bytecode added."""
        self.start = tree
        self.checkout.borrow([*self.checkout.stores, store])

    def apply(self, patch: bytes) -> Completed:
        """Start afresh, and apply the patch."""
        self.checkout.reset(self.start)
        self.checkout.give_history(self.build.base, self.build.head, self.origin.tag)
        run = self.machine.sandbox.run(self._spec(APPLY_SCRIPT), patch)
        if run.exit_code == 127:
            raise SetupFailed("Applying a patch needs the programs git and patch. It", run)
        return run

    @cached_property
    def _always_installs(self) -> bool:
        """Whether the installation copies the project, so that a patch must be installed anew."""
        return bool(self.recipe.install) and not _EDITABLE.search(self.recipe.install)

    def changes(self) -> tuple[str, list[str]]:
        """The tree as it is now, and the paths in which it differs from the start."""
        tree = self.checkout.snapshot()
        return tree, self.checkout.changed_paths(self.start, tree)

    def test(self, changed: Sequence[str]) -> Completed:
        """Run the eval script on the tree, in which a patch has `changed` these paths."""
        self.furnish()
        installed = ""
        rebuilds = any(_PACKAGING.search(path) or COMPILED_SOURCE.search(path) for path in changed)
        if self.scripts.installs and (rebuilds or self._always_installs):
            script = "\n".join(["set -x", *self.scripts.exports, *self.scripts.installs])
            run = self.machine.install_prediction(self._spec(script))
            # As in the official script, a patch that breaks the installation is tested anyway.
            if run.exceeded or (run.exit_code and UNREACHABLE.search(run.output)):
                raise SetupFailed("Installing the patched project", run)
            installed = run.output
        run = self.machine.sandbox.run(self.testing(f"exec bash {EVAL_SCRIPT}"))
        return replace(run, output=installed + run.output)

    def furnish(self) -> None:
        """Put the project's layer and the eval script, too long for an argument, in `.git`."""
        moves = {self.build.made_at: str(self._place)}
        copy_environment(self.folder / "layer", self.checkout.tree / LAYER, moves)
        (self.checkout.tree / EVAL_SCRIPT).write_bytes(self.scripts.test.encode())

    def testing(self, script: str) -> Spec:
        """A script with the variables, limits and network of the tests."""
        spec, tree = self._spec(script), self.checkout.tree
        variables = dict(spec.variables)
        if re.search(r"\btox\b", self.recipe.test_cmd):
            # `tox --current-env` calls the interpreter by a link that loses the environment.
            layer = self._place / site_of(tree / LAYER).relative_to(tree)
            variables["PYTHONPATH"] = f"{layer}:{self.environment.site}"
        limits = replace(SETUP_LIMITS, seconds=self.conditions.timeout)
        return replace(spec, variables=variables, limits=limits, network=self.conditions.network)

    @cached_property
    def programs(self) -> list[Path]:
        """The folders of the programs that the image would have from apt."""
        wanted = {
            word for line in self.recipe.pre_install if "apt-get" in line for word in line.split()
        }
        found = (
            conda.program(name, package, self.machine.cache).parent
            for package, name in _PROGRAMS_BY_PACKAGE.items()
            if package in wanted
        )
        return [folder for folder in found if str(folder) not in SYSTEM_PATH.split(":")]

    def _spec(self, script: str) -> Spec:
        folders = [self._place / LAYER / "bin", *self.programs, SYSTEM_PATH]
        prefixes = [
            folder.parent for folder in self.programs if self.machine.cache in folder.parents
        ]
        return Spec(
            command=["bash", "-c", script],
            tree=self.checkout.tree,
            readable=[*self.environment.readable, *self.checkout.stores, *prefixes],
            variables={"PATH": ":".join(map(str, folders)), "PIP_DISABLE_PIP_VERSION_CHECK": "1"},
            limits=SETUP_LIMITS,
        )

    def _install(self, folder: Path) -> None:
        self.machine.log(f"Installing the project in {folder}\n")
        checkout, store = self.checkout, folder / "objects"
        store.mkdir()
        checkout.borrow([self._objects, store])
        checkout.reset(self.origin.tree)
        text = base64.b64decode(self.origin.commit)
        base = checkout.keep_commit(text, store)
        checkout.give_history(base, base, self.origin.tag)
        self._make_layer(checkout.tree / LAYER)
        installs = self.scripts.installs or (localized(self.recipe.install),)
        steps = [*map(localized, self.recipe.pre_install), *self.scripts.exports, *installs]
        script = "\n".join(["set -exo pipefail", *steps])
        run = self.machine.install(self._spec(script))
        if run.exit_code:
            raise SetupFailed("Installing the project", run)
        copy_environment(checkout.tree / LAYER, folder / "layer", {})
        edited = checkout.snapshot(new=False, store=store)
        signature = "SWE-bench <setup@swebench.config> 1700000000 +0000"
        people = f"author {signature}\ncommitter {signature}"
        head = f"tree {edited}\nparent {base}\n{people}\n\nSWE-bench\n"
        build = Build(
            base=base,
            head=checkout.keep_commit(head.encode(), store),
            tree=checkout.snapshot(store=store),
            made_at=str(self._place),
        )
        (folder / "build.json").write_text(build.model_dump_json())

    def _make_layer(self, layer: Path) -> None:
        making = f"exec '{self.environment.interpreter}' -m venv --without-pip {LAYER}"
        if (run := self.machine.sandbox.run(self._spec(making))).exit_code:
            raise SetupFailed("Making a virtual environment", run)
        adding = f"import site; site.addsitedir({str(self.environment.site)!r})\n"
        (site_of(layer) / SHARED_LINK).write_text(adding)
        shared, own = bytes(self.environment.folder), bytes(self._place / LAYER)
        for program in (self.environment.folder / "bin").iterdir():
            copy = layer / "bin" / program.name
            if copy.exists() or not program.is_file():
                continue
            content = program.read_bytes()
            if content.startswith(b"#!"):
                copy.write_bytes(content.replace(shared, own))
                copy.chmod(0o755)
            else:
                copy.symlink_to(program)
