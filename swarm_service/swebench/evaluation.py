"""Grading every system's patch for one instance, on a worker."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from swarm_service.contexts import TaskContext
from swarm_service.swebench import docker
from swarm_service.swebench.checkout import lease_checkout
from swarm_service.swebench.grading import APPLIED, END, NOT_APPLIED, START, official_report
from swarm_service.swebench.installers import Machine, SetupFailed
from swarm_service.swebench.records import Assignment, Conditions, Grade, Result, Setting
from swarm_service.swebench.scripts import official_script
from swarm_service.swebench.testbed import Testbed
from verifiers.case import SandboxName
from verifiers.record import Record, digest
from verifiers.sandbox.base import Completed

_TRIES = 2


class Evaluation(Record):
    """One patch's run. `report` is missing where the official harness writes none."""

    log: str
    output: str | None = None
    report: dict[str, Any] | None = None
    reason: str = ""
    fault: bool = False

    @property
    def resolved(self) -> bool:
        return bool(self.report and self.report["resolved"])


class _GoldRun(Record):
    """`bytecode` is the build's tree with what the run compiled."""

    evaluation: Evaluation
    bytecode: str


def grade(context: TaskContext, assignment: Assignment, conditions: Conditions) -> Result:
    """Grade the patches that have no known grade. The gold patch goes first, to check us."""
    known = assignment.known
    waiting = {
        name: patch for name, patch in assignment.patches.items() if name not in known.grades
    }
    if not waiting and known.gold:
        return known
    script = official_script(assignment.instance, assignment.recipe)

    def stored(evaluation: Evaluation) -> Grade:
        report = evaluation.report and {assignment.instance.instance_id: evaluation.report}
        files = {
            "run_instance.log": evaluation.log,
            "eval.sh": script,
            "test_output.txt": evaluation.output,
            "report.json": report and json.dumps(report, indent=4),
        }
        return Grade(
            status="resolved" if evaluation.resolved else "unresolved" if report else "error",
            reason=evaluation.reason,
            fault=evaluation.fault,
            files=context.blobs.put(json.dumps({k: v for k, v in files.items() if v}).encode()),
        )

    with _evaluator(context, assignment.setting(conditions)) as (gold, evaluate):
        grades = dict(known.grades)
        for name, patch in waiting.items():
            grades[name] = stored(_with_retry(evaluate, patch))
            context.log(f"{name}: {grades[name].status} {grades[name].reason}\n")
    return Result(instance_id=known.instance_id, gold=stored(gold), grades=grades)


def machine_of(context: TaskContext, name: SandboxName | None) -> Machine:
    sandbox = context.sandbox(name)
    return Machine(sandbox=sandbox, cache=context.cache, scratch=context.scratch, log=context.log)


@contextmanager
def open_testbed(context: TaskContext, setting: Setting) -> Iterator[Testbed]:
    origin = setting.origin
    assert origin is not None
    machine = machine_of(context, setting.conditions.sandbox)
    repository = context.repository(origin.repository, [origin.tree])
    with lease_checkout(context.scratch, origin.repository) as checkout:
        yield Testbed(machine, checkout, repository, setting)


