"""What is to be verified: git trees, the caller's options and the policy."""

from typing import Literal

from pydantic import PositiveFloat

from verifiers.diff import ChangedFile
from verifiers.leads import Lead
from verifiers.policy import Policy
from verifiers.record import Record

SandboxName = Literal["bubblewrap", "landlock", "container", "none"]


class Options(Record):
    """What the caller asks for, besides code."""

    goal: str = ""
    fail_to_pass: tuple[str, ...] = ()
    scope: tuple[str, ...] = ()
    kind: Literal["fix", "refactor"] = "fix"
    test_args: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    budget: PositiveFloat | None = None
    seed: int | None = None
    no_cache: bool = False
    all_findings: bool = False
    sandbox: SandboxName | None = None
    # Paths on the worker's machine, which only a local caller may name.
    python: str | None = None
    checkout: str | None = None
    # A blob from which any worker can build `python`, for trees that hold their generated files.
    testbed: str | None = None
    # Bounds the suite: CPU seconds for a test file, and a few times more if it reaches the change.
    patience: PositiveFloat | None = None
    # The agent that wrote the patch, and the one that serves as the `reviewer` falsifier.
    agent: str | None = None
    reviewer: str | None = None
    for_merge: bool = False
    # Without `learn` the bandit keeps to its shipped prior, and no counterexample is kept.
    learn: bool = True
    # Counterexamples to other patches for the same goal, from their findings' `evidence.lead`.
    leads: tuple[Lead, ...] = ()


class Case(Record):
    """Trees are ids in the repository's mirror.

    The caller's trusted tests lie over `base`, `patched`, `reference` and `rivals`.
    `submitted_base` and `submitted` are the trees without them.
    """

    repository: str
    title: str
    base: str
    patched: str
    submitted_base: str
    submitted: str
    base_commit: str | None = None
    head_commit: str | None = None
    reference: str | None = None
    rivals: tuple[str, ...] = ()
    trusted_tests: tuple[str, ...] = ()
    files: tuple[ChangedFile, ...]
    fixes_by_path: dict[str, int] = {}
    policy: Policy = Policy()
    options: Options = Options()
    notices: tuple[str, ...] = ()

    @property
    def trees(self) -> tuple[str, ...]:
        """Every tree that a worker needs."""
        others = (self.submitted_base, self.submitted, self.reference, *self.rivals)
        return tuple(dict.fromkeys((self.base, self.patched, *filter(None, others))))
