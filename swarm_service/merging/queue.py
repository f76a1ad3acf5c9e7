"""One branch's queue. Each patch is merged on top of those ahead that are expected to land."""

from collections.abc import Collection
from typing import Literal

from pydantic import BaseModel

from swarm_service.merging.commits import Conflict, create_commit, is_ancestor, merged_tree, tree_of
from swarm_service.workflows.merge.messages import Candidate
from verifiers.errors import BadInput
from verifiers.git import Repository
from verifiers.record import digest

# Each failure wastes the verifications behind it, so the rest wait without one.
SPECULATION_DEPTH = 20

Places = dict[str, tuple[bool, Candidate | None]]


class Entry(BaseModel):
    job: str
    head: str
    message: str
    squash: bool
    at: float
    candidate: Candidate | None = None
    failed: str = ""


class Queue(BaseModel):
    """`tip` is the branch as last seen. Only the first entry may land."""

    format: Literal[1] = 1
    tip: str
    entries: list[Entry] = []

    def places(self) -> Places:
        return {entry.job: (n == 0, entry.candidate) for n, entry in enumerate(self.entries)}

    def changed_since(self, before: Places, *, but: str) -> tuple[str, ...]:
        """The jobs that have come to the front, or have another candidate."""
        return tuple(
            job for job, at in self.places().items() if job != but and before.get(job) != at
        )

    def drop(self, jobs: Collection[str]) -> None:
        self.entries = [entry for entry in self.entries if entry.job not in jobs]

    def stack(self, mirror: Repository) -> None:
        """Make each entry's candidate. One that failed keeps its place, but bears no other."""
        parent = self.tip
        for entry in self.entries[:SPECULATION_DEPTH]:
            if entry.candidate is None or entry.candidate.parent != parent:
                if entry is self.entries[0] and self._has_landed(mirror, entry):
                    continue
                entry.candidate = _candidate(mirror, entry, parent)
            if entry.candidate.commit and entry.candidate.trees != entry.failed:
                parent = entry.candidate.commit

    def _has_landed(self, mirror: Repository, entry: Entry) -> bool:
        commit = entry.candidate and entry.candidate.commit
        return bool(commit and is_ancestor(mirror, commit, self.tip))


def _candidate(mirror: Repository, entry: Entry, parent: str) -> Candidate:
    try:
        tree = merged_tree(mirror, parent, entry.head)
    except Conflict as conflict:
        return Candidate(parent=parent, conflicts=conflict.paths[:100])
    except BadInput as error:
        return Candidate(parent=parent, refusal=str(error))
    base = tree_of(mirror, parent)
    if tree == base:
        return Candidate(parent=parent)
    parents = [parent] if entry.squash else [parent, entry.head]
    commit = create_commit(mirror, tree, parents, entry.message, entry.at, author_of=entry.head)
    return Candidate(parent=parent, commit=commit, trees=digest(base, tree))
