"""Hands findings back to Claude Code when it wants to stop, a bounded number of times."""

import hashlib
import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_KEEP_SECONDS = 7 * 86400
_MOST_CHARACTERS = 9000
_INSTRUCTION = (
    "Swarm tried to prove your change wrong, and found what follows. Fix the cause in the code. "
    "Do not weaken tests or edit .swarm/. If a finding is mistaken or needs a person, say so."
)


def answer(
    home: Path, event: Mapping[str, Any], report: Mapping[str, Any], text: str, rounds: int
) -> dict[str, str]:
    """The hook's output for a report, whose `text` Claude gets if it is sent back to work."""
    if report["verdict"] == "accept":
        return {}
    memory = _memory_file(home, str(event.get("session_id")))
    last = json.loads(memory.read_bytes()) if memory.exists() else {}
    # The flag is false on the first stop after the user has spoken.
    used = last.get("rounds", 0) if event.get("stop_hook_active") else 0
    tree = report["subject"]["tree"]
    blocks = report["verdict"] != "error" and used < rounds and last.get("tree") != tree
    memory.write_text(json.dumps({"format": 1, "rounds": used + blocks, "tree": tree}))
    if blocks:
        return {"decision": "block", "reason": f"{_INSTRUCTION}\n\n{text[:_MOST_CHARACTERS]}"}
    verdict = f"{report['verdict']}. {report['reason']}"
    return {"systemMessage": f"Swarm: {verdict} (swarm show {report['id']})"}


def _memory_file(home: Path, session: str) -> Path:
    folder = home / "hook-sessions"
    folder.mkdir(parents=True, exist_ok=True)
    for file in folder.iterdir():
        if file.stat().st_mtime < time.time() - _KEEP_SECONDS:
            file.unlink(missing_ok=True)
    return folder / hashlib.sha256(ascii(session).encode()).hexdigest()[:32]
