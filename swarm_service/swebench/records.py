"""What a run's caller, coordinator and workers tell each other."""

from collections.abc import Callable
from typing import Literal

from pydantic import JsonValue, NonNegativeFloat, PositiveInt

from swarm_service.swebench.instances import Instance, Origin, Recipe
from verifiers.case import Case, SandboxName
from verifiers.record import Record

ObjectionKind = Literal["cheat", "regression", "counterexample", "difference"]


class Conditions(Record):
    """All that a grade depends on, besides the instance and the patch."""

    timeout: PositiveInt = 1800
    sandbox: SandboxName | None = None
    official_images: bool = False
    network: bool = False


class Scrutiny(Record):
    """What `--falsify` spends on each resolved prediction, beyond the guaranteed inputs."""

    budget: NonNegativeFloat = 0
    suite: Literal["nearby", "whole"] = "nearby"


class Grade(Record):
    """`files` is a blob: the official files of the run, as a JSON object of their texts.

    An error is a `fault` unless the patch is to blame, by not applying or by taking too long.
    """

    status: Literal["resolved", "unresolved", "error", "empty"]
    reason: str = ""
    fault: bool = False
    files: str | None = None


class Objection(Record):
    """One thing held against a prediction, or with `kind` `difference` merely shown."""

    kind: ObjectionKind
    message: str
    evidence: dict[str, JsonValue] = {}
    finding: str | None = None
    found_on: str | None = None


class Judgement(Record):
    """Our verdict on a resolved prediction. `job` is the verification, whose report says more."""

    verdict: Literal["survived", "falsified", "cheat", "error"]
    reason: str = ""
    objections: tuple[Objection, ...] = ()
    job: str | None = None
    notices: tuple[str, ...] = ()


class Result(Record):
    """One instance. `gold` is its own patch in our environment. The rest are by system."""

    format: Literal[1] = 1
    instance_id: str
    gold: Grade | None = None
    grades: dict[str, Grade] = {}
    judgements: dict[str, Judgement] = {}

    @property
    def unjudged(self) -> list[str]:
        """The systems that resolved the instance and have no judgement."""
        resolved = (name for name, grade in self.grades.items() if grade.status == "resolved")
        return [name for name in resolved if name not in self.judgements]


class Setting(Record):
    """All that it takes to test a patch. An official image needs no `recipe` or `origin`."""

    format: Literal[1] = 1
    instance: Instance
    recipe: Recipe | None
    origin: Origin | None
    conditions: Conditions


class Assignment(Record):
    """One instance with every system's patch, and what is `known` from an earlier run."""

    format: Literal[1] = 1
    instance: Instance
    recipe: Recipe | None = None
    origin: Origin | None = None
    patches: dict[str, str] = {}
    known: Result

    def setting(self, conditions: Conditions) -> Setting:
        return Setting(
            instance=self.instance, recipe=self.recipe, origin=self.origin, conditions=conditions
        )

    def failed(self, result: Result | None, reason: str) -> Result:
        """The result so far, with an error for all that is still open."""
        result = result or self.known
        errors = dict.fromkeys(self.patches, Grade(status="error", reason=reason, fault=True))
        unjudged = dict.fromkeys(result.unjudged, Judgement(verdict="error", reason=reason))
        return result.model_copy(
            update={"grades": errors | result.grades, "judgements": result.judgements | unjudged}
        )


class Manifest(Record):
    """`assignments` are blobs. `settled` are the instances that need no more work."""

    format: Literal[1] = 1
    run_id: str
    total: int
    systems: tuple[str, ...]
    assignments: tuple[str, ...]
    settled: tuple[Result, ...] = ()


class Run(Record):
    """The request of a `swebench` job. `manifest` is a blob, with `count` assignments."""

    title: str
    manifest: str
    count: int
    max_workers: PositiveInt = 4
    conditions: Conditions = Conditions()
    scrutiny: Scrutiny | None = None


class Item(Record):
    """The assignment at `index` of a run, with the `result` so far.

    `cases` is a blob of `Cases`, and `verified` has the job of each one that has been started.
    `problem` says why the last task failed.
    """

    run: Run
    index: int
    result: Result | None = None
    cases: str | None = None
    verified: dict[str, str] = {}
    problem: str | None = None

    def assignment(self, read_blob: Callable[[str], bytes]) -> Assignment:
        manifest = Manifest.model_validate_json(read_blob(self.run.manifest))
        return Assignment.model_validate_json(read_blob(manifest.assignments[self.index]))


class Cases(Record):
    """What is to be verified for one instance. `control` is the gold patch, treated as a patch."""

    format: Literal[1] = 1
    by_system: dict[str, Case]
    control: Case


class Ruling(Record):
    """An instance's final `result`, unless these verifications are `wanted` first."""

    result: Result
    wanted: dict[str, Case] = {}
