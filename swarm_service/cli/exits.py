"""The exit codes."""

BAD_INPUT = 2
ERROR = 4

_BY_VERDICT = {"accept": 0, "reject": 1, "review": 3, "error": ERROR}


def for_verdict(verdict: str, *, advisory: bool = False) -> int:
    return 0 if advisory and verdict != "error" else _BY_VERDICT[verdict]
