"""Turning the command's process into one of a farm's."""

import os
import sys
from typing import NoReturn


def become(module: str, **settings: object) -> NoReturn:
    """With -P, a `tasks.py` in the working directory cannot stand in for ours."""
    given = {f"SWARM_{name.upper()}": str(v) for name, v in settings.items() if v is not None}
    os.execve(sys.executable, [sys.executable, "-P", "-m", module], os.environ | given)
