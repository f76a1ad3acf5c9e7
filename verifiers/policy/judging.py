"""The parts of gates.yaml that turn findings into a verdict and size the search."""

from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    model_validator,
)

from verifiers.policy.section import Section


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


Mode = Annotated[Literal["block", "advise", "off"], BeforeValidator(_lower)]
Fraction = Annotated[float, Field(ge=0, le=1)]


class IntentPolicy(Section):
    required: bool = True


class MutationPolicy(Section):
    fail_below: Fraction = 0.6
    warn_below: Fraction = 0.8
    command: str | None = None
    report: str | None = None

    @model_validator(mode="after")
    def _check_pair(self) -> Self:
        if (self.command is None) != (self.report is None):
            raise ValueError("command and report (the file that it writes) go together")
        return self


class FalsifierPolicy(Section):
    mode: Mode = "block"
    paths: dict[str, Mode] = {}

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: object) -> object:
        return {"mode": value} if isinstance(value, str) else value


class Weights(Section):
    """Relative weights of the `quality`, `behavior` and `provenance` layers."""

    cheat_detector: NonNegativeFloat = 0.4
    property_gate: NonNegativeFloat = 0.4
    attestation: NonNegativeFloat = 0.2


class CompositePolicy(Section):
    threshold: Fraction = 0.7
    weights: Weights = Weights()
    advisory_gate_penalty: NonNegativeFloat = 0.02
    gate_weights: dict[str, NonNegativeFloat] = {}


class BudgetPolicy(Section):
    """Bounds on the search beyond each falsifier's guaranteed share, summed over its members."""

    min_seconds: NonNegativeFloat = 0
    max_seconds: NonNegativeFloat = 240
    member_seconds: PositiveFloat = 60
    max_members: Annotated[int, Field(ge=0, le=256)] = 64
    max_waves: NonNegativeInt = 3

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.min_seconds > self.max_seconds:
            raise ValueError(
                f"minSeconds ({self.min_seconds:g}) is above maxSeconds ({self.max_seconds:g})"
            )
        return self
