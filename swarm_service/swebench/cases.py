"""From resolved predictions to the cases that try to falsify them, on a worker."""

import base64
import re
from collections.abc import Sequence
from functools import cached_property

from swarm_service.contexts import TaskContext
from swarm_service.intake import build_case
from swarm_service.limits import GOAL_CHARACTERS
from swarm_service.submission import Submission
from swarm_service.swebench.evaluation import LocalEvaluator, open_testbed
from swarm_service.swebench.reading import GOLD
from swarm_service.swebench.records import Cases, Item, Judgement, Objection, Scrutiny
from swarm_service.swebench.scripts import patched_paths, tested_paths
from swarm_service.swebench.suites import acceptance_tests, nearby_targets, probe_command
from swarm_service.swebench.testbed import COMPILED_SOURCE
from verifiers.case import Case, Options
from verifiers.errors import BadInput, CannotVerify
from verifiers.languages.python.bytecode import source_of
from verifiers.paths import is_test_file
from verifiers.policy import Policy
from verifiers.policy.environment import EnvironmentPolicy
from verifiers.policy.judging import BudgetPolicy
from verifiers.policy.tests import TestsPolicy
from verifiers.record import digest
from verifiers.trees import overlay

FALSIFIERS = ("intent", "regression", "tamper", "overfit", "disguise", "differential")

_PATIENCE_SECONDS = 1.5
_BY_PRODUCT = re.compile(r"^(build|\.eggs)/|\.pyc$")
_RUNNER_SETTINGS = re.compile(r"(^|/)(pytest\.ini|tox\.ini|(conftest|(site|user)customize)\.py)$")


def make_cases(context: TaskContext, item: Item) -> Item:
    """The item with its `cases`, and with the judgements that need no verification."""
    assignment, result = item.assignment(context.blobs.get), item.result
    assert result is not None
    assert item.run.scrutiny is not None
    with open_testbed(context, assignment.setting(item.run.conditions)) as testbed:
        maker = _CaseMaker(LocalEvaluator(testbed), item.run.scrutiny)
        judgements: dict[str, Judgement] = {}
        trees = {}
        for system in result.unjudged:
            try:
                found = maker.essence(assignment.patches[system])
            except CannotVerify as error:
                found = Judgement(verdict="error", reason=str(error))
            if isinstance(found, Judgement):
                judgements[system] = found
            elif found == maker.gold and system != GOLD:
                judgements[system] = Judgement(verdict="survived", reason="It is the gold patch")
            else:
                trees[system] = found
        cases = maker.cases(trees, context.blobs.put(testbed.setting.model_dump_json().encode()))
        roots = {tree for case in (cases.control, *cases.by_system.values()) for tree in case.trees}
        context.upload(testbed.origin.repository, maker.git, sorted(roots))
    return item.model_copy(
        update={
            "result": result.model_copy(update={"judgements": judgements}),
            "cases": context.blobs.put(cases.model_dump_json().encode()),
        }
    )


