"""`verification.tests`: how the suite is run."""

from pydantic import PositiveFloat

from verifiers.policy.section import Section


class TestsPolicy(Section):
    command: str | None = None
    junit: str | None = None
    args: tuple[str, ...] = ()
    timeout_seconds: PositiveFloat = 3600
    test_timeout_seconds: PositiveFloat = 120
    defer_after_seconds: PositiveFloat | None = None
