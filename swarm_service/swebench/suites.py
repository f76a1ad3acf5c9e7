"""An instance's tests, in the terms of a verification."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import dropwhile
from pathlib import PurePosixPath

from swarm_service.swebench.instances import Instance, Recipe
from swarm_service.swebench.parsers import parser_name
from swarm_service.swebench.scripts import runner_targets, tested_paths
from verifiers.git import Repository
from verifiers.paths import is_test_file

NEARBY_FILES = 6

_TEST_MODULE = re.compile(r"(^|/)(test[^/]*|unittest_[^/]*|[^/]*_tests?)\.py$")
_ASSIGNMENT = re.compile(r"\w+=")
_UNITTEST_ID = r"\w+ \([\w.]+\)"


def probe_command(recipe: Recipe) -> str | None:
    """The test command, if it is a Python script. Under any other, such as tox, pytest serves."""
    program, *arguments = dropwhile(_ASSIGNMENT.match, shlex.split(recipe.test_cmd))
    if program.endswith((".py", "bin/test")):
        return shlex.join(["python", program.removeprefix("./"), *arguments])
    is_script = program == "python" and "pytest" not in arguments
    return shlex.join([program, *arguments]) if is_script else None


def acceptance_tests(instance: Instance, sources: dict[str, bytes], gold_log: str) -> Iterator[str]:
    """FAIL_TO_PASS without the flaws of its parser. `sources` are the tested files."""
    style = parser_name(instance)
    for test in instance.fail_to_pass:
        if style == "sympy":
            definition = f"def {test}(".encode()
            yield from (f"{path}::{test}" for path, text in sources.items() if definition in text)
        elif style != "django":
            # The parsers cut and rewrite parameters, but an id with none is whole.
            if "::" in test:
                yield test
        elif re.fullmatch(_UNITTEST_ID, test):
            yield test
        else:
            # A test with a docstring is known by that, and its name is on the line before.
            yield from re.findall(rf"(?m)^({_UNITTEST_ID})\n{re.escape(test)}", gold_log)


def nearby_targets(
    repository: Repository, tree: str, instance: Instance, changed: Sequence[str]
) -> tuple[str, ...]:
    """The instance's own test files, and the few others that are closest to the `changed` code."""
    paths = repository.paths(tree)
    modules = [path for path in paths if _TEST_MODULE.search(path) and is_test_file(path)]
    tested = tested_paths(instance)
    own = [path for path in tested if path in modules or _holds_listed_test(instance, path)]
    own = own or [path for path in tested if path.endswith(".py") and path in paths]
    sources = [PurePosixPath(path) for path in changed if path.endswith(".py")]
    names = {source.parent.name if source.stem == "__init__" else source.stem for source in sources}
    dotted = {".".join(source.with_suffix("").parts[-2:]).encode() for source in sources}
    folders = {PurePosixPath(path).parent for path in own}
    texts = repository.read_many(tree, [path for path in modules if path not in own])

    def closeness(path: str) -> int:
        is_named = PurePosixPath(path).stem.partition("_")[2] in names
        imports = any(name in texts[path] for name in dotted)
        is_beside = PurePosixPath(path).parent in folders
        return 4 * is_named + 2 * imports + (is_beside and (imports or len(modules) < 50))

    others = sorted(filter(closeness, texts), key=lambda path: (-closeness(path), len(texts[path])))
    return tuple(runner_targets(instance, [*own, *others[:NEARBY_FILES]]))


def _holds_listed_test(instance: Instance, path: str) -> bool:
    return any(test.startswith(f"{path}::") for test in instance.fail_to_pass)
