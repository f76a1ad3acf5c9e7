"""Cargo projects, tested one target at a time, so that one that does not build hides no other."""

import json
import os
import posixpath
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from verifiers import conda
from verifiers.languages.junit import rust_source
from verifiers.languages.junit.base import BuiltLanguage, differ_in
from verifiers.languages.junit.session import Bench, Results
from verifiers.languages.python.environment.project import Project
from verifiers.languages.toolchain import (
    Toolchain,
    ToolchainEnvironment,
    download,
    download_failure,
    tail,
    without_logins,
    worker_settings,
)
from verifiers.survey import TestResult, TestStatus
from verifiers.workspace import Workspace

_STATUSES: dict[str, TestStatus] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_RESULT = re.compile(r"^test (.+?) \.\.\. (ok|FAILED|ignored)\b", re.MULTILINE)
_MODE = re.compile(r" - (should panic|compile fail|compile)$")
_FAILURE = re.compile(
    r"^---- (.+?) stdout ----\n(.*?)(?=^---- |^failures:)", re.MULTILINE | re.DOTALL
)
_DOC_TEST = re.compile(r"(.+?) - (.*?) ?\(line (\d+)\)")
_TEST_SETTINGS = r"^\s*(test|doctest|harness|autotests|runner|rustflags|rustdocflags)\s*=.*"
_MAX_RUN_ALONE = 200


class Rust(BuiltLanguage):
    name = "rust"
    manifest = "Cargo.toml"
    dependency_files = re.compile(r"(^|/)(Cargo\.(toml|lock)|\.cargo/config(\.toml)?)$")

    def owns(self, path: str) -> bool:
        return path.endswith(".rs") or bool(self.dependency_files.search(path))

    def is_test_module(self, path: str) -> bool:
        return bool(re.search(r"(^|/)tests/([^/]+|.*/main)\.rs$|/tests\.rs$", path))

    def configures_tests(self, path: str, before: bytes, after: bytes) -> bool:
        return bool(self.dependency_files.search(path)) and differ_in(_TEST_SETTINGS, before, after)

    def test_source(self, content: bytes, test: str) -> tuple[int, str] | None:
        return rust_source.test_source(content, test.split("::")[1:])

    def with_tests(self, path: str, code: bytes, tests: bytes) -> bytes:
        return rust_source.with_tests(code, tests) if path.endswith(".rs") else code

    def toolchain(self, workspace: Workspace) -> Toolchain:
        return _toolchain(conda.program("rustc", "rust", workspace.cache))

    def fetch(
        self, workspace: Workspace, project: Project, checkout: Path, downloads: Path, trusted: bool
    ) -> None:
        home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        if (home / "config.toml").is_file():
            # Tests read this copy too, since it says under which mirror the downloads lie.
            settings = re.sub(r"(?m)^\s*token\s*=.*", "", (home / "config.toml").read_text())
            (downloads / "config.toml").unlink(missing_ok=True)
            (downloads / "config.toml").write_text(without_logins(settings))
        logins = downloads / "credentials.toml"
        if trusted and (home / logins.name).is_file():
            shutil.copy(home / logins.name, logins)
        done = download(
            workspace,
            self.toolchain(workspace),
            ["cargo", "fetch"],
            tree=checkout,
            directory=project.directory,
            writable=[downloads],
            variables={"CARGO_HOME": str(downloads), **worker_settings("CARGO_HTTP_CAINFO")},
            with_logins=trusted,
        )
        logins.unlink(missing_ok=True)
        if done.exit_code:
            raise download_failure("`cargo fetch`", done, with_logins=trusted)

    def offline(self, downloads: Path, build: Path) -> dict[str, str]:
        return {
            "CARGO_HOME": str(downloads),
            "CARGO_TARGET_DIR": str(build),
            "CARGO_NET_OFFLINE": "true",
            "CARGO_INCREMENTAL": "0",
            "CARGO_PROFILE_DEV_DEBUG": "0",
        }

    def warm_up(self, environment: ToolchainEnvironment, project: Project, checkout: Path) -> None:
        environment.run(checkout, ["cargo", "test", "--workspace", "--no-run"])
        # Cargo judges the project's own crates by file times, which say nothing of another tree.
        for package in {
            target.package for target in _targets(Bench(environment, project, checkout, None))
        }:
            environment.run(checkout, ["cargo", "clean", "--package", package])

    def run_tests(self, bench: Bench) -> Results:
        results, targets = Results(), _targets(bench)
        if not targets:
            results.broken[""] = tail(bench.run("cargo", "check").output)
        roots = {target.root for target in targets}
        for target in targets:
            files = target.files(bench, roots)
            if any(map(bench.wants, files)):
                _test(bench, target, files, results)
        return results


