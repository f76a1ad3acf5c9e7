"""Go modules, tested with `go test -json`. A subtest is a case: `a_test.go::TestA[empty]`."""

import json
import posixpath
import re
import subprocess
from collections import defaultdict
from functools import cache
from pathlib import Path

from verifiers import conda
from verifiers.languages.junit.base import BuiltLanguage, braced
from verifiers.languages.junit.session import Bench, Results
from verifiers.languages.python.environment.project import Project
from verifiers.languages.toolchain import (
    Toolchain,
    ToolchainEnvironment,
    download,
    download_failure,
    tail,
    worker_settings,
)
from verifiers.survey import TestResult, TestStatus
from verifiers.testids import without_case
from verifiers.workspace import Workspace

_TEST_FUNCTION = re.compile(rb"^func ((?:Test|Example|Fuzz)\w*)\s*\(", re.MULTILINE)
_IGNORED_FOLDER = re.compile(r"(^|/)(testdata|vendor|[._][^/]*)/")
_STATUSES: dict[str, TestStatus] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_DOWNLOAD_SETTINGS = ("GOPROXY", "GONOPROXY", "GOPRIVATE", "GOSUMDB", "GONOSUMDB", "GOINSECURE")
_MAX_PANICS = 25


class Go(BuiltLanguage):
    name = "go"
    manifest = "go.mod"
    dependency_files = re.compile(r"(^|/)go\.(mod|sum|work|work\.sum)$")

    def owns(self, path: str) -> bool:
        return path.endswith(".go") or bool(self.dependency_files.search(path))

    def is_test_module(self, path: str) -> bool:
        return path.endswith("_test.go")

    def configures_tests(self, path: str, before: bytes, after: bytes) -> bool:
        return False

    def test_source(self, content: bytes, test: str) -> tuple[int, str] | None:
        return braced(content, rf"func {re.escape(without_case(test).partition('::')[2])}\s*\(")

    def toolchain(self, workspace: Workspace) -> Toolchain:
        return _toolchain(conda.program("go", "go-nocgo", workspace.cache))

    def fetch(
        self, workspace: Workspace, project: Project, checkout: Path, downloads: Path, trusted: bool
    ) -> None:
        variables = worker_settings(*_DOWNLOAD_SETTINGS)
        variables |= {"GOMODCACHE": str(downloads), "GOFLAGS": "-modcacherw"}
        for module in _modules(project):
            if project.has(posixpath.join(module, "vendor/modules.txt")):
                continue
            done = download(
                workspace,
                self.toolchain(workspace),
                ["go", "mod", "download"],
                tree=checkout,
                directory=project.from_top(module),
                writable=[downloads],
                variables=variables,
                with_logins=trusted,
            )
            if done.exit_code:
                raise download_failure("`go mod download`", done, with_logins=trusted)

    def offline(self, downloads: Path, build: Path) -> dict[str, str]:
        return {
            "GOMODCACHE": str(downloads),
            "GOCACHE": str(build),
            # A toolchain that go.mod asks for is among the downloads, and is found as a module.
            "GOPROXY": (downloads / "cache" / "download").as_uri(),
            "GONOSUMDB": "*",
        }

    def warm_up(self, environment: ToolchainEnvironment, project: Project, checkout: Path) -> None:
        for module in _modules(project):
            environment.run(checkout, ["go", "test", "-exec=true", "./..."], module)

    def run_tests(self, bench: Bench) -> Results:
        results = Results()
        modules = _modules(bench.project)
        by_module: dict[str, dict[str, _Package]] = defaultdict(dict)
        for folder, package in _packages(bench).items():
            module = max((m for m in modules if f"{folder}/".startswith(m)), key=len, default="")
            declared = re.search(
                r'^module\s+"?([^\s"]+)', bench.project.text(f"{module}go.mod"), re.MULTILINE
            )
            package.target = "./" + f"{folder}/".removeprefix(module)
            name = posixpath.normpath(
                posixpath.join(declared[1] if declared else "", package.target)
            )
            by_module[module][name] = package
        for module, packages in by_module.items():
            _test(bench, module, packages, results)
        return results


