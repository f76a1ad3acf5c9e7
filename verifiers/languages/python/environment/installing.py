"""Environments that uv resolves and fills, in the sandbox, and that are then only read.

uv has the network and the worker's logins, so it must run no code that a patch has chosen. What
the base asks for may be built from source. What a patch adds comes as a wheel, from the base's
indexes, and unpacking a wheel runs nothing.
"""

import json
import posixpath
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from uv import find_uv_bin

from verifiers import cache
from verifiers.errors import CannotVerify
from verifiers.interpreter import Interpreter
from verifiers.languages.python.environment.indexes import worker_access
from verifiers.languages.python.environment.needs import Needs, name_of, parse
from verifiers.languages.python.environment.project import Project
from verifiers.languages.running import OUTPUT_BYTES, failure
from verifiers.record import Record, digest
from verifiers.sandbox.base import Limits, Spec
from verifiers.workspace import Workspace

_LIMITS = Limits(seconds=3600, memory_mb=8192, output_bytes=OUTPUT_BYTES)
_TRUSTING = "verification.environment.trustNewDependencies"


class Order(Record):
    """`preferred` versions are taken where they fit. `archives` has the blob of each file name."""

    requirements: tuple[str, ...]
    constraints: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    preferred: tuple[str, ...] = ()
    archives: dict[str, str] = {}
    indexes: tuple[dict[str, Any], ...] = ()
    find_links: tuple[str, ...] = ()
    sources: dict[str, Any] = {}

    @classmethod
    def of(cls, needs: Needs, project: Project, preferred: Sequence[str]) -> "Order":
        indexes = {index["url"]: index for index in needs.indexes}
        archives = sorted(path for path in needs.archives if path in project.blobs)
        return cls(
            requirements=tuple(sorted(set(needs.requirements))),
            constraints=tuple(
                sorted({str(parse(line, "constraints")) for line in needs.constraints})
            ),
            overrides=tuple(str(parse(line, "overrides")) for line in needs.overrides),
            preferred=tuple(preferred),
            archives={posixpath.basename(path): project.blobs[path] for path in archives},
            indexes=tuple(indexes.values()),
            find_links=tuple(dict.fromkeys(needs.find_links)),
            sources=needs.sources,
        )

    def addresses(self) -> set[str]:
        """All that leads uv anywhere but to a wheel of the worker's indexes."""
        lines = (*self.requirements, *self.constraints, *self.overrides)
        return {
            *(f"{name_of(line)} @ {url}" for line in lines if (url := Requirement(line).url)),
            *(f"{name} = {_toml(source)}" for name, source in self.sources.items()),
            *(f"{name} ({blob})" for name, blob in self.archives.items() if name[-4:] != ".whl"),
            *map(_toml, self.indexes),
            *self.find_links,
        }


@dataclass(frozen=True)
class Installed:
    """A virtual environment, whose name stands for all that is in it."""

    order: Order
    pins: tuple[str, ...]
    folder: Path

    @property
    def program(self) -> Path:
        return self.folder / "bin" / "python"

    def built_from_source(self) -> list[str]:
        """The pins that came without a wheel."""
        records = self.folder.glob("lib/*/site-packages/*.dist-info/uv_build.json")
        names = {name_of(record.parent.name.partition("-")[0]) for record in records}
        return [pin for pin in self.pins if name_of(pin) in names]


