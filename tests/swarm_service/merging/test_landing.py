"""The last step of a merge, on real repositories, with reports that are given."""

import pytest

from swarm_service.attestation import notes
from swarm_service.merging.destination import read_tip
from swarm_service.merging.landing import land
from swarm_service.merging.queue import Entry, Queue
from swarm_service.store.mirrors import Mirrors
from swarm_service.workflows.merge.messages import Land
from swarm_service.workflows.merge.request import Approval, MergeRequest, Target
from tests.support.merging import stored_report, with_origin
from tests.support.repos import FIX, Repo
from tests.support.verification import a_finding
from verifiers.errors import BadInput, SwarmError


class Merge:
    """The candidate for merging FIX into `main`."""

    def __init__(self, repo, remote=None):
        self.home = repo.path.with_name("home")
        self.mirror = Mirrors(self.home / "mirrors").open("calc")
        head, target = (
            repo.branch("fix", FIX),
            Target(location=str(repo), branch="main", remote=remote),
        )
        self.mirror.run("fetch", "--quiet", str(repo), "fix")
        self.request = MergeRequest(repository="calc", target=target, head=head)
        entry = Entry(job="a", head=head, message="Merge", squash=False, at=0)
        queue = Queue(tip=read_tip(self.mirror, target), entries=[entry])
        queue.stack(self.mirror)
        self.parent, self.commit = entry.candidate.parent, entry.candidate.commit

    def report(self, **changes):
        return stored_report(
            self.home, Repo(self.mirror.path), self.parent, self.commit, **changes
        ).id

    def land(self, approval=None, report=None, **changes):
        fields = {"request": self.request, "parent": self.parent, "commit": self.commit}
        order = Land(**fields, report=report or self.report(**changes), approval=approval)
        return land(self.mirror, self.home, order).status


def noted(repo):
    return list(notes.noted(repo.repository, notes.resolve(repo.repository, notes.ATTESTATIONS)))


def test_a_dirty_checkout_follows_and_keeps_its_work(repo):
    merge = Merge(repo)
    repo.write({"pyproject.toml": "# staged\n", "notes.txt": "untracked"})
    repo.git("add", "pyproject.toml")
    repo.write({"pyproject.toml": "# unstaged\n"})
    before = repo.git("status", "--short"), repo.git("diff"), repo.git("diff", "--cached")
    assert merge.land() == "merged"
    assert (repo.git("status", "--short"), repo.git("diff"), repo.git("diff", "--cached")) == before
    assert (repo.path / "calc.py").read_text() == FIX["calc.py"]
    assert noted(repo) == [repo.git("rev-parse", "main")] == [merge.commit]


@pytest.mark.parametrize(
    "work",
    [
        {"calc.py": "edited"},
        {"tests/test_low.py": "untracked"},
        {"tests/test_low.py": "ignored", ".git/info/exclude": "test_low.py\n"},
    ],
)
def test_work_in_the_way_stops_the_merge(repo, work):
    merge = Merge(repo)
    repo.write(work)
    with pytest.raises(BadInput, match="uncommitted work"):
        merge.land()
    assert {name: (repo.path / name).read_text() for name in work} == work
    assert (repo.git("rev-parse", "main"), noted(repo)) == (merge.parent, [])


def test_a_branch_that_has_moved_stays_where_it_is(repo):
    merge = Merge(repo)
    moved = repo.commit({"other.py": ""})
    assert merge.land() == "moved"
    assert (repo.git("rev-parse", "main"), noted(repo)) == (moved, [])


def test_landing_again_after_a_crash_mends_the_note_and_the_checkout(repo):
    merge = Merge(repo)
    repo.git("fetch", "--quiet", merge.mirror.path, merge.commit)
    repo.git("update-ref", "refs/heads/main", merge.commit)
    assert merge.land() == "merged"
    signed = repo.git("rev-parse", notes.ATTESTATIONS)
    assert merge.land() == "merged"
    assert repo.git("rev-parse", "main", notes.ATTESTATIONS).split() == [merge.commit, signed]
    assert (noted(repo), repo.git("status", "--short")) == ([merge.commit], "")


def test_a_remote_that_refuses_the_note_gets_no_merge(repo):
    origin = with_origin(repo)
    merge = Merge(repo, "origin")
    origin.write({"hooks/update": '#!/bin/sh\n[ "$1" = refs/heads/main ]\n'})
    (origin.path / "hooks/update").chmod(0o755)
    with pytest.raises(SwarmError, match="refused"):
        merge.land()
    assert origin.git("rev-parse", "main") == merge.parent
    origin.write({"hooks/update": None})
    assert merge.land() == "merged"
    assert (origin.git("rev-parse", "main"), repo.git("rev-parse", "main")) == (
        merge.commit,
        merge.parent,
    )


def test_only_a_complete_report_of_the_very_result_allows_it(repo):
    merge = Merge(repo)
    other = stored_report(merge.home, repo, merge.parent, merge.parent)
    with pytest.raises(SwarmError, match="covers the merged result"):
        merge.land(report=other.id)
    assert merge.land(complete=False) == "incomplete"
    assert merge.land(verdict="review") == "unapproved"
    assert repo.git("rev-parse", "main") == merge.parent


def test_an_approval_covers_only_what_was_seen(repo):
    merge = Merge(repo)
    seen = {"verdict": "review", "findings": (a_finding("patterns"),)}
    approval = Approval(by="Test", report=merge.report(id="seen", **seen), at=0)
    more = (a_finding("patterns"), a_finding("audit"))
    assert merge.land(approval, verdict="review", findings=more) == "unapproved"
    assert merge.land(approval, **seen | {"verdict": "reject"}) == "unapproved"
    assert merge.land(approval, **seen) == "merged"
