"""Gives an agent the `swarm` command and its MCP server, under a token that is only its own.

The token stays outside the sandbox: the agent talks to a socket, and a relay adds it.
"""

import json
import os
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from redis import RedisError

import swarm_service
import verifiers
from swarm_service.agents.equipment import Equipment, McpServer
from swarm_service.agents.equipment.relay import relay
from swarm_service.agents.programs import locate
from swarm_service.client import Client
from swarm_service.contexts import TaskContext
from swarm_service.settings import load_settings
from swarm_service.store.jobs import Jobs
from swarm_service.store.tokens import Tokens
from swarm_service.submitting.team import BADGE_VARIABLE
from swarm_service.workflows.agent.request import AgentRequest
from swarm_service.workflows.badge import Badge, token_name
from swarm_service.workflows.protocol import Json

_PATIENCE = 120
# Building the environment comes before the agent's own time begins.
_SPARE_SECONDS = 4 * 3600


@contextmanager
def equip(context: TaskContext, data: Json) -> Iterator[Equipment]:
    badge, settings = Badge.model_validate(data), load_settings()
    request = AgentRequest.model_validate_json(Jobs(context.redis).request(context.job))
    tokens = Tokens(context.redis, settings.token, local=False)
    name = token_name(context.job, os.urandom(4).hex())
    secret = tokens.create(name, "agent", request.seconds + _SPARE_SECONDS)
    with ExitStack() as held:
        held.callback(_revoke, tokens, name)
        # Not in the job's own folder, whose path may be too long for a socket.
        folder = Path(held.enter_context(tempfile.TemporaryDirectory(prefix="swarm-team-")))
        client = Client(settings.url, secret, patience=_PATIENCE)
        held.enter_context(relay(folder / "socket", client))
        place = {"repository": request.repository, "base": request.base}
        variables = {
            "SWARM_URL": f"unix://{folder}/socket",
            BADGE_VARIABLE: json.dumps(badge.model_dump() | place),
        }
        if badge.in_plan and badge.item is None:
            record = client.send("GET", f"/v1/plans/{badge.job}/continue")
            (folder / "continue.json").write_bytes(record)
            variables["SWARM_CONTINUE"] = str(folder / "continue.json")
        readable = _write_command(folder / "swarm")
        server = McpServer(
            name="swarm", command=[str(folder / "swarm"), "mcp"], variables=variables
        )
        yield Equipment(
            servers=[server], variables=variables, programs=[folder], readable=[folder, *readable]
        )


def _revoke(tokens: Tokens, name: str) -> None:
    """A token is of no use once its job has ended, so this is only tidying."""
    with suppress(RedisError):
        tokens.revoke(name)


def _write_command(file: Path) -> list[Path]:
    """It ignores the project's own environment. Returns all that it needs to see."""
    python = locate(os.path.realpath(sys.executable))
    assert python is not None
    packages = [Path(package.__path__[0]) for package in (swarm_service, verifiers)]
    libraries = [Path(p) for p in sys.path if p.endswith("-packages") and os.path.isdir(p)]
    path = list(dict.fromkeys(map(str, [packages[0].parent, *libraries])))
    start = (
        f"import sys; sys.path += {path!r}; import swarm_service.cli.main as m; sys.exit(m.main())"
    )
    file.write_text(f'#!/bin/sh\nexec {shlex.join([str(python.path), "-ISc", start])} "$@"\n')
    file.chmod(0o755)
    return [*python.readable, *libraries, *packages]
