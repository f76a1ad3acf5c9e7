"""Tries to show that an example in the goal, or in a docstring, doesn't hold."""

import re
from collections.abc import Iterator
from functools import partial

from verifiers.change import Function
from verifiers.findings import Finding, Outcome, combined, unmeasured
from verifiers.languages.language import Example, Expectation
from verifiers.languages.session import Observation, Session
from verifiers.search.bench import Bench, on_each_bench
from verifiers.search.evidence import Objection, quoted, report
from verifiers.search.goal import QuotedCall, Sentence
from verifiers.search.pairs import Pair, described, does, gist, step_of
from verifiers.trial import Trial
from verifiers.values import Scalar, Scenario, Value, is_scalar, replaced, walk

_EXPECTED = re.compile(
    r"\b(?:instead of|rather than|expect(?:ed|s)?(?: it to (?:be|give|return))?"
    r"|should (?:be|give|return|produce|yield))\s+(?=['\"\d-]|[Tt]rue|[Ff]alse|None|null)"
)
_MISREAD = re.compile(r"\b(?:as|gives|returns|becomes)\s+(\S+)\s+(?:instead of|rather than)\b")
_MOST_SPLICES = 200


def run(trial: Trial) -> Outcome:
    return on_each_bench(trial, partial(_check, trial))


def _check(trial: Trial, bench: Bench) -> Outcome:
    sentences = [sentence for sentence in bench.goal.sentences if not sentence.permits]
    # "The rest stays as it is, so f(1) should give 2" permits one thing, and demands another.
    calls = [
        call
        for each in bench.goal.sentences
        for call in each.calls
        if not each.permits or (call.after.startswith(" should ") and _EXPECTED.search(call.after))
    ]
    objections = [
        *(found for call in calls for found in _of_call(bench, call)),
        *(found for each in sentences for found in _of_loose_values(bench, each)),
    ]
    findings = {each.cause: each for each in (report(trial, bench, o) for o in objections[:5])}
    outcome = combined(
        [
            Outcome(findings=tuple(findings.values()), measured={"examples": bench.runs}),
            *(_of_documentation(bench, function) for function in bench.functions),
        ]
    )
    reason = "neither the goal nor a docstring has an example that can be run"
    return outcome if outcome.measured else unmeasured(bench.lab.language.name, reason)


def _shows(observed: Observation, value: Scalar) -> bool:
    """Prose is loose about types and quotes, and often names just one part of a result."""
    if observed.kind != "returned":
        return False
    if value is None and "builtins.NoneType" in observed.family:
        return True
    text = repr(value)[1:-1] if isinstance(value, str) else str(value)
    if observed.text.strip("'\"").lower() in (text.lower(), f"{text}.0"):
        return True
    is_whole = observed.type in ("str", "int", "bool", "float")
    return not is_whole and bool(re.search(rf"(?<![\w.-]){re.escape(text)}(?!\w)", observed.text))


def _is_loosely_said(words: str, result: Observation) -> bool:
    """In "50%", "1,000", "1/2" and "3 pages", the first number is not the result."""
    is_group = result.type in ("list", "tuple", "set", "dict", "generator", "Array")
    counts = is_group and re.match(r"\d+ [a-z]", words)
    return bool(counts or re.match(r"-?[\d.]+(\s?%|,\d{3}|/\d)", words))


def _of_call(bench: Bench, stated: QuotedCall) -> Iterator[Objection]:
    call, goal = bench.resolved(stated.call), bench.goal
    for pair in bench.compare([(call,)], reaching=False) if call else ():
        # In "should give A instead of B", B is what the base gives.
        wanted = [
            values[0]
            for match in _EXPECTED.finditer(stated.after)
            if (values := goal.values_in(stated.after[match.end() :]))
            and not _shows(pair.old, values[0])
            and not _is_loosely_said(stated.after[match.end() :], pair.new)
        ]
        still_raises = pair.new.kind == "raised" and not pair.differs and not pair.new.deliberate
        complains = pair.new.type in stated.after and not re.search(r"should|must", stated.after)
        is_wrong = bool(wanted) and not any(_shows(pair.new, value) for value in wanted)
        # A result that changed may be right in words that we cannot match.
        is_sure = not pair.differs or pair.new.type == type(next(iter(wanted), ())).__name__
        if (is_wrong and is_sure and pair.new.kind != "unusable") or (still_raises and complains):
            text = wanted and bench.lab.language.script((wanted[0],)).steps[0].partition(" = ")[2]
            asks = f", but the goal asks for {text}" if text else ", as the goal complains"
            right = Observation("returned", text=text, literal=True) if text else None
            is_plain = pair.new.literal or pair.new.kind == "raised"
            expected = Expectation(0, right) if is_plain else Expectation(0, unlike=pair.new)
            yield from _confirmed(bench, pair, asks, expected)


