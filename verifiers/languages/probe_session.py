"""A session served by a probe in the project's own runtime.

The protocol is JSON lines. The first line holds the probe's settings, and each later one a request
with an `op`. Every answer ends with `{"done": how the process ended or "", "cpu": seconds}`, where
`"cpu"` as the ending means that a limit of `cpu_seconds` was met.

| `op` | Request | Messages before the last |
|---|---|---|
| `collect` | `files` | `{"collection": Collection}` |
| `run` | `files`, `tests`, the fields of `RunOptions` | `{"started": id}`, `{"test": id, "result": TestResult}`, `{"left": id}` if `patience` ran out |
| `record` | `files`, `tests` | `{"recording": Recording}`, in any number of parts |
| `call` | `files`, `test`, `scripts`, `mutant`, `isolated`, `cpu_seconds` | `{"replay": [[Observation, ...], reached]}` for each script |

Any answer may hold `{"unsupported": reason}`, `{"foreign": reason}` if code from outside the tree
was imported in place of the tree's own, or `{"broken": reason}` if the runner could not start.
"""  # noqa: E501

import time
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import ValidationError

from verifiers.errors import CannotVerify
from verifiers.languages.channel import Channel, Message, ProbeLost
from verifiers.languages.session import (
    Mutant,
    Observation,
    Recording,
    Replay,
    RunOptions,
    Script,
    Session,
    Unsupported,
)
from verifiers.policy.tests import TestsPolicy
from verifiers.survey import CUT_OFF, Collection, TestResult
from verifiers.testids import files_of

# Beyond this many tests that never report back, the rest of a run is not worth the wait.
_MAX_HANGS, _MAX_CRASHES = 2, 25
_CALL_SILENCE = 20


class ProbeSession(Session):
    def __init__(self, channel: Channel, policy: TestsPolicy) -> None:
        self._channel, self._policy = channel, policy
        self._loaded: set[str] = set()

    def collect(self, files: Sequence[str] | None = None) -> Collection:
        collection, problem = None, ""
        try:
            for message in self._ask({"op": "collect", "files": files}, self._load_seconds):
                if "collection" in message:
                    collection = Collection.model_validate(message["collection"])
                problem = problem or message.get("broken") or message.get("done") or ""
        except (ProbeLost, ValidationError) as lost:
            problem = str(lost)
        return collection or Collection(broken={"": problem or "the test process ended early"})

    def run(self, tests: Sequence[str], options: RunOptions) -> dict[str, TestResult]:
        results: dict[str, TestResult] = {}
        deadline = time.monotonic() + self._policy.timeout_seconds
        remaining = list(tests)
        while remaining:
            casualty = self._run_once(remaining, options, results, deadline)
            endings = [result.ended for result in results.values() if result.ended]
            if casualty is None or casualty in options.stop_on:
                break
            if endings.count("time") >= _MAX_HANGS or len(endings) >= _MAX_CRASHES:
                break
            remaining = [test for test in remaining if test not in results]
        return results

    def _run_once(
        self, tests: list[str], options: RunOptions, results: dict[str, TestResult], deadline: float
    ) -> str | None:
        """Add to `results`, and name the test that took its process with it, if one did."""
        request = {"op": "run", "files": files_of(tests), "tests": tests, **options.model_dump()}
        wanted, running = set(tests), None
        try:
            for message in self._ask(request, self._policy.test_timeout_seconds):
                if time.monotonic() > deadline:
                    raise CannotVerify(
                        f"the tests ran for over {self._policy.timeout_seconds:g} s; "
                        "raise verification.tests.timeoutSeconds"
                    )
                if message.get("started") in wanted:
                    running = message["started"]
                elif running and message.get("test") == running:
                    results[running] = TestResult.model_validate(message["result"])
                    running = None
                elif running and options.patience and message.get("left") == running:
                    results[running] = CUT_OFF
                    running = None
            how = message["done"]
            failure = TestResult(
                status="failed",
                message=f"the test process ended inside this test ({how or 'exit code 0'})",
                ended="cpu" if how == "cpu" else "process",
            )
        except (ProbeLost, ValidationError) as lost:
            timed_out = isinstance(lost, ProbeLost) and lost.timed_out
            failure = TestResult(
                status="failed",
                message=f"the test hangs: {lost}" if timed_out else str(lost),
                ended="time" if timed_out else "process",
            )
        if running:
            results[running] = failure
        return running

    def record(self, tests: Sequence[str]) -> Recording:
        parts: dict[str, Any] = {"calls": {}, "direct": [], "entries": {}, "signatures": {}}
        request = {"op": "record", "files": files_of(tests), "tests": list(tests)}
        try:
            for message in self._ask(request, self._policy.test_timeout_seconds):
                for name, part in message.get("recording", {}).items():
                    parts[name] = parts[name] + part if name == "direct" else parts[name] | part
            return Recording.model_validate(parts)
        except (ProbeLost, ValidationError) as lost:
            raise Unsupported(f"the tests' calls could not be recorded: {lost}") from None

    def call(
        self,
        scripts: Sequence[Script],
        *,
        tests: Sequence[str] = (),
        mutant: Mutant | None = None,
        isolated: bool = False,
        cpu_seconds: float = 0.25,
    ) -> list[Replay]:
        request = {
            "op": "call",
            "files": files_of(tests),
            "test": tests[0] if tests else None,
            "mutant": mutant and mutant.model_dump(),
            "isolated": isolated,
            "cpu_seconds": cpu_seconds,
        }
        self._load(files_of(tests))
        replays: list[Replay] = []
        casualties = 0
        while len(replays) < len(scripts):
            if casualties >= _MAX_CRASHES:
                return replays + [_ended("unusable", "")] * (len(scripts) - len(replays))
            try:
                pending = {**request, "scripts": scripts[len(replays) :]}
                for message in self._ask(pending, _CALL_SILENCE + 4 * cpu_seconds):
                    if "replay" in message:
                        steps, reached = message["replay"]
                        observed = tuple(Observation(*step) for step in steps)
                        replays.append(Replay(observed, frozenset(reached)))
                    elif "broken" in message:
                        raise Unsupported(f"the tests could not be loaded: {message['broken']}")
                ending = _ended("hung" if message["done"] == "cpu" else "crashed", message["done"])
                casualties += 1
            except ProbeLost as lost:
                ending = _ended("hung" if lost.timed_out else "unusable", str(lost))
                casualties += _MAX_CRASHES // 2
            if len(replays) < len(scripts):
                replays.append(ending)
        return replays[: len(scripts)]

    def _load(self, files: Sequence[str]) -> None:
        if unloaded := [file for file in files if file not in self._loaded]:
            self.collect(unloaded)
            self._loaded.update(unloaded)

    def close(self) -> None:
        """The probe stays, for the next task."""

    @property
    def _load_seconds(self) -> float:
        """Loading a large suite takes longer than any one of its tests."""
        return min(5 * self._policy.test_timeout_seconds, self._policy.timeout_seconds)

    def _ask(self, request: Message, silence: float) -> Iterator[Message]:
        refusal: Exception | None = None
        for message in self._channel.ask(request, silence):
            if "unsupported" in message:
                refusal = Unsupported(str(message["unsupported"]))
            if "foreign" in message:
                refusal = CannotVerify(str(message["foreign"]))
            self.cpu_seconds += float(message.get("cpu", 0))
            yield message
        if refusal:
            raise refusal


def _ended(kind: Any, text: str) -> Replay:
    return Replay((Observation(kind, text=text),), frozenset())