class LocalEvaluator:
    """Patches that give the same files are run once."""

    def __init__(self, testbed: Testbed) -> None:
        self.testbed, self.instance = testbed, testbed.setting.instance
        self._outputs: dict[str, Completed] = {}

    def gold(self) -> Evaluation:
        """The gold patch's run, which is kept once it has resolved, with its bytecode."""
        testbed, instance = self.testbed, self.instance
        fresh: list[Evaluation] = []

        def keep(folder: Path) -> None:
            fresh.append(self.evaluate(instance.patch))
            bytecode = testbed.checkout.snapshot_bytecode(folder / "objects")
            run = _GoldRun(evaluation=fresh[0], bytecode=bytecode)
            (folder / "gold.json").write_text(run.model_dump_json())

        name = digest(testbed.name, instance, testbed.scripts.test, testbed.conditions)
        folder = testbed.machine.entry("gold", name, keep)
        kept = _GoldRun.model_validate_json((folder / "gold.json").read_bytes())
        testbed.use_bytecode(kept.bytecode, folder / "objects")
        if fresh or kept.evaluation.resolved:
            return kept.evaluation
        return self.evaluate(instance.patch)

    def evaluate(self, patch: str | bytes) -> Evaluation:
        applied = self.testbed.apply(patch.encode() if isinstance(patch, str) else patch)
        if applied.exit_code:
            return _not_applied(applied)
        tree, changed = self.testbed.changes()
        run = self._outputs.get(tree) or self.testbed.test(changed)
        evaluation = _graded(self.testbed.setting, applied, run)
        self._outputs[tree] = run
        if left_out := self.testbed.environment.left_out:
            note = f"These pins could not be installed: {' '.join(left_out)}\n"
            return evaluation.model_copy(update={"log": note + evaluation.log})
        return evaluation


@contextmanager
def _evaluator(
    context: TaskContext, setting: Setting
) -> Iterator[tuple[Evaluation, Callable[[str], Evaluation]]]:
    """The gold patch's run, and a way to run the others."""
    instance = setting.instance

    def in_image(patch: str) -> Evaluation:
        with docker.container(instance, setting.conditions) as container:
            if (applied := container.apply(patch)).exit_code:
                return _not_applied(applied)
            run = container.test(official_script(instance, setting.recipe))
        if END not in run.output and not run.exceeded:
            raise SetupFailed("The container", run)
        return _graded(setting, applied, run)

    with ExitStack() as stack:
        if setting.conditions.official_images:
            gold, evaluate = in_image(instance.patch), in_image
        else:
            local = LocalEvaluator(stack.enter_context(open_testbed(context, setting)))
            gold, evaluate = local.gold(), local.evaluate
        yield gold, lambda patch: gold if patch == instance.patch else evaluate(patch)


def _with_retry(evaluate: Callable[[str], Evaluation], patch: str) -> Evaluation:
    """A fault in one patch's run is that patch's error, and does not cost the others theirs."""
    log = ""
    for _ in range(_TRIES):
        try:
            return evaluate(patch)
        except SetupFailed as error:
            log += f"{error}\n"
            reason = str(error).partition("\n")[0].removesuffix(":")
    return Evaluation(log=log, reason=reason, fault=True)


def _not_applied(applied: Completed) -> Evaluation:
    if NOT_APPLIED not in applied.output:
        raise SetupFailed("Applying the patch", applied)
    return Evaluation(log=applied.output, reason="The patch does not apply")


def _graded(setting: Setting, applied: Completed, run: Completed) -> Evaluation:
    instance, conditions = setting.instance, setting.conditions
    if run.exceeded == "time":
        reason = f"Test timed out after {conditions.timeout} seconds"
        output = f"{run.output}\n\nTimeout error: {conditions.timeout} seconds exceeded."
        return Evaluation(log=f"{applied.output}{reason}.\n", output=output, reason=reason)
    report = official_report(instance, run.output)
    unusable = run.exceeded or START not in run.output or report["infra_failure"]
    if APPLIED not in applied.output or (unusable and not report["resolved"]):
        raise SetupFailed("Running the tests", run)
    result = f"Result for {instance.instance_id}: resolved: {report['resolved']}\n"
    return Evaluation(
        log=applied.output + result, output=run.output, report=report, reason=_failures(report)
    )


def _failures(report: dict[str, Any]) -> str:
    if "tests_status" not in report:
        return "The log shows no usable run of the tests"
    failed = [test for kind in report["tests_status"].values() for test in kind["failure"]]
    more = f" and {len(failed) - 1} more" if len(failed) > 1 else ""
    return f"{failed[0][:200]}{more} did not pass" if failed else ""
