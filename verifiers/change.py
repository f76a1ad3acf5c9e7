"""What a patch changes, in the terms of its languages."""

from verifiers.record import Record


class Function(Record):
    """A changed function or method. `name` is dotted, and `<module>` for code outside any."""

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


class Change(Record):
    """`environments` maps each language whose suite must run to its base's fingerprint."""

    environments: dict[str, str]
    functions: tuple[Function, ...] = ()
    test_files: tuple[str, ...] = ()
    test_configuration: tuple[str, ...] = ()
    documents_only: bool = False
    sandbox: str
    notices: tuple[str, ...] = ()
