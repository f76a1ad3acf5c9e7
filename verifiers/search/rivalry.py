"""Compares the patch with a fix known to be right, and with other attempts at its goal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from verifiers.acceptance import acceptance_candidates
from verifiers.languages.language import Expectation
from verifiers.languages.session import Replay, RunOptions, Session
from verifiers.search.bench import Bench
from verifiers.search.evidence import Objection, quoted
from verifiers.search.pairs import Pair, does, gist, step_of

_MOST_RIVALS, _MOST_TRIES = 8, 4


class Rivalry:
    def __init__(self, bench: Bench) -> None:
        self.bench, lab = bench, bench.lab
        self.reference = lab.on(lab.case.reference) if lab.case.reference else None
        self._tries: Counter[str] = Counter()

    @cached_property
    def rivals(self) -> list[Session]:
        lab = self.bench.lab
        trees = [tree for tree in lab.case.rivals[:_MOST_RIVALS] if tree != lab.case.patched]
        return list(filter(self._is_a_fix, map(lab.on, trees)))

    def _is_a_fix(self, rival: Session) -> bool:
        """A rival that fails the acceptance tests has no vote. One that lacks them keeps it."""
        results = rival.run(acceptance_candidates(self.bench.lab)[:20], RunOptions())
        return all(result.status != "failed" for result in results.values())

    def objections(self, pairs: Sequence[Pair]) -> Iterator[Objection]:
        scenarios = [pair.scenario for pair in pairs]
        voters = [([self.reference], self._by_reference)] if self.reference else []
        if pairs and self.rivals:
            voters.append((self.rivals, self._by_majority if self.rivals[1:] else self._by_one))
        for sessions, judge in voters:
            runs = zip(*(self.bench.run(session, scenarios) for session in sessions), strict=True)
            suspects = filter(
                None, (judge(pair, list(r)) for pair, r in zip(pairs, runs, strict=True))
            )
            for suspect in sorted(suspects, key=lambda each: len(str(each.pair.scenario))):
                if self._tries[suspect.kind] >= _MOST_TRIES:
                    continue
                self._tries[suspect.kind] += 1
                scenario = suspect.pair.scenario
                steady = self.bench.steady(
                    scenario, self.bench.base, self.bench.lab.patched, *sessions
                )
                if steady and (found := judge(Pair(scenario, *steady[:2]), steady[2:])):
                    self._tries[found.kind] = _MOST_TRIES
                    yield found

    def _by_reference(self, pair: Pair, others: list[Replay]) -> Objection | None:
        against = Pair(pair.scenario, others[0], pair.after)
        if against.step is None:
            return None
        right, new, old = against.old, against.new, step_of(pair.before, against.step)
        found = self._objection(pair, against, "the reference")
        if right.kind == "returned" and new.kind != "returned" and not new.deliberate:
            return replace(found, kind="reference returns")
        if right.kind == "returned" and gist(right) == gist(old):
            return replace(found, kind="reference and base agree")
        is_as_asked = any(
            (each.old.kind, each.old.type) == (old.kind, old.type) for each in self.bench.asked
        )
        if right.kind == "returned" and gist(new) == gist(old) and is_as_asked:
            return replace(found, kind="reference fixes more")
        return replace(found, kind="reference differs", effect="note")

    def _by_one(self, pair: Pair, others: list[Replay]) -> Objection | None:
        """One rival makes no majority. Where only it copes, the patch's score pays for that."""
        against = Pair(pair.scenario, others[0], pair.after)
        if not against.differs:
            return None
        found = replace(self._objection(pair, against, "its rival"), effect="note")
        fails = against.new.kind != "returned" and not against.new.deliberate
        is_worse = fails and against.old.kind == "returned"
        return replace(found, kind="rival returns", severity="medium") if is_worse else found

    def _by_majority(self, pair: Pair, others: list[Replay]) -> Objection | None:
        against = [Pair(pair.scenario, other, pair.after) for other in others]
        votes = Counter((each.step, gist(each.old)) for each in against if each.differs)
        for (step, result), count in votes.most_common(1):
            winner = next(each for each in against if (each.step, gist(each.old)) == (step, result))
            is_the_bases = result == gist(step_of(pair.before, winner.focus))
            is_majority = count > max(1, len(others) / 2) and winner.old.kind == "returned"
            if is_majority and (not is_the_bases or winner.new.kind != "returned"):
                return self._objection(pair, winner, f"{count} of {len(others)} rivals")
        return None

    def _objection(self, pair: Pair, against: Pair, who: str) -> Objection:
        step = against.focus
        scenario = pair.scenario[: step + 1]
        message = (
            f"differs from {who}: {quoted(self.bench, scenario)} "
            f"{does(against.new)}, and there {does(against.old)}."
        )
        before, after = (r._replace(steps=r.steps[: step + 1]) for r in (pair.before, pair.after))
        expected = [Expectation(step, against.old)]
        return Objection("rivals", message, Pair(scenario, before, after), expected=expected)
