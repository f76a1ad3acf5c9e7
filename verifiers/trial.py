"""All that one member is given to work with."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from verifiers.case import Case
from verifiers.change import Change, Function
from verifiers.findings import Outcome, combined, unmeasured
from verifiers.lab import Lab
from verifiers.languages import languages
from verifiers.languages.session import Unsupported
from verifiers.leads import Exchange
from verifiers.member import Member
from verifiers.proposals import Proposal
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
    # Gives a prompt to the agent that serves as the reviewer.
    consult: Callable[[str], Proposal] | None = None

    @property
    def case(self) -> Case:
        return self.workspace.case

    @property
    def change(self) -> Change:
        if self.analysis is None:
            raise RuntimeError(f"{self.member.falsifier} is a scan, and has no analysis")
        return self.analysis

    @cached_property
    def labs(self) -> list[Lab]:
        """One for each language whose suite was run."""
        return [
            Lab(self.workspace, self.change, languages()[name], self.surveys)
            for name in self.change.environments
        ]

    def in_each_lab(self, work: Callable[[Lab, list[Function]], Outcome]) -> Outcome:
        """`work` gets the member's own functions. What a language cannot do is unmeasured."""
        outcomes, targets = [], self.member.targets
        for lab in self.labs:
            functions = [each for each in lab.functions if not targets or each.key in targets]
            try:
                outcomes.append(work(lab, functions))
            except Unsupported as reason:
                outcomes.append(unmeasured(lab.language.name, str(reason)))
        return combined(outcomes)

    def close(self) -> float:
        """Hand back the sessions, and give the CPU seconds spent in them."""
        return sum(lab.close() for lab in vars(self).pop("labs", ()))