def _of_loose_values(bench: Bench, sentence: Sentence) -> Iterator[Objection]:
    """Values that the goal names without a call go where the acceptance tests have their like."""
    # After a call, the first value is that call's result, and no input.
    misread = None if sentence.calls else _MISREAD.search(sentence.text)
    errors = {p.old.type for p in bench.asked if p.old.kind == "raised"}
    if not sentence.values or not (misread or errors or _names_an_error(sentence)):
        return
    spliced = [
        (position, value, scenario)
        for pair in bench.asked[:4]
        for value in sentence.values[:8]
        for position, scenario in _splices(pair.scenario[: pair.focus + 1], value)
    ][:_MOST_SPLICES]
    pairs = bench.compare([scenario for _, _, scenario in spliced], reaching=False)
    cured = {
        (position, pair.old.type)
        for (position, _, _), pair in zip(spliced, pairs, strict=True)
        if (pair.old.kind, pair.new.kind) == ("raised", "returned")
    }
    for (position, value, _), pair in zip(spliced, pairs, strict=True):
        new = pair.new
        if pair.differs:
            continue
        if (position, new.type) in cured and new.type in sentence.text and not new.deliberate:
            yield from _confirmed(bench, pair, ", as the goal complains", Expectation(pair.focus))
        elif misread and sentence.values[0] == value and _spells(new, misread[1]):
            expected = Expectation(pair.focus, unlike=new)
            yield from _confirmed(bench, pair, ", as the goal complains", expected)


def _names_an_error(sentence: Sentence) -> bool:
    return bool(re.search(r"\b(raises|throws|crashes)\b", sentence.text))


def _spells(observed: Observation, wrong: str) -> bool:
    """Whether the result holds these words or numbers in a row, however it punctuates them."""
    parts = [part.lstrip("0") or "0" for part in re.findall(r"[^\W_]+", wrong)]
    pattern = r"(?<![^\W_])0*" + r"[\W_]+0*".join(map(re.escape, parts)) + r"(?![^\W_])"
    return (
        observed.kind == "returned" and len(parts) > 1 and bool(re.search(pattern, observed.text))
    )


def _splices(scenario: Scenario, value: Scalar) -> Iterator[tuple[tuple[int, ...], Scenario]]:
    shape = None
    if isinstance(value, str) and len(runs := re.findall(r"\d+|[A-Za-z]+|.", value)) > 2:
        kinds = (
            r"\d+" if r.isdigit() else "[A-Za-z]+" if r.isalpha() else re.escape(r) for r in runs
        )
        shape = re.compile("".join(kinds))
    for position, part in walk(scenario):
        if is_scalar(part) and type(part) is type(value):
            new: Value = value
            if shape and isinstance(part, str) and shape.search(part):
                new = shape.sub(lambda _: str(value), part, count=1)
            yield position, replaced(scenario, position, new)


def _confirmed(bench: Bench, seen: Pair, why: str, expected: Expectation) -> Iterator[Objection]:
    pair = bench.confirmed(seen.scenario)
    if pair and gist(pair.new) == gist(seen.new):
        outcome = f"{quoted(bench, pair.scenario)} {does(pair.new)}"
        yield Objection("goal", f"misses the goal: {outcome}{why}.", pair, expected=[expected])


def _of_documentation(bench: Bench, function: Function) -> Outcome:
    lab = bench.lab
    source, old_source = (
        lab.read(tree, function.path) for tree in (lab.case.patched, lab.case.base)
    )
    examples = lab.language.examples(lab.workspace, function, source)
    failing = _unmet(bench, lab.patched, examples)
    failing = _unmet(bench, lab.patched, [example for example, _ in failing])
    # One that fails on the base too may need a setting that only its own runner makes.
    on_base = dict(_unmet(bench, bench.base, [example for example, _ in failing]))
    findings = [
        Finding(
            layer="behavior",
            falsifier="examples",
            severity="medium",
            effect="review",
            path=function.path,
            line=example.line,
            message=f"An example of {function.name} should give {example.expected}, "
            f"and {does(observed)}.",
            cause=f"example:{function.key}",
            evidence={"input": "\n".join(example.script.steps), "after": described(observed)},
        )
        for example, observed in failing
        if example not in on_base
        or (example.expected.encode() not in old_source and observed.kind == "returned")
    ]
    return Outcome(findings=tuple(findings[:1]), measured={"examples": len(examples)})


def _unmet(
    bench: Bench, session: Session, examples: list[Example]
) -> list[tuple[Example, Observation]]:
    scripts = [example.script for example in examples]
    replays = session.call(scripts, tests=bench.tests, cpu_seconds=2) if scripts else []
    unmet = []
    for example, replay in zip(examples, replays, strict=True):
        last = step_of(replay, len(example.script.steps) - 1)
        is_clear = last.kind == "raised" or (last.kind == "returned" and last.literal)
        could_run = all(step.kind != "unusable" for step in replay.steps)
        if is_clear and could_run and not _meets(example, last):
            unmet.append((example, last))
    return unmet


def _meets(example: Example, last: Observation) -> bool:
    if example.kind == "raised":
        return last.kind == "raised" and last.type == example.expected
    # Sets and mappings are shown in an order of our own.
    return (
        last.kind == "returned"
        and sorted(last.text) == sorted(example.expected)
        and (last.text == example.expected or "{" in last.text)
    )
