"""Reading the reports that a repository's own commands leave in a checkout."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from junitparser import JUnitXml, JUnitXmlError, Skipped, TestCase, TestSuite

from verifiers.errors import CannotVerify
from verifiers.languages.junit.session import Results
from verifiers.survey import TestResult

MAX_REPORT_BYTES = 256 << 20
_MESSAGE_CHARACTERS = 4000


def report_files(folder: Path, pattern: str) -> list[Path]:
    """We read outside the sandbox, so a link out of the checkout is not followed."""
    top = folder.resolve()
    found = sorted(top.glob(pattern.removeprefix("./").lstrip("/")))
    return [path for path in found if path.is_file() and path.resolve().is_relative_to(top)]


def remove_reports(folder: Path, pattern: str) -> None:
    """A report that the patch brings along, or an earlier run left, proves nothing."""
    for path in report_files(folder, pattern):
        path.unlink()


def read_report(path: Path) -> bytes:
    if path.stat().st_size > MAX_REPORT_BYTES:
        raise CannotVerify(f"the report {path.name} is over {MAX_REPORT_BYTES >> 20} MiB")
    return path.read_bytes()


class Locator:
    """Finds a tree's file from a report's name for it: part of a path, or a dotted class."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._by_stem[_stem(path)].append(path)

    def path(self, name: str) -> str | None:
        name = "/" + name.removeprefix("./").lstrip("/")
        found = [
            path
            for path in self._by_stem.get(_stem(name), ())
            if f"/{path}".endswith(name) or name.endswith(f"/{path}")
        ]
        return max(found, key=len, default=None)

    def owner(self, dotted: str, near: str = "") -> tuple[str, list[str]] | None:
        """The file of a class, and the parts of its name that lie inside the file."""
        parts = re.split(r"[.$\\]", dotted)
        for end in range(len(parts), 0, -1):
            wanted = "/" + "/".join(parts[:end])
            found = [
                path
                for path in self._by_stem.get(parts[end - 1], ())
                if f"/{posixpath.splitext(path)[0]}".endswith(wanted)
            ]
            if found:
                nearest = max(found, key=lambda path: len(posixpath.commonprefix([path, near])))
                return nearest, parts[end:]
        return None


def read_junit(checkout: Path, reports: Iterable[Path], locator: Locator) -> Results:
    results = Results()
    for report in reports:
        name = report.relative_to(checkout.resolve()).as_posix()
        try:
            document = JUnitXml.fromstring(read_report(report))
            for suite, case in _cases(document):
                results.add(_id(suite, case, locator, name), _result(case))
        except (ParseError, SyntaxError, JUnitXmlError, ValueError, RecursionError) as error:
            results.broken[""] = f"{name} is not a JUnit report: {error}"
    return results


def _cases(document: Any) -> Iterator[tuple[str, TestCase]]:
    # Node's reporter, for one, puts cases straight under the root.
    for case in document.iterchildren(TestCase):
        yield "", case
    pending = [(suite.name or "", suite) for suite in document.iterchildren(TestSuite)]
    for name, suite in pending:
        yield from ((name, case) for case in suite.iterchildren(TestCase))
        pending += [(f"{name} {inner.name}", inner) for inner in suite.iterchildren(TestSuite)]


def _id(suite: str, case: TestCase, locator: Locator, report: str) -> str:
    owner, name = case.classname or "", case.name or ""
    if path := locator.path(owner):
        return f"{path}::{name}"
    if found := locator.owner(owner, report):
        return "::".join([found[0], *found[1], name])
    group = [part for part in dict.fromkeys([suite, owner]) if part and part != name]
    path = locator.path(case._elem.get("file", "")) or locator.path(suite)
    return "::".join([path, *group[-1:], name] if path else [*(group or ["tests"]), name])


def _result(case: TestCase) -> TestResult:
    problems = [problem for problem in case.result if not isinstance(problem, Skipped)]
    told = (problems or case.result)[:1]
    message = "\n".join(filter(None, (part for one in told for part in (one.message, one.text))))
    return TestResult(
        status="failed" if problems else "skipped" if case.result else "passed",
        seconds=case.time or 0,
        message=message.strip()[:_MESSAGE_CHARACTERS],
    )


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
