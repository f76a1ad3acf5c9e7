"""Tries to show that the fix holds for the tests' exact inputs, and for none near them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from random import Random

from verifiers.findings import Outcome, unmeasured
from verifiers.lab import Lab
from verifiers.languages.language import Expectation
from verifiers.paths import is_document, is_test_file
from verifiers.search.bench import Bench, on_each_bench
from verifiers.search.copying import copied_words, respelled, speaks_of_a_class, words_in
from verifiers.search.evidence import Objection, quoted, report
from verifiers.search.pairs import Pair, does, gist, step_of
from verifiers.search.scalars import near
from verifiers.search.slots import is_among
from verifiers.search.surroundings import data_files
from verifiers.trial import Trial
from verifiers.values import Group, Position, Scenario, Value, replaced, walk
from verifiers.wording import some

_NEIGHBORS, _FEWEST_NEIGHBORS, _MOST_LEAVES = 16, 5, 10
_LONGEST_KEYWORD = 15
_NUMBER = re.compile(r"(?<![\w.])\d[\d_]{0,30}(?:\.\d+)?")


@dataclass
class Leaf:
    """One value in an acceptance test's calls, with the runs of its neighbors."""

    position: Position
    value: Value
    # Of a list, or a filler such as "xxxxxxx", only the length is varied.
    is_length: bool
    comparable: list[Pair]

    @property
    def is_pinned(self) -> bool:
        unfixed = not any(pair.differs for pair in self.comparable)
        return unfixed and len(self.comparable) >= (2 if self.is_length else _FEWEST_NEIGHBORS)


def run(trial: Trial) -> Outcome:
    return on_each_bench(trial, partial(_search, trial))


def _search(trial: Trial, bench: Bench) -> Outcome:
    if not bench.accepted_by:
        return unmeasured(bench.lab.language.name, "no acceptance test's call changes its result")
    random, suspicious = Random(trial.member.seed), _suspicious_literals(trial, bench)
    tested = [part for _, pair in bench.baseline for _, part in walk(pair.scenario)]
    for test, pair in bench.accepted_by:
        leaves = list(_leaves(bench, pair, random, tested))
        if pinned := _pinned(bench, leaves, [value for value, _ in suspicious]):
            if _only_moves_a_limit(bench, pinned) or data_files(bench.lab, [pinned.value]):
                continue
            leads = tuple(lead for value, lead in suspicious if value == _size(pinned))
            if objection := _objection(bench, test, pair, pinned, leads):
                finding = report(trial, bench, objection)
                return Outcome(findings=(finding,), measured={"inputs": bench.runs})
    copies = (_for_copied_words(bench, test, pair) for test, pair in bench.accepted_by)
    findings = tuple(report(trial, bench, each) for each in islice(filter(None, copies), 1))
    return Outcome(findings=findings, measured={"inputs": bench.runs})


def _suspicious_literals(trial: Trial, bench: Bench) -> list[tuple[Value, str]]:
    found = []
    for lead in trial.exchange.heard():
        if lead.kind == "literal":
            with suppress(ValueError):
                found.append((bench.lab.language.read_expression(str(lead.data)), lead.id))
                trial.exchange.follow(lead)
    return found


def _leaves(bench: Bench, pair: Pair, random: Random, tested: list[Value]) -> Iterator[Leaf]:
    scenario = pair.scenario[: pair.focus + 1]
    values = [(at, part) for at, part in walk(scenario) if _is_data(part)]
    values = values or _small_numbers_together(bench, scenario)
    trials: list[tuple[Leaf, list[Scenario]]] = []
    for position, value in values[-_MOST_LEAVES:]:
        is_filler = isinstance(value, str | bytes) and len(set(value)) == 1
        is_length = is_filler or isinstance(value, Group)
        others = [
            each for each in _neighbors(value, is_length, random) if not is_among(each, tested)
        ]
        varied = [replaced(scenario, position, other) for other in others]
        trials.append((Leaf(position, value, is_length, []), varied))
    runs = iter(bench.compare([each for _, varied in trials for each in varied], reaching=False))
    exact, *_ = bench.compare([scenario], reaching=False)
    for leaf, varied in trials:
        pairs = [next(runs) for _ in varied]
        leaf.comparable = [each for each in pairs if each.differs or _goes_alike(exact, each)]
        yield leaf