class _Package:
    def __init__(self) -> None:
        self.target = ""
        self.files: list[str] = []
        self.file_of: dict[str, str] = {}
        self.started: set[str] = set()
        self.output: dict[str, list[str]] = defaultdict(list)
        self.ending = ""

    def test_id(self, name: str) -> str:
        function, _, case = name.partition("/")
        return f"{self.file_of.get(function, self.files[0])}::{function}" + (case and f"[{case}]")


def _modules(project: Project) -> list[str]:
    """Each module's folder, as a prefix of the paths below it."""
    found = (path for path in project.paths if posixpath.basename(path) == "go.mod")
    return [path.removesuffix("go.mod") for path in found if not _IGNORED_FOLDER.search(path)]


def _packages(bench: Bench) -> dict[str, _Package]:
    project = bench.project
    paths = {
        project.from_top(path): posixpath.dirname(path)
        for path in project.paths
        if path.endswith("_test.go") and not _IGNORED_FOLDER.search(path)
    }
    wanted = {folder for path, folder in paths.items() if bench.wants(path)}
    chosen = [path for path, folder in paths.items() if folder in wanted]
    packages: dict[str, _Package] = defaultdict(_Package)
    for path, content in project.repository.read_many(project.tree, chosen).items():
        package = packages[paths[path]]
        package.files.append(path)
        for name in _TEST_FUNCTION.findall(content):
            package.file_of.setdefault(name.decode(), path)
    return packages


def _test(bench: Bench, module: str, packages: dict[str, _Package], results: Results) -> None:
    def go_test(*words: str) -> str:
        done = bench.run("go", "test", "-json", "-count=1", *bench.arguments, *words, below=module)
        return _read_events(done.output, packages, results)

    complaints = go_test(*(package.target for package in packages.values()))
    for package in packages.values():
        if package.ending != "pass" and not package.started:
            reason = tail(complaints + "".join(package.output[""])) or "the package did not build"
            results.broken |= dict.fromkeys(package.files, reason)
        # A panic or an exit takes the package's later tests with it.
        for _ in range(_MAX_PANICS):
            seen = len(package.started)
            left = [name for name in package.file_of if name not in package.started]
            if package.ending == "pass" or not seen or not left:
                break
            go_test(f"-run=^({'|'.join(left)})$", package.target)
            if len(package.started) == seen:
                break
        for name in package.started:
            if package.test_id(name) not in results.tests:
                message = tail("".join(package.output[name] + package.output[""]))
                failure = TestResult(status="failed", message=message, ended="process")
                results.add(package.test_id(name), failure)


def _read_events(output: str, packages: dict[str, _Package], results: Results) -> str:
    """Add the results, and return what the compiler said."""
    complaints = []
    for line in output.splitlines():
        try:
            event = json.loads(line)
            action, name = event["Action"], event.get("Test", "")
            package = packages[event["Package"]] if "Package" in event else None
        except (ValueError, TypeError, KeyError):
            complaints.append(line + "\n")
            continue
        if package is None:
            complaints.append(event.get("Output", ""))
        elif action == "output":
            package.output[name].append(event["Output"])
        elif action == "run":
            package.started.add(name)
        elif action in _STATUSES and not name:
            package.ending = action
        elif action in _STATUSES:
            message = "" if action == "pass" else tail("".join(package.output[name]))
            seconds = event.get("Elapsed", 0)
            result = TestResult(status=_STATUSES[action], seconds=seconds, message=message)
            results.add(package.test_id(name), result)
    return "".join(complaints)


@cache
def _toolchain(program: Path) -> Toolchain:
    asked = [str(program), "env", "GOROOT", "GOVERSION"]
    answer = subprocess.run(asked, cwd="/", capture_output=True, text=True, check=True).stdout
    root, version = answer.splitlines()
    top = Path(root).resolve()
    return Toolchain(
        program=program,
        version=version,
        path=(program.resolve().parent,),
        readable=(top, program.resolve().parent),
    )
