"""The caller's side of a run: what is left to do, sending it, and keeping what comes back."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from swarm_service.client import Client
from swarm_service.swebench.clones import Unavailable
from swarm_service.swebench.files import Kept, RunFiles
from swarm_service.swebench.instances import Instance, Recipe
from swarm_service.swebench.parsers import parser_name
from swarm_service.swebench.reading import System
from swarm_service.swebench.recipes import Recipes
from swarm_service.swebench.records import (
    Assignment,
    Conditions,
    Grade,
    Manifest,
    Result,
    Run,
    Scrutiny,
)
from verifiers.git import Repository
from verifiers.record import digest


@dataclass
class Session:
    instances: Sequence[Instance]
    systems: Sequence[System]
    recipes: Recipes
    files: RunFiles
    conditions: Conditions
    scrutiny: Scrutiny | None

    settled: list[Result] = field(default_factory=list)
    assignments: list[Assignment] = field(default_factory=list)
    _keys: dict[str, dict[str, str]] = field(default_factory=dict)
    _written: set[tuple[str, str]] = field(default_factory=set)
    _clones: dict[str, Repository] = field(default_factory=dict)
    _unavailable: list[Result] = field(default_factory=list)

    def plan(self) -> None:
        """Sort the instances into `settled` and `assignments`. It changes no file of the run."""
        # Neighbours in this order share an environment and most of their files.
        for instance in sorted(self.instances, key=lambda each: (each.repo, each.version)):
            name = instance.instance_id
            given = {each.name: each.patches[name] for each in self.systems if name in each.patches}
            empty = {system: Grade(status="empty") for system in given if not given[system]}
            assignment = Assignment(
                instance=instance,
                patches={system: patch for system, patch in given.items() if patch},
                known=Result(instance_id=name, grades=empty),
            )
            if assignment.patches:
                self._plan(assignment)
            elif empty:
                self.settled.append(assignment.known)

    def submit(self, client: Client, max_workers: int) -> tuple[str, Manifest]:
        """The job's id. An unfinished job of the same run is cancelled."""
        self._forget_what_changed()
        for result in self._unavailable:
            self.keep(client, result)
        trees = defaultdict(list)
        for origin in filter(None, (each.origin for each in self.assignments)):
            trees[origin.repository].append(origin.tree)
        for repository, wanted in trees.items():
            client.upload(repository, self._clones[repository], list(dict.fromkeys(wanted)))
        manifest = Manifest(
            run_id=self.files.run_id,
            total=len(self.instances),
            systems=tuple(system.name for system in self.systems),
            assignments=tuple(
                client.put_blob(each.model_dump_json().encode()) for each in self.assignments
            ),
            settled=tuple(self.settled),
        )
        run = Run(
            title=self.files.run_id,
            manifest=client.put_blob(manifest.model_dump_json().encode()),
            count=len(self.assignments),
            max_workers=max_workers,
            conditions=self.conditions,
            scrutiny=self.scrutiny,
        )
        names = [instance.instance_id for instance in self.instances]
        series = digest(str(self.files.folder.absolute()), manifest.systems, names)[:16]
        request = run.model_dump(mode="json")
        job = client.submit(
            "swebench", request, repository="swebench", priority="low", series=series
        )
        return job["id"], manifest

    def keep(self, client: Client, result: Result) -> None:
        """Write an instance's files, as soon as its grades or its judgements are there."""
        name, keys = result.instance_id, self._keys.get(result.instance_id, {})
        for system in self.systems:
            if not system.patches.get(name):
                continue
            grade = result.grades[system.name]
            if (name, system.name) not in self._written:
                patch = {"patch.diff": system.patches[name]}
                self.files.write(system, name, _files_of(client, grade) | patch)
                self._written.add((name, system.name))
                if result.gold and result.gold.status != "resolved":
                    self.files.write_gold(name, _files_of(client, result.gold))
            kept = Kept(
                key=keys.get(system.name, ""),
                grade=grade,
                gold=result.gold,
                judgement_key=self._judgement_key(keys),
                judgement=result.judgements.get(system.name),
            )
            self.files.keep(system, name, kept)

    def _plan(self, assignment: Assignment) -> None:
        instance = assignment.instance
        parser_name(instance)
        runs_here = self.scrutiny or not self.conditions.official_images
        try:
            recipe = (
                self.recipes.recipe(instance) if runs_here or not instance.eval_script else None
            )
            known = self._known(assignment, recipe)
            assignment = assignment.model_copy(update={"recipe": recipe, "known": known})
            is_graded = assignment.patches.keys() <= known.grades.keys()
            if is_graded and not (self.scrutiny and known.unjudged):
                self.settled.append(known)
                return
            if runs_here:
                clone, origin = self.recipes.clones.origin(instance)
                self._clones[origin.repository] = clone
                assignment = assignment.model_copy(update={"origin": origin})
            self.assignments.append(assignment)
        except Unavailable as error:
            self._unavailable.append(assignment.failed(None, str(error)))
            self.settled.append(self._unavailable[-1])

    def _known(self, assignment: Assignment, recipe: Recipe | None) -> Result:
        name = assignment.instance.instance_id
        setting = digest(assignment.instance, recipe, self.conditions)
        keys = {system: digest(setting, patch) for system, patch in assignment.patches.items()}
        self._keys[name] = keys
        grades, judgements, gold = dict(assignment.known.grades), {}, None
        for system in (each for each in self.systems if each.name in keys):
            kept = self.files.kept(system, name, keys[system.name])
            # Where gold failed, the environment may be why this did, and may be mended by now.
            if not kept or not kept.gold or kept.gold.status != "resolved":
                continue
            grades[system.name], gold = kept.grade, kept.gold
            self._written.add((name, system.name))
            is_current = kept.judgement_key == self._judgement_key(keys)
            if is_current and kept.judgement and kept.judgement.verdict != "error":
                judgements[system.name] = kept.judgement
        known = Result(instance_id=name, gold=gold, grades=grades, judgements=judgements)
        # An instance's systems are judged together, each against the others' counterexamples.
        is_whole = keys.keys() <= grades.keys() and not known.unjudged
        return known if is_whole else known.model_copy(update={"judgements": {}})

    def _judgement_key(self, keys: Mapping[str, str]) -> str:
        return digest(sorted(keys.items()), self.scrutiny)

    def _forget_what_changed(self) -> None:
        """No report of an earlier patch may outlive a run that is stopped halfway."""
        for system in self.systems:
            for name in (instance.instance_id for instance in self.instances):
                if name in system.patches and (name, system.name) not in self._written:
                    self.files.forget(system, name)


def _files_of(client: Client, grade: Grade) -> dict[str, str]:
    if grade.files is None:
        return {"run_instance.log": f"{grade.reason}\n"}
    files: dict[str, str] = json.loads(client.get_blob(grade.files))
    return files