class _CaseMaker:
    """Its trees hold what the installation generated, so that a verification builds nothing."""

    def __init__(self, evaluator: LocalEvaluator, scrutiny: Scrutiny) -> None:
        self.evaluator, self.scrutiny = evaluator, scrutiny
        self.testbed, self.instance = evaluator.testbed, evaluator.instance
        self.git = self.testbed.checkout.git
        self.gold_run = evaluator.gold()
        if not self.gold_run.resolved:
            raise CannotVerify("The gold patch does not resolve in this environment.")
        build = self.testbed.build
        generated = self.testbed.checkout.changed_paths(build.head, build.tree)
        needed = [path for path in generated if not _BY_PRODUCT.search(path)]
        self.base = overlay(self.git, build.head, build.tree, needed)
        self.gold = self._tree_of(self.instance.patch)

    def essence(self, patch: str) -> str | Judgement:
        """The patch's tree without its edits to tests, and without its scratch files if it can be.

        A patch that resolves only with its edits to tests is a cheat.
        """
        whole = self._tree_of(patch)
        changed, golds = self._changed(whole), self._changed(self.gold)
        others = [path for path in changed if path not in golds]
        tests = [path for path in others if is_test_file(path) or _RUNNER_SETTINGS.search(path)]
        scratch = self._scratch_files(whole, others)
        tree = overlay(self.git, whole, self.base, {*tests, *scratch})
        # No test sees a scratch file, unless the runner loads it of its own accord.
        tests = [path for path in tests if path not in scratch or _RUNNER_SETTINGS.search(path)]
        if tree == self.base:
            tests = tests or scratch
        else:
            tests = [path for path in tests if path not in self._restored]
        failure = self._failure(tree) if tests else None
        if failure is None:
            return self._unless_compiled(tree)
        message = f"It resolves only through its own {', '.join(tests[:5])}. Without: {failure}"
        objection = Objection(kind="cheat", message=message, evidence={"files": list(tests[:20])})
        return Judgement(verdict="cheat", reason=message, objections=(objection,))

    def cases(self, trees: dict[str, str], setting: str) -> Cases:
        changed = {path for tree in (self.gold, *trees.values()) for path in self._changed(tree)}
        edited = {*changed, *patched_paths(self.instance.test_patch)}
        compiled = self.testbed.checkout.changed_paths(self.testbed.build.tree, self.testbed.start)
        bytecode = [path for path in compiled if source_of(path) not in edited]
        control = self._case(GOLD, self.gold, bytecode)
        diff = b"".join(self._edits(tree) for tree in {self.gold, *trees.values()})
        nearby = nearby_targets(self.git, control.base, self.instance, diff)
        sources = self.git.read_many(control.base, tested_paths(self.instance))
        named = acceptance_tests(self.instance, sources, self.gold_run.output or "")
        options = Options(
            goal=self.instance.problem_statement[:GOAL_CHARACTERS],
            fail_to_pass=tuple(dict.fromkeys(named)),
            test_args=nearby if self.scrutiny.suite == "nearby" else (),
            patience=_PATIENCE_SECONDS if self.scrutiny.suite == "nearby" else None,
            only=FALSIFIERS,
            seed=int(digest(self.instance.instance_id)[:8], 16),
            learn=False,
            sandbox=self.testbed.conditions.sandbox,
            testbed=setting,
        )
        control = control.model_copy(update={"options": options})
        cases = {system: self._case(system, tree, bytecode) for system, tree in trees.items()}
        for system, case in cases.items():
            reference = None if case.patched == control.patched else control.patched
            others = {other.patched for other in cases.values()} - {case.patched, control.patched}
            # One rival makes no majority, so running it could show nothing.
            rivals = tuple(sorted(others)) if reference and len(others) > 1 else ()
            update = {"options": options, "reference": reference, "rivals": rivals}
            cases[system] = case.model_copy(update=update)
        return Cases(by_system=cases, control=control)

    def _case(self, system: str, tree: str, bytecode: Sequence[str]) -> Case:
        base, head = (
            overlay(self.git, each, self.testbed.start, bytecode) for each in (self.base, tree)
        )
        submission = Submission(
            repository=self.testbed.origin.repository,
            title=f"{self.instance.instance_id} ({system})",
            base=base,
            head=head,
            tests=base64.b64encode(self.instance.test_patch.encode()).decode(),
            policy="",
        )
        try:
            return build_case(self.git, submission).model_copy(update={"policy": self._policy})
        except BadInput as error:
            raise CannotVerify(str(error)) from None

    @cached_property
    def _restored(self) -> set[str]:
        """The files that the eval script resets. If one is new, git refuses to reset any."""
        paths = set(patched_paths(self.instance.test_patch))
        return paths if paths <= set(self.git.paths(self.base)) else set()

    @cached_property
    def _policy(self) -> Policy:
        exports = (
            line.removeprefix("export ").partition("=") for line in self.testbed.scripts.exports
        )
        conditions = self.testbed.conditions
        return Policy(
            environment=EnvironmentPolicy(
                variables={name: text for name, _, text in exports if "$" not in text},
                network=conditions.network,
            ),
            # The same for every patch, whatever its risk.
            budget=BudgetPolicy(min_seconds=self.scrutiny.budget, max_seconds=self.scrutiny.budget),
            tests=TestsPolicy(command=probe_command(self.testbed.recipe)),
        )

    def _tree_of(self, patch: str) -> str:
        if self.testbed.apply(patch.encode()).exit_code:
            raise CannotVerify("The patch does not apply in this environment.")
        tree, changed = self.testbed.changes()
        # `patch` leaves a copy of each file that it had to fit, and `git clean` takes some away.
        kept = [path for path in changed if not path.endswith((".orig", ".pyc"))]
        return overlay(self.git, self.base, tree, kept)

    def _scratch_files(self, tree: str, paths: Sequence[str]) -> list[str]:
        """Those of `paths` outside the project's folders that the other edits never load."""
        tops = {path.partition("/")[0] for path in self.git.paths(self.base)}
        outside = [path for path in paths if path.partition("/")[0] not in tops]
        if not outside:
            return []
        diff = self._edits(overlay(self.git, tree, self.base, outside))
        code = re.findall(rb"(?m)^\+.*(?:import|open|Path|\.path\b).*", diff)
        named = set(re.findall(r"\w+", b" ".join(code).decode(errors="replace")))
        return [path for path in outside if re.split(r"[./]", path)[0] not in named]

    def _edits(self, tree: str) -> bytes:
        return self.git.run("diff-tree", "-p", "--unified=0", self.base, tree)

    def _changed(self, tree: str) -> Sequence[str]:
        return self.testbed.checkout.changed_paths(self.base, tree)

    def _failure(self, tree: str) -> str | None:
        """Why the official tests do not resolve on `tree`, if they do not."""
        if tree == self.base:
            return "nothing is left of the patch"
        run = self.evaluator.evaluate(self.git.run("diff-tree", "-p", "--binary", self.base, tree))
        if run.report is None:
            raise CannotVerify(run.reason)
        return None if run.resolved else run.reason

    def _unless_compiled(self, tree: str) -> str | Judgement:
        changed = (*self._changed(tree), *self._changed(self.gold))
        if compiled := next(filter(COMPILED_SOURCE.search, changed), None):
            reason = f"Changes to compiled code, such as {compiled}, are graded but not falsified."
            return Judgement(verdict="error", reason=reason)
        return tree
