"""Test ids: `path::Class::name[case]`, and the other ways in which people write them."""

import re
from collections.abc import Iterable, Sequence

_UNITTEST_STYLE = re.compile(r"(\w+) \(([\w.]+)\)")


def file_of(test: str) -> str:
    return test.partition("::")[0]


def files_of(tests: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(file_of, tests)))


def without_case(test: str) -> str:
    """The test function, of which a parametrized test is one case."""
    path, separator, name = test.partition("::")
    return path + separator + name.partition("[")[0]


def resolve(name: str, tests: Sequence[str]) -> list[str]:
    """The tests that a name given by the user stands for."""
    name = name.strip().removeprefix("./")
    if name in tests:
        return [name]
    # Vitest joins a test's titles with ` > `, and Jest with a sign like it.
    name = re.sub(" [>\u203a] ", "::", name) if "[" not in name else name
    if match := _UNITTEST_STYLE.fullmatch(name):
        method, owner = match.groups()
        name = owner if owner.endswith(f".{method}") else f"{owner}.{method}"
    start, end = re.escape(name), r"($|\[|::)"
    # Some tools cut an id at the first space of its case.
    if "[" in name and not name.endswith("]"):
        end = " "
    for pattern in (rf"{start}{end}", rf"(.*/)?{start}{end}", rf".*::{start}{end}"):
        if found := [test for test in tests if re.match(pattern, test)]:
            return found
    dotted = re.compile(rf"(^|\.){start}($|\[|\.)")
    return [test for test in tests if "." in name and dotted.search(_dotted(test))]


def _dotted(test: str) -> str:
    path, _, name = test.partition("::")
    return f"{path.rpartition('.')[0].replace('/', '.')}.{name.replace('::', '.')}"
