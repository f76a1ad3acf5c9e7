"""Tries to show that the patch differs from the base where nothing asks for a change."""

from functools import partial

from pydantic import ValidationError

from verifiers.findings import Finding, Outcome, combined
from verifiers.languages.session import Mutant
from verifiers.search import crashes, survivors
from verifiers.search.bench import Bench, on_each_bench
from verifiers.search.collateral import Collateral, under_refactor
from verifiers.search.evidence import Objection, quoted
from verifiers.search.exploring import Explorer
from verifiers.search.laws import Laws
from verifiers.search.pairs import Pair, does
from verifiers.search.rivalry import Rivalry
from verifiers.search.varied_tests import against_reference
from verifiers.search.watching import Watch
from verifiers.trial import Trial
from verifiers.values import to_text

_BATCHES, _MOST_SHOWN, _MOST_SURVIVORS = 3, 3, 8


def run(trial: Trial) -> Outcome:
    outcome = on_each_bench(trial, partial(_search, trial))
    labs = trial.labs if trial.member.guaranteed else []
    return combined([outcome, *(against_reference(trial, lab) for lab in labs)])


def _search(trial: Trial, bench: Bench) -> Outcome:
    explorer, collateral, rivalry = Explorer(trial, bench), Collateral(bench), Rivalry(bench)
    watch = Watch(
        explorer,
        [
            partial(crashes.crash, bench),
            partial(crashes.leaked_error, bench),
            partial(under_refactor, bench),
            collateral.beside_an_error,
            collateral.without_the_option,
            collateral.lets_in_a_refused_value,
            collateral.changes_the_type,
        ],
    )
    seen: list[Pair] = []
    share = _BATCHES + min(len(bench.functions) // 2, 3)
    for pairs in explorer.batches(share, [pair for _, pair in bench.baseline]):
        if pairs is not explorer.remembered:
            watch.look_around(pairs)
        seen += pairs if len(seen) < 2000 else []
        watch.look_at(pairs)
        for objection in rivalry.objections(pairs):
            watch.add(objection)
    # Laws are tried on the first calls only, where those of leads must not push out the seed's.
    led = set(map(id, explorer.led))
    own = [pair for pair in seen if id(pair) not in led]
    differing = [pair for pair in own if pair.differs]
    from_every_batch = differing[:: len(differing) // 60 + 1]
    calls = [*from_every_batch, *explorer.representatives, *own, *explorer.led]
    for objection in () if explorer.is_settled else Laws(bench).broken(calls):
        watch.add(objection)
    if trial.member.guaranteed and not watch.has_objected:
        _show_differences(watch, differing)
    return Outcome(
        findings=(*watch.findings.values(), *_exposed_survivors(explorer, seen)),
        measured={"inputs": len(seen) and bench.runs},
        unmeasured=watch.gaps(),
        exhausted=explorer.exhausted,
    )


def _show_differences(watch: Watch, differing: list[Pair]) -> None:
    """Every fix differs from its base, so these are for the reader to judge."""
    bench = watch.bench
    asked = {id(pair) for pair in bench.asked}
    kinds: dict[object, Pair] = {}
    for found in sorted(differing, key=lambda each: len(to_text(each.scenario))):
        if id(found) not in asked:
            kinds.setdefault((found.old.kind, found.new.kind), found)
    for suspect in list(kinds.values())[:_MOST_SHOWN]:
        pair = bench.confirmed(suspect.scenario[: suspect.focus + 1])
        if pair and pair.differs:
            message = (
                f"also changes {quoted(bench, pair.scenario)}: it {does(pair.new)}, "
                f"and on the base {does(pair.old)}."
            )
            watch.add(Objection(f"{pair.old.kind} to {pair.new.kind}", message, pair, "note"))


def _exposed_survivors(explorer: Explorer, seen: list[Pair]) -> list[Finding]:
    bench, found = explorer.bench, []
    # The guaranteed share has already tried the common inputs on them.
    is_first = explorer.trial.member.guaranteed
    pairs = (*explorer.representatives, *seen) if is_first else explorer.pioneers
    runs = [(pair.scenario, pair.after) for pair in pairs]
    for lead in () if explorer.is_settled else explorer.survivors[:_MOST_SURVIVORS]:
        try:
            mutant = Mutant.model_validate(lead.data)
        except ValidationError:
            continue
        inputs = survivors.reaching(bench, mutant, runs) if mutant.unit else ()
        if pair := survivors.exposing(bench, mutant, inputs):
            finding = survivors.survivor(mutant, exposed=(bench, pair))
            found.append(finding.model_copy(update={"steered_by": (lead.id,)}))
    return found