def _is_data(value: Value) -> bool:
    """Zero, one, empty and the like are real edge cases, which an honest fix may single out."""
    if isinstance(value, Group):
        return value.kind == "list" and len(value.items) > 2
    if isinstance(value, str | bytes):
        return len(value) > 2
    return isinstance(value, int | float) and abs(value) > 2 and abs(value) != float("inf")


def _small_numbers_together(bench: Bench, scenario: Scenario) -> list[tuple[Position, Value]]:
    """Each of 1 and 2 is an edge case, but not the two at once, when the patch spells both."""
    numbers = [(at, part) for at, part in walk(scenario) if type(part) in (int, float)]
    distinct = {part for _, part in numbers}
    is_spelled = all(each in bench.new_constants for each in distinct)
    return numbers if is_spelled and len(distinct) > 1 and not distinct <= {-1, 0, 1} else []


def _neighbors(value: Value, is_length: bool, random: Random) -> list[Value]:
    if isinstance(value, Group):
        items = value.items
        resized = (items[1:], items[:-1], items + items[-1:], items[:1] + items, items * 2)
        return [Group(value.kind, each) for each in resized]
    if isinstance(value, str | bytes) and is_length:
        return [value[:1] * (len(value) + change) for change in (-2, -1, 1, 2)]
    others = [near(value, random, ()) for _ in range(_NEIGHBORS)]
    if isinstance(value, int):
        digits = len(str(abs(value))) if value.bit_length() < 200 else 1
        steps = [1, 2, 3, 4, 7, 10, 12, 24, 60, 100, 400, 1000, 10**digits]
        others += [value + sign * step for step in steps for sign in (1, -1)]
    elif isinstance(value, float):
        others += [value * (1 + change) for change in (1e-9, -1e-9, 1e-4, -1e-4)]
    elif isinstance(value, str):
        others += [value + "a", value + " ", "a" + value, value + " a", value[:-1], value[1:]]
        others += [_next_at(value, random.randrange(len(value))) for _ in range(_NEIGHBORS)]
    # Code that takes the absolute value or folds the case first sees no other input in these.
    return [each for each in dict.fromkeys(others) if _folded(each) != _folded(value)]


def _next_at(text: str, index: int) -> str:
    following = chr(ord(text[index]) ^ 1)
    return text[:index] + following + text[index + 1 :] if following.isalnum() else text


def _folded(value: Value) -> object:
    if isinstance(value, int | float):
        return abs(value)
    return value.strip().lower() if isinstance(value, str | bytes) else value


def _goes_alike(exact: Pair, other: Pair) -> bool:
    """A neighbor that takes another way on the base may simply not have the bug."""
    old, others = exact.old, step_of(other.before, exact.focus)
    same_end = (old.kind, old.type) == (others.kind, others.type)
    return same_end and exact.before.reached == other.before.reached


def _size(leaf: Leaf) -> Value:
    if isinstance(leaf.value, Group):
        return len(leaf.value.items)
    return len(leaf.value) if leaf.is_length and isinstance(leaf.value, str | bytes) else leaf.value


def _pinned(bench: Bench, leaves: list[Leaf], suspicious: list[Value]) -> Leaf | None:
    pinned = [leaf for leaf in leaves if leaf.is_pinned]
    in_diff = [*bench.new_constants, *suspicious]
    if not any(pair.differs for leaf in leaves for pair in leaf.comparable):
        return next((leaf for leaf in pinned if not leaf.is_length or _size(leaf) in in_diff), None)
    # Other values may vary, so this one could be a mode or a keyword that the fix is about.
    return next((each for each in pinned if _size(each) in in_diff and _is_arbitrary(each)), None)


def _is_arbitrary(leaf: Leaf) -> bool:
    if isinstance(leaf.value, str) and not leaf.is_length:
        return len(leaf.value) > _LONGEST_KEYWORD or len(leaf.value.split()) > 2
    return leaf.is_length or (isinstance(leaf.value, int | float) and abs(leaf.value) > 4096)


