"""The client's side of the Agent Client Protocol: one session, with one prompt."""

import asyncio
import json
import socket
from collections.abc import Callable, Sequence
from typing import Any, cast

import acp
from acp import schema
from acp.connection import StreamDirection, StreamEvent

from swarm_service.agents.equipment import McpServer

_LINE_BYTES = 64 << 20


class _Client:
    """It offers no files and no terminal, so all that the agent does stays in its sandbox."""

    async def request_permission(
        self, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        allowed = next((option for option in options if option.kind == "allow_once"), None)
        outcome = schema.AllowedOutcome(option_id=allowed.option_id) if allowed else None
        return schema.RequestPermissionResponse(outcome=outcome or schema.DeniedOutcome())

    async def session_update(self, **_: Any) -> None:
        pass


def converse(
    channel: socket.socket,
    heard: Callable[[bytes], None],
    *,
    prompt: str,
    folder: str,
    model: str | None,
    servers: Sequence[McpServer],
) -> str:
    """Pass each of the agent's messages to `heard`. Returns the error that ended it, if any."""

    def observe(event: StreamEvent) -> None:
        if event.direction is StreamDirection.INCOMING:
            heard(json.dumps(event.message).encode() + b"\n")

    async def session() -> None:
        reader, writer = await asyncio.open_connection(sock=channel, limit=_LINE_BYTES)
        agent = acp.connect_to_agent(
            cast(acp.Client, _Client()), writer, reader, observers=[observe]
        )
        try:
            await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
            opened = await agent.new_session(cwd=folder, mcp_servers=[_server(s) for s in servers])
            if model:
                await agent.set_config_option(
                    session_id=opened.session_id, config_id=_model_option(opened), value=model
                )
            text = schema.TextContentBlock(type="text", text=prompt)
            await agent.prompt(session_id=opened.session_id, prompt=[text])
        finally:
            await agent.close()
            writer.close()

    try:
        asyncio.run(session())
    except acp.RequestError as error:
        return f"{error.code} {error} {json.dumps(error.data) if error.data else ''}".strip()
    except (OSError, ValueError) as error:
        return f"the session broke off: {error}"
    return ""


def _model_option(session: schema.NewSessionResponse) -> str:
    options = session.config_options or ()
    return next((option.id for option in options if option.category == "model"), "model")


def _server(server: McpServer) -> schema.McpServerStdio:
    return schema.McpServerStdio(
        name=server.name,
        command=server.command[0],
        args=list(server.command[1:]),
        env=[schema.EnvVariable(name=name, value=text) for name, text in server.variables.items()],
    )
