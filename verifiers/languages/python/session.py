"""A session with the Python probe, which knows one more request than the common protocol.

| `op` | Request | Messages before the last |
|---|---|---|
| `screen` | `files`, `trials` of a `mutant` and its `tests` | `{"killer": id or null}` for each |
"""

from collections.abc import Sequence
from contextlib import suppress

from verifiers.languages.channel import ProbeLost
from verifiers.languages.probe_session import ProbeSession
from verifiers.languages.session import Mutant
from verifiers.testids import files_of

_MOST_RESTARTS = 4
_SILENCE_SECONDS = 10


class PythonSession(ProbeSession):
    def screen(self, trials: Sequence[tuple[Mutant, Sequence[str]]]) -> list[str | None]:
        files = files_of(test for _, tests in trials for test in tests)
        wire = [{"mutant": mutant.model_dump(), "tests": list(tests)} for mutant, tests in trials]
        killers: list[str | None] = []
        self._load(files)
        with suppress(ProbeLost):
            for _ in range(_MOST_RESTARTS):
                if pending := wire[len(killers) :]:
                    request = {"op": "screen", "files": files, "trials": pending}
                    answer = self._ask(request, _SILENCE_SECONDS)
                    killers += [message["killer"] for message in answer if "killer" in message]
                    # The mutant that ended the process, if one did.
                    killers.append(None)
        return (killers + [None] * len(trials))[: len(trials)]
