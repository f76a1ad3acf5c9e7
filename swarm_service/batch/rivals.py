"""Patches of a batch that have one base and one goal serve as each other's rivals."""

import base64
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from swarm_service import limits
from swarm_service.batch.lines import BatchFile, Place, as_fault_of_line
from swarm_service.submitting.checkout import Checkout
from swarm_service.submitting.prepare import Preparer
from swarm_service.submitting.request import VerifyRequest
from verifiers.errors import BadInput, CannotVerify
from verifiers.record import digest

# Enough for a majority. Giving each patch all the others would make the cost grow as the square.
MOST_RIVALS = 4


class Rivals:
    def __init__(self, batch: BatchFile, places: Iterable[Place], preparer: Preparer) -> None:
        self._batch = batch
        self._preparer = preparer
        self._attempt = lru_cache(maxsize=2 * MOST_RIVALS)(self._read_attempt)
        self._groups: dict[str, list[Place]] = defaultdict(list)
        for place in places:
            request = batch.read(place).request
            with suppress(BadInput), as_fault_of_line():
                if request and (group := _group(request)):
                    self._groups[group].append(place)

    def add_to(self, submission: dict[str, Any], request: VerifyRequest, place: Place) -> None:
        """Add the patches that follow this one in its group, going round to the first."""
        group = self._groups.get(_group(request), [])
        start = bisect_right(group, place.number, key=lambda each: each.number)
        rivals: list[str] = submission["rivals"]
        room = limits.DIFF_BYTES - sum(map(len, (submission["patch"] or "", *rivals)))
        for step in range(min(len(group) - 1, MOST_RIVALS, limits.RIVALS - len(rivals))):
            base, diff = self._attempt(group[(start + step) % len(group)])
            if base == submission["base"] and 0 < len(diff) <= room:
                rivals.append(diff)
                room -= len(diff)

    def _read_attempt(self, place: Place) -> tuple[str | None, str]:
        """A line's base and its diff, in base64. A bad line is nobody's rival."""
        request = self._batch.read(place).request
        with suppress(BadInput, CannotVerify), as_fault_of_line():
            if request and (other := self._preparer.prepare(request))["patch"] is not None:
                return other["base"], other["patch"]
            if request and request.rev:
                sides = (other["base"], other["head"])
                checkout = Checkout(request.repo)
                diff = checkout.git.run("diff-tree", "-r", "-p", "--binary", *sides)
                return other["base"], base64.b64encode(diff).decode()
        return None, ""


def _group(request: VerifyRequest) -> str:
    """Empty without a goal: nothing then says that two patches try to do the same."""
    goal = request.goal_text()
    return digest(request.repo_path, request.base, goal) if goal else ""
