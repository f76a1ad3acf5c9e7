"""All that one member is given to work with."""

from dataclasses import dataclass

from verifiers.case import Case
from verifiers.change import Change
from verifiers.leads import Exchange
from verifiers.member import Member
from verifiers.survey import Survey
from verifiers.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class Trial:
    """A `scan` starts before the change is analysed and the suite is run, so it gets neither.

    `surveys` are those of the base and the patched tree, in every language, shards unmerged.
    """

    workspace: Workspace
    member: Member
    exchange: Exchange
    analysis: Change | None = None
    surveys: tuple[Survey, ...] = ()

    @property
    def case(self) -> Case:
        return self.workspace.case

    @property
    def change(self) -> Change:
        if self.analysis is None:
            raise RuntimeError(f"{self.member.falsifier} is a scan, and has no analysis")
        return self.analysis
