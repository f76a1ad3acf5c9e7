"""`.swarm/gates.yaml`, the policy that a patch is judged by."""

from verifiers.paths import matches
from verifiers.policy.environment import Command, EnvironmentPolicy
from verifiers.policy.judging import (
    BudgetPolicy,
    CompositePolicy,
    FalsifierPolicy,
    IntentPolicy,
    Mode,
    MutationPolicy,
)
from verifiers.policy.section import Section
from verifiers.policy.tests import TestsPolicy

POLICY_PATH = ".swarm/gates.yaml"


class Policy(Section):
    """All that stands under `verification`."""

    environment: EnvironmentPolicy = EnvironmentPolicy()
    tests: TestsPolicy = TestsPolicy()
    commands: dict[str, Command] = {}
    rules: tuple[str, ...] = ()
    intent: IntentPolicy = IntentPolicy()
    mutation: MutationPolicy = MutationPolicy()
    falsifiers: dict[str, FalsifierPolicy] = {}
    composite: CompositePolicy = CompositePolicy()
    budget: BudgetPolicy = BudgetPolicy()
    protected: tuple[str, ...] = ()
    sensitive: tuple[str, ...] = ()

    def mode(self, falsifier: str, path: str | None = None) -> Mode:
        """What a falsifier's findings in `path` do. The last pattern that matches wins."""
        policy = self.falsifiers.get(falsifier, FalsifierPolicy())
        by_path = [mode for glob, mode in policy.paths.items() if path and matches(path, [glob])]
        return by_path[-1] if by_path else policy.mode