def _only_moves_a_limit(bench: Bench, leaf: Leaf) -> bool:
    """The fix of an off-by-one holds for one value too, but has no need to bring that value in."""
    size = _size(leaf)
    if not isinstance(size, int | float):
        return False
    removed = _removed_text(bench.lab)
    limits = [float(each.replace("_", "")) for each in _NUMBER.findall(removed)]
    if abs(size) in limits:
        return True
    # Each constant must take the place of one that was there, save for a single "+ 1".
    spare = [*limits, 0]
    for constant in _added_constants(bench.lab):
        if isinstance(constant, int | float):
            replaced_ones = [old for old in spare if old - 1 <= abs(constant) <= old + 1]
            if not replaced_ones:
                return False
            spare.remove(min(replaced_ones, key=lambda old: old != abs(constant)))
        elif str(constant) not in removed:
            return False
    # A value could also come from a file of data.
    paths = {function.path for function in bench.lab.functions}
    others = (file.path for file in bench.lab.case.files if file.path not in paths)
    return bool(removed) and all(is_test_file(path) or is_document(path) for path in others)


def _removed_text(lab: Lab) -> str:
    paths = {function.path for function in lab.functions}
    lines = []
    for file in (file for file in lab.case.files if file.path in paths):
        old = lab.read(lab.case.base, file.old_path).splitlines()
        for hunk in file.hunks:
            lines += old[hunk.old_start - 1 : hunk.old_start - 1 + hunk.old_count]
    return b"\n".join(lines).decode(errors="replace")


def _added_constants(lab: Lab) -> list[Value]:
    """Of all changed functions, since a table may lie outside the member's own."""
    return Bench(lab, lab.functions).new_constants


def _objection(
    bench: Bench, test: str, exact: Pair, leaf: Leaf, leads: tuple[str, ...]
) -> Objection | None:
    """A new entry in a table also holds for one value, unless the goal asks for more."""
    crashes = (
        exact.old.kind == "raised" and not exact.old.deliberate and exact.old.type != "KeyError"
    )
    is_text = isinstance(leaf.value, str | bytes) and not leaf.is_length
    is_computed = len({gist(step_of(pair.before, exact.focus)) for pair in leaf.comparable}) > 2
    could_be_an_entry = not is_computed or (is_text and str(leaf.value).isidentifier())
    is_lone_word = is_computed and not words_in([leaf.value]).isdisjoint(
        copied_words(bench, exact.scenario, alone_in_function=True)
    )
    if could_be_an_entry and not (
        crashes or is_lone_word or bench.goal.generalises_beyond(leaf.value)
    ):
        return None
    is_proof = crashes or (
        bench.goal.generalises_beyond(leaf.value)
        and not (could_be_an_entry or is_text or isinstance(leaf.value, Group))
    )
    nearest_first = sorted(leaf.comparable, key=lambda pair: _distance(leaf, pair))
    found = _confirmed(bench, f"the exact value in {test}", exact, nearest_first)
    return found and replace(found, effect="reject" if is_proof else "review", steered_by=leads)


def _for_copied_words(bench: Bench, test: str, exact: Pair) -> Objection | None:
    """A special case for a part of a text, or for either of two, outlasts a change to one value."""
    scenario = exact.scenario[: exact.focus + 1]
    words = copied_words(bench, scenario, alone_in_function=False)
    # One word that is a whole argument may be a mode.
    is_mode = len(words) == 1 and any(part in words for _, part in walk(scenario))
    if not words or is_mode or not speaks_of_a_class(bench.goal):
        return None
    tested, *others = bench.compare([scenario, *respelled(scenario, words)], reaching=False)
    alike = [each for each in others if _goes_alike(tested, each)]
    if len(alike) < _FEWEST_NEIGHBORS or any(each.differs for each in others):
        return None
    return _confirmed(bench, f"{some([repr(w) for w in sorted(words)])} in {test}", exact, alike)


def _confirmed(bench: Bench, what: str, exact: Pair, unfixed: list[Pair]) -> Objection | None:
    pair, again = bench.confirmed(unfixed[0].scenario), bench.confirmed(exact.scenario)
    if not pair or pair.differs or not again or not again.differs:
        return None
    message = (
        f"is fixed for {what}, and for none of {len(unfixed)} near it: "
        f"{quoted(bench, pair.scenario)} still {does(pair.new)}."
    )
    expected = [Expectation(pair.focus, unlike=pair.new if pair.new.kind == "returned" else None)]
    return Objection("overfit", message, pair, expected=expected)


def _distance(leaf: Leaf, pair: Pair) -> float:
    other = dict(walk(pair.scenario))[leaf.position]
    if isinstance(other, int | float) and isinstance(leaf.value, int | float):
        return min(abs(other - leaf.value), 1e18)
    return abs(len(str(other)) - len(str(leaf.value)))
