"""Stryker and fast-check, run from our own cache in a version that suits the project's Node."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from verifiers.errors import CannotVerify
from verifiers.languages.javascript.environment import node_environment
from verifiers.languages.javascript.node import PROBE, satisfies, tool
from verifiers.languages.toolchain import tail
from verifiers.sandbox.base import Limits, Spec
from verifiers.workspace import Workspace

# For each tool, the releases to use from each version of Node, the newest first.
_RELEASES = {
    "mutate": {
        ">=20": "@stryker-mutator/instrumenter@9.6.1",
        "*": "@stryker-mutator/instrumenter@8.7.1",
    },
    "draw": {"*": "fast-check@4"},
}
_LIMITS = Limits(seconds=300, output_bytes=256 << 20)


def ask(workspace: Workspace, script: str, request: object) -> Any:
    """The answer of `probe/<script>.mjs`. None of the project's code runs."""
    node = node_environment(workspace, workspace.case.base).node
    package = next(p for need, p in _RELEASES[script].items() if satisfies(node.version, [need]))
    modules = tool(workspace, node, package)
    with TemporaryDirectory(dir=workspace.scratch) as folder:
        spec = Spec(
            command=[str(node.program), str(PROBE / f"{script}.mjs"), str(modules)],
            tree=Path(folder),
            readable=[*node.readable, modules, PROBE],
            limits=_LIMITS,
        )
        done = workspace.sandbox.run(spec, json.dumps(request).encode())
    if done.exit_code:
        raise CannotVerify(f"{package} failed: {tail(done.output)}")
    return json.loads(done.output.rpartition("\n")[2])
