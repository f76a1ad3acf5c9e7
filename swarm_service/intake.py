"""Turning a submission into a case. It runs in the coordinator, on the mirror, with git alone."""

import base64
import binascii
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from swarm_service import limits
from swarm_service.patches import apply_diff, left_out
from swarm_service.submission import Submission
from verifiers.case import Case, Options
from verifiers.diff import ChangedFile, changed_files
from verifiers.errors import BadInput
from verifiers.falsifiers import catalog
from verifiers.git import Repository
from verifiers.policy import POLICY_PATH, Policy
from verifiers.policy.loading import load_policy
from verifiers.trees import overlay, scratch_index

_GITLINK = "160000"


@dataclass(frozen=True)
class Base:
    """What all patches on one base share: its tree, its trusted tests and its policy."""

    mirror: Repository
    submitted: str
    commit: str | None
    tree: str
    trusted_tests: tuple[str, ...]
    submodules: Mapping[str, str]
    policy: Policy

    def as_tested(self, tree: str) -> str:
        """`tree` with its submodules filled in and the trusted tests laid over it."""
        filled = _fill_submodules(self.mirror, tree, self.submodules)
        return overlay(self.mirror, filled, self.tree, self.trusted_tests)

    def apply(self, diff: str, name: str) -> str:
        """The tree that a base64 diff makes of the base as it was submitted."""
        return apply_diff(self.mirror, self.submitted, _decode(diff, name), name)


def build_case(mirror: Repository, submission: Submission) -> Case:
    """Apply the diffs and read the policy, or raise BadInput."""
    check_options(submission.options)
    if (submission.head is None) == (submission.patch is None):
        raise BadInput("A submission needs either `head` or `patch`.")
    base = build_base(mirror, submission)
    notices = list(submission.notices)
    head_commit = submission.head_commit
    if submission.patch is not None:
        submitted = base.apply(submission.patch, "The patch")
        if omitted := left_out(_decode(submission.patch, "The patch")):
            notices.append(f"The diff gives no content for: {'; '.join(omitted[:10])}")
    else:
        submitted, commit = _resolve(mirror, submission.head or "")
        head_commit = head_commit or commit
    if submitted == base.submitted:
        raise BadInput("The patch is empty: it changes nothing in the base.")
    patched = base.as_tested(submitted)
    files = changed_files(mirror, base.tree, patched)
    _check_files(files)
    if not files:
        notices.append("The patch changes only files that the trusted tests replace.")
    reference = submission.reference and base.apply(submission.reference, "The reference")
    rivals, skipped = build_rivals(base, submission.rivals)
    return Case(
        repository=submission.repository or mirror.path.name.removesuffix(".git"),
        title=submission.title or _title(files),
        base=base.tree,
        patched=patched,
        submitted_base=base.submitted,
        submitted=submitted,
        base_commit=base.commit,
        head_commit=head_commit,
        reference=base.as_tested(reference) if reference else None,
        rivals=tuple(rival for rival in rivals if rival != patched),
        trusted_tests=base.trusted_tests,
        files=files,
        fixes_by_path=submission.fixes_by_path,
        policy=base.policy,
        options=submission.options,
        notices=(*notices, *skipped),
    )


def build_base(mirror: Repository, submission: Submission) -> Base:
    """The base side alone, for jobs whose patch does not exist yet."""
    submitted, commit = _resolve(mirror, submission.base)
    tree = filled = _fill_submodules(mirror, submitted, submission.submodules)
    trusted: tuple[str, ...] = ()
    if submission.tests is not None:
        name = "The diff of trusted tests"
        tree = apply_diff(mirror, filled, _decode(submission.tests, name), name)
        listing = mirror.text("diff-tree", "-r", "-z", "--name-only", filled, tree)
        trusted = tuple(listing.split("\0")[:-1])
    return Base(
        mirror=mirror,
        submitted=submitted,
        commit=submission.base_commit or commit,
        tree=tree,
        trusted_tests=trusted,
        submodules=submission.submodules,
        policy=read_policy(mirror, submitted, submission.policy),
    )


