"""Running a project's code as its policy says, in any language."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from verifiers.errors import CannotVerify
from verifiers.languages.services import with_services
from verifiers.sandbox.base import Completed, Limits, Spec
from verifiers.secrets import mask
from verifiers.workspace import Workspace

OUTPUT_BYTES = 256 << 20
_TAIL_CHARACTERS = 2000


def project_spec(
    workspace: Workspace,
    checkout: Path,
    command: Sequence[str],
    readable: Sequence[Path],
    variables: Mapping[str, str],
) -> Spec:
    """`command` in the project's folder, with the policy's variables, network and limits."""
    policy = workspace.case.policy.environment
    return Spec(
        command=[str(word) for word in command],
        tree=checkout,
        directory=policy.directory,
        readable=readable,
        variables={**variables, **policy.variables},
        network=policy.network,
        limits=Limits(
            seconds=workspace.case.policy.tests.timeout_seconds,
            memory_mb=policy.memory_mb,
            processes=policy.processes,
            output_bytes=OUTPUT_BYTES,
        ),
    )


def set_up(workspace: Workspace, spec: Spec) -> None:
    """Run the policy's set-up commands, each in the place of the command of `spec`."""
    for command in workspace.case.policy.environment.setup:
        own = replace(spec, command=["sh", "-ec", command])
        done = workspace.sandbox.run(with_services(workspace, own, seeded=False))
        if done.exit_code or done.exceeded:
            raise CannotVerify(f"The set-up command `{command}` failed: {failure(done)}")


def failure(done: Completed) -> str:
    """Why a command failed, with the end of what it said."""
    said = mask(done.output[-20 * _TAIL_CHARACTERS :]).strip()[-_TAIL_CHARACTERS:]
    if done.exceeded:
        return f"it met the limit on {done.exceeded}. {said}".strip()
    return said or f"exit code {done.exit_code}"
