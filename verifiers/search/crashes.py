"""Crashes, hangs and broken type contracts that the base doesn't have."""

from verifiers.languages.language import Expectation
from verifiers.languages.session import Observation
from verifiers.search.annotations import is_broken_by
from verifiers.search.bench import Bench
from verifiers.search.evidence import Objection, quoted
from verifiers.search.pairs import Pair, described, is_projects_own
from verifiers.search.slots import callee_of
from verifiers.values import to_text

# What a container answers when an earlier, intended change left it with other contents.
_ABSENCE = {"builtins.LookupError", "builtins.StopIteration"}
_VOID = ("NaN", "undefined", "[object Object]")
_NEVER_MEANT = {"NameError", "UnboundLocalError", "ReferenceError"}


def crash(bench: Bench, pair: Pair) -> Objection | None:
    old, new = pair.old, pair.new
    if new.kind == "returned" or new.kind == "unusable":
        return None
    is_new = old.kind != "unusable" or _is_on_an_added_line(bench, new)
    if new.type in _NEVER_MEANT and new.path and old.type != new.type and is_new:
        return _objection(bench, pair, f"crash {new.type}", "", expects_base=old.kind == "returned")
    if not pair.differs or old.kind != "returned" or _is_meant(bench, pair):
        return None
    return _objection(bench, pair, f"crash {new.type or new.kind}", ", where the base returns")


def _is_meant(bench: Bench, pair: Pair) -> bool:
    new = pair.new
    if new.kind != "raised":
        return False
    if any(each.new.kind == "raised" and each.new.type == new.type for each in bench.asked):
        return True
    if pair.has_history and not _ABSENCE.isdisjoint(new.family):
        return True
    if not new.deliberate:
        return False
    callee = callee_of(pair.scenario[pair.focus])
    is_expected = any(
        observed.kind == "raised" and observed.type == new.type and callee_of(step) == callee
        for _, each in bench.baseline
        for step, observed in zip(each.scenario, each.after.steps, strict=False)
    )
    return (
        is_projects_own(new)
        or is_expected
        or bench.goal.names(new.type)
        or _is_on_an_added_line(bench, new)
    )


def _is_on_an_added_line(bench: Bench, error: Observation) -> bool:
    return any(f.path == error.path and error.line in f.added_lines for f in bench.lab.case.files)


def void_result(bench: Bench, pair: Pair) -> Objection | None:
    """Where other languages raise, JavaScript computes on with NaN or undefined."""

    def voids(each: Pair) -> set[str]:
        if not each.differs or not each.old.kind == each.new.kind == "returned":
            return set()
        known = each.old.text + to_text(each.scenario)
        return {word for word in _VOID if word in each.new.text and word not in known}

    words = voids(pair) if bench.lab.language.coerces else set()
    if not words or any(map(voids, bench.asked)) or any(map(bench.goal.names, words)):
        return None
    # A function that already answers so for input that it refuses may refuse more.
    if any(each.new.text == pair.new.text for _, each in bench.baseline):
        return None
    call = quoted(bench, pair.scenario[: pair.focus + 1])
    message = (
        f"fails anew: {call} gives {pair.new.text[:80]}, and on the base {pair.old.text[:80]}."
    )
    return Objection("void result", message, pair)


def leaked_error(bench: Bench, pair: Pair) -> Objection | None:
    """Callers catch the project's own error, and now get one that they have never heard of."""
    old, new = pair.old, pair.new
    if (old.kind, new.kind) != ("raised", "raised") or not pair.differs:
        return None
    if not (old.deliberate and is_projects_own(old)) or is_projects_own(new):
        return None
    if bench.goal.names(new.type) or any(each.new.type == new.type for each in bench.asked):
        return None
    return _objection(bench, pair, f"crash {new.type}", f", where the base raises {old.type}")


def broken_contract(bench: Bench, pair: Pair) -> Objection | None:
    step, old, new = pair.scenario[pair.focus], pair.old, pair.new
    returns = bench.slots.signature(step).returns
    is_constructor = returns == ["literal", [None]]
    if new.kind != "returned" or is_constructor or not is_broken_by(returns, new):
        return None
    if old.kind == "returned" and is_broken_by(returns, old):
        return None
    # A method's name may stand for several, and an annotation that tests break is just wrong.
    for _, each in bench.baseline:
        for other, observed in zip(each.scenario, each.after.steps, strict=False):
            is_same = callee_of(other) == callee_of(step) and observed.kind == "returned"
            if is_same and is_broken_by(returns, observed):
                return None
    message = f"breaks a declared result type: {quoted(bench, pair.scenario)} gives {new.type}."
    expected = None if old.kind == "returned" else [Expectation(pair.focus, unlike=new)]
    return Objection("type contract", message, pair, expected=expected)


def _objection(
    bench: Bench, pair: Pair, kind: str, contrast: str, *, expects_base: bool = True
) -> Objection:
    outcome = described(pair.new._replace(text=""))
    message = f"fails anew: {quoted(bench, pair.scenario[: pair.focus + 1])} {outcome}{contrast}."
    return Objection(
        kind, message, pair, expected=None if expects_base else [Expectation(pair.focus)]
    )
