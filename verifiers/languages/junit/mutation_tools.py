"""The mutation tool that gates.yaml names, and the reports that such tools write."""

import json
import shutil
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from verifiers.errors import CannotVerify
from verifiers.languages.junit.reports import Locator, read_report, remove_reports, report_files
from verifiers.languages.language import JudgedMutant
from verifiers.languages.toolchain import ToolchainEnvironment, tail
from verifiers.paths import is_test_file

# Any other status, such as that of a mutant that does not compile, says nothing of the tests.
_KILLED = {"killed", "timeout", "timedout", "memoryerror", "caughtmutant"}
_SURVIVED = {"survived", "nocoverage", "missedmutant", "lived", "notcovered"}

Row = tuple[str, int, str, str]


def run_mutation_tool(environment: ToolchainEnvironment, tree: str) -> list[JudgedMutant]:
    """The tool's mutants of the lines that the patch adds."""
    workspace = environment.workspace
    case, policy = workspace.case, workspace.case.policy.mutation
    assert policy.command
    assert policy.report
    added = {file.path: file.added_lines for file in case.files if not is_test_file(file.path)}
    directory = case.policy.environment.directory
    diff = workspace.repository.run("diff-tree", "-p", f"--relative={directory}", case.base, tree)
    with workspace.checkout(tree) as checkout:
        environment.furnish(checkout)
        (checkout / ".swarm.diff").unlink(missing_ok=True)
        (checkout / ".swarm.diff").write_bytes(diff)
        remove_reports(checkout / directory, policy.report)
        variable = f"SWARM_DIFF={workspace.sandbox.tree_path(checkout) / '.swarm.diff'}"
        command = ["env", variable, "sh", "-c", policy.command]
        done = _with_tool(environment, policy.command).run(checkout, command)
        reports = report_files(checkout / directory, policy.report)
        if not reports:
            raise CannotVerify(
                f"the mutation command wrote no {policy.report}: {tail(done.output)}"
            )
        rows = [row for report in reports for row in read_mutants(report.name, read_report(report))]
    locator = Locator(workspace.repository.paths(tree))
    mutants = []
    for name, line, description, status in rows:
        path, word = locator.path(name), "".join(filter(str.isalpha, status.lower()))
        if path and line in added.get(path, ()) and word in _KILLED | _SURVIVED:
            mutants.append(JudgedMutant(path, line, description, word in _KILLED))
    return mutants


def _with_tool(environment: ToolchainEnvironment, command: str) -> ToolchainEnvironment:
    """`cargo install` and `go install` leave a tool in the worker's home, which is hidden."""
    first, second = [*command.split(), "", ""][:2]
    found = shutil.which(f"cargo-{second}" if first == "cargo" else first)
    if (
        not found
        or "/" in first
        or shutil.which(Path(found).name, path=environment.toolchain.search_path())
    ):
        return environment
    toolchain, equipped = environment.toolchain, copy(environment)
    equipped.toolchain = replace(
        toolchain,
        path=(*toolchain.path, Path(found).parent),
        readable=(*toolchain.readable, Path(found)),
    )
    return equipped


def read_mutants(name: str, content: bytes) -> list[Row]:
    """Each mutant's file, line, description and status, as the tool words them."""
    try:
        if content.lstrip().startswith(b"<"):
            return list(_pit(ElementTree.fromstring(content)))
        report = json.loads(content)
        if "outcomes" in report:
            return list(_cargo_mutants(report))
        return list(_gremlins(report) if isinstance(report["files"], list) else _elements(report))
    except (ElementTree.ParseError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise CannotVerify(
            f"{name} is not a report of PIT, cargo-mutants or Gremlins, nor in the "
            f"mutation-testing-elements format ({type(error).__name__}: {error})"
        ) from error


def _elements(report: Any) -> Iterator[Row]:
    for path, file in report["files"].items():
        for mutant in file["mutants"]:
            description = f"{mutant['mutatorName']} {mutant.get('replacement', '')}".strip()
            yield path, mutant["location"]["start"]["line"], description, mutant["status"]


def _gremlins(report: Any) -> Iterator[Row]:
    for file in report["files"]:
        for mutant in file["mutations"]:
            yield file["file_name"], mutant["line"], mutant["type"], mutant["status"]


def _cargo_mutants(report: Any) -> Iterator[Row]:
    for outcome in report["outcomes"]:
        if outcome["scenario"] != "Baseline":
            mutant = outcome["scenario"]["Mutant"]
            description = mutant.get("name") or f"replace with {mutant['replacement']}"
            yield mutant["file"], mutant["span"]["start"]["line"], description, outcome["summary"]


def _pit(root: ElementTree.Element) -> Iterator[Row]:
    if root.tag != "mutations":
        raise ValueError(f"its root is <{root.tag}>")
    for mutant in root.iter("mutation"):
        package = mutant.findtext("mutatedClass", "").split(".")[:-1]
        path = "/".join([*package, mutant.findtext("sourceFile", "")])
        line = int(mutant.findtext("lineNumber", ""))
        yield path, line, mutant.findtext("description", ""), mutant.attrib["status"]
