"""Maven projects, read from Surefire's reports."""

import os
import posixpath
import re
from pathlib import Path

from verifiers import conda
from verifiers.errors import CannotVerify
from verifiers.languages.junit.base import BuiltLanguage, braced, differ_in
from verifiers.languages.junit.reports import Locator, read_junit, remove_reports, report_files
from verifiers.languages.junit.session import Bench, Results
from verifiers.languages.python.environment.project import Project
from verifiers.languages.toolchain import (
    Toolchain,
    download,
    download_failure,
    tail,
)
from verifiers.testids import file_of
from verifiers.workspace import Workspace

_REPORTS = "**/surefire-reports/TEST-*.xml"
_SOURCE = re.compile(r"\.(java|kt|scala|groovy)$")
_TEST_CLASS = re.compile(r"(^|/)src/test/.*/(Test\w*|\w*(Tests?|TestCase|Spec))\.\w+$")
_TEST_SETTINGS = (
    r"<artifactId>maven-surefire-plugin</artifactId>(?s:.*?)</plugin>"
    r"|<(skipTests|maven\.test\.\w+|surefire\.[\w.]+|test|groups|excludedGroups"
    r"|testSourceDirectory)>[^<]*|-D(skipTests|maven\.test|surefire|test=)\S*"
)
_UNRESOLVED = re.compile(r"(?im)^\[ERROR\].*(could not (be )?resolve|non-resolvable).*")
_NOT_FETCHED = re.compile(r"(?m)^\[ERROR\].* in offline mode.*")
# The mutation command runs offline too, so its plugin is fetched, and told to do nothing.
_PIT_GOAL = re.compile(r"(?<!\S)[\w.:-]*pitest[\w.:-]*:mutationCoverage")
_MAVEN = ("mvn", "--batch-mode", "-Dstyle.color=never")
_WHATEVER_IS_FOUND = ("-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false")


class Maven(BuiltLanguage):
    name = "maven"
    manifest = "pom.xml"
    dependency_files = re.compile(r"(^|/)(pom\.xml|\.mvn/.*)$")

    def owns(self, path: str) -> bool:
        return bool(_SOURCE.search(path) or self.dependency_files.search(path))

    def is_test_module(self, path: str) -> bool:
        return bool(_TEST_CLASS.search(path) and _SOURCE.search(path))

    def configures_tests(self, path: str, before: bytes, after: bytes) -> bool:
        return bool(self.dependency_files.search(path)) and differ_in(_TEST_SETTINGS, before, after)

    def test_source(self, content: bytes, test: str) -> tuple[int, str] | None:
        method = re.split(r"[(\[]", test.rpartition("::")[2])[0]
        return braced(content, rf"[@\w ]*\b(void|fun) `?{re.escape(method)}`?\s*\(")

    def toolchain(self, workspace: Workspace) -> Toolchain:
        program = conda.program("mvn", "maven", workspace.cache).resolve()
        # conda-forge's Maven lies in a prefix that also holds its Java.
        beside = next(
            (top / "bin/java" for top in program.parents if (top / "conda-meta").is_dir()), None
        )
        java = os.environ.get("JAVA_HOME") or (
            (beside or conda.program("java", "openjdk", workspace.cache)).resolve().parent.parent
        )
        homes = (
            program.parent.parent,
            Path(java).resolve(),
            *([beside.parents[1]] if beside else []),
        )
        # Debian keeps Maven's settings apart, and links to them.
        settings = [(homes[0] / "conf").resolve()]
        releases = sorted(path.name for path in (homes[0] / "lib").glob("maven-core*"))
        return Toolchain(
            program=program,
            version=f"{homes} {releases}",
            path=(program.parent, homes[1] / "bin"),
            readable=tuple(path for path in (*homes, *settings) if path.exists()),
            variables={"JAVA_HOME": str(homes[1])},
        )

    def fetch(
        self, workspace: Workspace, project: Project, checkout: Path, downloads: Path, trusted: bool
    ) -> None:
        """Surefire fetches its provider only to run a class, so it gets classes but no method.

        Maven fetches by building, which runs the pom's plugins. So a patch's pom gets no network.
        """
        if not trusted:
            return
        users = Path.home() / ".m2" / "settings.xml"
        settings = users.read_text() if users.is_file() else "<settings/>"
        given = downloads / "settings.xml"
        given.unlink(missing_ok=True)
        given.write_text(settings)
        command = [
            *_MAVEN,
            f"--settings={given}",
            f"-Dmaven.repo.local={downloads}",
            "--fail-never",
            "-DskipPitest=true",
            *_PIT_GOAL.findall(workspace.case.policy.mutation.command or ""),
        ]
        done = download(
            workspace,
            self.toolchain(workspace),
            [*command, *_WHATEVER_IS_FOUND, "-Dtest=*Test*#swarmRunsNoTest", "test"],
            tree=checkout,
            directory=project.directory,
            writable=[downloads],
            with_logins=trusted,
        )
        given.unlink(missing_ok=True)
        if done.exit_code or _UNRESOLVED.search(done.output):
            raise download_failure("Fetching Maven's dependencies", done, with_logins=trusted)
        # These tie each file to the mirror that it came from, which an offline run does not know.
        for note in downloads.rglob("_remote.repositories"):
            note.unlink()

    def offline(self, downloads: Path, build: Path) -> dict[str, str]:
        return {"MAVEN_OPTS": f"-Dmaven.repo.local={downloads} -XX:TieredStopAtLevel=1"}

    def run_tests(self, bench: Bench) -> Results:
        project = bench.project
        classes = [
            path for path in project.blobs if self.is_test_module(path) and bench.wants(path)
        ]
        chosen = []
        if bench.files is not None:
            names = (posixpath.splitext(posixpath.basename(path))[0] for path in bench.files)
            chosen = ["-Dtest=" + ",".join(f"{name},{name}$*" for name in names)]
        remove_reports(bench.folder, _REPORTS)
        options = ("--offline", "--fail-at-end", "-Dmaven.test.failure.ignore=true")
        done = bench.run(*_MAVEN, *options, *_WHATEVER_IS_FOUND, *chosen, *bench.arguments, "test")
        if done.exit_code and (missing := _NOT_FETCHED.search(done.output)):
            raise CannotVerify(
                "Maven lacks a dependency. To fetch those that a patch adds, set "
                f"verification.environment.trustNewDependencies. {missing[0]}"
            )
        reports = report_files(bench.folder, _REPORTS)
        results = read_junit(bench.checkout, reports, Locator(project.blobs))
        if done.exit_code:
            errors = "\n".join(re.findall(r"(?m)^\[ERROR\] (.+)", done.output)[:20])
            silent = set(classes) - set(map(file_of, results.tests))
            results.broken |= dict.fromkeys(sorted(silent), errors or tail(done.output))
        return results
