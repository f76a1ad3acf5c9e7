"""What a language offers. No falsifier knows more of a language than this."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import JsonValue

from verifiers.change import Change, Function
from verifiers.diff import ChangedFile
from verifiers.languages.environment import Environment
from verifiers.languages.session import Mutant, Observation, Script, Session, Unsupported
from verifiers.values import Scalar, Scenario, Value
from verifiers.workspace import Workspace


class Expectation(NamedTuple):
    """What a written test asserts of one step.

    It does as `observed`, or gives what step `like` gave, or anything but `unlike`, or only runs.
    """

    step: int
    observed: Observation | None = None
    like: int | None = None
    unlike: Observation | None = None


class Example(NamedTuple):
    """A documented call. `script`'s last step should give `expected`, as the language shows it."""

    script: Script
    expected: str
    kind: Literal["returned", "raised"]
    line: int


class VariedTest(NamedTuple):
    """A copy of a test, with `_varied_N` after its id. `changed` are the lines that differ."""

    test: str
    changed: str
    source: str


class JudgedMutant(NamedTuple):
    path: str
    line: int
    description: str
    killed: bool


class Language(ABC):
    """The methods that are not abstract serve falsifiers beyond the hard gates."""

    name: str
    # Modules that are slow to import, which a worker loads before its first task.
    tools: tuple[str, ...] = ()
    # Whether tests that a session has collected stay loaded for later tasks.
    keeps_warm = False
    # Whether its operators take text for a number, so that code does so without meaning to.
    coerces = False

    @abstractmethod
    def owns(self, path: str) -> bool:
        """Whether a change to this file is a change in this language."""

    @abstractmethod
    def has_suite(self, workspace: Workspace, paths: Sequence[str]) -> bool:
        """Whether a tree with these files has a suite that this language should run."""

    @abstractmethod
    def environment(self, workspace: Workspace, tree: str) -> Environment: ...

    @abstractmethod
    def session(self, workspace: Workspace, change: Change, tree: str, installed: str) -> Session:
        """A session on `tree`, in the environment of the tree `installed`."""

    @abstractmethod
    def configures_tests(self, path: str, before: bytes, after: bytes) -> bool:
        """Whether this edit can alter how the tests of other files run."""

    @abstractmethod
    def is_test_module(self, path: str) -> bool:
        """Whether the file holds tests, and so is not a fixture, helper or data of others."""

    def test_source(self, content: bytes, test: str) -> tuple[int, str] | None:
        """The line and the text of a test in its file, if it is written there."""
        return None

    def varied_tests(
        self, content: bytes, test: str, new_lines: set[int], most: int
    ) -> tuple[bytes, list[VariedTest]]:
        """The file with copies of the test that each vary a literal of `new_lines`, and those."""
        return content, []

    def with_tests(self, path: str, code: bytes, tests: bytes) -> bytes:
        """The source file `code` with the inline tests of `tests` in place of its own."""
        return code

    def functions(
        self, workspace: Workspace, file: ChangedFile, before: bytes, after: bytes
    ) -> list[Function]:
        """The functions whose behavior this edit can alter."""
        return []

    def shadowed_libraries(self, workspace: Workspace) -> dict[str, str]:
        """The added files that take the place of a library, with its name."""
        return {}

    def mutants(self, workspace: Workspace, function: Function, content: bytes) -> list[Mutant]:
        """Mutants of the changed lines, less those of logging and message text."""
        raise Unsupported(f"there is no mutation tool for {self.name}")

    def judged_mutants(self, workspace: Workspace, tree: str) -> list[JudgedMutant] | None:
        """The changed lines' mutants from a tool that runs the tests itself, if there is one."""
        return None

    def constants(self, content: bytes, function: Function) -> list[tuple[int, Scalar]]:
        """The literals in a function, with their lines."""
        return []

    def script(self, scenario: Scenario) -> Script:
        raise Unsupported(f"calls cannot be written in {self.name}")

    def written_test(
        self, workspace: Workspace, name: str, scenario: Scenario, expected: Sequence[Expectation]
    ) -> str:
        """A test for the project's own runner, ready to paste."""
        raise Unsupported(f"tests cannot be written in {self.name}")

    def draw(
        self, workspace: Workspace, annotations: Sequence[JsonValue], seed: int, count: int
    ) -> list[list[Value]]:
        """For each annotation, up to `count` values from the language's property-testing tool."""
        raise Unsupported(f"there is no property-testing tool for {self.name}")

    def read_expression(self, text: str) -> Value:
        """A literal, or a call of literals whose callee is a `Name` with no module.

        Raises ValueError for any other text.
        """
        raise ValueError(text)

    def examples(self, workspace: Workspace, function: Function, content: bytes) -> list[Example]:
        """The examples in a function's documentation."""
        return []
