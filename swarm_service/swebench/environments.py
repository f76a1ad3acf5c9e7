"""An interpreter and its packages, built once for all the instances that share them."""

import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from swarm_service.swebench.installers import downloads, find_python, uv_program
from swarm_service.swebench.instances import Packages
from verifiers.cache import entry
from verifiers.errors import SwarmError
from verifiers.languages.python.environment.interpreter import describe
from verifiers.record import digest
from verifiers.sandbox.base import Completed, Limits, Sandbox, Spec

SETUP_LIMITS = Limits(seconds=3 * 3600, memory_mb=16384, processes=4096, output_bytes=64 << 20)
UNREACHABLE = re.compile(
    r"error sending request|Request failed after|NewConnectionError|ReadTimeoutError|"
    r"HTTP status server error|No space left on device"
)
_LEFT_OUT = "left-out.txt"
# Yanked from PyPI. The official harness replaces it too.
_WITHDRAWN = re.compile(r"types[-_]pkg[-_]resources\b")


class SetupFailed(SwarmError):
    """The environment, and not a prediction, is at fault. The task is tried again."""

    def __init__(self, what: str, run: Completed) -> None:
        limit = f" (over the limit on {run.exceeded})" if run.exceeded else ""
        super().__init__(f"{what} failed{limit}:\n{run.output[-3000:].strip()}")


@dataclass(frozen=True, kw_only=True)
class Machine:
    """What a worker lends to a task."""

    sandbox: Sandbox
    cache: Path
    scratch: Path
    log: Callable[[str], None]

    def entry(self, kind: str, name: str, build: Callable[[Path], object]) -> Path:
        return entry(self.cache, f"swebench-{kind}", name[:24], build, user=self.scratch)

    def download(self, spec: Spec) -> Completed:
        """Run a command of the set-up, which may fetch packages."""
        store = self.entry("downloads", "python", lambda folder: None)
        return self.sandbox.run(downloads(spec, store))

    def download_for_patch(self, spec: Spec) -> Completed:
        """The same for a prediction's code, which must not write to the shared downloads."""
        return self.sandbox.run(downloads(spec, None))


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
    interpreter = describe(find_python(packages.python, machine.cache))
    readable = tuple(interpreter.readable())

    def build(folder: Path) -> None:
        machine.log(f"Building an environment for Python {packages.python} in {folder}\n")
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
        return [uv_program(), "pip", "install", "--quiet", "--python", python, *arguments]

    def _require(self, command: Sequence[str]) -> None:
        if (run := self._run(command)).exit_code:
            raise SetupFailed("Building the environment", run)

    def _run(self, command: Sequence[str]) -> Completed:
        spec = Spec(
            command=command,
            tree=self.environment.folder,
            readable=self.environment.readable,
            writable=[self.environment.folder],
            limits=SETUP_LIMITS,
        )
        return self.machine.download(spec)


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
