import ast

import pytest

from verifiers.diff import ChangedFile, Hunk
from verifiers.languages.python.mutants import mutants
from verifiers.languages.python.syntax import changed_functions

SOURCE = """\
from __future__ import annotations
LIMIT = 3
class Box:
    class Lid:
        @property
        def é(self, size: Literal[5] = 2):
            logger.debug("opening %d", size + 1)
            if self.shut:
                raise KeyError("the lid is shut", 4)
            self.hinge.turn()
            return (size <
                LIMIT)
"""


def all_mutants(content, added):
    hunks = tuple(Hunk(old_start=0, old_count=0, start=line, count=1) for line in added)
    file = ChangedFile(path="box.py", old_path="box.py", status="added", hunks=hunks)
    functions = changed_functions(file, b"", content)
    return [each for function in functions for each in mutants(content, function, set(added))]


@pytest.mark.parametrize("saved", [SOURCE, "\ufeff" + SOURCE.replace("\n", "\r\n")])
def test_what_mutmut_skips_is_mutated_and_messages_are_not(saved):
    content = saved.encode()
    found = all_mutants(content, range(1, 13))
    assert {each.after for each in found} == {
        "LIMIT = None",
        "LIMIT = 4",
        "def é(self, size: Literal[5] = 3):",
        "if not (self.shut):",
        "pass",
        "return ((size <= LIMIT))",
    }
    for each in found:
        lines = content.splitlines(keepends=True)
        lines[each.start - 1 : each.end] = [each.text.encode()]
        ast.parse(b"".join(lines))
        if each.unit:
            alone = ast.parse("\n" * each.unit["blank"] + each.unit["source"])
            assert alone.body[1].body[0].body[0].lineno == 6


def test_only_changed_lines_are_mutated():
    assert {each.line for each in all_mutants(SOURCE.encode(), [8])} == {8}
