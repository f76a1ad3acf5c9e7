"""Any language whose test command, named in gates.yaml, writes JUnit XML."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from verifiers.errors import CannotVerify
from verifiers.languages.javascript.environment import node_environment
from verifiers.languages.junit.base import BuiltLanguage, CommandLanguage, differ_in
from verifiers.languages.junit.go import Go
from verifiers.languages.junit.maven import Maven
from verifiers.languages.junit.reports import Locator, read_junit, remove_reports, report_files
from verifiers.languages.junit.rust import Rust
from verifiers.languages.junit.session import Bench, Results
from verifiers.languages.toolchain import Toolchain, ToolchainEnvironment, tail
from verifiers.paths import is_document, is_test_file
from verifiers.record import digest
from verifiers.sandbox.base import SYSTEM_PATH
from verifiers.workspace import Workspace

_BUILT: tuple[BuiltLanguage, ...] = (Go(), Rust(), Maven())
_SYSTEM = Toolchain(program=Path("/bin/sh"), version="")
_RUNNER_FILE = re.compile(r"(^|/)(\.rspec|phpunit\.xml(\.dist)?|nextest\.toml|[\w-]*tests?\.sh)$")
_BUILD_FILE = re.compile(
    r"(^|/)(Makefile|Rakefile|CMakeLists\.txt|meson\.build|[\w.]+\.gradle(\.kts)?)$"
)


class JUnit(CommandLanguage):
    name = "junit"

    def owns(self, path: str) -> bool:
        return not is_document(path)

    def has_suite(self, workspace: Workspace, paths: Sequence[str]) -> bool:
        return bool(workspace.case.policy.tests.junit)

    def environment(self, workspace: Workspace, tree: str) -> ToolchainEnvironment:
        """The command gets the dependencies of a project that we know, or only the system."""
        paths = workspace.repository.paths(tree)
        for language in _BUILT:
            if language.is_project(workspace, paths):
                return language.environment(workspace, tree)
        if f"{workspace.case.policy.environment.directory}/package.json".lstrip("/") in paths:
            return node_environment(workspace, tree)
        return ToolchainEnvironment(workspace, _SYSTEM, digest(self.name, _installed()))

    def is_test_module(self, path: str) -> bool:
        return is_test_file(path) and bool(re.search(r"(?i)(test|spec)[^/]*\.\w+$", path))

    def configures_tests(self, path: str, before: bytes, after: bytes) -> bool:
        if _BUILD_FILE.search(path):
            return differ_in(r"(?i:^.*(test|junit).*$)", before, after)
        known = any(language.configures_tests(path, before, after) for language in _BUILT)
        return known or bool(_RUNNER_FILE.search(path))

    def run_tests(self, bench: Bench) -> Results:
        policy = bench.environment.workspace.case.policy.tests
        if not (policy.command and policy.junit):
            raise CannotVerify("verification.tests.junit needs a verification.tests.command")
        remove_reports(bench.folder, policy.junit)
        done = bench.run("sh", "-c", f"{policy.command.strip()} {shlex.join(bench.arguments)}")
        reports = report_files(bench.folder, policy.junit)
        results = read_junit(bench.checkout, reports, Locator(bench.project.blobs))
        if not reports:
            results.broken[""] = f"the test command wrote no {policy.junit}: {tail(done.output)}"
        elif done.exit_code and all(one.status != "failed" for one in results.tests.values()):
            results.broken[""] = (
                f"the test command ended with exit code {done.exit_code}, "
                f"though {policy.junit} shows no failure: {tail(done.output)}"
            )
        return results


def _installed() -> list[float]:
    """Installing or upgrading any program of the system changes the time of its folder."""
    return [
        folder.stat().st_mtime for folder in map(Path, SYSTEM_PATH.split(":")) if folder.is_dir()
    ]


LANGUAGES = (*_BUILT, JUnit())
