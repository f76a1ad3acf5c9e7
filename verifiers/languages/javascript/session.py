"""Starts the probe on one tree, and tells it how each request wants the files to read."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from os.path import commonpath
from pathlib import Path

from verifiers.change import Change
from verifiers.languages.channel import Channel, Message, ProbeLost
from verifiers.languages.javascript import mutants, recording
from verifiers.languages.javascript.environment import NodeEnvironment, node_environment
from verifiers.languages.javascript.modules import Modules
from verifiers.languages.javascript.node import PROBE, tool
from verifiers.languages.javascript.packages import Packages, is_source, is_test_module
from verifiers.languages.javascript.suites import find_suites, no_runner
from verifiers.languages.javascript.watching import watched
from verifiers.languages.probe_session import ProbeSession
from verifiers.languages.session import Mutant, Recording, RunOptions
from verifiers.record import digest
from verifiers.sandbox.base import Spec
from verifiers.survey import TestResult
from verifiers.testids import file_of, files_of
from verifiers.trees import check_out
from verifiers.workspace import Workspace

_LOADER = "tsx@4"
_SCREENING_CPU_SECONDS = 5
# A probe serves a whole verification. Each request has its own, shorter limit.
_LIFETIME_SECONDS = 24 * 3600


class NodeSession(ProbeSession):
    def __init__(self, workspace: Workspace, change: Change, tree: str, installed: str) -> None:
        self._workspace, self._change = workspace, change
        self._tree, self._installed = tree, installed
        self._switched: dict[str, bytes] | None = None
        self._ahead: dict[str, TestResult] = {}
        channel = Channel(workspace, digest("javascript", tree, installed)[:12], self._launch)
        super().__init__(channel, workspace.case.policy.tests)

    def run(self, tests: Sequence[str], options: RunOptions) -> dict[str, TestResult]:
        """The first run after a collection takes the results that came with it."""
        ahead, self._ahead = self._ahead, {}
        if options.fresh or options.mutant or options.canary or options.cpu_seconds:
            ahead = {}
        results = {test: ahead[test] for test in tests if test in ahead}
        if any(results[test].status == "failed" for test in options.stop_on if test in results):
            return results
        return results | super().run([test for test in tests if test not in results], options)

    def record(self, tests: Sequence[str]) -> Recording:
        return recording.with_signatures(super().record(tests), self._modules, self._change)

    def screen(self, trials: Sequence[tuple[Mutant, Sequence[str]]]) -> list[str | None]:
        """Each file has its own switches, and so its own request."""
        killers: dict[tuple[str, str], str] = {}
        for path in dict.fromkeys(mutant.path for mutant, _ in trials):
            own = [(mutant, tests) for mutant, tests in trials if mutant.path == path]
            request = {
                "op": "screen",
                "mutant": own[0][0].model_dump(),
                "files": files_of(test for _, tests in own for test in tests),
                "trials": {mutant.unit: list(tests) for mutant, tests in own},
                "seconds": _SCREENING_CPU_SECONDS,
            }
            with suppress(ProbeLost):
                for message in self._ask(request, self._policy.test_timeout_seconds):
                    if "killer" in message:
                        killers[path, message["killed"]] = message["killer"]
        return [killers.get((mutant.path, str(mutant.unit))) for mutant, _ in trials]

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
        # The base's tests are only listed.
        ahead = self._tree != self._workspace.case.base
        request = {**request, "overlay": overlay, "switch": switch, "ahead": ahead}
        for message in super()._ask(request, silence):
            for test, result in message.get("ahead", {}).items():
                self._ahead[test] = TestResult.model_validate(result)
            yield message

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
