"""The official SDK's server, for ``/mcp``. The SDK takes a second to import, so import this late."""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from mcp import types
from mcp.server.lowlevel import Server

import vagus
from vagus import Query, VagusError
from vagus.bus.topics.tools import CallTool, ListTools


def make_server(ask: Callable[[Query[Any]], Awaitable[Any]]) -> Server[Any]:
    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        tools = await ask(ListTools())
        return types.ListToolsResult(tools=[types.Tool.model_validate(msgspec.to_builtins(one)) for one in tools])

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            text, failed = await ask(CallTool(params.name, params.arguments or {})), False
        except VagusError as error:
            text, failed = f"Error: {error}", True
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    return Server("vagus", version=vagus.__version__, on_list_tools=list_tools, on_call_tool=call_tool)
