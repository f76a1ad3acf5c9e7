"""A worker's process: `python -m tasks.worker`."""

import gc

# Collecting during the imports would only slow the start.
gc.disable()

from swarm_service.running import run_process  # noqa: E402
from tasks.worker.supervisor import supervise  # noqa: E402

run_process("worker", supervise)
