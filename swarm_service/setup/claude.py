"""Adding Swarm to a project's Claude Code settings, and keeping what is already there."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from verifiers.errors import BadInput

SERVERS_FILE = ".mcp.json"
SETTINGS_FILE = ".claude/settings.json"

_HOOK_ARGUMENTS = "hook claude-stop"
_HOOK_SECONDS = 1800


def claude_files(root: Path) -> dict[str, str]:
    """The new text of each file that needs a change."""
    program, *arguments = _swarm_command()
    changed = {}

    servers = _read(root / SERVERS_FILE)
    entries = _section(servers, "mcpServers", dict, SERVERS_FILE)
    if "swarm" not in entries:
        entries["swarm"] = {"command": program, "args": [*arguments, "mcp"]}
        changed[SERVERS_FILE] = servers

    settings = _read(root / SETTINGS_FILE)
    on_stop = _section(
        _section(settings, "hooks", dict, SETTINGS_FILE), "Stop", list, SETTINGS_FILE
    )
    if _HOOK_ARGUMENTS not in json.dumps(on_stop):
        command = f"{shlex.join([program, *arguments])} {_HOOK_ARGUMENTS}"
        hook = {"type": "command", "command": command, "timeout": _HOOK_SECONDS}
        on_stop.append({"hooks": [hook]})
        changed[SETTINGS_FILE] = settings

    return {
        name: json.dumps(content, indent=2, ensure_ascii=False) + "\n"
        for name, content in changed.items()
    }


def _swarm_command() -> list[str]:
    """These files are shared with a team, so they name a path only if they must."""
    if shutil.which("swarm"):
        return ["swarm"]
    return [os.path.abspath(sys.executable), "-P", "-m", "swarm_service"]


def _read(file: Path) -> dict[str, Any]:
    try:
        content = json.loads(file.read_bytes().strip() or b"{}")
    except FileNotFoundError:
        return {}
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{file} is not valid JSON, so nothing was changed: {error}.") from None
    if not isinstance(content, dict):
        raise BadInput(f"{file} must hold a JSON object, so nothing was changed.")
    return content


def _section(parent: dict[str, Any], key: str, kind: type, file: str) -> Any:
    if not isinstance(section := parent.setdefault(key, kind()), kind):
        wanted = "a list" if kind is list else "an object"
        raise BadInput(f"`{key}` in {file} must be {wanted}, so nothing was changed.")
    return section
