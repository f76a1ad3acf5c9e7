"""The arguments and results of the tasks that look at an agent's work."""

from swarm_service.workflows.merge.request import CommandResult
from verifiers.case import Options
from verifiers.record import Record


class Inspect(Record):
    """The change from the commit `base` to the commit `head`."""

    repository: str
    base: str
    head: str
    options: Options = Options()
    policy: str | None = None
    submodules: dict[str, str] = {}


class RunChecks(Record):
    """Shell commands to run on `head`: up to the first that fails, which alone is reported.

    With `every`, each is run in a checkout of its own, and all are reported.
    """

    change: Inspect
    commands: tuple[str, ...]
    every: bool = False


class Checked(Record):
    results: tuple[CommandResult, ...]
