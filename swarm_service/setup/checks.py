"""Whether this machine, or the farm that it uses, can verify a patch."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from swarm_service.home import swarm_home
from swarm_service.local import connect
from swarm_service.local.stack import redis_program
from swarm_service.settings import load_settings
from swarm_service.submitting.checkout import Checkout
from verifiers import sandbox
from verifiers.errors import BadInput, SwarmError
from verifiers.policy import POLICY_PATH
from verifiers.policy.loading import load_policy
from verifiers.wording import counted

_OLDEST_GIT = (2, 31)
_WORKER_SECONDS = 30


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str


def run_checks(repo: Path) -> Iterator[Check]:
    checks: dict[str, Callable[[], str]] = {"git": _git}
    if not os.environ.get("SWARM_URL"):
        checks |= {"home": _home, "redis": _redis, "sandbox": _sandbox, "uv": _uv}
    checks |= {"coordinator": _coordinator, "workers": _workers, "policy": lambda: _policy(repo)}
    failed = set()
    for name, check in checks.items():
        if name == "workers" and "coordinator" in failed:
            continue
        try:
            yield Check(name, True, check())
        except (SwarmError, OSError, subprocess.CalledProcessError) as error:
            failed.add(name)
            yield Check(name, False, str(error))


def _version(program: str | Path) -> str:
    output = subprocess.run([program, "--version"], capture_output=True, text=True, check=True)
    found = re.search(r"\d+(\.\d+)+", output.stdout)
    return found[0] if found else "0"


def _git() -> str:
    if not shutil.which("git"):
        raise SwarmError("git is not on PATH. Install it.")
    version = _version("git")
    if tuple(map(int, version.split("."))) < _OLDEST_GIT:
        raise SwarmError(f"git {version} is too old. Install 2.31 or later.")
    return version


def _home() -> str:
    settings = load_settings()
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.access(settings.home, os.W_OK):
        raise SwarmError(f"{settings.home} is not writable. Set SWARM_HOME to another folder.")
    free = shutil.disk_usage(settings.home).free
    detail = f"{settings.home}, {free / 2**30:.1f} GiB free"
    if free < settings.min_free_disk:
        raise SwarmError(f"{detail}. Free some space, or set SWARM_HOME to another disk.")
    return detail


def _redis() -> str:
    if os.environ.get("SWARM_REDIS_URL"):
        return "the server of SWARM_REDIS_URL"
    program = redis_program(swarm_home())
    return f"{program} {_version(program)}"


def _sandbox() -> str:
    return sandbox.choose(None, swarm_home() / "cache").name


def _uv() -> str:
    from uv import find_uv_bin

    return _version(find_uv_bin())


def _coordinator() -> str:
    client = connect(reading=True)
    return f"{client.health()['version']} at {client.url}"


def _workers() -> str:
    client = connect(reading=True)
    deadline = time.monotonic() + (_WORKER_SECONDS if client.is_local else 0)
    while not (workers := client.workers()) and time.monotonic() < deadline:
        time.sleep(0.1)
    usable = [worker for worker in workers if not worker["refusal"] and not worker["draining"]]
    if not usable:
        reasons = [f"{worker['name']}: {worker['refusal'] or 'draining'}." for worker in workers]
        raise SwarmError(
            " ".join(["No worker takes tasks. Start one with `swarm worker`.", *reasons])
        )
    offers = sorted({offer for worker in usable for offer in worker["offers"]})
    slots = sum(worker["slots"].get("verify", 0) for worker in usable)
    return f"{len(usable)}, with {counted(slots, 'slot')}: {', '.join(offers)}"


def _policy(repo: Path) -> str:
    try:
        checkout = Checkout(repo)
    except BadInput as error:
        return f"not checked: {error}"
    file = checkout.root / POLICY_PATH
    if not file.exists():
        return f"no {POLICY_PATH}, so the defaults apply. `swarm init` writes one."
    load_policy(file.read_bytes(), POLICY_PATH)
    committed = checkout.git.read("HEAD", POLICY_PATH) or b""
    if committed.splitlines() != file.read_bytes().splitlines():
        return f"{POLICY_PATH} is valid, but counts only once it is committed to the base."
    return f"{POLICY_PATH} is valid."
