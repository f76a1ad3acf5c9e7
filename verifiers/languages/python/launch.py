"""Starts the probe on one tree."""

from dataclasses import replace
from pathlib import Path, PurePosixPath

from verifiers.change import Change
from verifiers.languages.channel import Message
from verifiers.languages.environment import Environment
from verifiers.languages.python.bytecode import stamp_sources
from verifiers.languages.python.runner import runner_settings
from verifiers.paths import is_test_file
from verifiers.sandbox.base import Spec
from verifiers.trees import check_out
from verifiers.workspace import Workspace

_PROBE = Path(__file__).resolve().with_name("probe")
# A probe serves a whole verification. Each request has its own, shorter limit.
_LIFETIME_SECONDS = 24 * 3600


def launch(
    workspace: Workspace, change: Change, tree: str, environment: Environment, checkout: Path
) -> tuple[Spec, Message]:
    check_out(workspace.repository, tree, checkout)
    environment.furnish(checkout)
    spec = environment.spec(checkout, [str(environment.program), str(_PROBE / "start.py")])
    top = workspace.sandbox.tree_path(checkout)
    paths = workspace.repository.paths(tree)
    if workspace.case.options.testbed:
        stamp_sources(checkout, paths)
    # The probe starts before the tree is on the path, so that no file of a patch can stand in
    # for a module that it imports.
    variables = dict(spec.variables)
    python_path = variables.pop("PYTHONPATH", "")
    settings = {
        "top": str(top),
        "directory": str(top / spec.directory),
        "roots": [entry for entry in python_path.split(":") if entry],
        "variables": {"PYTHONPATH": python_path},
        "watched": list(change.watched.items()),
        "modules": {
            name: path
            for path in change.watched
            if path in paths and (name := module_name(path, environment))
        },
        "product": [path for path in paths if path.endswith(".py") and not is_test_file(path)],
        **runner_settings(workspace, paths),
    }
    limits = replace(spec.limits, seconds=_LIFETIME_SECONDS)
    spec = replace(spec, readable=[*spec.readable, _PROBE], variables=variables, limits=limits)
    return spec, settings


def module_name(path: str, environment: Environment) -> str | None:
    """The name that a file is imported by, from the deepest root that holds it."""
    file = PurePosixPath(path)
    for root in sorted(environment.import_roots, key=len, reverse=True):
        if file.suffix == ".py" and file.is_relative_to(root):
            parts = file.relative_to(root).with_suffix("").parts
            return ".".join(parts).removesuffix(".__init__")
    return None
