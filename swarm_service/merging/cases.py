"""What is verified for a merge: the merged result, against the commit that it would follow."""

from contextlib import suppress

from swarm_service.intake import absent_submodules, build_base, build_case
from swarm_service.merging.commits import Conflict, merged_tree
from swarm_service.submission import Submission
from swarm_service.workflows.merge.request import MergeRequest
from verifiers.case import Case
from verifiers.errors import BadInput
from verifiers.git import Repository
from verifiers.wording import some


def merge_case(mirror: Repository, request: MergeRequest, parent: str, commit: str) -> Case:
    agent = request.author.agent if request.author else request.options.agent
    submission = Submission(
        repository=request.repository,
        title=request.title,
        base=parent,
        head=commit,
        tests=request.tests,
        reference=request.reference,
        rivals=request.rivals,
        policy=request.policy,
        submodules=request.submodules,
        fixes_by_path=request.fixes_by_path,
        options=request.options.model_copy(update={"for_merge": True, "agent": agent}),
    )
    case = build_case(mirror, submission)
    if request.needs_every_submodule and (absent := absent_submodules(mirror, case)):
        raise BadInput(
            f"Merging without the files of the submodule {some(absent)} needs an admin's token. "
            "Run `git fetch` and `git submodule update --init --recursive`."
        )
    if not request.rival_commits:
        return case
    base, rivals = build_base(mirror, submission), list(case.rivals)
    for rival in request.rival_commits:
        with suppress(Conflict):
            rivals.append(base.as_tested(merged_tree(mirror, parent, rival)))
    # Agents that came to the very same patch each keep their vote.
    others = (tree for tree in rivals if tree not in (case.base, case.patched))
    return case.model_copy(update={"rivals": tuple(others)})
