"""What can be read from a goal without a language model: its values, calls and a few phrases.

Nothing here decides alone. It only aims inputs, or excuses a difference that was executed.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from verifiers.values import Call, Scalar, Value, is_scalar, walk

_MOST_TEXT, _LONGEST_CALL = 20_000, 400
_QUOTED = re.compile(r"""(?<![\w)\]])(?:'[^'\n]*'|"[^"\n]*")(?!\w)""")
_NUMBER = re.compile(r"(?<![\w.:/])-?\d[\d_]*(?:\.\d+)?(?![\w:/]|\.\d)")
_CALL_START = re.compile(r"(?<![\w.])[A-Za-z_$][\w.$]*\(")
_CHARACTERS = {
    "backslash": "\\",
    "slash": "/",
    "space": " ",
    "tab": "\t",
    "newline": "\n",
    "comma": ",",
    "colon": ":",
    "semicolon": ";",
    "underscore": "_",
    "hyphen": "-",
    "apostrophe": "'",
    "asterisk": "*",
    "percent sign": "%",
    "question mark": "?",
    "empty string": "",
}
_PERMITS = re.compile(
    r"\b(may|can|could) (go on|keep|still|stay|continue|remain)|\b(should|must) (still )?"
    r"(raise|throw|fail|be (rejected|refused))|\b(keep|stay|remain|still)s?\b|n't (use|need|care)"
)
_COMPLAINS_OF_RESULT = re.compile(
    r"\b(instead of|rather than|wrong(ly)?|incorrect(ly)?|silently|gives|returns|prints|produces"
    r"|outputs|shows|comes (back|out) as|expect(ed)?)\b"
)
_GENERALISES = re.compile(r"(?i)\b(any|every|whenever|always|all|whatever|however|each)\b")


@dataclass(frozen=True)
class QuotedCall:
    """`after` is what its sentence says next, up to the next call."""

    call: Call
    after: str


@dataclass(frozen=True)
class Sentence:
    text: str
    calls: tuple[QuotedCall, ...]
    # The values that stand outside its calls.
    values: tuple[Scalar, ...]

    @property
    def permits(self) -> bool:
        """Whether it allows what it describes, and does not complain of it."""
        return bool(_PERMITS.search(self.text))


class Goal:
    def __init__(self, text: str, read: Callable[[str], Value]) -> None:
        self.text, self._read = text[:_MOST_TEXT].replace("`", ""), read
        self.sentences = [self._sentence(part) for part in _split(self.text)]
        self.calls = [call for sentence in self.sentences for call in sentence.calls]

    @property
    def values(self) -> list[Value]:
        inside = [part for each in self.calls for _, part in walk((each.call,)) if is_scalar(part)]
        return [*inside, *(value for sentence in self.sentences for value in sentence.values)]

    def says(self, pattern: str) -> bool:
        return bool(re.search(rf"(?i)\b({pattern})", self.text))

    def names(self, name: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", self.text))

    def generalises_beyond(self, value: Value) -> bool:
        """A sentence such as "Always retry on 429" asks only for the value that it names."""
        return any(
            _GENERALISES.search(each.text) and each.values != (value,) for each in self.sentences
        )

    @property
    def complains_of_a_result(self) -> bool:
        return bool(_COMPLAINS_OF_RESULT.search(self.text))

    def values_in(self, text: str) -> list[Scalar]:
        """In the order in which they stand."""
        found = list(_QUOTED.finditer(text))
        prose = _without_quotes(text)
        found += [
            *_NUMBER.finditer(prose),
            *re.finditer(r"\b([Tt]rue|[Ff]alse|None|null)\b", prose),
        ]
        values: list[tuple[int, Scalar]] = []
        for match in found:
            with suppress(ValueError):
                value = self._read(match[0])
                values += [(match.start(), value)] if is_scalar(value) else []
        for name, character in _CHARACTERS.items():
            if named := re.search(rf"\b(an?|the) {name}\b", prose):
                values.append((named.start(), character))
        return [value for _, value in sorted(values, key=lambda each: each[0])]

    def _sentence(self, text: str) -> Sentence:
        spans = list(self._calls_in(text))
        starts = [start for start, _, _ in spans] + [len(text)]
        calls = tuple(
            QuotedCall(call, text[end : starts[number + 1]])
            for number, (_, end, call) in enumerate(spans)
        )
        outside = " ".join([text[: starts[0]], *(call.after for call in calls)])
        return Sentence(text, calls, tuple(self.values_in(outside)))

    def _calls_in(self, text: str) -> Iterator[tuple[int, int, Call]]:
        prose, position = _without_quotes(text), 0
        while match := _CALL_START.search(prose, position):
            start, position = match.span()
            ends = [end.end() for end in re.finditer(r"\)", prose[: start + _LONGEST_CALL])]
            # The longest reading takes in chained calls.
            for end in reversed([end for end in ends if end > start]):
                with suppress(ValueError):
                    if isinstance(call := self._read(text[start:end]), Call):
                        yield start, end, call
                        position = end
                        break


def _without_quotes(text: str) -> str:
    return _QUOTED.sub(lambda match: "\0" * len(match[0]), text)


def _split(text: str) -> list[str]:
    breaks = re.finditer(r"(?<=[.!?])(?<!\.\.\.)\s+|\n\s*\n|\n(?=\s*[-*>])", _without_quotes(text))
    cuts = [0, *(match.end() for match in breaks), len(text)]
    return [text[start:end] for start, end in pairwise(cuts)]
