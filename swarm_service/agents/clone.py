"""An agent's private clone, and snapshots of it.

The agent owns the clone's `.git` and can race any walk of its files. So a snapshot is taken with a
git folder of our own, inside a sandbox, and all that comes out is a pack that git checks.
"""

import os
import shutil
import time
from collections.abc import Collection
from pathlib import Path

from swarm_service.agents.ancestry import ancestry
from swarm_service.agents.programs import locate
from swarm_service.attestation.notes import SWARM_EMAIL
from swarm_service.merging.commits import create_commit, tree_of
from swarm_service.workflows.agent.request import AgentRequest, Work
from verifiers.errors import BadInput, CannotVerify
from verifiers.git import GitError, Repository
from verifiers.sandbox.base import SYSTEM_PATH, Limits, Sandbox, Spec
from verifiers.trees import check_out, overlay

# What tools leave behind in a project that does not ignore it.
LITTER = (
    *("__pycache__/", "*.pyc", "*.egg-info/", ".pytest_cache/", ".hypothesis/", ".mypy_cache/"),
    *(".ruff_cache/", ".tox/", ".venv/", ".coverage", "node_modules/", "nohup.out"),
)
PACK_BYTES = 256 << 20
_LISTED_FILES = 200
# `git add` stores anew each file whose time or owner it doubts, and a sandbox shows another owner.
_SNAPSHOT = """
git -c core.checkStat=minimal update-index -q --refresh >/dev/null 2>&1
git -c core.checkStat=minimal add --all --ignore-errors 2>/dev/null
tree=$(git write-tree) || exit
printf '%s\\n^%s\\n' "$tree" "$1" | git pack-objects --revs --quiet --stdout >"$GIT_DIR/out" || exit
own=$(head -c 64 ".git/refs/heads/$2" 2>/dev/null)
export GIT_ALTERNATE_OBJECT_DIRECTORIES="$PWD/.git/objects"
echo "$tree" "$(git rev-parse --verify --quiet "$own^{tree}" 2>/dev/null)"
"""


