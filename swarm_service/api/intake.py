"""From a caller's submission to a case in the mirror."""

import functools
from pathlib import Path

import swarm_service
import verifiers
from swarm_service.api.restrictions import check_request, check_submodules, check_url
from swarm_service.api.services import Coordinator
from swarm_service.errors import NotFound
from swarm_service.intake import build_case
from swarm_service.store.learning import Learning
from swarm_service.store.tokens import Caller
from swarm_service.submission import Submission
from verifiers.case import Case
from verifiers.errors import BadInput
from verifiers.git import GitError
from verifiers.record import digest


def resolve(services: Coordinator, caller: Caller, submission: Submission) -> Submission:
    """The submission once it is allowed, and its code is in the mirror that it then names."""
    check_request(caller, submission)
    check_submodules(caller, submission.submodules, submission.submodule_commits)
    services.engine.check_accepting()
    if (submission.url is None) == (submission.repository is None):
        raise BadInput("A submission needs either `repository` or `url`.")
    if submission.url is None:
        if not services.mirrors.path(submission.repository or "").exists():
            raise NotFound(f"Nothing has been uploaded to {submission.repository}.")
        return submission
    check_url(services.settings, caller, submission.url)
    revisions = [submission.base, *([] if submission.head is None else [submission.head])]
    name, (base, *heads) = services.mirrors.fetch(submission.url, revisions)
    head = heads[0] if heads else None
    if head:
        try:
            base = services.mirrors.open(name).text("merge-base", base, head)
        except GitError:
            raise BadInput(f"{' and '.join(revisions)} have no common ancestor.") from None
    commits = {"base": base, "base_commit": base, "head": head, "head_commit": head}
    return submission.model_copy(update={"repository": name, "url": None, **commits})


def accept(services: Coordinator, caller: Caller, submission: Submission) -> Case:
    submission = resolve(services, caller, submission)
    case = build_case(services.mirrors.open(submission.repository or ""), submission)
    services.mirrors.keep(case.repository, case.trees)
    return case


def work_key(services: Coordinator, case: Case) -> str | None:
    """Names all that a verdict depends on. None if no earlier verdict may stand for this one."""
    installed = _installed(Path(case.options.python)) if case.options.python else "built"
    if case.options.no_cache or not installed:
        return None
    dismissals = Learning(services.redis).dismissals_made(case.repository)
    return digest(_own_code(), case, installed, dismissals)


def _installed(python: Path) -> str:
    """Changes when a package is installed in the caller's own environment, or removed."""
    folders = sorted(python.parent.parent.glob("lib/python*/site-packages"))
    return " ".join(f"{folder}:{folder.stat().st_mtime_ns}" for folder in folders)


@functools.cache
def _own_code() -> str:
    """Two installs from a git URL can differ under one version."""
    packages = [Path(package.__path__[0]) for package in (swarm_service, verifiers)]
    files = sorted(path for package in packages for path in package.rglob("*.py"))
    return digest(*(path.stat().st_mtime_ns for path in files))
