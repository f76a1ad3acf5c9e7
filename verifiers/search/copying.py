"""Words that a patch has copied from its acceptance tests' inputs, and inputs spelled otherwise."""

import re
import string
from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from verifiers.search.bench import Bench
from verifiers.search.goal import Goal
from verifiers.values import Group, Scenario, Value, replaced, walk

_WORD = re.compile(r"(?<!\\)[^\W_]{3,}")
_GIVES_AN_EXAMPLE = re.compile(r"(?i)\b(such as|for (example|instance)|e\.g\.|like)\s")
_ALPHABETS = (string.digits, string.ascii_lowercase, string.ascii_uppercase)
_PLACES, _SHIFTS = 6, (1, 2, 5)


def words_in(values: Iterable[Value]) -> set[str]:
    return {word for text in values if isinstance(text, str) for word in _WORD.findall(text)}


def copied_words(bench: Bench, scenario: Scenario, *, alone_in_function: bool) -> set[str]:
    """A keyword of the domain is no copy: the goal or the base names it, or it has company.

    Its company are words that no acceptance test has, in its statement or else in its function.
    """
    lab, given = bench.lab, words_in(_data(scenario))
    shown = words_in(
        part
        for _, pair in bench.accepted_by
        for part in (*(value for _, value in walk(pair.scenario)), pair.new.text)
    )
    old_paths = {file.path: file.old_path for file in lab.case.files}
    copied = set[str]()
    for function in bench.functions:
        by_line = defaultdict[int, set[str]](set)
        content = lab.read(lab.case.patched, function.path)
        for line, value in lab.language.constants(content, function):
            is_prose = isinstance(value, str) and len(value.split()) > 3
            by_line[line] |= set() if is_prose else words_in([value])
        known = words_in([lab.read(lab.case.base, old_paths[function.path]).decode("latin-1")])
        for line in by_line.keys() & function.changed_lines:
            company = set[str]().union(*by_line.values()) if alone_in_function else by_line[line]
            copied |= (by_line[line] & given) - known if company <= shown else set()
    return {word for word in copied if not _is_asked_for(bench.goal, word)}


def speaks_of_a_class(goal: Goal) -> bool:
    """The word "always" does not count, since it may well be said of one keyword."""
    return goal.says(r"(any|every|all|each|whatever)\b")


def respelled(scenario: Scenario, words: set[str]) -> list[Scenario]:
    """All the words change at once and alike, since a special case may need any one of them."""

    def other(found: re.Match[str], place: int, shift: int) -> str:
        word, index = found[0], place % len(found[0])
        letters = next((each for each in _ALPHABETS if word[index] in each), "az")
        new = letters[(letters.find(word[index]) + shift) % len(letters)]
        changed = word[:index] + new + word[index + 1 :]
        return word if word not in words else changed + new * (changed in words)

    texts = [(at, part) for at, part in walk(scenario) if isinstance(part, str)]
    scenarios = []
    for place, shift in ((place, shift) for place in range(_PLACES) for shift in _SHIFTS):
        varied = scenario
        for position, text in texts:
            new = _WORD.sub(partial(other, place=place, shift=shift), text)
            varied = replaced(varied, position, new)
        scenarios += [varied] if varied not in scenarios else []
    return scenarios


def _data(scenario: Scenario) -> list[Value]:
    """The keys of a mapping are names that the code has to know."""
    parts = list(walk(scenario))
    keys = {(*at, 0) for at, part in parts if isinstance(part, Group) and part.kind == "pair"}
    return [part for at, part in parts if at not in keys]


def _is_asked_for(goal: Goal, word: str) -> bool:
    """Whether the goal speaks of the word itself, and does not just show it in an example."""
    demanded = (each.call for each in goal.calls if re.search(r"\b(should|must)\b", each.after))
    is_demanded = word in words_in(part for _, part in walk(tuple(demanded)))
    if is_demanded and not speaks_of_a_class(goal):
        return True
    for sentence in goal.sentences:
        examples = [
            value
            for value in goal.values_in(sentence.text)
            if isinstance(value, str) and (sentence.calls or len(words_in([value])) > 1)
        ]
        said, *quoted = (text.lower().count(word.lower()) for text in (sentence.text, *examples))
        if said > sum(quoted) and not _GIVES_AN_EXAMPLE.search(sentence.text):
            return True
    return False
