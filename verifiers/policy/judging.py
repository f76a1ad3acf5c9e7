"""The parts of gates.yaml that turn findings into a verdict and size the search."""

from typing import Literal

from verifiers.policy.section import Section

Mode = Literal["block", "advise", "off"]


class IntentPolicy(Section):
    required: bool = True


class MutationPolicy(Section):
    fail_below: float = 0.6
    warn_below: float = 0.8
    command: str | None = None


class FalsifierPolicy(Section):
    mode: Mode = "block"
    paths: dict[str, Mode] = {}
