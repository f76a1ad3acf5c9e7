"""Numbers and texts near a given one, and of its type."""

import math
import re
from collections.abc import Sequence
from random import Random

from verifiers.values import Value

_TOKEN = re.compile(r"\d+|[^\W\d_]+|.", re.DOTALL)
_PUNCTUATION = " -+_.,:;/\\*%#@~?!$&=|^'\"()[]{}<>\t\n"
# Accents, a joiner, wide and astral characters, and letters that have no name or no case pair.
_UNUSUAL = "\xe9\xdf\u0130\u0301\u200d\u4e2d\xa0\U0001f600\U00017000\U00018d00\x00\u0661"
_LONGEST_TEXT = 2000


def near_integer(number: int, random: Random, known: Sequence[Value]) -> int:
    digits = len(str(abs(number))) if number.bit_length() < 200 else 3
    sign = -1 if number < 0 else 1
    constants = [each for each in known if type(each) is int]
    choices = [
        number + random.choice((-1, 1)),
        number + random.randint(-10, 10),
        -number,
        random.choice((0, 1, -1, 2, 3)),
        number + sign * random.randint(1, 9) * 10 ** (digits + random.randint(-1, 1)),
        number * random.choice((2, 10, 1000, 1024)),
        number // random.choice((2, 10, 1000, 1024)),
        random.randint(0, 2 * min(abs(number), 2**62) + 10),
        *([random.choice(constants) + random.randint(-1, 1)] * 2 if constants else ()),
    ]
    return int(random.choice(choices))


def near_float(number: float, random: Random, known: Sequence[Value]) -> float:
    if not math.isfinite(number):
        return random.choice((-number, 0.0, 1.5))
    constants = [float(c) for c in known if isinstance(c, int | float) and abs(c) < 1e300]
    choices = [
        number + random.choice((-1, 1, 0.5, -0.5, 0.01, -0.01)),
        -number,
        float(round(number)),
        number * random.choice((0.999, 1.001, 10, 0.1, 1000)),
        random.choice((0.0, 0.5, 1.0, -1.0)),
        *([random.choice(constants) * random.choice((1, 0.9999, 1.0001))] if constants else ()),
    ]
    return random.choice([choice for choice in choices if math.isfinite(choice)])


def near_text(text: str, random: Random, known: Sequence[Value]) -> str:
    if len(text) > _LONGEST_TEXT:
        return text[: random.randrange(_LONGEST_TEXT)]
    words = [each for each in known if isinstance(each, str) and each] or ["a"]
    tokens: list[str] = _TOKEN.findall(text) or [""]
    start = random.randrange(len(tokens))
    end, edit = start + 1, random.randrange(12)
    numbers = [index for index, token in enumerate(tokens) if token.isascii() and token.isdigit()]
    if edit < 3 and numbers:
        start = random.choice(numbers)
        old = tokens[start][:18]
        new = str(abs(near_integer(int(old), random, known))).zfill(random.choice((1, len(old))))
        return "".join([*tokens[:start], new, *tokens[start + 1 :]])
    if edit == 3:
        cut = random.randint(0, len(text))
        return random.choice((text[:cut], text[cut:], text[:cut] + text[cut + 1 :]))
    if edit == 4:
        return random.choice(
            (text.upper(), text.lower(), text.title(), text * 2, f"{text}\n{text}")
        )
    if edit == 5:
        mark = random.choice(_PUNCTUATION)
        return random.choice((mark + text, text + mark, "-" + text, mark))
    if edit == 6:
        end = random.randint(end, len(tokens))
    token, word = tokens[start], random.choice(words)
    mark = random.choice(_PUNCTUATION)
    replacements = [
        *("", token * 2, token.swapcase(), word, random.choice(_TOKEN.findall(word))),
        *(mark, token + mark, f" {mark} ", f"{token}{mark} ", f" {random.choice(word)} "),
        *(random.choice(_UNUSUAL), token + random.choice(_UNUSUAL), random.choice("abxyzQ01")),
    ]
    return "".join([*tokens[:start], random.choice(replacements), *tokens[end:]])


def near(value: Value, random: Random, known: Sequence[Value]) -> Value:
    match value:
        case bool():
            return not value
        case int():
            return near_integer(value, random, known)
        case float():
            return near_float(value, random, known)
        case str():
            return near_text(value, random, known)
        case bytes():
            return near_text(value.decode("latin-1"), random, known).encode("latin-1", "replace")
    return value


def edges(value: Value) -> list[Value]:
    """The boundaries nearest to a value, which chance alone would often miss."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return []
    if not isinstance(value, str):
        return [type(value)(each) for each in (0, 1, -1, -value)]
    tokens: list[str] = _TOKEN.findall(value[:_LONGEST_TEXT])
    numbers = [index for index, token in enumerate(tokens) if token.isdigit()][-6:]
    edited = [(index, new) for index in numbers for new in ("0", "1", "0" * len(tokens[index]))]
    edited += [(index, "") for index in range(len(tokens))][-10:]
    edited += [(index, token * 2) for index, token in enumerate(tokens) if not token.isalnum()][-3:]
    cuts = range(len(value)) if len(value) <= 12 else (0, 1, 2, len(value) - 2, len(value) - 1)
    return [
        *("".join([*tokens[:index], new, *tokens[index + 1 :]]) for index, new in edited),
        *(f"{value}\n" * times for times in (2, 3) if len(value) < 100),
        *(part for cut in cuts for part in (value[:cut], value[cut:])),
    ]


def with_odd_letters(value: Value) -> list[Value]:
    """An accented letter, and one with no case or name, before each of the first marks."""
    text = value[:_LONGEST_TEXT] if isinstance(value, str) else ""
    marks = sorted(
        (n for n, c in enumerate(text) if not c.isalnum()), key=lambda n: text[n].isascii()
    )
    places = [*marks[:3], 0] if text else []
    return [text[:n] + odd + text[n:] for n in places for odd in "\xe9\U00017000"]
