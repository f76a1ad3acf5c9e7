"""What a caller asks to have verified, with paths and revisions as they wrote them."""

import base64
import math
import os
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from swarm_service import limits
from verifiers.errors import BadInput

STANDARD_INPUT = "-"

SandboxName = Literal["bubblewrap", "landlock", "container", "none"]


@dataclass(frozen=True, kw_only=True)
class VerifyRequest:
    """One field for each option of `swarm verify`. A diff is a file's name, or its bytes."""

    rev: str | None = None
    repo: str = "."
    base: str | None = None
    patch: str | bytes | None = None
    goal: str | None = None
    goal_file: str | None = None
    fail_to_pass: tuple[str, ...] = ()
    reference: str | bytes | None = None
    rival: tuple[str | bytes, ...] = ()
    tests: str | bytes | None = None
    scope: tuple[str, ...] = ()
    kind: Literal["fix", "refactor"] = "fix"
    policy: str | None = None
    python: str | None = None
    test_args: str = ""
    only: tuple[str, ...] = ()
    budget: float | None = None
    seed: int | None = None
    no_cache: bool = False
    sandbox: SandboxName | None = None
    all_findings: bool = False
    reviewer: str | None = None

    def __post_init__(self) -> None:
        if self.rev is not None and self.patch is not None:
            raise BadInput("Give REV or --patch, not both. To name a patch's base, use --base.")
        if self.goal is not None and self.goal_file is not None:
            raise BadInput("Give --goal or --goal-file, not both.")
        if self.budget is not None and not 0 < self.budget < math.inf:
            raise BadInput(f"--budget must be a number of seconds above 0, not {self.budget:g}.")
        if len(self.rival) > limits.RIVALS:
            raise BadInput(f"There are {len(self.rival)} rivals, and the limit is {limits.RIVALS}.")
        if self.files.count(STANDARD_INPUT) > 1:
            raise BadInput("Only one option can read standard input.")

    @property
    def files(self) -> list[str]:
        """The files that the options name."""
        sources = (self.patch, self.goal_file, self.reference, self.tests, self.policy, *self.rival)
        return [source for source in sources if isinstance(source, str)]

    @property
    def repo_path(self) -> str:
        return os.path.abspath(os.path.expanduser(self.repo))

    def goal_text(self) -> str:
        goal = self.goal or ""
        if self.goal_file is not None:
            goal = read_text(self.goal_file, "--goal-file", 4 * limits.GOAL_CHARACTERS)
        return goal.encode(errors="replace").decode().replace("\r\n", "\n").strip()

    def contents(self) -> dict[str, Any]:
        """The fields of a submission that come from the named files and the options."""
        policy = self.policy and read_text(self.policy, "--policy", limits.POLICY_BYTES)
        return {
            "patch": _encode(self.patch, "--patch"),
            "tests": _encode(self.tests, "--tests"),
            "reference": _encode(self.reference, "--reference"),
            "rivals": [_encode(rival, "--rival") for rival in self.rival],
            "policy": policy,
            "options": self.options(),
        }

    def options(self) -> dict[str, Any]:
        """`verifiers.case.Options`, as JSON."""
        try:
            test_args = shlex.split(self.test_args)
        except ValueError as error:
            raise BadInput(f"--test-args {self.test_args!r}: {error}.") from None
        return {
            "goal": self.goal_text(),
            "fail_to_pass": [test.strip() for test in self.fail_to_pass],
            "scope": list(self.scope),
            "kind": self.kind,
            "test_args": test_args,
            "only": [name.strip().lower() for names in self.only for name in names.split(",")],
            "budget": self.budget,
            "seed": self.seed,
            "no_cache": self.no_cache,
            "all_findings": self.all_findings,
            "sandbox": self.sandbox,
            "python": _interpreter(self.python) if self.python is not None else None,
            "reviewer": self.reviewer,
        }


def read_file(name: str, option: str, limit: int) -> bytes:
    try:
        if name == STANDARD_INPUT:
            content = sys.stdin.buffer.read(limit + 1)
        else:
            with open(os.path.expanduser(name), "rb") as file:
                content = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise BadInput(f"{option} {name}: {getattr(error, 'strerror', error)}.") from None
    if len(content) > limit:
        raise BadInput(f"{option} {name} is larger than the limit of {limit:,} bytes.")
    return content


def read_text(name: str, option: str, limit: int) -> str:
    try:
        return read_file(name, option, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"{option} {name} is not UTF-8 (byte {error.start}).") from None


def _encode(diff: str | bytes | None, option: str) -> str | None:
    if isinstance(diff, str):
        diff = read_file(diff, option, limits.DIFF_BYTES)
    return None if diff is None else base64.b64encode(diff).decode()


def _interpreter(name: str) -> str:
    folder = Path(os.path.expanduser(name))
    found = shutil.which(folder / "bin/python" if folder.is_dir() else os.path.expanduser(name))
    if found is None:
        raise BadInput(f"--python {name}: there is no such interpreter or environment.")
    # Links stay unresolved: the link's own place is what selects a virtual environment.
    return os.path.abspath(found)
