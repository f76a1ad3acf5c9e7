"""Applying a diff, in the forms that people bring, to a git tree."""

import codecs
import os
import re

from swarm_service import limits
from verifiers.errors import BadInput
from verifiers.git import GitError, Repository
from verifiers.trees import scratch_index

_NO_FILE = "/dev/null"
_NAMES = re.compile(rb"^--- ([^\t\r\n]+).*\n\+\+\+ ([^\t\r\n]+).*\n(?=@@ -)", re.MULTILINE)
_GIT_HEADER = re.compile(rb"^diff --git ", re.MULTILINE)
_GIT_HEADER_WITHOUT_PREFIX = re.compile(rb"^diff --git (.+) \1$", re.MULTILINE)
_CRLF_HEADER = re.compile(rb"^(diff --git .*|@@ -[\d,]+ \+[\d,]+ @@.*)\r\n", re.MULTILINE)
_HUNK = re.compile(rb"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_CONTEXT_LINE = re.compile(rb"^@@ -.*\n(?:[-+\\].*\n)* ", re.MULTILINE)
_LEFT_OUT = re.compile(rb"^(Only in .+: .+|Binary files .+ differ)$", re.MULTILINE)
_ADVICE = {
    "without full index line": "Make the diff with `git diff --binary`.",
    "invalid path": "A path must stay inside the repository, and outside .git.",
    "No valid patches": "Expected the output of `git diff`, `git format-patch` or `diff -u`, "
    "without colour, and not saved as UTF-16.",
    "does not apply": "Was it made against another commit? Name that one with --base.",
}


def apply_diff(repository: Repository, tree: str, diff: bytes, name: str = "The patch") -> str:
    """The tree that `diff` makes of `tree`. `name` starts each error message."""
    if len(diff) > limits.DIFF_BYTES:
        raise BadInput(f"{name} is larger than the limit of {limits.DIFF_BYTES // 2**20} MiB.")
    diff = diff.removeprefix(codecs.BOM_UTF8)
    if not diff.strip():
        raise BadInput(f"{name} is empty.")
    if _CRLF_HEADER.search(diff):
        diff = diff.replace(b"\r\n", b"\n").removesuffix(b"\r")
    # Trimming a diff takes its final newline, and any blank lines of context before that.
    diff += b"\n" * 4
    depth = _prefix_depth(repository, tree, diff, name)
    try:
        try:
            return _apply(repository, tree, diff, depth)
        except GitError:
            fitted = _with_line_ends_of(repository, tree, diff, depth)
            if fitted == diff:
                raise
            return _apply(repository, tree, fitted, depth)
    except GitError as error:
        errors = re.findall(r"^(?:error|fatal): (.*)", error.stderr, re.MULTILINE)
        cause = "; ".join(errors[:4]) or error.stderr
        cause = cause.replace(' (allow with "--allow-empty")', "").replace("in index", "there")
        advice = [text for symptom, text in _ADVICE.items() if symptom in cause]
        raise BadInput(
            " ".join([f"{name} does not apply to the base: {cause}.", *advice])
        ) from None


def left_out(diff: bytes) -> list[str]:
    """The lines in which `diff -r` names a file without giving its content."""
    return [line.decode(errors="replace").strip() for line in _LEFT_OUT.findall(diff)]


def _apply(repository: Repository, tree: str, diff: bytes, depth: int) -> str:
    options = ["--cached", "--whitespace=nowarn", f"-p{depth}"]
    if not _CONTEXT_LINE.search(diff):
        options.append("--unidiff-zero")
    with scratch_index(repository, tree) as index:
        repository.run("apply", *options, stdin=diff, env=index)
        return repository.text("write-tree", env=index)


def _path(written: bytes) -> str:
    if written.startswith(b'"'):
        written = (
            written.strip(b'"').decode("unicode_escape", "replace").encode("latin-1", "replace")
        )
    return os.fsdecode(written)


def _strip(path: str, depth: int) -> str:
    return path.split("/", depth)[-1]


def _prefix_depth(repository: Repository, tree: str, diff: bytes, name: str) -> int:
    """How many leading folders of the diff's paths, such as `a/`, are not the repository's."""
    pairs = [(_path(old), _path(new)) for old, new in _NAMES.findall(diff)]
    targets = [old if new == _NO_FILE else new for old, new in pairs]
    for target in targets:
        if target.startswith("/") or ".." in target.split("/"):
            raise BadInput(f"{name} names a path that leaves the repository: {target}")
    if _GIT_HEADER.search(diff):
        return 0 if _GIT_HEADER_WITHOUT_PREFIX.search(diff) else 1
    if all(target.startswith(("a/", "b/", "./")) for target in targets):
        return 1
    known = set(repository.paths(tree))
    for depth in range(4):
        if any(_strip(target, depth) in known for target in targets):
            return depth
    # Only new files: `diff -ruN old new` names both folders, and /dev/null names none.
    return int(any(_NO_FILE not in pair and pair[0] != pair[1] for pair in pairs))


def _with_line_ends_of(repository: Repository, tree: str, diff: bytes, depth: int) -> bytes:
    """`diff` with the lines of each hunk ending as those of its file do, in LF or CRLF."""
    headers = list(_NAMES.finditer(diff))
    sides = [[_strip(_path(side), depth) for side in header.groups()] for header in headers]
    contents = repository.read_many(tree, [path for pair in sides for path in pair])
    starts = [header.end() for header in headers]
    parts = [diff[: starts[0]] if starts else diff]
    for (old, new), start, end in zip(sides, starts, [*starts[1:], len(diff)], strict=False):
        content = contents.get(old) or contents.get(new)
        section = diff[start:end]
        if content and content.count(b"\r\n") in (0, content.count(b"\n")):
            section = _end_hunk_lines(section, b"\r" if b"\r\n" in content else b"")
        parts.append(section)
    return b"".join(parts)


def _end_hunk_lines(section: bytes, ending: bytes) -> bytes:
    lines = section.split(b"\n")
    old = new = 0
    for number, line in enumerate(lines[:-1]):
        if old <= 0 and new <= 0:
            if hunk := _HUNK.match(line):
                old, new = int(hunk[1] or 1), int(hunk[2] or 1)
        elif not line.startswith(b"\\"):
            old -= not line.startswith(b"+")
            new -= not line.startswith(b"-")
            if not lines[number + 1].startswith(b"\\"):
                lines[number] = (line.removesuffix(b"\r") or b" ") + ending
    return b"\n".join(lines)
