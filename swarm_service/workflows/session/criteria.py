"""Telling an acceptance criterion that is a command from one that is prose."""

import re

_MARKED = re.compile(r"(?:\$|cmd:|command:|run:)\s+`?(.+?)`?|`([^`]+)`", re.IGNORECASE | re.DOTALL)
_PROGRAM = re.compile(
    r"""
    (\w+=\S*\s+)*
    ( \./\S+ | pytest | python[\d.]* | tox | nox | uvx? | poetry | ruff | mypy | pyright | black
    | flake8 | node | npm | npx | pnpm | yarn | bun | deno | tsc | eslint | jest | vitest | cargo
    | mvn | gradle | dotnet | sh | bash | grep | rg | git | true | false
    | go \s+ (test|build|vet|run) | (test|\[|!) \s+ (-|"?\$|grep) \S* | exit \s+ \d+
    | make (?=\s*$ | \s+ -  | \s+ [\w./=-]+ \s* ($|&&))
    ) (\s|$)
    """,
    re.VERBOSE,
)
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|\S*[-/=_]\S*""")
_PROSE = re.compile(
    r"\s(pass(es)?|succeeds?|should|must|is|are|has|have|exits|works|reports|runs|stays|the)\b"
)


def command_in(criterion: str) -> str | None:
    """It is marked as one, or it starts with a usual program and is no sentence."""
    text = criterion.strip()
    if marked := _MARKED.fullmatch(text):
        return marked[1] or marked[2]
    return text if _PROGRAM.match(text) and not _PROSE.search(_QUOTED.sub("", text)) else None
