"""An instance's tests, in the terms of a verification."""

import math
import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile

from swarm_service.swebench.instances import Instance, Recipe
from swarm_service.swebench.parsers import parser_name
from swarm_service.swebench.scripts import patched_paths, runner_targets, tested_paths
from verifiers.git import Repository
from verifiers.paths import is_test_file

NEARBY_FILES = 6

_BESIDE_WEIGHT = 2
_NAME = re.compile(rb"[A-Za-z_]\w{2,}")
_TEST_MODULE = re.compile(r"(^|/)(test[^/]*|unittest_[^/]*|[^/]*_tests?)\.py$")
# Without their databases, these skip every test or abort the whole run.
_DJANGO_ON_SQLITE = re.compile(r"tests/(?!gis_tests/|postgres_tests/)[^/]+/")
_ASSIGNMENT = re.compile(r"\w+=")
_UNITTEST_ID = r"\w+ \([\w.]+\)"


def probe_command(recipe: Recipe) -> str | None:
    """The test command, if it is a Python script. Under any other, such as tox, pytest serves."""
    program, *arguments = dropwhile(_ASSIGNMENT.match, shlex.split(recipe.test_cmd))
    if program.endswith("bin/test"):
        # `-C` turns off SymPy's cache, which its users have on and tests are slow without.
        arguments = [word for word in arguments if word != "-C"]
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
    repository: Repository, tree: str, instance: Instance, diff: bytes
) -> tuple[str, ...]:
    """The instance's own test files, and the few others that speak most of what `diff` edits."""
    paths = repository.paths(tree)
    modules = [path for path in paths if _TEST_MODULE.search(path) and is_test_file(path)]
    tested = tested_paths(instance)
    own = [path for path in tested if path in modules or _holds_listed_test(instance, path)]
    own = own or [path for path in tested if path.endswith(".py") and path in paths]
    if parser_name(instance) == "django":
        modules = list(filter(_DJANGO_ON_SQLITE.match, modules))
    scores = _relevance(repository.read_many(tree, modules), diff)
    homes = {posixpath.dirname(path) for path in patched_paths(diff.decode(errors="replace"))}
    for path in scores:
        is_beside = posixpath.dirname(posixpath.dirname(path)) in homes
        scores[path] *= _BESIDE_WEIGHT if is_beside else 1
    ranked = sorted(scores, key=lambda path: -scores[path])
    others = [path for path in ranked if scores[path] and path not in own]
    return tuple(runner_targets(instance, [*own, *others[:NEARBY_FILES]]))


def _relevance(texts: dict[str, bytes], diff: bytes) -> dict[str, float]:
    """BM25, with the names in the diff as the query."""
    wanted = set(_NAME.findall(re.sub(rb"#.*", b"", diff)))
    counts = {
        path: Counter(name for name in _NAME.findall(text) if name in wanted)
        for path, text in texts.items()
    }
    spread = Counter(name for found in counts.values() for name in found)
    average = sum(map(len, texts.values())) / (len(texts) or 1) or 1
    return {
        path: sum(
            math.log(len(texts) / spread[name])
            * count
            / (count + 0.3 + 0.9 * len(texts[path]) / average)
            for name, count in found.items()
        )
        for path, found in counts.items()
    }


def _holds_listed_test(instance: Instance, path: str) -> bool:
    return any(test.startswith(f"{path}::") for test in instance.fail_to_pass)
