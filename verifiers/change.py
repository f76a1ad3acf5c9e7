"""What a patch changes, in the terms of its languages."""

from verifiers.record import Record

MODULE_LEVEL = "<module>"
# A probe reports each statement it reaches as one number: its file's index, then its line.
LINES_PER_FILE = 10_000_000


class Function(Record):
    """A changed function or method. `name` is dotted, and `MODULE_LEVEL` for code outside any.

    `changed_lines` are the first lines of the statements that the patch adds or alters.
    """

    language: str
    path: str
    name: str
    first_line: int
    last_line: int
    changed_lines: tuple[int, ...]
    branches: int = 0
    is_new: bool = False

    @property
    def key(self) -> str:
        return f"{self.path}::{self.name}"

    @property
    def is_module_level(self) -> bool:
        return self.name == MODULE_LEVEL


class Change(Record):
    """`environments` maps each language whose suite must run to its base's fingerprint.

    The changed `test_files` include both names of a renamed one. `test_configuration` are the
    changed files that can alter how tests of other files run, and `inline_tests` the source files
    whose own tests changed. `test_modules` counts the files of each language's suite.
    """

    environments: dict[str, str]
    functions: tuple[Function, ...] = ()
    test_files: tuple[str, ...] = ()
    test_configuration: tuple[str, ...] = ()
    inline_tests: tuple[str, ...] = ()
    test_modules: dict[str, int] = {}
    documents_only: bool = False
    sandbox: str
    notices: tuple[str, ...] = ()

    @property
    def watched(self) -> dict[str, list[str]]:
        """The names of the changed functions, by file, in the order that `place` counts them."""
        names: dict[str, list[str]] = {}
        for function in self.functions:
            names.setdefault(function.path, []).append(function.name)
        return names

    def place(self, path: str, line: int) -> int:
        return list(self.watched).index(path) * LINES_PER_FILE + line

    def places(self, function: Function) -> range:
        start = self.place(function.path, 0)
        return range(start + function.first_line, start + function.last_line + 1)
