"""TypeScript and JavaScript, behind the language interface."""

import posixpath
import re
from collections.abc import Sequence

from pydantic import JsonValue

from verifiers.change import Change, Function
from verifiers.diff import ChangedFile
from verifiers.languages.environment import Environment
from verifiers.languages.javascript import (
    examples,
    literals,
    mutants,
    settings,
    syntax,
    titles,
    tools,
    writing,
)
from verifiers.languages.javascript.environment import node_environment
from verifiers.languages.javascript.modules import Modules
from verifiers.languages.javascript.packages import (
    LOCK_FILES,
    Packages,
    is_source,
    is_test_module,
    project_folder,
)
from verifiers.languages.javascript.session import NodeSession
from verifiers.languages.javascript.suites import find_suites
from verifiers.languages.language import Example, Expectation, Language
from verifiers.languages.session import Mutant, Script, Session
from verifiers.values import Scalar, Scenario, Value, decode
from verifiers.workspace import Workspace

_OWNED = re.compile(r"\.([cm]?[jt]sx?|vue|svelte|snap)$|(^|/)(package|tsconfig[\w.-]*)\.json$")
_NOT_PRODUCT = re.compile(
    r"^((?!(src|lib)/)[^/]+/)*(docs?|examples?|bench(marks?)?|scripts|dist|website)/"
    r"|\.(config|min|stories|bench|setup)\.\w+$|(^|/)(\.|setupTests)"
)


class JavaScript(Language):
    name = "javascript"
    coerces = True

    def owns(self, path: str) -> bool:
        return bool(_OWNED.search(path)) or posixpath.basename(path) in LOCK_FILES

    def has_suite(self, workspace: Workspace, paths: Sequence[str]) -> bool:
        """With a runner that we don't know, only a patch to the code has to hear of it."""
        case = workspace.case
        if (
            case.policy.tests.junit
            or project_folder(case.policy.environment.directory, list(paths)) is None
        ):
            return False
        is_touched = any(is_source(file.path) for file in case.files)
        return is_touched or bool(find_suites(workspace, Packages(workspace, case.base)))

    def environment(self, workspace: Workspace, tree: str) -> Environment:
        return node_environment(workspace, tree)

    def session(self, workspace: Workspace, change: Change, tree: str, installed: str) -> Session:
        return NodeSession(workspace, change, tree, installed)

    def configures_tests(self, path: str, before: bytes, after: bytes) -> bool:
        return settings.configures_tests(path, before, after)

    def with_tests(self, path: str, code: bytes, tests: bytes) -> bytes:
        return titles.with_tests(code, tests) if is_source(path) else code

    def is_test_module(self, path: str) -> bool:
        return is_test_module(path)

    def test_source(self, content: bytes, test: str) -> tuple[int, str] | None:
        return titles.test_source(content, test)

    def functions(
        self, workspace: Workspace, file: ChangedFile, before: bytes, after: bytes
    ) -> list[Function]:
        if not is_source(file.path) or _NOT_PRODUCT.search(file.path):
            return []
        if titles.only_tests(before or after):
            return []
        return syntax.changed_functions(file, before, after)

    def shadowed_libraries(self, workspace: Workspace) -> dict[str, str]:
        added = (file.path for file in workspace.case.files if file.status == "added")
        found = {path: re.search(r"(^|/)node_modules/((@[^/]+/)?[^/.]+)", path) for path in added}
        return {path: match[2] for path, match in found.items() if match and "fixture" not in path}

    def constants(self, content: bytes, function: Function) -> list[tuple[int, Scalar]]:
        return literals.constants(content, function)

    def mutants(self, workspace: Workspace, function: Function, content: bytes) -> list[Mutant]:
        return mutants.mutants(workspace, function, content)

    def draw(
        self, workspace: Workspace, annotations: Sequence[JsonValue], seed: int, count: int
    ) -> list[list[Value]]:
        if all(annotation in (None, ["union", []]) for annotation in annotations):
            return [[] for _ in annotations]
        request = {"annotations": annotations, "seed": seed % 2**31, "count": count}
        return [list(map(decode, values)) for values in tools.ask(workspace, "draw", request)]

    def script(self, scenario: Scenario) -> Script:
        return writing.script(scenario)

    def written_test(
        self, workspace: Workspace, name: str, scenario: Scenario, expected: Sequence[Expectation]
    ) -> str:
        return writing.written_test(settings.test_style(workspace), name, scenario, expected)

    def read_expression(self, text: str) -> Value:
        return literals.read_expression(text)

    def examples(self, workspace: Workspace, function: Function, content: bytes) -> list[Example]:
        return examples.examples(Modules(Packages(workspace, workspace.case.patched)), function)


LANGUAGES = (JavaScript(),)
