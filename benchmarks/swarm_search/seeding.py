"""Refactors that are wrong on rare inputs, made from the corpus's libraries.

The guaranteed shares stop nearly every labelled patch that a search can stop, which leaves nothing
to tell the arms apart. Each patch here is one mutant that the library's suite lets through, and
that few of many random variations of the tests' calls tell from the original.
"""

import json
from contextlib import ExitStack
from itertools import islice
from random import Random

from benchmarks.swarm_search.patches import Patch, Task, tasks, workspace_in
from verifiers import steps
from verifiers.killing import Hunter
from verifiers.lab import Lab
from verifiers.languages import languages
from verifiers.paths import is_test_file
from verifiers.search import survivors
from verifiers.search.bench import Bench
from verifiers.search.pairs import Pair
from verifiers.search.variation import Varier

# The other libraries' tests and calls are too slow to try so many mutants.
_LIBRARIES = ("inflection", "parse", "humanize", "idna")
_MOST_FUNCTIONS, _FEWEST_BRANCHES, _MUTANTS_PER_FUNCTION = 16, 2, 40
_PATCHES_PER_FUNCTION, _PATCHES_PER_LIBRARY = 2, 5
_VARIATIONS, _MOST_WITNESSES, _CHUNK = 4000, 12, 500
_OPTIONS = {"kind": "refactor", "goal": "Tidy the code up, with no change in behavior."}


def seeded(corpus, built, journals):
    libraries = {spec["package"]: Task(home, spec) for home, spec in tasks(corpus, built)}
    for library in _LIBRARIES:
        task, file = libraries[library], journals / f"seeded-{library}.json"
        if not file.exists():
            file.write_text(json.dumps(_rare_faults(task, journals)))
        for number, text in enumerate(json.loads(file.read_text()), 1):
            diff = journals / f"seeded-{library}-{number}.diff"
            diff.write_bytes(text.encode())
            facts = {"label": "bad", "kind": "seeded"}
            yield Patch(f"seeded-{library}/{number}", facts, task, diff, _OPTIONS, journals)


def _rare_faults(task, journals):
    with ExitStack() as stack:
        repo, random, diffs = task.clone(stack), Random(0), []
        lab = stack.enter_context(_whole_library(stack, task, repo, journals, random))
        hunter = Hunter(lab)
        for function in lab.functions:
            content = lab.read(lab.case.patched, function.path)
            every = [m for m in lab.language.mutants(lab.workspace, function, content) if m.unit]
            mutants = random.sample(every, min(len(every), _MUTANTS_PER_FUNCTION))
            killed = hunter.screen(mutants)
            alive = [mutant for mutant in mutants if mutant not in killed]
            rare = _rare(Bench(lab, [function]), alive, random)
            unnoticed = (each for each in rare if hunter.fate(each) == "survived")
            for mutant in islice(unnoticed, _PATCHES_PER_FUNCTION):
                lines = content.splitlines(keepends=True)
                lines[mutant.start - 1 : mutant.end] = [mutant.text.encode()]
                diffs.append(repo.diff({mutant.path: b"".join(lines)}).decode())
            if len(diffs) >= _PATCHES_PER_LIBRARY:
                break
        return diffs[:_PATCHES_PER_LIBRARY]


def _whole_library(stack, task, repo, journals, random):
    """A lab in which some of the library's functions count as new."""
    head, paths = repo.git("rev-parse", "HEAD"), repo.git("ls-files", "*.py").splitlines()
    emptied = repo.branch("emptied", {path: "" for path in paths if not is_test_file(path)})
    case = task.case(repo, emptied, head, {})
    case = case.model_copy(update={"base": case.patched, "submitted_base": case.patched})
    workspace = workspace_in(stack, repo, case, journals)
    python = languages()["python"]
    functions = [
        function
        for file in case.files
        for function in python.functions(
            workspace, file, b"", repo.repository.read(case.patched, file.path)
        )
        if function.branches >= _FEWEST_BRANCHES and not function.is_module_level
    ]
    chosen = tuple(random.sample(functions, min(len(functions), _MOST_FUNCTIONS)))
    change = steps.prepare(workspace).model_copy(update={"functions": chosen})
    surveys = (
        steps.survey_patch(workspace, change, "python")[0],
        steps.survey_base(workspace, change, "python"),
    )
    return Lab(workspace, change, python, surveys)


def _rare(bench, mutants, random):
    """The mutants that have a witness, but only a few."""
    if not mutants or not bench.seeds:
        return
    varier, session = Varier(bench.slots, bench.known_values, random), bench.lab.patched
    scenarios = [varier.vary(random.choice(bench.seeds).scenario) for _ in range(_VARIATIONS)]
    runs = list(zip(scenarios, bench.run(session, scenarios), strict=True))
    for mutant in mutants:
        place = bench.lab.change.place(mutant.path, mutant.line)
        reaching = [run for run in runs if place in run[1].reached]
        witnesses = []
        for start in range(0, len(reaching), _CHUNK):
            if len(witnesses) <= _MOST_WITNESSES:
                part = reaching[start : start + _CHUNK]
                replays = bench.run(session, [scenario for scenario, _ in part], mutant=mutant)
                pairs = zip(part, replays, strict=True)
                witnesses += [run for run, new in pairs if Pair(*run, new).differs]
        if 0 < len(witnesses) <= _MOST_WITNESSES and survivors.exposing(bench, mutant, witnesses):
            yield mutant
