import json
import os
import subprocess

import httpx2
import trio
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.apps import NODE_MODULES, node_program
from tests.support.project import PROGRAMS, commit
from tests.support.shop_code import FILES

CALLS = {
    "ci_search": ({"query": "invoice", "limit": 2.0}, "app/mail.py"),
    "ci_call_chain": ({"symbol": "roundCents", "trace_data_flow": True}, '"data_flows"'),
    "ci_bug_locate": ({"error": "invoice emails fail"}, '"file_path":"app/mail.py"'),
    "ci_complexity": ({"path": "app/tree.py"}, "2"),
    "ci_graph_rag": ({"query": "cartTotal"}, "--calls-->"),
    "ci_index_status": ({}, "index: "),
    "ci_hotspot": ({"top_n": 1}, '"schema_version":"1.0.0"'),
    "ci_boundary": ({"path": "vendor/copy.ts"}, '"type":"library"'),
}
TYPESCRIPT_CLIENT = """
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
const [command, cwd, url, token] = process.argv.slice(1);
for (const transport of [
  new StdioClientTransport({ command, args: ["mcp"], cwd, env: process.env }),
  new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } }),
]) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(transport);
  const { content } = await client.callTool({ name: "ci_boundary", arguments: { file: "vendor/a.js" } });
  console.log((await client.listTools()).tools.length, JSON.parse(content[0].text).type);
  await client.close();
}
"""


async def exercise(client):
    tools = (await client.list_tools()).tools
    others = {"check_app", "list_incidents", "inspect_incident", "dismiss_incident", "record_lesson", "recall_lessons"}

    assert {tool.name for tool in tools} == {*CALLS, *others}
    assert len(json.dumps([[tool.description, tool.input_schema] for tool in tools])) < 540 * len(tools)
    for name, (arguments, expected) in CALLS.items():
        result = await client.call_tool(name, arguments)
        assert not result.is_error and expected in result.content[0].text
    for name, arguments in (("ci_search", {}), ("ci_complexity", {"path": "../x"}), ("ci_nothing", {})):
        assert (await client.call_tool(name, arguments)).is_error


def test_codes_reach_the_api_and_its_refusals_but_no_agent_and_no_commands_json(daemon):
    async def as_an_agent():
        async with (
            httpx2.AsyncClient(headers=daemon.bearer, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(f"{daemon.url}/mcp", http_client=http)) as client,
        ):
            return json.loads((await client.call_tool("ci_hotspot", {})).content[0].text)

    [warning] = daemon.ask("code.hotspots")["coded"]
    for answer in (trio.run(as_an_agent), daemon.json("hotspots")):
        assert answer["warnings"] == [warning["text"]] and "coded" not in answer
    refusal = daemon.http.post("/api/index.search", json={"query": " "}, headers=daemon.bearer).json()
    assert refusal["coded"] == [{"code": "search.no_words", "text": refusal["error"]}]


def test_the_python_client_over_stdio_starts_the_daemon_and_then_over_http(project):
    async def over_stdio():
        server = StdioServerParameters(
            command=str(PROGRAMS / "vagus"), args=["mcp"], cwd=project.root, env=dict(os.environ)
        )
        async with Client(server) as client:
            await exercise(client)

    async def over_http():
        async with (
            httpx2.AsyncClient(headers=project.bearer, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(f"{project.url}/mcp", http_client=http)) as client,
        ):
            await exercise(client)

    commit(project.root, FILES)
    trio.run(over_stdio)
    assert project.connect().http.post("/mcp", json={}).status_code == 401
    trio.run(over_http)


def test_the_typescript_client(daemon):
    arguments = [PROGRAMS / "vagus", daemon.root, f"{daemon.url}/mcp", daemon.token]
    command = [node_program(), "--input-type=module", "-e", TYPESCRIPT_CLIENT, *arguments]
    assert subprocess.check_output(command, cwd=NODE_MODULES.parent, text=True) == "14 library\n" * 2
