"""`vagus mcp` line by line. tests/plugins/code/test_mcp.py has it meet the official clients."""

import json
import subprocess
import sys

from tests.support.daemons import run_only
from tests.support.project import commit, git
from vagus import Query
from vagus.kernel.cli.mcp_relay import _root_for
from vagus.kernel.loading.catalog import built_in_types

STATELESS = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}}


def request(number, method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})


def converse(project, *lines, flags=()):
    replies = map(json.loads, project.run("mcp", *flags, stdin="\r\n".join(lines)).stdout.splitlines())
    return {reply["id"]: reply.get("result", reply.get("error")) for reply in replies}


def test_it_starts_the_daemon_answers_both_kinds_of_client_and_outlasts_bad_lines(project, monkeypatch):
    run_only(monkeypatch, "mcp_server", "incident_tracker")
    replies = converse(
        project,
        request(1, "initialize", protocolVersion="2025-03-26"),
        request(2, "initialize", protocolVersion="1999-01-01"),
        '{"jsonrpc": "2.0", "method": "notifications/initialized"}',
        "",
        "nonsense",
        request(3, "tools/list"),
        request(4, "tools/call", name="list_incidents", **STATELESS),
        request(5, "tools/call", name="不存在"),
        request(6, "tools/call"),
        request(7, "prompts/list"),
        request(8, "server/discover", **STATELESS),
        request(9, "ping", _meta={"io.modelcontextprotocol/protocolVersion": "2099-01-01"}),
        request(10, "ping"),
    )
    assert [replies[number]["protocolVersion"] for number in (1, 2)] == ["2025-03-26", "2025-11-25"]
    hints = {tool["name"]: tool["annotations"] for tool in replies[3]["tools"]}
    assert hints["list_incidents"] == {"readOnlyHint": True, "destructiveHint": False, "openWorldHint": False}
    assert hints["dismiss_incident"] == {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False}
    assert (replies[4]["isError"], replies[4]["resultType"]) == (False, "complete")
    assert replies[5]["isError"] and "Unknown tool: 不存在" in replies[5]["content"][0]["text"]
    assert [replies[number]["code"] for number in (None, 6, 7, 9)] == [-32700, -32602, -32601, -32022]
    assert (replies[8]["supportedVersions"], replies[10], len(replies)) == (["2026-07-28"], {}, 11)

    program = "import sys; from vagus.kernel.cli.shortcut import main; main(); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", program, "mcp", "--project-root", project.root],
        cwd=project.root,
        input=request(1, "tools/list"),
        capture_output=True,
        text=True,
    )
    assert "list_incidents" in done.stdout
    assert {"json", "trio", "click", "msgspec", "mcp"} & set(done.stderr.split()) == {"json"}
    assert "Usage:" in project.run("mcp", "--help").stdout


def test_if_configured_it_does_nothing_where_there_is_no_vagus_toml(project):
    lines = request(1, "tools/list"), request(2, "tools/call", name="list_incidents")
    replies = converse(project, *lines, flags=["--if-configured"])
    assert replies[1] == {"tools": []} and "vagus init" in replies[2]["content"][0]["text"]
    assert not project.state.exists()


def test_settings_that_name_the_main_tree_serve_the_tree_that_the_agent_works_in(tmp_path, monkeypatch):
    commit(tmp_path / "main", {"vagus.toml": ""})
    git(tmp_path / "main", "worktree", "add", "-q", "../side")
    monkeypatch.chdir(tmp_path / "side")
    assert _root_for(str(tmp_path / "main")) == _root_for(None) == str(tmp_path / "side")
    monkeypatch.chdir(tmp_path / "main")
    assert _root_for(str(tmp_path / "side")) == str(tmp_path / "side")
    monkeypatch.chdir(tmp_path)
    for variable, tree in (("CLAUDE_PROJECT_DIR", "side"), ("PROJECT_ROOT", "main")):
        monkeypatch.setenv(variable, str(tmp_path / tree))
        assert _root_for(None) == str(tmp_path / tree)


def test_every_built_in_tool_declares_its_side_effects():
    tools = [kind for kind in built_in_types() if issubclass(kind, Query) and kind.agent_tool]
    assert tools and [kind.agent_tool for kind in tools if kind.side_effects == "unknown"] == []
