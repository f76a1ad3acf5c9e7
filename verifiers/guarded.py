"""Edits that a person must see, whatever the falsifiers find and the policy waives."""

from collections.abc import Iterator

from verifiers.case import Case
from verifiers.findings import Finding
from verifiers.paths import matches
from verifiers.wording import some

GUARD = "protected"

_OUT_OF_SCOPE = "files outside its scope"
_CI = (
    ".github/workflows",
    ".github/actions",
    ".gitea/workflows",
    ".forgejo/workflows",
    ".gitlab-ci.yml",
    ".gitlab/ci",
    ".circleci",
    ".buildkite",
    ".woodpecker",
    ".woodpecker.yml",
    ".drone.yml",
    ".travis.yml",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
    "jenkinsfile",
)


def guarded_edits(case: Case) -> Iterator[Finding]:
    paths = sorted({path for file in case.files for path in (file.old_path, file.path)})
    policy, scope = case.policy, case.options.scope
    # Letter case is ignored where a file system that ignores it would find the same file.
    groups = {
        "Swarm's own policy": [
            path
            for path in paths
            if matches(path.lower(), [".swarm"]) or matches(path, policy.rules)
        ],
        "a CI workflow": [path for path in paths if matches(path.lower(), _CI)],
        "a protected path": [path for path in paths if matches(path, policy.protected)],
        _OUT_OF_SCOPE: [path for path in paths if scope and not matches(path, scope)],
    }
    for what, edited in groups.items():
        if edited:
            yield Finding(
                # Like an edit to a test, the others change what later patches are held to.
                layer="quality" if what == _OUT_OF_SCOPE else "regression",
                falsifier=GUARD,
                severity="medium",
                effect="review",
                path=edited[0],
                message=f"The patch edits {what}: {some(edited)}",
                cause=f"edits {what}",
                evidence={"files": list(edited)},
            )
