"""The project's own environment, so that an agent runs the tests as the swarm will."""

from dataclasses import replace
from pathlib import Path

from swarm_service.contexts import TaskContext
from swarm_service.intake import build_base
from swarm_service.submission import Submission
from swarm_service.workflows.agent.request import AgentRequest
from verifiers.case import Case
from verifiers.git import Repository
from verifiers.languages import languages
from verifiers.sandbox.base import SYSTEM_PATH, Spec
from verifiers.workspace import Workspace


def base_workspace(
    context: TaskContext, repository: Repository, request: AgentRequest
) -> Workspace:
    submission = Submission(base=request.base, policy=request.policy, submodules=request.submodules)
    base = build_base(repository, submission)
    case = Case(
        repository=request.repository,
        title=request.title,
        base=base.tree,
        patched=base.tree,
        submitted_base=base.submitted,
        submitted=base.submitted,
        files=(),
        policy=base.policy,
        options=request.options,
    )
    return context.workspace(case)


def project_spec(workspace: Workspace, checkout: Path) -> Spec:
    """Furnish a checkout of the patched tree, and give what its languages need to run in it."""
    spec, tree = Spec(command=(), tree=checkout), workspace.case.patched
    paths, folders = workspace.repository.paths(tree), []
    for language in languages().values():
        if language.has_suite(workspace, paths):
            environment = language.environment(workspace, tree)
            environment.furnish(checkout)
            added = environment.spec(checkout, ["true"])
            folders += added.variables.get("PATH", SYSTEM_PATH).split(":")
            own = [each for each in dict.fromkeys(folders) if each not in SYSTEM_PATH.split(":")]
            spec = replace(
                spec,
                readable=[*spec.readable, *added.readable],
                variables={
                    **spec.variables,
                    **added.variables,
                    "PATH": ":".join([*own, SYSTEM_PATH]),
                },
                network=added.network,
                limits=added.limits,
            )
    return spec