class Installer:
    """Each repository has entries of its own, so that none can spoil another's."""

    def __init__(self, workspace: Workspace, python: Interpreter) -> None:
        self._workspace, self.python = workspace, python
        self._access = worker_access()
        self.name = digest(
            workspace.case.repository, str(python.program), python.version, self._access.name
        )

    def install(self, order: Order, base: Installed | None = None) -> Installed:
        """With `base`, the order is a patch's: it keeps to the base's versions where it can."""
        if base and order == base.order:
            return base
        asked, preferred = order, order.preferred
        limits: list[str] = []
        if base:
            order, limits = self._limited(order, base)
            moved = {name_of(pin) for pin in set(order.preferred) - set(base.order.preferred)}
            kept = (pin for pin in base.pins if name_of(pin) not in moved and " @ " not in pin)
            preferred = (*kept, *(pin for pin in order.preferred if name_of(pin) in moved))

        def resolve(folder: Path) -> None:
            with self._place(order, order.requirements) as place:
                (place / "pins.txt").write_text("\n".join(preferred))
                options = ["--no-header", "--no-annotate", "-o", "pins.txt", *limits]
                self._uv(place, ["pip", "compile", "pyproject.toml", "-q", *options], base=base)
                (folder / "pins.txt").write_bytes((place / "pins.txt").read_bytes())

        resolved = self._entry("python-pins", digest(self.name, order, preferred, limits), resolve)
        pins = tuple((resolved / "pins.txt").read_text().splitlines())

        def fill(folder: Path) -> None:
            pinned = order.model_copy(update={"constraints": (), "overrides": ()})
            with self._place(pinned, pins) as place:
                self._uv(
                    place, ["venv", "-q", "--no-project", "--allow-existing", str(folder)], folder
                )
                command = ["pip", "install", "-q", "--no-deps", "-r", "pyproject.toml", *limits]
                self._uv(place, command, folder, base=base, python=folder / "bin" / "python")
            self._compile(folder)

        name = digest(self.name, pins, sorted(order.addresses()), order.archives)
        return Installed(asked, pins, self._entry("python-environments", name, fill))

    def _limited(self, order: Order, base: Installed) -> tuple[Order, list[str]]:
        """The order and uv's options, with which nothing is built but what the base has built."""
        if self._workspace.case.policy.environment.trust_new_dependencies:
            return order, []
        added = order.addresses() - base.order.addresses()
        for name, source in order.sources.items():
            if isinstance(source, dict) and source.keys() <= {"index", "marker"}:
                added.discard(f"{name} = {_toml(source)}")
        if added:
            raise CannotVerify(
                "The patch takes a dependency from a new place "
                f"({self._access.scrubbed(min(added))}), which could run its code with the "
                f"network. To allow that, set {_TRUSTING}."
            )
        # With another index or source, the same name and version could be another's package, and
        # a wheel in the tree could stand in for one of its build tools.
        same_places = all(
            getattr(order, kind) == getattr(base.order, kind)
            for kind in ("indexes", "find_links", "archives")
        )
        pins = [
            pin
            for pin in base.built_from_source()
            if same_places
            and order.sources.get(name_of(pin)) == base.order.sources.get(name_of(pin))
            and name_of(pin) not in map(name_of, set(order.overrides) - set(base.order.overrides))
        ]
        limited = order.model_copy(update={"constraints": (*order.constraints, *pins)})
        return limited, ["--only-binary=:all:", *(f"--no-binary={name_of(pin)}" for pin in pins)]

    def _entry(self, kind: str, name: str, build: Callable[[Path], object]) -> Path:
        workspace = self._workspace
        return cache.entry(workspace.cache, kind, name[:24], build, user=workspace.scratch)

    @contextmanager
    def _place(self, order: Order, requirements: Sequence[str]) -> Iterator[Path]:
        """A folder for uv to work in, which holds the order and nothing else of the tree."""
        place = Path(tempfile.mkdtemp(prefix="uv-", dir=self._workspace.scratch))
        try:
            (place / "archives").mkdir()
            for name, blob in order.archives.items():
                content = self._workspace.repository.run("cat-file", "blob", blob)
                (place / "archives" / name).write_bytes(content)
            for name, text in self._access.files.items():
                (place / "home" / name).parent.mkdir(parents=True, exist_ok=True)
                (place / "home" / name).write_text(text)
            direct = {name_of(line) for line in requirements if " @ " in line}
            settings = {
                "constraint-dependencies": order.constraints,
                "override-dependencies": order.overrides,
                "index": order.indexes,
                "find-links": [*order.find_links, *(["archives"] if order.archives else [])],
                "sources": {name: to for name, to in order.sources.items() if name not in direct},
            }
            project = {"name": "the-tests", "version": "0", "dependencies": requirements}
            tool = {"uv": {key: value for key, value in settings.items() if value}}
            (place / "pyproject.toml").write_text(
                f"project = {_toml(project)}\ntool = {_toml(tool)}\n"
            )
            yield place
        finally:
            cache.remove(place)

    def _uv(
        self,
        place: Path,
        arguments: list[str],
        *writable: Path,
        base: Installed | None = None,
        python: Path | None = None,
    ) -> None:
        sandbox, uv = self._workspace.sandbox, Path(find_uv_bin()).resolve()
        downloads = self._entry("python-downloads", digest(self._workspace.case.repository), id)
        spec = Spec(
            command=[str(uv), *arguments, "--python", str(python or self.python.program)],
            tree=place,
            readable=[uv, *self.python.readable(), *self._access.readable()],
            writable=[downloads, *writable],
            variables={
                **self._access.variables,
                "HOME": str(sandbox.tree_path(place) / "home"),
                "UV_CACHE_DIR": str(downloads),
                "UV_LINK_MODE": "copy",
                "UV_PYTHON_DOWNLOADS": "never",
            },
            network=True,
            limits=_LIMITS,
        )
        done = sandbox.run(spec)
        if done.exit_code or done.exceeded:
            said = self._access.scrubbed(failure(done))
            if base and "--only-binary=:all:" in arguments and "wheel" in said:
                remedy = (
                    "A patch may add only packages that have wheels, and one that changes where "
                    f"packages come from may use no others, unless {_TRUSTING} is set"
                )
            elif base:
                remedy = "The base's could"
            else:
                remedy = (
                    "Name what to install in verification.environment.install, or another Python "
                    "in verification.environment.python, or pass --python"
                )
            whose = "patch's" if base else "project's"
            raise CannotVerify(
                f"The {whose} dependencies could not be installed on Python "
                f"{self.python.version}. {remedy}. uv said: {said}"
            )

    def _compile(self, folder: Path) -> None:
        """Tests cannot write bytecode here. A file that does not compile is no failure."""
        command = [str(self.python.program), "-I", "-S", "-m", "compileall", "-qq", "-j0"]
        spec = Spec(
            command=[*command, "-x", r"/tests?/", str(folder / "lib")],
            tree=folder,
            readable=self.python.readable(),
            writable=[folder],
            limits=_LIMITS,
        )
        self._workspace.sandbox.run(spec)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
