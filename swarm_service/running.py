"""What the long-running processes share: their log, and how they end."""

import logging
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from swarm_service.settings import Settings, load_settings
from verifiers.errors import BadInput, SwarmError


def run_process(name: str, serve: Callable[[Settings], None]) -> NoReturn:
    logging.basicConfig(format=f"%(asctime)s {name} %(levelname)s %(message)s")
    for package in ("swarm_service", "tasks", "__main__"):
        logging.getLogger(package).setLevel(logging.INFO)
    code = 0
    try:
        serve(load_settings())
    except SwarmError as error:
        print(f"swarm {name}: {error}", file=sys.stderr)
        code = 2 if isinstance(error, BadInput) else 4
    sys.stderr.flush()
    # Threads may be in the middle of work, which is safe to cut and slow to wait for.
    os._exit(code)
