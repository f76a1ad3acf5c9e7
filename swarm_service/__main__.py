"""`python -m swarm_service` is the `swarm` command."""

import sys

from swarm_service.cli.main import main

sys.exit(main())