@dataclass(frozen=True)
class _Target:
    package: str
    selector: tuple[str, ...]
    root: str

    def files(self, bench: Bench, roots: set[str]) -> list[str]:
        folder = posixpath.dirname(self.root)
        inside = (path for path in bench.project.blobs if path.startswith(folder))
        return [self.root, *(path for path in inside if path.endswith(".rs") and path not in roots)]

    def test_ids(self, names: list[str], files: list[str]) -> dict[str, str]:
        """A doctest is numbered within its item, since its line moves with every edit above it."""
        ids, seen = {}, Counter[str]()
        documented = [found for name in names if (found := _DOC_TEST.fullmatch(name))]
        for found in sorted(documented, key=lambda found: int(found[3])):
            path = next((path for path in files if path.endswith(found[1])), self.root)
            seen[test := f"{path}::doc::{found[2] or 'crate'}"] += 1
            ids[found[0]] = f"{test}[{seen[test]}]"
        return {name: ids.get(name) or f"{self._file(name, files)}::{name}" for name in names}

    def _file(self, name: str, files: list[str]) -> str:
        modules = name.split("::")[:-1]
        for end in range(len(modules), 0, -1):
            stem = posixpath.join(posixpath.dirname(self.root), *modules[:end])
            for path in (f"{stem}.rs", f"{stem}/mod.rs"):
                if path in files:
                    return path
        return self.root


def _targets(bench: Bench) -> list[_Target]:
    output = bench.run("cargo", "metadata", "--no-deps", "--format-version=1").output
    found = re.search(r'^\{"packages".*', output, re.MULTILINE)
    top = bench.environment.workspace.sandbox.tree_path(bench.checkout)
    targets = []
    for package in json.loads(found[0])["packages"] if found else ():
        for target in package["targets"]:
            root, kind = os.path.relpath(target["src_path"], top), target["kind"][0]
            named = kind in ("bin", "test", "example", "bench")
            if target["test"] and not target.get("required-features"):
                selector = (f"--{kind}", target["name"]) if named else ("--lib",)
                targets.append(_Target(package["name"], selector, root))
            if target["doctest"]:
                targets.append(_Target(package["name"], ("--doc",), root))
    return targets


def _test(bench: Bench, target: _Target, files: list[str], results: Results) -> None:
    command = ("cargo", "test", "--package", target.package, *target.selector, *bench.arguments)
    if "--" not in command:
        command += ("--",)
    listing = bench.run(*command, "--list")
    if listing.exit_code:
        holders = bench.project.repository.read_many(bench.project.tree, files)
        with_tests = [path for path, content in holders.items() if b"test]" in content]
        results.broken |= dict.fromkeys([target.root, *with_tests], tail(listing.output))
        return
    ids = target.test_ids(re.findall(r"(?m)^(.+): test$", listing.output), files)
    if not ids:
        return
    output = bench.run(*command).output
    messages = dict(_FAILURE.findall(output))
    statuses = {_MODE.sub("", name): _STATUSES[word] for name, word in _RESULT.findall(output)}
    for name in ids.keys() & statuses:
        message = tail(messages.get(name, ""))
        results.add(ids[name], TestResult(status=statuses[name], message=message))
    # An exit or an abort takes all the tests that had not finished with it.
    for name in [name for name in ids if name not in statuses][:_MAX_RUN_ALONE]:
        alone = bench.run(*command, "--exact", name).output
        passed, ignored = "test result: ok. 1 passed" in alone, "; 1 ignored" in alone
        status: TestStatus = "passed" if passed else "skipped" if ignored else "failed"
        results.add(ids[name], TestResult(status=status, message="" if passed else tail(alone)))


@cache
def _toolchain(compiler: Path) -> Toolchain:
    """Rustup's stand-ins need its home, so the sandbox gets the toolchain behind them."""

    def ask(*words: str) -> str:
        done = subprocess.run(
            [compiler, *words], cwd="/", capture_output=True, text=True, check=True
        )
        return done.stdout.strip()

    root = Path(ask("--print", "sysroot"))
    return Toolchain(
        program=root / "bin" / "cargo", version=ask("-vV"), path=(root / "bin",), readable=(root,)
    )
