"""Refusals that have an HTTP status of their own."""

from swarm_service.workflows.protocol import Problem
from verifiers.errors import BadInput, CannotVerify, SwarmError


class Unauthorized(BadInput):
    pass


class Forbidden(BadInput):
    pass


class NotFound(BadInput):
    pass


class Conflict(BadInput):
    pass


class TooLarge(BadInput):
    pass


class QueueFull(SwarmError):
    pass


class Draining(SwarmError):
    pass


class DiskFull(SwarmError):
    pass


class Unavailable(SwarmError):
    """The same call may work in a moment."""


def problem_of(error: BaseException) -> Problem:
    # A message may quote a file's name that is not Unicode, which JSON cannot hold.
    message = str(error).encode(errors="replace").decode()
    if isinstance(error, BadInput):
        return Problem(kind="bad_input", message=message)
    if isinstance(error, CannotVerify):
        return Problem(kind="cannot_verify", message=message)
    named = "" if isinstance(error, SwarmError) else f"{type(error).__name__}: "
    return Problem(kind="fault", message=f"{named}{message}")


def error_of(problem: Problem) -> SwarmError:
    kinds = {"bad_input": BadInput, "cannot_verify": CannotVerify, "fault": SwarmError}
    return kinds[problem.kind](problem.message)
