"""What running members tell each other."""

from collections.abc import Sequence
from typing import Literal, Protocol

from pydantic import JsonValue

from verifiers.record import Record, digest

# The sources of leads that were known before the verification began.
EARLIER_PATCH, RIVAL_PATCH = "an earlier patch", "a rival patch"

LeadKind = Literal["survivor", "input", "counterexample", "literal"]


class Lead(Record):
    """A hint about one function (`Function.key`). It is plain data, and proves nothing.

    - `survivor`: a mutant that no test noticed, at `line`.
    - `input`: arguments that reached new code, or that tell a surviving mutant from the patch.
    - `counterexample`: arguments that broke something, now or in an earlier patch.
    - `literal`: a suspicious constant of the diff, at `line`, with its source text as `data`.
    """

    kind: LeadKind
    source: str
    function: str = ""
    line: int | None = None
    summary: str
    data: JsonValue = None

    @property
    def id(self) -> str:
        return digest(self.kind, self.function, self.line, self.data)[:10]

    @property
    def is_from_another_patch(self) -> bool:
        return self.source in (EARLIER_PATCH, RIVAL_PATCH)


class Exchange(Protocol):
    """One member's end of a verification's shared leads."""

    def publish(self, lead: Lead) -> None: ...

    def heard(self) -> Sequence[Lead]:
        """The leads of others since the last call, earlier ones included. Never blocks."""
        ...

    def follow(self, lead: Lead) -> None:
        """Record that this member changed its aim because of `lead`."""
        ...
