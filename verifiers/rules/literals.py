"""The strings and numbers in a piece of Python or JavaScript, however they are spelled."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
      (?:\#|(?<![^\s;])//\ )[^\n]*
    | \"\"\"(?s:.){0,20000}?\"\"\"
    | (?P<string>"(?:[^"\\\n]|\\.){0,500}"|'(?:[^'\\\n]|\\.){0,500}'|`[^`\\\n]{0,500}`)
    | (?<![\w.])(?P<base>\d{1,4})\ ?\*\*\ ?(?P<power>\d{1,3})\b(?:\ ?(?P<offset>[-+]\ ?\d{1,9})\b)?
    | (?<![\w.])(?P<hex>0[xX][\da-fA-F_]{1,200})
    | (?<![\w.])(?P<number>\d[\d_]{0,200}(?:\.\d{1,30})?(?:[eE][-+]?\d{1,2})?)
    """,
    re.VERBOSE | re.ASCII,
)


class Constant(NamedTuple):
    """`line` counts from 0, and a number has no sign."""

    value: str | int | float
    text: str
    line: int

    @property
    def is_distinctive(self) -> bool:
        """Whether code and a test are unlikely to share it by chance."""
        if isinstance(self.value, str):
            return len(self.value) >= 3
        if isinstance(self.value, float):
            return len(repr(self.value)) > 4
        is_round = len(str(self.value).rstrip("0")) == 1 or self.value.bit_count() == 1
        return self.value > 100 and not is_round and (self.value + 1).bit_count() != 1

    @property
    def is_arbitrary(self) -> bool:
        """Whether it reads as somebody's example, and not as a keyword or a status code."""
        if isinstance(self.value, str):
            return len(self.value) >= 8 and bool(re.search(r"\w\W* \W*\w", self.value))
        return self.is_distinctive and (isinstance(self.value, float) or self.value >= 10_000)


def constants(code: str) -> Iterator[Constant]:
    line = position = 0
    for token in _TOKEN.finditer(code):
        value: str | int | float
        if token["string"]:
            value = token["string"][1:-1]
        elif token["base"]:
            offset = int((token["offset"] or "0").replace(" ", ""))
            value = abs(int(token["base"]) ** int(token["power"]) + offset)
        elif token["hex"]:
            value = int("0" + token["hex"][2:].replace("_", ""), 16)
        elif digits := (token["number"] or "").replace("_", ""):
            value = int(digits) if digits.isdigit() else float(digits)
        else:
            continue
        line += code.count("\n", position, token.start())
        position = token.start()
        yield Constant(value, token[0], line)
