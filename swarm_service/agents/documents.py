"""An agent's own settings, in TOML, JSON or JSON with comments."""

import json
import re
import tomllib
from contextlib import suppress
from datetime import date, time

# Where the agents keep the user's MCP servers, and the logins to them.
_SERVERS = frozenset({"mcp", "mcpServers", "mcp_servers", "mcpOAuth"})
_STRING = r'("(?:\\.|[^"\\])*")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])")


def parse(name: str, content: bytes) -> object:
    """None if it is in none of these formats."""
    with suppress(ValueError, RecursionError):
        text = content.decode("utf-8-sig")
        if name.endswith(".toml"):
            return tomllib.loads(text)
        return json.loads(_LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)))
    return None


def without_servers(name: str, content: bytes) -> bytes:
    """A server of the user's may hold a token for their forge, or for Swarm itself."""
    document = parse(name, content)
    if not isinstance(document, dict) or _SERVERS.isdisjoint(document):
        return content
    kept = {key: value for key, value in document.items() if key not in _SERVERS}
    if name.endswith(".toml"):
        return "".join(f"{toml(key)} = {toml(value)}\n" for key, value in kept.items()).encode()
    return json.dumps(kept).encode()


def toml(value: object) -> str:
    """A value, on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{toml(key)} = {toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return str(value) if isinstance(value, date | time) else json.dumps(value, ensure_ascii=False)
