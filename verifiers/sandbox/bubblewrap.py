"""The sandbox of choice: namespaces of its own, and only the mounts that it is given."""

import json
import os
import re
import resource
import signal
from contextlib import ExitStack, suppress
from pathlib import Path

from verifiers.sandbox import seccomp, system
from verifiers.sandbox.base import Confined, Limits, Sandbox, Spec
from verifiers.sandbox.watch import Watch, wait_readable

TREE = Path("/swarm/tree")
_HOME = Path("/swarm/home")
_TEMPORARY = Path("/tmp")
_IN_MEMORY = (str(_TEMPORARY), "/dev/shm", str(_HOME))
_BYTES_PER_INODE = 1024
_EXIT_SECONDS = 10
# Nobody is root inside, so that tests and database servers behave the same on every worker.
_USER_ID = "1000"
_ACCOUNTS = {
    "/etc/passwd": f"swarm:x:{_USER_ID}:{_USER_ID}::{_HOME}:/bin/sh\n"
    "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
    "/etc/group": f"swarm:x:{_USER_ID}:\nroot:x:0:\nnogroup:x:65534:\n",
}
_LOOPBACK_HOSTS = {"/etc/hosts": "127.0.0.1 localhost swarm\n::1 localhost\n"}
_ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--disable-userns", "--cap-drop", "ALL", "--die-with-parent", "--new-session"),
    *("--uid", _USER_ID, "--gid", _USER_ID, "--proc", "/proc", "--dev", "/dev"),
)


class Bubblewrap(Sandbox):
    name = "bubblewrap"
    has_own_loopback = True

    def __init__(self, program: Path) -> None:
        self._program = program

    def tree_path(self, tree: Path) -> Path:
        return TREE

    def start(self, spec: Spec, *, stdin: int, stdout: int, stderr: int) -> Confined:
        watch = _NamespaceWatch(spec.limits)

        def launch() -> Confined:
            with ExitStack() as passed:
                descriptors = watch.open_pipes()
                passed.callback(_close_all, descriptors)
                options = ["--info-fd", str(descriptors[0]), "--block-fd", str(descriptors[1])]
                for path, text in (_ACCOUNTS | ({} if spec.network else _LOOPBACK_HOSTS)).items():
                    descriptors.append(_memory_file(text))
                    options += ["--file", str(descriptors[-1]), path]
                if seccomp.numbers():
                    descriptors.append(_memory_file(seccomp.with_namespaces()))
                    options += ["--seccomp", str(descriptors[-1])]
                # Through a file, so that no variable shows in `ps` or acts on bwrap itself.
                descriptors.append(_memory_file("\0".join([*options, *_options(spec), ""])))
                command = [str(self._program), "--args", str(descriptors[-1]), "--", *spec.command]
                try:
                    return Confined(command, (stdin, stdout, stderr), pass_fds=descriptors, env={})
                except OSError:
                    watch.close_pipes()
                    raise

        return watch.start(launch)


def _options(spec: Spec) -> list[str]:
    options = [*_ISOLATION]
    for path in system.programs():
        linked = os.path.islink(path)
        options += ["--symlink", os.readlink(path), path] if linked else ["--ro-bind", path, path]
    for path in (*system.settings(), *(system.NETWORK_SETTINGS if spec.network else ())):
        options += ["--ro-bind-try", path, path]
    if not spec.network:
        options += ["--unshare-net", "--hostname", "swarm"]
    for path in _IN_MEMORY:
        options += ["--size", str(spec.limits.memory_mb << 20), "--tmpfs", path]
    options += ["--symlink", str(_TEMPORARY), "/var/tmp", "--bind", str(spec.tree), str(TREE)]
    mounts = {path: "--ro-bind" for path in spec.readable if not system.is_shown(path)}
    mounts |= dict.fromkeys(spec.writable, "--bind")
    for mounted in sorted(mounts):
        options += [mounts[mounted], str(mounted), str(mounted)]
    options += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(TREE / spec.directory)]
    for name, text in spec.environment(home=_HOME, temporary=_TEMPORARY).items():
        options += ["--setenv", name, text]
    if any("\0" in option for option in options):
        raise ValueError("a path or variable of a sandbox holds a NUL character")
    return options


def _close_all(descriptors: list[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def _memory_file(text: str | bytes) -> int:
    descriptor = os.memfd_create("swarm")
    os.pwrite(descriptor, os.fsencode(text), 0)
    return descriptor


class _NamespaceWatch(Watch):
    """bwrap names the namespace's first process, and holds it back until its limits are set."""

    def __init__(self, limits: Limits) -> None:
        super().__init__(limits)
        self._init = 0
        self._init_descriptor: int | None = None

    def open_pipes(self) -> list[int]:
        (self._info, info), (block, self._release) = os.pipe(), os.pipe()
        return [info, block]

    def close_pipes(self) -> None:
        os.close(self._info)
        os.close(self._release)

    def admit(self, process: Confined) -> None:
        try:
            # If any of these is raised, bwrap has failed, and has said why on its error stream.
            with suppress(ValueError, ProcessLookupError, FileNotFoundError):
                with open(self._info, "rb", closefd=False) as info:
                    self._init = json.load(info)["child-pid"]
                self._init_descriptor = os.pidfd_open(self._init)
                resource.prlimit(self._init, resource.RLIMIT_CORE, (0, 0))
                if _counts_processes_by_namespace():
                    _, most = resource.getrlimit(resource.RLIMIT_NPROC)
                    wanted = self.limits.processes + 1
                    most = wanted if most == resource.RLIM_INFINITY else min(most, wanted)
                    resource.prlimit(self._init, resource.RLIMIT_NPROC, (most, most))
                with suppress(PermissionError):
                    Path(f"/proc/{self._init}/oom_score_adj").write_text("1000")
        finally:
            self.close_pipes()

    def stored_bytes(self) -> int:
        total = 0
        with suppress(OSError):
            root = f"/proc/{self._init}/root"
            # Until the mounts are made, its root is the machine's.
            if not os.path.samefile(root, "/"):
                for usage in (os.statvfs(root + path) for path in _IN_MEMORY):
                    total += (usage.f_blocks - usage.f_bfree) * usage.f_frsize
                    total += (usage.f_files - usage.f_ffree) * _BYTES_PER_INODE
        return total

    def clean_up(self, process: Confined) -> None:
        # A bwrap that is stopped while it starts has not yet tied the namespace to its own life.
        if self._init_descriptor is not None:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._init_descriptor, signal.SIGKILL)
            wait_readable(self._init_descriptor, _EXIT_SECONDS)
            os.close(self._init_descriptor)
        else:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _counts_processes_by_namespace() -> bool:
    """Before Linux 5.14 the limit would count all of the user's processes."""
    return [int(number) for number in re.findall(r"\d+", os.uname().release)[:2]] >= [5, 14]
