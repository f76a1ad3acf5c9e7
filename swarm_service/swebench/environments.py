"""An interpreter and its packages, built once for all the instances that share them."""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import SpecifierSet
from uv import find_uv_bin

from swarm_service.swebench.installers import SETUP_LIMITS, UNREACHABLE, Machine, SetupFailed
from swarm_service.swebench.instances import Packages
from verifiers.languages.python.environment.choice import find_python
from verifiers.record import digest
from verifiers.sandbox.base import Completed, Spec

# Neither uv nor the probe serves an older one.
_OLDEST_PYTHON = (3, 6)
_LEFT_OUT = "left-out.txt"
# Yanked from PyPI. The official harness replaces it too.
_WITHDRAWN = re.compile(r"types[-_]pkg[-_]resources\b")


@dataclass(frozen=True)
class Environment:
    """A virtual environment in `folder`, made from `interpreter`. Nothing ever changes it."""

    folder: Path
    interpreter: Path
    readable: tuple[Path, ...]

    @property
    def site(self) -> Path:
        return site_of(self.folder)

    @property
    def left_out(self) -> list[str]:
        """The pins that could not be installed."""
        return (self.folder / _LEFT_OUT).read_text().split()


def site_of(prefix: Path) -> Path:
    return next(prefix.glob("lib/python*/site-packages"))


def shared_environment(machine: Machine, packages: Packages) -> Environment:
    version = ".".join(map(str, max(_OLDEST_PYTHON, tuple(map(int, packages.python.split("."))))))
    interpreter = find_python(SpecifierSet(f"=={version}.*"), machine.cache, headers=True)
    readable = tuple(interpreter.readable())

    def build(folder: Path) -> None:
        machine.log(f"Building an environment for Python {version} in {folder}\n")
        _Installer(machine, Environment(folder, interpreter.program, readable)).install(packages)

    name = digest(packages, str(interpreter.base_prefix), interpreter.version)
    folder = machine.entry("environments", name, build)
    return Environment(folder, interpreter.program, (*readable, folder))


@dataclass(frozen=True)
class _Installer:
    machine: Machine
    environment: Environment

    def install(self, packages: Packages) -> None:
        folder = self.environment.folder
        python = str(self.environment.interpreter)
        self._require([python, "-m", "venv", "--without-pip", str(folder)])
        left_out = self._each(packages.wheels, "--no-deps", "--only-binary=:all:")
        left_out += self._each(packages.pins, "--no-deps")
        if not packages.pins and not any("==" in wheel for wheel in packages.wheels):
            self._require(self._uv("pip", "setuptools", "wheel"))
        for stage in filter(None, packages.stages):
            self._require(self._uv("--", *(each for each in stage if not _WITHDRAWN.match(each))))
        (folder / _LEFT_OUT).write_text("\n".join(left_out))
        # Tests see the folder read-only, and would compile what they import in every run.
        site = str(self.environment.site)
        self._run([python, "-m", "compileall", "-q", "-x", "site-packages/.*/tests?/", site])

    def _each(self, pins: Sequence[str], *options: str) -> list[str]:
        """Install what can be, and return the rest. The gold patch shows whether it matters."""
        if not pins:
            return []
        run = self._run(self._uv(*options, "--", *pins))
        if run.exit_code == 0:
            return []
        if run.exceeded or UNREACHABLE.search(run.output):
            raise SetupFailed("Installing the packages", run)
        if len(pins) == 1:
            self.machine.log(f"{pins[0]} is left out:\n{run.output[-1000:]}\n")
            return list(pins)
        half = len(pins) // 2
        return self._each(pins[:half], *options) + self._each(pins[half:], *options)

    def _uv(self, *arguments: str) -> list[str]:
        python = str(self.environment.folder / "bin/python")
        return [str(_uv_program()), "pip", "install", "--quiet", "--python", python, *arguments]

    def _require(self, command: Sequence[str]) -> None:
        if (run := self._run(command)).exit_code:
            raise SetupFailed("Building the environment", run)

    def _run(self, command: Sequence[str]) -> Completed:
        spec = Spec(
            command=command,
            tree=self.environment.folder,
            readable=[*self.environment.readable, _uv_program()],
            writable=[self.environment.folder],
            limits=SETUP_LIMITS,
        )
        return self.machine.install(spec)


def _uv_program() -> Path:
    return Path(find_uv_bin()).resolve()


def copy_environment(source: Path, target: Path, moves: Mapping[str, str]) -> None:
    """Copy a virtual environment, replacing the paths in its scripts and editable installs."""
    shutil.copytree(source, target, symlinks=True)
    site = site_of(target)
    linking = ("*.pth", "*.egg-link", "__editable__*.py")
    for path in (*target.glob("bin/*"), *(file for kind in linking for file in site.glob(kind))):
        if path.is_file() and not path.is_symlink():
            content = before = path.read_bytes()
            for old, new in moves.items():
                content = content.replace(old.encode(), new.encode())
            if content != before:
                path.write_bytes(content)
