"""Kills the easy mutants one after another in a single fork, which saves a fork for each.

A kill counts only if the test then passes without the mutant, and fails with it again. Whatever
is less clear is left to a process of its own.
"""

import signal
import time
from collections import Counter
from typing import List, Optional

from . import link, swap
from .link import Message
from .serving import Outcome, Suite, Watcher

_CPU_SECONDS_PER_MUTANT = 0.5
# Tests whose set-up is this slow cost more to repeat than a fork does.
_SLOW_SECONDS = 0.25


class _Status(Watcher):
    status = ""

    def end(self, test: str, outcome: Outcome) -> None:
        self.status = outcome.status


def screen(suite: Suite, trials: List[Message]) -> None:
    kills: "Counter[str]" = Counter()

    def status(test: str, mutant: Optional[Message]) -> str:
        watcher = _Status()
        if not mutant or swap.apply(mutant):
            suite.execute([test], watcher)
        swap.undo()
        return watcher.status

    for trial in trials:
        mutant, began = trial["mutant"], time.process_time()
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS_PER_MUTANT)
        tests = sorted(filter(suite.tests.__contains__, trial["tests"]), key=lambda t: -kills[t])
        killer = next((test for test in tests if status(test, mutant) == "failed"), None)
        if killer and status(killer, None) != "passed":
            return
        is_killed = killer and status(killer, mutant) == "failed"
        kills.update([killer] if killer else ())
        link.send(killer=killer if is_killed else None)
        if time.process_time() - began > _SLOW_SECONDS:
            return