class Clone:
    """`work` is the last snapshot. `undone` are the changes that were kept out of it."""

    def __init__(
        self, repository: Repository, request: AgentRequest, sandbox: Sandbox, folder: Path
    ) -> None:
        self.tree = folder / "tree"
        self.undone: tuple[str, ...] = ()
        self.committed = False
        self._repository, self._request, self._sandbox = repository, request, sandbox
        self._ledger = folder / "ledger"
        self._start = request.start or request.base
        self._trees = {
            tree_of(repository, commit): commit for commit in (self._start, request.base)
        }
        self._seen = ""

    def create(self, cache_folder: Path, commit: str) -> None:
        """Check out `commit`. Of the repository, the clone sees only the base's ancestry."""
        base, branch = self._request.base, self._request.branch
        self.ancestry = ancestry(self._repository, base, cache_folder, self.tree.parent)
        self.tree.mkdir()
        ledger = Repository(self._ledger)
        try:
            Repository(self.tree).run(
                "init", "--quiet", "--template=", f"--initial-branch={branch}"
            )
        except GitError as error:
            raise BadInput(f"The clone cannot be made: {error.stderr}") from None
        git = self.tree / ".git"
        (git / "objects/info/alternates").write_text(f"{self.ancestry}\n")
        (git / "info").mkdir()
        (git / "info/exclude").write_text("\n".join([*LITTER, ""]))
        with (git / "config").open("a") as settings:
            settings.write(f"[user]\n\tname = Swarm agent\n\temail = {SWARM_EMAIL}\n")
        own = Repository(self.tree)
        if commit != base:
            revisions = f"{commit}\n^{base}\n".encode()
            pack = self._repository.run("pack-objects", "--revs", "--stdout", "-q", stdin=revisions)
            own.run("unpack-objects", "-q", stdin=pack)
        own.run("reset", "--quiet", "--hard", commit)
        shutil.copytree(git, ledger.path)
        self.work = self._work(tree_of(self._repository, commit), commit)

    def fill_submodules(self, filled: str) -> None:
        """Lay in their files from the tree `filled`. Git leaves them out of every snapshot."""
        if self._request.submodules:
            listing = self._repository.text("ls-tree", "-r", "-z", self._request.base)
            for entry in listing.split("\0"):
                header, _, path = entry.partition("\t")
                if header.startswith("160000") and header.split()[2] in self._request.submodules:
                    check_out(self._repository, f"{filled}:{path}", self.tree / path)

    def ignore_untracked(self) -> None:
        """Keep what is in the clone now, such as generated files, out of every snapshot."""
        names = Repository(self.tree).text("ls-files", "-z", "--others", "--exclude-standard")
        escaped = ("".join(f"\\{c}" if c in "\\*?[ " else c for c in n) for n in names.split("\0"))
        patterns = os.fsencode("".join(f"/{name}\n" for name in escaped if name))
        for git in (self.tree / ".git", self._ledger):
            with (git / "info/exclude").open("ab") as excluded:
                excluded.write(patterns)

    def snapshot(self, secrets: Collection[str]) -> Work:
        tree, own_tree = self._read_files()
        self.committed = tree == own_tree and tree not in self._trees
        if tree != self._seen:
            self._seen = tree
            self.undone = self._forbidden(tree, secrets)
            self.work = self._work(overlay(self._repository, tree, self._start, self.undone))
        return self.work

    def _read_files(self) -> tuple[str, str]:
        git = locate("git")
        assert git is not None
        settings = "'core.fsmonitor=false' 'core.hooksPath=/dev/null' 'safe.directory=*'"
        spec = Spec(
            command=[
                "sh",
                "-c",
                _SNAPSHOT,
                "sh",
                f"{self._request.base}^{{tree}}",
                self._request.branch,
            ],
            tree=self.tree,
            readable=[self.ancestry, *git.readable],
            writable=[self._ledger],
            variables={
                "PATH": f"{git.path.parent}:{SYSTEM_PATH}",
                "GIT_DIR": str(self._ledger),
                "GIT_WORK_TREE": ".",
                "GIT_CONFIG_PARAMETERS": settings,
            },
            limits=Limits(seconds=300),
        )
        done = self._sandbox.run(spec)
        if done.exit_code or done.exceeded:
            raise CannotVerify(f"The agent's files cannot be read: {done.exceeded or done.output}")
        pack = self._ledger / "out"
        if pack.stat().st_size > PACK_BYTES:
            raise CannotVerify(f"The agent's changes are over {PACK_BYTES >> 20} MiB.")
        self._repository.run("unpack-objects", "-q", stdin=pack.read_bytes())
        tree, _, own_tree = done.output.splitlines()[-1].partition(" ")
        return tree, own_tree

    def _forbidden(self, tree: str, secrets: Collection[str]) -> tuple[str, ...]:
        """Changes to locked files, nested repositories, and files that gained a credential."""
        fields = self._repository.text("diff-tree", "-r", "-z", self._start, tree).split("\0")[:-1]
        modes = {
            path: header.split()[1] for header, path in zip(fields[::2], fields[1::2], strict=True)
        }
        if self._request.role == "scout":
            return tuple(modes)
        contents = self._repository.read_many(tree, list(modes)) if secrets else {}
        leaks = {p for p, text in contents.items() if any(s.encode() in text for s in secrets)}
        barred = leaks | set(self._request.locked)
        return tuple(path for path, mode in modes.items() if path in barred or mode == "160000")

    def _work(self, tree: str, commit: str | None = None) -> Work:
        request = self._request
        message = request.title or f"Work of {request.agent}"
        commit = commit or self._trees.get(tree)
        if commit is None and tree == self.work.tree:
            return self.work
        commit = commit or create_commit(
            self._repository, tree, [request.base], message, time.time()
        )
        names = self._repository.run("diff-tree", "-r", "-z", "--name-only", request.base, tree)
        files = names.decode(errors="replace").split("\0")[:-1]
        return Work(commit=commit, tree=tree, files=tuple(files[:_LISTED_FILES]))
