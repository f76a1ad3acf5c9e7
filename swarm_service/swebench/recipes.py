"""An instance's recipe, from the official specs and pins or from the caller's own file."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field, RootModel

from swarm_service.swebench.clones import Clones, Unavailable
from swarm_service.swebench.instances import Instance, Packages, Recipe
from swarm_service.swebench.reading import NEEDS_EXTRA, read_text, validated
from verifiers.errors import BadInput
from verifiers.git import Repository
from verifiers.record import Record

# Release 4.1.0, the last that has specs. Only its repository has the pins.
HARNESS_REPO = "SWE-bench/SWE-bench"
HARNESS_COMMIT = "726c5461e2ef52d83cf1ea2107870a8bb3328d57"
_SPECS_PATH = "swebench/harness/constants/python.py"
_PINS_PATH = "swebench/resources/swebench-og/{}/{}/environment.yml"

_PYTHON_BUILD = re.compile(r"(^|_)py(\d|h|_)")
_PYPI_NAMES = {
    "antlr-python-runtime": "antlr4-python3-runtime",
    "brotli-python": "brotli",
    "dask-core": "dask",
    "iris": "scitools-iris",
    "matplotlib-base": "matplotlib",
    "msgpack-python": "msgpack",
    "nbconvert-core": "nbconvert",
    "numpy-base": "numpy",
    "pyarrow-core": "pyarrow",
    "pyqt": "pyqt5",
    "python-eccodes": "eccodes",
    "python-fastjsonschema": "fastjsonschema",
    "python-tzdata": "tzdata",
    "python-xxhash": "xxhash",
    "seaborn-base": "seaborn",
}


class Spec(Record):
    """One entry of the official table. `packages` is a conda command line or a file's kind."""

    python: str = Field(pattern=r"^\d\.\d{1,2}(\.\d{1,2})?$")
    packages: str = ""
    pip_packages: tuple[str, ...] = ()
    pre_install: tuple[str, ...] = ()
    install: str = ""
    eval_commands: tuple[str, ...] = ()
    test_cmd: str
    # The official table has these too. They concern its containers.
    nano_cpus: int | None = None
    no_use_env: bool = False
    execute_test_as_nonroot: bool = False


class _SpecsFile(RootModel[dict[str, dict[str, Spec]]]):
    pass


class Recipes:
    """`notices` gathers what the caller should know about the recipes handed out."""

    def __init__(self, clones: Clones, specs_file: Path | None) -> None:
        self.clones = clones
        self.own = _read_specs(specs_file) if specs_file else {}
        self.notices: dict[str, None] = {}

    def recipe(self, instance: Instance) -> Recipe:
        spec = self.own.get(instance.repo, {}).get(instance.version)
        packages = None
        if spec is None:
            spec, packages = self._official_spec(instance), self._pinned(instance)
        return Recipe(
            packages=packages or self._unpinned(instance, spec),
            pre_install=spec.pre_install,
            install=spec.install,
            eval_commands=spec.eval_commands,
            test_cmd=spec.test_cmd,
        )

    @cached_property
    def _harness(self) -> Repository | None:
        try:
            return self.clones.open(HARNESS_REPO, HARNESS_COMMIT)
        except Unavailable as error:
            self.notices[f"The official pins are missing, so versions may differ. {error}"] = None
            return None

    @cached_property
    def _tables(self) -> dict[str, Any]:
        """The official constants. Their module imports nothing, but its package imports much."""
        source = _installed_specs()
        if source is None and self._harness is not None:
            source = self._harness.read(HARNESS_COMMIT, _SPECS_PATH)
        if source is None:
            raise BadInput(
                f"Without --specs or a clone of {HARNESS_REPO}, reading the specs {NEEDS_EXTRA}"
            )
        tables: dict[str, Any] = {}
        exec(source, tables)
        return tables

    def _official_spec(self, instance: Instance) -> Spec:
        versions = self._tables["MAP_REPO_VERSION_TO_SPECS_PY"].get(instance.repo, {})
        if instance.version not in versions:
            raise BadInput(
                f"{instance.instance_id}: there is no official spec for {instance.repo} at version "
                f"{instance.version!r}. Give one with --specs."
            )
        return validated(Spec, versions[instance.version], f"The spec of {instance.repo}")

    def _pinned(self, instance: Instance) -> Packages | None:
        project, _, number = instance.instance_id.rpartition("-")
        path = _PINS_PATH.format(project, number)
        content = self._harness.read(HARNESS_COMMIT, path) if self._harness else None
        return pinned_packages(content) if content else None

    def _unpinned(self, instance: Instance, spec: Spec) -> Packages:
        if spec.packages == "requirements.txt":
            first = list(_requirements(*self._package_file(instance, spec, "REQS")))
        elif spec.packages == "environment.yml":
            clone, commit, path = self._package_file(instance, spec, "ENV_YML")
            conda, pip = _dependencies(clone.read(commit, path) or b"")
            wheels = tuple(filter(None, map(_from_conda, conda)))
            return Packages(python=spec.python, wheels=wheels, stages=(pip, spec.pip_packages))
        else:
            first = list(filter(None, map(_from_conda, shlex.split(spec.packages))))
        return Packages(python=spec.python, stages=(tuple(first), spec.pip_packages))

    def _package_file(
        self, instance: Instance, spec: Spec, table: str
    ) -> tuple[Repository, str, str]:
        commit = instance.environment_setup_commit or instance.base_commit
        clone = self.clones.open(instance.repo, commit)
        paths = [spec.packages]
        if instance.version not in self.own.get(instance.repo, {}):
            paths = self._tables[f"MAP_REPO_TO_{table}_PATHS"].get(instance.repo, paths)
        if not (found := clone.read_many(commit, paths)):
            raise Unavailable(f"{instance.repo} has no {' or '.join(paths)} at {commit}.")
        return clone, commit, next(iter(found))


