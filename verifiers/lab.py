"""The trees of one verification in one language, each with a session on demand."""

from collections.abc import Sequence, Set
from functools import cached_property
from pathlib import Path
from typing import Self

from verifiers import cache
from verifiers.change import Change, Function
from verifiers.git import GitError
from verifiers.languages.language import Language
from verifiers.languages.session import RunOptions, Session
from verifiers.record import digest
from verifiers.survey import Rerun, Survey, TestResult, merge_shards
from verifiers.testids import file_of, files_of
from verifiers.trees import overlay, with_contents
from verifiers.workspace import Workspace


class Lab:
    def __init__(
        self,
        workspace: Workspace,
        change: Change,
        language: Language,
        surveys: Sequence[Survey] = (),
    ) -> None:
        self.workspace, self.change, self.language = workspace, change, language
        self.case = workspace.case
        self._surveys = [survey for survey in surveys if survey.language == language.name]
        self._sessions: dict[tuple[str, str], Session] = {}
        self._contents: dict[tuple[str, str], bytes] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> float:
        """Hand back the sessions, and give the CPU seconds spent in them."""
        sessions, self._sessions = self._sessions.values(), {}
        for session in sessions:
            session.close()
        return sum(session.cpu_seconds for session in sessions)

    def on(self, tree: str, installed: str | None = None) -> Session:
        """A session on `tree`, in the environment of the tree `installed`, or else its own."""
        key = (tree, installed or tree)
        if key not in self._sessions:
            self._sessions[key] = self.language.session(self.workspace, self.change, *key)
        return self._sessions[key]

    @property
    def base(self) -> Session:
        return self.on(self.case.base)

    @property
    def patched(self) -> Session:
        return self.on(self.case.patched)

    @property
    def trusted(self) -> Session:
        """The patch's code under the base's tests and test configuration."""
        return self.on(self.trusted_tree, self.case.patched)

    @property
    def challenged(self) -> Session:
        """The base's code under the patch's tests and test configuration."""
        return self.on(self._challenged_tree, self.case.base)

    @cached_property
    def trusted_tree(self) -> str:
        return self._with_tests(self.case.patched, self.case.base)

    @cached_property
    def _challenged_tree(self) -> str:
        return self._with_tests(self.case.base, self.case.patched)

    def _with_tests(self, code: str, tests: str) -> str:
        repository, change = self.workspace.repository, self.change
        inline = {
            path: self.language.with_tests(path, self.read(code, path), self.read(tests, path))
            for path in change.inline_tests
        }
        tree = overlay(repository, code, tests, {*change.test_files, *change.test_configuration})
        return with_contents(repository, tree, inline)

    def trusted_survey(self, base_tests: Sequence[str], left_out: Set[str] = frozenset()) -> Rerun:
        """The base's tests that the patch's edits to tests could alter, run on the patch's code.

        A machine works this out once for a verification.
        """

        def write(folder: Path) -> None:
            affected = self._affected_by_test_edits(base_tests)
            tests = [
                test
                for test in base_tests
                if test not in left_out and (affected is None or file_of(test) in affected)
            ]
            rerun = Rerun(asked=tuple(tests))
            if tests:
                listed = self.trusted.collect(None if affected is None else files_of(tests)).tests
                results = self.trusted.run([t for t in listed if t not in left_out], RunOptions())
                rerun = Rerun(asked=tuple(tests), listed=listed, results=results)
            (folder / "rerun.json").write_text(rerun.model_dump_json())

        change = self.change
        if not (change.test_files or change.inline_tests or change.test_configuration):
            return Rerun()
        name = digest(self.language.name, sorted(left_out))[:16]
        folder = cache.entry(self.workspace.scratch, "trusted", name, write, user=None)
        return Rerun.model_validate_json((folder / "rerun.json").read_bytes())

    def _affected_by_test_edits(self, base_tests: Sequence[str]) -> set[str] | None:
        """Test files, or None for all."""
        change, repository = self.change, self.workspace.repository
        if change.test_configuration:
            return None
        affected = {*change.test_files, *change.inline_tests} & set(files_of(base_tests))
        stems = [f"-e{path.rpartition('/')[2].rpartition('.')[0]}" for path in affected]
        try:
            users = stems and repository.text("grep", "-zlwF", *stems, self.case.base)
        except GitError:
            users = ""
        return affected | {entry.partition(":")[2] for entry in str(users or "").split("\0")}

    @property
    def functions(self) -> list[Function]:
        return [f for f in self.change.functions if f.language == self.language.name]

    def read(self, tree: str, path: str) -> bytes:
        """A file's content, which is empty if the tree lacks it."""
        if (tree, path) not in self._contents:
            self._contents[tree, path] = self.workspace.repository.read(tree, path) or b""
        return self._contents[tree, path]

    def test_source(self, tree: str, test: str) -> tuple[int, str] | None:
        return self.language.test_source(self.read(tree, test.partition("::")[0]), test)

    @cached_property
    def base_survey(self) -> Survey:
        return merge_shards(survey for survey in self._surveys if survey.side == "base")

    @cached_property
    def patch_survey(self) -> Survey:
        return merge_shards(survey for survey in self._surveys if survey.side == "patch")

    def run_key(self, tree: str, *more: object) -> str:
        """Names a run of `tree` by all that could change its results."""
        policy, options = self.case.policy, self.case.options
        return digest(
            self.language.name,
            self.case.repository,
            tree,
            self.language.environment(self.workspace, tree).fingerprint,
            policy.environment,
            policy.tests,
            options.test_args,
            self.workspace.sandbox.name,
            *more,
        )

    def recall(self, key: str) -> Survey | None:
        stored = None if self.case.options.no_cache else self.workspace.shelf.recall(key)
        return Survey.model_validate_json(stored) if stored else None

    def remember(self, key: str, survey: Survey) -> None:
        if not self.case.options.no_cache:
            self.workspace.shelf.remember(key, survey.model_dump_json().encode())

    def base_results(self, tests: Sequence[str]) -> dict[str, TestResult]:
        """How the base does on these tests, from earlier runs where there are any."""
        known = self.base_survey
        if missing := [test for test in tests if test not in known.results]:
            results = self._run_base_once(missing)
            known = self.base_survey = known.model_copy(update={"results": known.results | results})
        return {test: known.results[test] for test in tests if test in known.results}

    def _run_base_once(self, tests: list[str]) -> dict[str, TestResult]:
        """Patches that arrive together take turns, and the later find the first one's results."""
        if self.case.options.no_cache:
            return steady_results(self.base, tests)
        key = self.run_key(self.case.base, "results")
        kept, fresh = self._kept_results(key), dict[str, TestResult]()
        if any(test not in kept for test in tests):
            with cache.alone(self.workspace.cache, key):
                kept = self._kept_results(key)
                if missing := [test for test in tests if test not in kept]:
                    fresh = steady_results(self.base, missing)
                    survey = Survey(language=self.language.name, tree=self.case.base)
                    self.remember(key, survey.model_copy(update={"results": kept | fresh}))
        # A hang or a crash is never taken on trust, and nobody should wait for another's.
        doubted = [test for test in tests if test in kept and kept[test].ended]
        lasting = {test: result for test, result in kept.items() if not result.ended}
        return lasting | fresh | (steady_results(self.base, doubted) if doubted else {})

    def _kept_results(self, key: str) -> dict[str, TestResult]:
        return survey.results if (survey := self.recall(key)) else {}


def steady_results(session: Session, tests: Sequence[str]) -> dict[str, TestResult]:
    """Results in which a failure was seen twice."""
    results = session.run(tests, RunOptions())
    again = [t for t, result in results.items() if result.status == "failed" and not result.ended]
    return results | (session.run(again, RunOptions()) if again else {})
