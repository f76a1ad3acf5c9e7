"""The sandbox of last resort: a Docker container that shows what bubblewrap would.

Its image is made here, and holds only links and accounts. Programs come from the machine, so an
environment that was built for one sandbox serves in any.
"""

import csv
import io
import os
import shlex
import subprocess
import tarfile
from dataclasses import replace
from pathlib import Path

from verifiers.errors import CannotVerify
from verifiers.record import digest
from verifiers.sandbox import system
from verifiers.sandbox.base import Spec
from verifiers.sandbox.bubblewrap import TREE
from verifiers.sandbox.unconfined import Unconfined

_HOME, _TEMPORARY, _VARIABLES = Path("/swarm/home"), Path("/tmp"), "/swarm/variables"
# The shell stays, to collect orphans. Docker's own init would lie under the machine's /usr.
_FIRST_PROCESS = f'. {_VARIABLES} && "$@"; exit $?'
_ENGINE_SECONDS = 60


class Container(Unconfined):
    name = "container"
    has_own_loopback = True

    def __init__(self, program: Path) -> None:
        self._program = str(program)
        # A rootless engine maps the container's root, and no other user, to the owner of our files.
        rootless = "rootless" in self._ask("info", "--format", "{{.SecurityOptions}}")
        self._user = "0:0" if rootless else f"{os.getuid()}:{os.getgid()}"
        image = _image(self._user)
        self._image = f"swarm-sandbox:{digest(image)[:12]}"
        if not self._ask("images", "--quiet", self._image).strip():
            self._ask("import", "-", self._image, stdin=image)

    def tree_path(self, tree: Path) -> Path:
        return TREE

    def orders(self, spec: Spec, private: Path) -> dict[str, object]:
        # Through a file, so that no variable shows in `ps` or acts on the engine's client.
        variables = spec.environment(home=_HOME, temporary=_TEMPORARY)
        lines = [f"export {shlex.quote(f'{name}={text}')}\n" for name, text in variables.items()]
        (private / "variables").write_bytes(os.fsencode("".join(lines)))
        command = [
            *(self._program, "run", "--name", private.name, *self._options(spec, private)),
            *(self._image, "/bin/sh", "-c", _FIRST_PROCESS, "sh", *spec.command),
        ]
        return super().orders(replace(spec, command=command, directory=""), private) | {
            "variables": _client_variables(),
            "afterwards": [self._program, "rm", "--force", private.name],
        }

    def _options(self, spec: Spec, private: Path) -> list[str]:
        memory = f"{spec.limits.memory_mb}m"
        options = [
            *("--interactive", "--rm", "--pull=never", "--log-driver=none"),
            *("--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges"),
            *(f"--user={self._user}", f"--workdir={TREE / spec.directory}", "--ulimit=core=0"),
            *(f"--memory={memory}", f"--memory-swap={memory}", f"--shm-size={memory}"),
            f"--pids-limit={spec.limits.processes}",
            f"--network={'host' if spec.network else 'none'}",
            *(f"--tmpfs={path}:exec,mode=1777" for path in (_TEMPORARY, _HOME)),
            # The client would pass on the proxies of its own settings, with their passwords.
            *(
                f"--env={name}="
                for kind in ("http", "https", "ftp", "all")
                for name in (f"{kind}_proxy", f"{kind.upper()}_PROXY")
            ),
        ]
        folders = (path for path in system.programs() if not os.path.islink(path))
        readable = (path for path in spec.readable if not system.is_shown(path))
        mounts = {str(path): (path, True) for path in (*folders, *system.settings(), *readable)}
        mounts |= {str(path): (path, False) for path in spec.writable}
        mounts |= {str(TREE): (spec.tree, False), _VARIABLES: (private / "variables", True)}
        for target, (source, read_only) in mounts.items():
            fields = [
                "type=bind",
                f"source={source}",
                f"target={target}",
                *["readonly"] * read_only,
            ]
            csv.writer(row := io.StringIO(), lineterminator="\n").writerow(fields)
            options.append(f"--mount={row.getvalue()[:-1]}")
        return options

    def _ask(self, *arguments: str, stdin: bytes = b"") -> str:
        try:
            done = subprocess.run(
                [self._program, *arguments],
                input=stdin,
                env=_client_variables(),
                capture_output=True,
                check=False,
                timeout=_ENGINE_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise CannotVerify(str(error)) from error
        if done.returncode:
            raise CannotVerify(done.stderr.decode(errors="replace").strip())
        return done.stdout.decode(errors="replace")


def _client_variables() -> dict[str, str]:
    wanted = ("DOCKER_", "XDG_", "HOME", "PATH")
    return {name: text for name, text in os.environ.items() if name.startswith(wanted)}


def _image(user: str) -> bytes:
    links = {path: os.readlink(path) for path in system.programs() if os.path.islink(path)}
    files = {
        "/etc/passwd": f"swarm:x:{user}::{_HOME}:/bin/sh\n",
        "/etc/group": f"swarm:x:{user.partition(':')[2]}:\n",
    }
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as archive:
        for path, target in {**links, "/var/tmp": str(_TEMPORARY)}.items():
            entry = tarfile.TarInfo(path[1:])
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            archive.addfile(entry)
        for path, text in files.items():
            entry = tarfile.TarInfo(path[1:])
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return content.getvalue()
