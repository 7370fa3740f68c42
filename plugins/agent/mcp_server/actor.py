import importlib
from typing import TYPE_CHECKING, Any

import trio
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from vagus import Actor, Query, QueryTimeout, Refused, answers, route
from vagus.bus.topics.tools import CallTool, ListTools, Tool
from vagus.plugins.agent.mcp_server import tools

if TYPE_CHECKING:
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

#: A little under what clients wait.
CALL_SECONDS = 55.0


class McpServer(Actor):
    async def start(self) -> None:
        self._manager: StreamableHTTPSessionManager | None = None
        self._ready: trio.Event | None = None

    @answers(ListTools)
    def list_tools(self, query: ListTools) -> tuple[Tool, ...]:
        found = []
        for name, kind in self._offered().items():
            try:
                found.append(tools.describe(kind))
            except (TypeError, NameError) as error:
                self.log.warning("The tool %s is left out, because its fields are not JSON: %s", name, error)
        return tuple(found)

    @answers(CallTool)
    async def call_tool(self, call: CallTool) -> str:
        offered = self._offered()
        if call.name not in offered:
            raise Refused(f"Unknown tool: {call.name[:80]}. The tools are {', '.join(offered)}.")
        query = tools.read_arguments(offered[call.name], call.arguments)
        try:
            text = tools.as_text(query, await self.kernel.pass_on(query, timeout=min(query.time_limit, CALL_SECONDS)))
        except QueryTimeout as error:
            raise QueryTimeout(f"{error} A first answer in a large project takes longer; try again.") from None
        if len(text) > tools.MAX_ANSWER_CHARS:
            raise Refused(f"The answer would be {len(text):,} characters long. Ask for less.")
        return text

    @route("POST", "/mcp")
    async def serve(self, request: Request) -> Response:
        if self._ready is None:
            self._ready = trio.Event()
            self.spawn(self._run_sessions, self._ready)
        await self._ready.wait()
        assert self._manager is not None
        return _Delegated(self._manager, await request.body())

    def _offered(self) -> dict[str, type[Query[Any]]]:
        """Of two tools with one name, the built-in one stands."""
        queries = sorted(self.kernel.queries(), key=lambda kind: kind.__module__.startswith("vagus."))
        return dict(sorted({kind.agent_tool: kind for kind in queries if kind.agent_tool}.items()))

    async def _run_sessions(self, ready: trio.Event) -> None:
        await trio.to_thread.run_sync(importlib.import_module, "vagus.plugins.agent.mcp_server.protocol")
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        from vagus.plugins.agent.mcp_server.protocol import make_server

        self._manager = StreamableHTTPSessionManager(make_server(self.ask), json_response=True, stateless=True)
        async with self._manager.run():
            ready.set()
            await trio.sleep_forever()


class _Delegated(Response):
    """Lets the SDK answer a request whose body has been read already."""

    def __init__(self, manager: "StreamableHTTPSessionManager", body: bytes) -> None:
        super().__init__()
        self._manager = manager
        self._unread: list[Message] = [{"type": "http.request", "body": body}]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def replay() -> Message:
            return self._unread.pop() if self._unread else await receive()

        await self._manager.handle_request(scope, replay, send)
