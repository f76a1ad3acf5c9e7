"""Starts the probe on one tree, and tells it how each request wants the files to read."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from os.path import commonpath
from pathlib import Path

from verifiers.change import Change
from verifiers.languages.channel import Channel, Message
from verifiers.languages.javascript import mutants, recording
from verifiers.languages.javascript.environment import NodeEnvironment, node_environment
from verifiers.languages.javascript.modules import Modules
from verifiers.languages.javascript.node import PROBE, tool
from verifiers.languages.javascript.packages import Packages, is_source, is_test_module
from verifiers.languages.javascript.suites import find_suites, no_runner
from verifiers.languages.javascript.watching import watched
from verifiers.languages.probe_session import ProbeSession
from verifiers.languages.session import Mutant, Recording
from verifiers.record import digest
from verifiers.sandbox.base import Spec
from verifiers.testids import file_of
from verifiers.trees import check_out
from verifiers.workspace import Workspace

_LOADER = "tsx@4"
# A probe serves a whole verification. Each request has its own, shorter limit.
_LIFETIME_SECONDS = 24 * 3600


class NodeSession(ProbeSession):
    def __init__(self, workspace: Workspace, change: Change, tree: str, installed: str) -> None:
        self._workspace, self._change = workspace, change
        self._tree, self._installed = tree, installed
        self._switched: dict[str, bytes] | None = None
        channel = Channel(workspace, digest("javascript", tree, installed)[:12], self._launch)
        super().__init__(channel, workspace.case.policy.tests)

    def record(self, tests: Sequence[str]) -> Recording:
        return recording.with_signatures(super().record(tests), self._modules, self._change)

    def _load(self, files: Sequence[str]) -> None:
        """A job of calls loads the file of its test itself."""

    def _ask(self, request: Message, silence: float) -> Iterator[Message]:
        files, switch = {} if request.get("fresh") else dict(self._watched), None
        if request.get("mutant"):
            mutant = Mutant.model_validate(request["mutant"])
            content, switch = mutants.mutated(self._workspace, mutant, self._sources[mutant.path])
            files[mutant.path] = content
            self._switched = files if switch else None
        elif request["op"] == "run" and request["cpu_seconds"] and self._switched:
            # The control of a mutant's run has the same files, with every switch off.
            files = self._switched
        elif request["op"] == "record":
            files = recording.rewritten(self._modules, self._change, files, request["files"])
        if request["op"] == "call" and request["test"]:
            request = {
                **request,
                "files": [*request["files"], *self._nearest_tests(request["test"])],
            }
        overlay = {path: base64.b64encode(content).decode() for path, content in files.items()}
        return super()._ask({**request, "overlay": overlay, "switch": switch}, silence)

    def _nearest_tests(self, test: str) -> list[str]:
        """Files to make calls from, in a tree that lacks this test's own."""
        return sorted(self._test_files, key=lambda path: -len(commonpath([path, file_of(test)])))[
            :2
        ]

    @cached_property
    def _test_files(self) -> list[str]:
        return list(filter(is_test_module, self._modules.packages.files.blobs))

    @cached_property
    def _modules(self) -> Modules:
        return Modules(Packages(self._workspace, self._tree))

    @cached_property
    def _sources(self) -> dict[str, bytes]:
        paths = list(filter(is_source, self._change.watched))
        return self._workspace.repository.read_many(self._tree, paths)

    @cached_property
    def _watched(self) -> dict[str, bytes]:
        return {path: watched(self._change, path, text) for path, text in self._sources.items()}

    def _launch(self, checkout: Path) -> tuple[Spec, Message]:
        workspace, packages = self._workspace, self._modules.packages
        suites = find_suites(workspace, packages)
        if not suites:
            raise no_runner(packages)
        environment: NodeEnvironment = node_environment(workspace, self._installed)
        loader = tool(workspace, environment.node, _LOADER)
        check_out(workspace.repository, self._tree, checkout)
        environment.link(checkout)
        spec = environment.spec(checkout, [str(environment.program), str(PROBE / "probe.cjs")])
        settings = {
            "root": str(workspace.sandbox.tree_path(checkout)),
            "setup": workspace.case.policy.environment.setup,
            "suites": [suite.model_dump() for suite in suites],
            "plain": {"directory": packages.project.folder, "arguments": [str(loader)]},
        }
        limits = replace(spec.limits, seconds=_LIFETIME_SECONDS)
        return replace(spec, readable=[*spec.readable, PROBE, loader], limits=limits), settings
