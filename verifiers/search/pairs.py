"""One scenario run on two trees, and where the runs part."""

from dataclasses import dataclass
from functools import cached_property

from verifiers.languages.session import Observation, Replay
from verifiers.search.seeds import needed_by
from verifiers.values import Scenario, results_used

NOTHING = Observation("unusable")


def gist(observed: Observation) -> tuple[str, str]:
    """What counts as behavior. The wording of an error does not."""
    return observed.kind, observed.text if observed.kind == "returned" else observed.type


def step_of(replay: Replay, step: int) -> Observation:
    return replay.steps[step] if step < len(replay.steps) else NOTHING


def described(observed: Observation) -> str:
    match observed.kind:
        case "returned":
            return observed.text
        case "raised":
            return f"raises {observed.type}" + (f": {observed.text}" if observed.text else "")
        case "hung":
            return "does not end"
    return f"ends the process ({observed.text})"


def does(observed: Observation) -> str:
    """What a call does, as the rest of a sentence."""
    return ("gives " if observed.kind == "returned" else "") + described(observed)[:100]


def is_projects_own(error: Observation) -> bool:
    """Whether its type is not one of the language's, so that callers are meant to catch it."""
    return bool(error.family) and not error.family[0].startswith(("builtins.", "re.", "struct."))


@dataclass(frozen=True)
class Pair:
    scenario: Scenario
    before: Replay
    after: Replay

    @cached_property
    def step(self) -> int | None:
        """The first step that differs. All later ones may only follow from it."""
        for number, (old, new) in enumerate(zip(self.before.steps, self.after.steps, strict=False)):
            if "unusable" in (old.kind, new.kind):
                if old.kind != new.kind:
                    return None
            elif gist(old) != gist(new) and not self._only_builds(number, old, new):
                return number
        return None

    @property
    def differs(self) -> bool:
        return self.step is not None

    @property
    def old(self) -> Observation:
        return step_of(self.before, self.focus)

    @property
    def new(self) -> Observation:
        return step_of(self.after, self.focus)

    @property
    def focus(self) -> int:
        return len(self.scenario) - 1 if self.step is None else self.step

    @property
    def has_history(self) -> bool:
        """Whether other calls came before it, besides those that build its arguments."""
        return len(needed_by(self.scenario, self.focus)) <= self.focus

    def _only_builds(self, number: int, old: Observation, new: Observation) -> bool:
        """How an object looks matters less than what later steps get from it."""
        if old.kind != "returned" or new.kind != "returned" or old.literal or new.literal:
            return False
        return any(number in results_used(later) for later in self.scenario[number + 1 :])
