"""What starting a sandbox costs, in CPU time, against starting a bare Python without one.

python benchmarks/sandbox.py
"""

import resource
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from verifiers.interpreter import own_interpreter
from verifiers.sandbox import available, choose
from verifiers.sandbox.base import Spec

ROUNDS = 20


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def cost(action: Callable[[], object]) -> float:
    before = cpu_seconds()
    for _ in range(ROUNDS):
        action()
    return (cpu_seconds() - before) / ROUNDS


def main() -> None:
    plain = cost(partial(subprocess.run, [own_interpreter().program, "-S", "-c", ""], check=True))
    with tempfile.TemporaryDirectory() as folder:
        spec, cache = Spec(command=["true"], tree=Path(folder)), Path(folder, "cache")
        for name in (name for name, reason in available(cache).items() if not reason):
            start = cost(partial(choose(name, cache).run, spec))
            print(f"{name}: {start * 1000:.0f} ms, {start / plain:.1f}x a bare Python")


if __name__ == "__main__":
    main()
