"""Python, behind the language interface."""

import sys
from collections.abc import Sequence
from pathlib import PurePosixPath

from pydantic import JsonValue

from verifiers.change import Change, Function
from verifiers.diff import ChangedFile
from verifiers.languages.channel import Channel
from verifiers.languages.environment import Environment
from verifiers.languages.language import Example, Expectation, Language, VariedTest
from verifiers.languages.python import reading, runner, syntax, writing
from verifiers.languages.python.environment import python_environment
from verifiers.languages.python.launch import launch, module_name
from verifiers.languages.python.session import PythonSession
from verifiers.languages.python.varying import varied_tests
from verifiers.languages.session import Mutant, Script, Session
from verifiers.record import digest
from verifiers.values import Scalar, Scenario, Value
from verifiers.workspace import Workspace

_SUFFIXES = (".py", ".pyi", ".pyx", ".pxd")
_PROJECT_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "uv.lock")
_NOT_PRODUCT = ("setup.py", "noxfile.py", "docs/", "doc/", "examples/", "benchmarks/")


class Python(Language):
    name = "python"
    keeps_warm = True
    tools = ("verifiers.languages.python.mutants", "verifiers.languages.python.drawing")

    def owns(self, path: str) -> bool:
        name = PurePosixPath(path).name
        return name.endswith(_SUFFIXES) or name in _PROJECT_FILES or name.startswith("requirements")

    def has_suite(self, workspace: Workspace, paths: Sequence[str]) -> bool:
        policy, options = workspace.case.policy, workspace.case.options
        own = [
            path
            for path in paths
            if PurePosixPath(path).is_relative_to(policy.environment.directory)
        ]
        if policy.tests.junit:
            return False
        told = policy.tests.command or policy.tests.args or options.test_args or options.python
        if told and any(PurePosixPath(path).name in (*_PROJECT_FILES, "setup.py") for path in own):
            return True
        return any(map(runner.is_test_module, own))

    def environment(self, workspace: Workspace, tree: str) -> Environment:
        return python_environment(workspace, tree)

    def session(self, workspace: Workspace, change: Change, tree: str, installed: str) -> Session:
        channel = Channel(
            workspace,
            digest(self.name, tree, installed)[:12],
            lambda checkout: launch(
                workspace, change, tree, self.environment(workspace, installed), checkout
            ),
        )
        return PythonSession(channel, workspace.case.policy.tests)

    def configures_tests(self, path: str, before: bytes, after: bytes) -> bool:
        return runner.configures_tests(path, before, after)

    def is_test_module(self, path: str) -> bool:
        return runner.is_test_module(path)

    def test_source(self, content: bytes, test: str) -> tuple[int, str] | None:
        return syntax.test_source(content, test)

    def varied_tests(
        self, content: bytes, test: str, new_lines: set[int], most: int
    ) -> tuple[bytes, list[VariedTest]]:
        return varied_tests(content, test, new_lines, most)

    def functions(
        self, workspace: Workspace, file: ChangedFile, before: bytes, after: bytes
    ) -> list[Function]:
        if not file.path.endswith(".py") or file.path.startswith(_NOT_PRODUCT):
            return []
        return syntax.changed_functions(file, before, after)

    def shadowed_libraries(self, workspace: Workspace) -> dict[str, str]:
        environment = self.environment(workspace, workspace.case.patched)
        added = [file.path for file in workspace.case.files if file.status == "added"]
        names = {path: module_name(path, environment) or "." for path in added}
        site = environment.program.parent.parent
        return {
            path: name
            for path, name in names.items()
            if name.isidentifier()
            and name not in ("test", "tests", "conftest")
            and (
                name in sys.stdlib_module_names
                or any(site.glob(f"lib/python*/site-packages/{name}/__init__.py"))
                or any(site.glob(f"lib/python*/site-packages/{name}.py"))
            )
        }

    def constants(self, content: bytes, function: Function) -> list[tuple[int, Scalar]]:
        return syntax.constants(content, function)

    def mutants(self, workspace: Workspace, function: Function, content: bytes) -> list[Mutant]:
        from verifiers.languages.python.mutants import mutants

        file = next(file for file in workspace.case.files if file.path == function.path)
        return mutants(content, function, file.added_lines)

    def draw(
        self, workspace: Workspace, annotations: Sequence[JsonValue], seed: int, count: int
    ) -> list[list[Value]]:
        from verifiers.languages.python.drawing import draw

        return draw(annotations, seed, count)

    def script(self, scenario: Scenario) -> Script:
        return writing.script(scenario)

    def written_test(
        self, workspace: Workspace, name: str, scenario: Scenario, expected: Sequence[Expectation]
    ) -> str:
        return writing.written_test(name, scenario, expected)

    def read_expression(self, text: str) -> Value:
        return reading.read_expression(text)

    def examples(self, workspace: Workspace, function: Function, content: bytes) -> list[Example]:
        module = module_name(function.path, self.environment(workspace, workspace.case.patched))
        return reading.examples(content, function, module) if module else []


LANGUAGES = (Python(),)
