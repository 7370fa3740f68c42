"""The tools that agents get over MCP: every query that has an `agent_tool` name."""

from typing import Any

from vagus.bus.messages import Query, Value


class Tool(Value):
    name: str
    description: str
    input_schema: dict[str, Any]
    #: MCP's hints, such as ``readOnlyHint``. Without them, an agent asks the user before each call.
    annotations: dict[str, bool] = {}


class ListTools(Query[tuple[Tool, ...]]):
    """The tools of the plugins that are running."""

    topic = "tools.list"


class CallTool(Query[str]):
    """Call a tool, and get the text that an agent would."""

    topic = "tools.call"
    private = True
    time_limit = 60.0

    name: str
    arguments: dict[str, Any] = {}
