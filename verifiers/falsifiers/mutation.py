"""Tries to show that the changed lines can be broken without any test noticing."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import cycle
from random import Random

from verifiers.change import Function
from verifiers.errors import CannotVerify
from verifiers.findings import Finding, MutantTally, Outcome, Unmeasured, unmeasured
from verifiers.killing import Hunter
from verifiers.lab import Lab
from verifiers.languages.language import JudgedMutant
from verifiers.languages.session import Mutant, Unsupported
from verifiers.leads import Lead
from verifiers.member import Member
from verifiers.search import survivors
from verifiers.search.bench import Bench
from verifiers.search.evidence import publish_input
from verifiers.search.variation import Varier
from verifiers.trial import Trial

# A sample of this size gives the score to within about 0.1.
_MOST_MUTANTS, _MOST_NEEDING_AN_IMPORT = 80, 8
_VARIATIONS, _MOST_SHOWN = 400, 20


def run(trial: Trial) -> Outcome:
    return trial.in_each_lab(partial(_measure, trial))


def _measure(trial: Trial, lab: Lab, functions: list[Function]) -> Outcome:
    member = trial.member
    judged = None if member.shard else lab.language.judged_mutants(lab.workspace, lab.case.patched)
    if judged is not None:
        return _of_other_tool(judged)
    mutants = _sample(trial, lab, functions)
    if not mutants:
        return unmeasured(lab.language.name, "the changed lines have nothing to mutate")
    hunter, deadline = Hunter(lab), time.monotonic() + member.seconds
    fates: dict[str, list[Mutant]] = defaultdict(list, killed=hunter.screen(mutants))
    for mutant in [each for each in mutants if each not in fates["killed"]]:
        if time.monotonic() > deadline:
            raise CannotVerify("mutation ran out of time; raise verification.tests.timeoutSeconds")
        fates[hunter.fate(mutant)].append(mutant)
    killed, alive = len(fates["killed"]), fates["survived"]
    findings = {id(m): survivors.survivor(m) for m in alive}
    findings |= {
        id(m): survivors.survivor(m, "No test runs this line.") for m in fates["unreached"]
    }
    wanted = max(lab.case.policy.mutation.warn_below, lab.case.policy.mutation.fail_below)
    # With a score that passes anyway, the other members' inputs can do this work later.
    if alive and killed < wanted * (killed + len(findings)):
        with suppress(Unsupported):
            _examine(trial, Bench(lab, functions), alive, findings)
    for mutant in alive:
        if id(mutant) not in findings or "test" not in findings[id(mutant)].evidence:
            trial.exchange.publish(_lead(mutant))
    return Outcome(
        findings=tuple(_one_for_each_unreached_line(list(findings.values())))[
            : _MOST_SHOWN // member.shards
        ],
        measured={"mutants": killed + len(findings)},
        unmeasured=tuple(
            Unmeasured(subject=f"{m.path}:{m.start}", reason="a mutant's tests gave no answer")
            for m in fates["unknown"]
        ),
        mutants=MutantTally(
            tried=killed + len(findings),
            killed=killed,
            equivalent=len(alive) + len(fates["unreached"]) - len(findings),
        ),
    )


def _sample(trial: Trial, lab: Lab, functions: list[Function]) -> list[Mutant]:
    member, random = trial.member, Random(trial.member.seed)
    every = [
        mutant
        for function in _part_of(functions, member)
        for mutant in lab.language.mutants(
            lab.workspace, function, lab.read(lab.case.patched, function.path)
        )
    ]
    warm, cold = ([m for m in every if (m.unit is None) == kind] for kind in (False, True))
    chosen = random.sample(warm, min(len(warm), _MOST_MUTANTS))
    # Each of these can cost a run of the whole suite, so a statement gets just one.
    cold = list({(m.path, m.line): m for m in random.sample(cold, len(cold))}.values())
    chosen += random.sample(cold, min(len(cold), _MOST_NEEDING_AN_IMPORT))
    return sorted(chosen, key=lambda mutant: (mutant.path, mutant.line, mutant.text))


def _part_of(functions: list[Function], member: Member) -> Iterator[Function]:
    """Shards take the changed lines in turn, so that one large function is spread too."""
    turns = cycle(range(member.shards))
    for function in functions:
        if lines := tuple(n for n in function.changed_lines if next(turns) == member.shard):
            yield function.model_copy(update={"changed_lines": lines})


def _examine(trial: Trial, bench: Bench, alive: list[Mutant], findings: dict[int, Finding]) -> None:
    """Give each survivor an input that exposes it, and drop those that no input does."""
    random = Random(trial.member.seed)
    varier, seeds = Varier(bench.slots, bench.known_values, random), bench.seeds
    scenarios = [seed.scenario for seed in seeds[:100]]
    scenarios += [varier.vary(random.choice(seeds).scenario) for _ in range(_VARIATIONS) if seeds]
    runs = list(zip(scenarios, bench.run(bench.lab.patched, scenarios), strict=True))
    runs = [run for run in runs if all(step.kind != "hung" for step in run[1].steps)]
    for mutant in alive:
        inputs = survivors.reaching(bench, mutant, runs)
        if pair := survivors.exposing(bench, mutant, inputs):
            findings[id(mutant)] = survivors.survivor(mutant, exposed=(bench, pair))
            publish_input(trial, bench, pair.scenario, pair.before)
        elif survivors.could_tell(bench, mutant, inputs):
            del findings[id(mutant)]


def _lead(mutant: Mutant) -> Lead:
    return Lead(
        kind="survivor",
        source="mutation",
        function=mutant.function,
        line=mutant.line,
        summary=f"no test notices: {mutant.after[:100]}",
        data=mutant.model_dump(mode="json"),
    )


def _one_for_each_unreached_line(findings: list[Finding]) -> Iterator[Finding]:
    yield from {(each.path, each.line, each.message): each for each in findings}.values()


def _of_other_tool(mutants: list[JudgedMutant]) -> Outcome:
    findings = [
        Finding(
            layer="regression",
            falsifier="mutation",
            severity="low",
            effect="note",
            path=mutant.path,
            line=mutant.line,
            message=f"No test notices this change: {mutant.description}",
            cause=f"mutant:{mutant.path}:{mutant.line}:{mutant.description}",
        )
        for mutant in mutants
        if not mutant.killed
    ]
    return Outcome(
        findings=tuple(findings[:_MOST_SHOWN]),
        measured={"mutants": len(mutants)},
        mutants=MutantTally(tried=len(mutants), killed=len(mutants) - len(findings)),
    )
