"""The MCP SDK's own client, on `swarm mcp`."""

import json
from contextlib import asynccontextmanager

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.support.agents import PYTHON
from tests.support.stack import SWARM


class Tools:
    def __init__(self, session):
        self.session = session

    async def call(self, tool, **arguments):
        result = await self.session.call_tool(tool, arguments)
        assert not result.isError, result.content[0].text
        assert json.loads(result.content[0].text) == result.structuredContent
        return result.structuredContent

    async def refusal(self, tool, **arguments):
        result = await self.session.call_tool(tool, arguments)
        assert result.isError, result.content[0].text
        return result.content[0].text


@asynccontextmanager
async def connected(stack, repo, python=PYTHON[1], **variables):
    program, *arguments = SWARM
    arguments += ["mcp", "--python", python]
    server = StdioServerParameters(
        command=program, args=arguments, cwd=str(repo), env=stack.env | variables
    )
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        yield Tools(session)