@cache
def pinned_packages(environment_yml: bytes) -> Packages:
    """The Python packages of a `conda env export`, under their names on PyPI."""
    conda, pip = _dependencies(environment_yml)
    entries = {name: rest for name, *rest in (entry.split("=") for entry in conda)}
    from_pip = {_project(pin) for pin in pip}
    wheels = {
        f"{_PYPI_NAMES.get(name, name)}=={version}"
        for name, (version, build) in entries.items()
        if _PYTHON_BUILD.search(build)
    }
    return Packages(
        python=entries["python"][0].rpartition(".")[0],
        pins=pip,
        wheels=tuple(sorted(pin for pin in wheels if _project(pin) not in from_pip)),
    )


def _project(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


def _dependencies(environment_yml: bytes) -> tuple[list[str], tuple[str, ...]]:
    entries = yaml.safe_load(environment_yml)["dependencies"]
    pip = (pin for entry in entries if isinstance(entry, dict) for pin in entry["pip"] or ())
    return [entry for entry in entries if isinstance(entry, str)], tuple(pip)


def _from_conda(entry: str) -> str | None:
    name, constraint = re.findall(r"([\w.-]*)\s*(.*)", entry)[0]
    constraint = re.sub(r"^=([^=]+)$", r"==\1.*", constraint)
    return None if name == "python" else _PYPI_NAMES.get(name, name) + constraint


def _requirements(
    clone: Repository, commit: str, path: str, within: Sequence[str] = ()
) -> Iterator[str]:
    for raw in (clone.read(commit, path) or b"").decode(errors="replace").splitlines():
        line = re.sub(r"(^|\s)#.*", "", raw).strip()
        if line.startswith("-r") and path not in within:
            inner = posixpath.normpath(posixpath.join(posixpath.dirname(path), line[2:].strip()))
            yield from _requirements(clone, commit, inner, (*within, path))
        elif line and not line.startswith(("-", ".")):
            yield line


def _installed_specs() -> bytes | None:
    try:
        path = Path(str(metadata.distribution("swebench").locate_file(_SPECS_PATH)))
    except metadata.PackageNotFoundError:
        return None
    return path.read_bytes() if path.exists() else None


def _read_specs(path: Path) -> dict[str, dict[str, Spec]]:
    try:
        # Every scalar stays text, or version 3.10 would be 3.1.
        data = yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise BadInput(f"{path} is not YAML or JSON: {error}") from None
    return validated(_SpecsFile, data, str(path)).root
