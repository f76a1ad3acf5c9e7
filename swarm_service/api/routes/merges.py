"""Merges, runs and attestations: all that moves a branch or is signed."""

import json
import os
from functools import partial

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from pydantic import Field

from swarm_service.api.access import Admin, Caller, Reader, Submitter
from swarm_service.api.restrictions import check_request, check_submodules, check_url
from swarm_service.api.services import Coordinator, Nonce, Services
from swarm_service.errors import Forbidden, NotFound
from swarm_service.intake import absent_submodules, check_options, read_policy
from swarm_service.merging.commits import commit_of_diff
from swarm_service.store.jobs import Submitted
from swarm_service.store.mirrors import NAME
from swarm_service.workflows.agent.request import Commit
from swarm_service.workflows.merge.request import MergeRequest, Target
from swarm_service.workflows.protocol import Json
from swarm_service.workflows.run.request import RunRequest
from swarm_service.workflows.verification.request import VerificationRequest
from verifiers.case import Options
from verifiers.errors import BadInput
from verifiers.git import Repository
from verifiers.record import Record
from verifiers.report import Report

router = APIRouter(tags=["merges"])


class MergeOrder(MergeRequest):
    """With `patch`, a base64 diff, what is merged is `head` with that diff applied."""

    patch: str | None = None
    submodule_commits: tuple[str, ...] = ()


class AttestOrder(Record):
    """`approved_by` takes responsibility for a tree whose verdict was `review`."""

    repository: str = Field(pattern=NAME)
    commit: Commit
    approved_by: str | None = None
    reason: str = ""


@router.post("/v1/merges")
def merge(order: MergeOrder, caller: Submitter, services: Services, nonce: Nonce) -> Submitted:
    """Queue a commit for a branch. Loosening what it is judged by needs an admin's token."""
    check_request(caller, order)
    check_target(services, caller, order.target)
    options = order.options
    check_options(options)
    loosened = order.policy is not None or order.tests or order.reference or _loosens(options)
    if loosened or order.verified or order.author or options.agent or order.watcher:
        caller.require("admin")
    check_submodules(caller, order.submodules, order.submodule_commits)
    _check_uploaded(services, order.repository, order.head)
    fields = order.model_dump(exclude={"patch", "submodule_commits"})
    fields["needs_every_submodule"] |= "admin" not in caller.scopes
    if order.patch is not None:
        mirror = services.mirrors.open(order.repository)
        fields["head"] = commit_of_diff(mirror, order.head, order.patch, order.title)
        fields["squash"] = True
    services.mirrors.keep(order.repository, [fields["head"]])
    request = MergeRequest.model_validate(fields)
    return services.engine.submit(
        "merge", request, repository=order.repository, submitter=caller.name, nonce=nonce
    )


@router.post("/v1/runs")
def run(request: RunRequest, caller: Admin, services: Services, nonce: Nonce) -> Submitted:
    """Have agents work on a goal. Whoever words it commands an agent that holds a login."""
    check_request(caller, request)
    check_target(services, caller, request.target)
    services.mirrors.path(request.repository)
    return services.engine.submit(
        "run", request, repository=request.repository, submitter=caller.name, nonce=nonce
    )


@router.post("/v1/attestations")
def attest(order: AttestOrder, caller: Admin, services: Services) -> Json:
    """A Sigstore bundle for a commit that was merged elsewhere, if its tree was verified here."""
    from swarm_service.attestation.creating import attest_merged

    _check_uploaded(services, order.repository, order.commit)
    mirror = services.mirrors.open(order.repository)
    approver = order.approved_by and (order.approved_by, caller.name, order.reason)
    trusted = partial(_as_far_as_trusted, services, mirror)
    signed = attest_merged(mirror, services.home, order.commit, approver or None, trusted)
    bundle: Json = json.loads(signed)
    return bundle


@router.get("/v1/attestations/key", response_class=PlainTextResponse)
def public_key(_: Reader, services: Services) -> str:
    """The public half of the key that signs when no OIDC identity is configured."""
    from swarm_service.attestation.signing import signing_key

    return signing_key(services.home).public.pem


def check_target(services: Coordinator, caller: Caller, target: Target) -> None:
    if not os.path.isabs(target.location):
        check_url(services.settings, caller, target.location)
    elif not caller.local:
        raise Forbidden("a remote caller's target must be a git URL, not a path on the farm")


def _loosens(options: Options) -> bool:
    return bool(options.test_args or options.budget)


def _as_far_as_trusted(services: Coordinator, mirror: Repository, report: Report) -> Report | None:
    """Any submitter may verify under rules of their own, but only an admin's earn a signature."""
    job = services.jobs.find(report.id)
    if job is None:
        return None
    admins = {token.name for token in services.tokens.all() if token.scope == "admin"}
    if job.submitter in ("admin", "local", *admins):
        return report
    case = VerificationRequest.model_validate_json(services.jobs.request(job.id)).case
    # A reference excuses each test that it breaks too, and may be the patch itself.
    if case.trusted_tests or case.reference or _loosens(case.options):
        return None
    try:
        policy = read_policy(mirror, case.submitted_base)
    except BadInput:
        return None
    if case.policy != policy or absent_submodules(services.mirrors.open(case.repository), case):
        return None
    # Who wrote the patch is only the submitter's word.
    return report.model_copy(update={"subject": report.subject.model_copy(update={"agent": None})})


def _check_uploaded(services: Coordinator, repository: str, commit: str) -> None:
    if services.mirrors.missing(repository, [commit]):
        raise NotFound(f"The commit {commit} has not been uploaded to {repository}.")
    if services.mirrors.open(repository).text("cat-file", "-t", commit) != "commit":
        raise BadInput(f"{commit} is not a commit.")