def build_rivals(base: Base, diffs: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The distinct trees of the base64 `diffs`, and a notice for each that does not apply."""
    if len(diffs) > limits.RIVALS:
        raise BadInput(f"There are {len(diffs)} rivals, and the limit is {limits.RIVALS}.")
    trees, notices = [], []
    for number, diff in enumerate(diffs, 1):
        try:
            trees.append(base.as_tested(base.apply(diff, f"Rival {number}")))
        except BadInput as error:
            notices.append(f"{error} It was left out.")
    return tuple(tree for tree in dict.fromkeys(trees) if tree != base.tree), tuple(notices)


def read_policy(mirror: Repository, base: str, given: str | None = None) -> Policy:
    """The caller's policy if one is `given`, else the base's, else the default."""
    if given is not None:
        content, source = given.encode(errors="replace"), "--policy"
    elif (stored := mirror.read(base, POLICY_PATH)) is not None:
        content, source = stored, POLICY_PATH
    else:
        return Policy()
    _check_limit(len(content), limits.POLICY_BYTES, f"bytes in {source}")
    return load_policy(content, source)


def check_options(options: Options) -> None:
    _check_limit(len(options.goal), limits.GOAL_CHARACTERS, "characters in the goal")
    _check_limit(len(options.fail_to_pass), limits.NAMED_TESTS, "--fail-to-pass tests")
    _check_limit(len(options.scope), limits.SCOPE_PATTERNS, "--scope patterns")
    for name in options.only:
        if name not in catalog():
            known = ", ".join(catalog())
            raise BadInput(f"--only {name!r} is not a falsifier. Choose from: {known}.")
    for pattern in options.scope:
        if not pattern.strip() or _leaves_repository(pattern):
            raise BadInput(f"--scope {pattern!r} must be a pattern relative to the repository.")
    if not all(test.strip() for test in options.fail_to_pass):
        raise BadInput("--fail-to-pass needs a test's id, and one is empty.")


def _check_limit(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise BadInput(f"There are {count:,} {things}, and the limit is {limit:,}.")


def _check_files(files: Sequence[ChangedFile]) -> None:
    _check_limit(len(files), limits.CHANGED_FILES, "changed files")
    for file in files:
        if _leaves_repository(file.path) or ".git" in file.path.lower().split("/"):
            raise BadInput(f"The patch names a path that leaves the repository: {file.path}")


def _leaves_repository(path: str) -> bool:
    return path.startswith("/") or ".." in path.split("/")


def _decode(diff: str, name: str) -> bytes:
    try:
        return base64.b64decode("".join(diff.split()), validate=True)
    except (binascii.Error, ValueError):
        raise BadInput(f"{name} is not base64.") from None


def _resolve(mirror: Repository, revision: str) -> tuple[str, str | None]:
    """The tree of a revision, and its commit if it has one."""
    if revision.isprintable():
        question = f"{revision}^{{tree}}\n{revision}^{{commit}}\n".encode()
        answer = mirror.text("cat-file", "--batch-check=%(objectname)", stdin=question)
        tree, commit = (None if " " in line else line for line in answer.split("\n"))
        if tree:
            return tree, commit
    raise BadInput(f"The repository has no commit or tree {revision!r}.")


def _fill_submodules(mirror: Repository, tree: str, trees_by_commit: Mapping[str, str]) -> str:
    """`tree` with the files of each submodule in place of its link."""
    if not trees_by_commit:
        return tree
    entries = list(_submodule_entries(mirror, tree, trees_by_commit, ""))
    with scratch_index(mirror, tree) as index:
        lines = os.fsencode("".join(f"{entry}\0" for entry in entries))
        mirror.run("update-index", "-z", "--replace", "--index-info", stdin=lines, env=index)
        return mirror.text("write-tree", env=index)


def _submodule_entries(
    mirror: Repository, tree: str, trees_by_commit: Mapping[str, str], prefix: str
) -> Iterable[str]:
    for entry in mirror.text("ls-tree", "-r", "-z", tree).split("\0")[:-1]:
        description, _, path = entry.partition("\t")
        mode, _, name = description.split()
        if mode == _GITLINK and name in trees_by_commit:
            inner, _ = _resolve(mirror, trees_by_commit[name])
            deeper = {commit: tree for commit, tree in trees_by_commit.items() if commit != name}
            yield from _submodule_entries(mirror, inner, deeper, f"{prefix}{path}/")
        elif prefix:
            yield f"{description}\t{prefix}{path}"


def absent_submodules(mirror: Repository, case: Case) -> list[str]:
    """The paths of those whose files the tests do not see, on either side."""
    listings = (mirror.text("ls-tree", "-r", "-z", tree) for tree in (case.base, case.patched))
    entries = (entry for listing in listings for entry in listing.split("\0"))
    return sorted({entry.partition("\t")[2] for entry in entries if entry.startswith(_GITLINK)})


def _title(files: Sequence[ChangedFile]) -> str:
    if len(files) > 1:
        return f"{files[0].path} and {len(files) - 1} more"
    return files[0].path if files else "patch"
