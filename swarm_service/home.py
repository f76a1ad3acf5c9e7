"""Where Swarm keeps its files. The command line loads this, so it imports little."""

import os
from pathlib import Path


def swarm_home() -> Path:
    if named := os.environ.get("SWARM_HOME"):
        return Path(named).expanduser().absolute()
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    return Path(data) / "swarm"
