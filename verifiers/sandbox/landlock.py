"""The sandbox for machines that refuse namespaces, such as the inside of a default container."""

import os
from pathlib import Path

from verifiers.errors import CannotVerify
from verifiers.sandbox import seccomp, system
from verifiers.sandbox.base import Limits, Spec
from verifiers.sandbox.inside.restriction import landlock_version
from verifiers.sandbox.unconfined import SupervisorWatch, Unconfined

_STOPS_TRUNCATION, _SCOPES_SIGNALS = 3, 6
_SHARED_MEMORY = "/dev/shm"
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_ABOUT_THE_MACHINE = (
    *("/etc/passwd", "/etc/group", *system.NETWORK_SETTINGS),
    *("/proc", "/sys/devices/system/cpu", "/sys/fs/cgroup", "/sys/kernel/mm"),
)


class Landlock(Unconfined):
    """Landlock confines files. seccomp hands the rest to a broker, in the supervisor."""

    name = "landlock"

    def __init__(self, highest_version: int = _SCOPES_SIGNALS) -> None:
        try:
            self._version = min(landlock_version(), highest_version)
        except OSError as error:
            raise CannotVerify(f"the kernel does not offer it ({error.strerror})") from error
        if self._version < _STOPS_TRUNCATION or not seccomp.numbers():
            raise CannotVerify("it needs Linux 6.2 or later, on x86-64 or AArch64")

    def watch(self, limits: Limits) -> SupervisorWatch:
        return _SharedMemoryWatch(limits)

    def orders(self, spec: Spec, private: Path) -> dict[str, object]:
        scoped = self._version >= _SCOPES_SIGNALS
        shown = (*system.programs(), *system.settings(), *_ABOUT_THE_MACHINE, *spec.readable)
        confinement = {
            "readable": [str(path) for path in shown],
            "writable": [str(path) for path in (spec.tree, private, *spec.writable)],
            "unlisted": [*_DEVICES, _SHARED_MEMORY],
            "network": spec.network,
            "scoped": scoped,
            "filter": seccomp.with_landlock(signals=not scoped).hex(),
            "numbers": seccomp.numbers(),
        }
        return super().orders(spec, private) | {"confinement": confinement}


class _SharedMemoryWatch(SupervisorWatch):
    """Semaphores need the machine's /dev/shm, so all that it grows by counts."""

    def __init__(self, limits: Limits) -> None:
        super().__init__(limits)
        self._before = _shared_bytes()

    def stored_bytes(self) -> int:
        return max(0, _shared_bytes() - self._before)


def _shared_bytes() -> int:
    if not os.path.isdir(_SHARED_MEMORY):
        return 0
    usage = os.statvfs(_SHARED_MEMORY)
    return (usage.f_blocks - usage.f_bfree) * usage.f_frsize
