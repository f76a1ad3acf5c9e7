"""What tests hand to the code besides values: data files, and variables of the environment."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath

from verifiers.git import GitError
from verifiers.lab import Lab
from verifiers.paths import is_test_file
from verifiers.values import Value

_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]{2,}")


def data_files(lab: Lab, values: Iterable[Value]) -> set[str]:
    """The tests' files that these values name, by their own path or by their folder's."""
    named = {
        "/".join(parts[start:])
        for value in values
        if isinstance(value, str) and (parts := PurePosixPath(value[:1000]).parts)
        for start in range(len(parts))
    }
    return {
        path
        for path in lab.workspace.repository.paths(lab.case.patched)
        if is_test_file(path)
        and not lab.language.is_test_module(path)
        and not named.isdisjoint((path, *map(str, PurePosixPath(path).parents)))
    }


def variables_set_by_tests(lab: Lab, tree: str, values: Iterable[Value]) -> list[str]:
    """Those of the values that name a variable which the tests of `tree` put in the environment."""
    names = []
    for name in sorted({v for v in values if isinstance(v, str) and _VARIABLE.fullmatch(v)}):
        setting = rf"env(iron)?\W+((setdefault|update)\W+)?{name}\b"
        with suppress(GitError):
            found = lab.workspace.repository.text("grep", "-zlE", setting, tree).split("\0")
            names += [name] if any(is_test_file(each.partition(":")[2]) for each in found) else []
    return names
