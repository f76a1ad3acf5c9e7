"""Which change a CI job or a git hook was started for."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from swarm_service.submitting.checkout import Checkout
from swarm_service.submitting.request import VerifyRequest
from verifiers.errors import BadInput
from verifiers.record import digest

_PRIVILEGED_EVENTS = ("pull_request_target", "workflow_run")


@dataclass(frozen=True)
class Occasion:
    """Without a `base`, it is where `rev` left the default branch.

    `before` is what a push replaced, which a new branch lacks and a forced push may have lost.
    `shown` is the commit whose lines the forge shows, if that is not `rev`.
    """

    rev: str
    base: str | None = None
    before: str | None = None
    title: str = ""
    description: str = ""
    series: str | None = None
    shown: str | None = None

    def applied_to(self, request: VerifyRequest) -> VerifyRequest:
        """What the caller gave wins."""
        if request.goal is None and request.goal_file is None:
            request = replace(request, goal=f"{self.title}\n\n{self.description}")
        base = self.base or (self.before and Checkout(request.repo).find(self.before))
        return replace(request, rev=self.rev, base=request.base or base or None)

    def series_of(self, request: VerifyRequest) -> str | None:
        """Jobs that verify one pull request with other options must not cancel each other."""
        options = digest(replace(request, base=None, goal=None))
        return self.series and f"{self.series}/{options[:8]}"


def is_github(variables: Mapping[str, str]) -> bool:
    return variables.get("GITHUB_ACTIONS") == "true" and "PRE_COMMIT" not in variables


def occasion(variables: Mapping[str, str]) -> Occasion:
    if branch := variables.get("PRE_COMMIT_LOCAL_BRANCH"):
        # The whole branch, since its tests may have gone out with an earlier push.
        return Occasion(branch.removeprefix("refs/heads/"))
    if is_github(variables):
        return _on_github(variables)
    if variables.get("GITLAB_CI") == "true":
        return _on_gitlab(variables)
    raise BadInput(
        "This is not GitHub Actions, GitLab CI or pre-commit's pre-push stage. "
        "Use `swarm verify REV --base REV`, and `swarm show --format` for the report."
    )


def _on_github(variables: Mapping[str, str]) -> Occasion:
    name, commit = variables["GITHUB_EVENT_NAME"], variables["GITHUB_SHA"]
    if name in _PRIVILEGED_EVENTS:
        raise BadInput(
            f"`{name}` would run a fork's code in a job that holds the repository's secrets. "
            "Use `pull_request`, which needs no permission to annotate the diff."
        )
    event = json.loads(Path(variables["GITHUB_EVENT_PATH"]).read_bytes())
    if pull := event.get("pull_request"):
        # The trial merge has today's policy on its first parent, however old the branch is.
        return Occasion(
            commit,
            base=f"{commit}^1",
            title=pull["title"],
            description=pull["body"] or "",
            series=f"pull/{pull['number']}",
            shown=f"{commit}^2",
        )
    if group := event.get("merge_group"):
        title, _, description = group["head_commit"]["message"].partition("\n")
        return Occasion(group["head_sha"], group["base_sha"], title=title, description=description)
    is_default = variables.get("GITHUB_REF_NAME") == event.get("repository", {}).get(
        "default_branch"
    )
    return Occasion(commit, before=event.get("before") if is_default else None)


def _on_gitlab(variables: Mapping[str, str]) -> Occasion:
    commit = variables["CI_COMMIT_SHA"]
    if number := variables.get("CI_MERGE_REQUEST_IID"):
        # Only a pipeline on the merged result names the target's commit.
        target = variables.get("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")
        return Occasion(
            commit,
            base=target or variables.get("CI_MERGE_REQUEST_DIFF_BASE_SHA"),
            title=variables.get("CI_MERGE_REQUEST_TITLE", ""),
            description=variables.get("CI_MERGE_REQUEST_DESCRIPTION", ""),
            series=f"merge-request/{number}/{variables.get('CI_MERGE_REQUEST_EVENT_TYPE', '')}",
        )
    is_default = variables.get("CI_COMMIT_BRANCH") == variables.get("CI_DEFAULT_BRANCH")
    return Occasion(commit, before=variables.get("CI_COMMIT_BEFORE_SHA") if is_default else None)
