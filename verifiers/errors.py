"""The ways in which a verification ends without a judgement of the patch."""


class SwarmError(Exception):
    """A failure whose message is written for the user."""


class BadInput(SwarmError):
    """The call or its input is wrong (exit 2). Trying again cannot help."""


class CannotVerify(SwarmError):
    """A check could not be made (verdict `error`). Trying again cannot help."""


class Cancelled(BaseException):
    """Raised inside a task whose result is no longer wanted, so that `finally` cleans up."""
