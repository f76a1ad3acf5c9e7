"""`verification.environment` and `verification.commands`: how the project's code is run."""

from verifiers.policy.section import Section


class EnvironmentPolicy(Section):
    python: str | None = None
    node: str | None = None
    directory: str = ""
    setup: tuple[str, ...] = ()
    variables: dict[str, str] = {}
    network: bool = False
    memory_mb: int = 4096


class Command(Section):
    run: str
