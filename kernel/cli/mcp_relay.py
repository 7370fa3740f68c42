"""`vagus mcp`: MCP on standard input and output, relayed to the daemon's `tools.list` and `tools.call`.

Agents do not wait for a slow server, and the official SDK takes a second to import. So this answers the few other
methods itself, and imports the rest of vagus only to start the daemon.
"""

import contextlib
import json
import os
import sys
import threading
import time

from vagus import __version__
from vagus.kernel.daemon.address import Address, find_daemon, is_older
from vagus.kernel.daemon.places import find_root, in_main_work_tree, root_in_work_tree_of, settings_file, state_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

#: The revisions that begin with `initialize`, the newest last; and those in which each request names its revision.
HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS_VERSIONS = ("2026-07-28",)
#: The daemon leaves when nobody uses it, and a connected agent counts as somebody.
KEEP_AWAKE_SECONDS = 300.0
#: A little over the daemon's own limit for a call.
ANSWER_SECONDS = 65.0

_PARSE_ERROR, _INVALID_REQUEST, _NO_SUCH_METHOD, _INVALID_PARAMS, _INTERNAL_ERROR = (
    -32700,
    -32600,
    -32601,
    -32602,
    -32603,
)
_UNSUPPORTED_VERSION = -32022
_SERVER = {"name": "vagus", "version": __version__}
_CAPABILITIES = {"tools": {"listChanged": False}}
_NOT_CACHED = {"cacheScope": "private", "ttlMs": 0}


class _Failure(Exception):
    """A JSON-RPC error."""

    def __init__(self, code: int, message: str, **more: object) -> None:
        super().__init__(message)
        self.error = {"code": code, "message": message, **more}


def relay(project_root: str | None, *, if_configured: bool) -> None:
    """Serve until standard input ends. Calls that are under way are still answered."""
    root = _root_for(project_root)
    server = _Relay(None if if_configured and not settings_file(root) else root)
    threading.Thread(target=server.keep_awake, daemon=True).start()
    with contextlib.suppress(KeyboardInterrupt):
        for line in sys.stdin.buffer:
            if line.strip():
                threading.Thread(target=server.answer, args=(line,)).start()


def _root_for(explicit: str | None) -> str:
    root, marked = find_root(explicit)
    if explicit and in_main_work_tree(root) == root:  # committed settings name the main tree in every work tree
        return root_in_work_tree_of(root, os.path.realpath(os.getcwd())) or root
    if not marked and (named := os.environ.get("PROJECT_ROOT")):
        return find_root(named)[0]
    if not marked and (named := os.environ.get("CLAUDE_PROJECT_DIR")):
        return find_root(start=named)[0]
    return root


class _Relay:
    def __init__(self, root: str | None) -> None:
        """Without a root there are no tools, and no daemon is started."""
        self._root = root
        self._starting = threading.Lock()
        self._writing = threading.Lock()

    def answer(self, line: bytes) -> None:
        request: Json = {}
        try:
            request = _read(line)
            if "id" not in request or "method" not in request:  # a notification, or a reply
                return
            reply: Json = {"result": self._result(request["method"], request.get("params") or {})}
        except _Failure as failure:
            reply = {"error": failure.error}
        with self._writing, contextlib.suppress(OSError):  # the agent may have gone
            sys.stdout.buffer.write(json.dumps({"jsonrpc": "2.0", "id": request.get("id"), **reply}).encode() + b"\n")
            sys.stdout.buffer.flush()

    def keep_awake(self) -> None:
        """Start the daemon at once, and keep it from leaving. One that the user stops stays so until the next call."""
        if self._root is None:
            return
        with contextlib.suppress(_Failure):  # the first call reports it
            self._daemon(self._root)
        while True:
            time.sleep(KEEP_AWAKE_SECONDS)
            with contextlib.suppress(_Failure):
                if find_daemon(state_folder(self._root)):
                    self._ask("tools.list", {})

    def _result(self, method: object, params: object) -> "Json":
        if not isinstance(params, dict) or not isinstance(meta := params.get("_meta") or {}, dict):
            raise _Failure(_INVALID_PARAMS, "params and its _meta must be objects.")
        if method == "initialize":
            asked = params.get("protocolVersion")
            version = asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]
            return {"protocolVersion": version, "capabilities": _CAPABILITIES, "serverInfo": _SERVER}
        version = meta.get("io.modelcontextprotocol/protocolVersion")
        if version is not None and version not in STATELESS_VERSIONS:
            data = {"supported": STATELESS_VERSIONS, "requested": version}
            raise _Failure(_UNSUPPORTED_VERSION, "Unsupported protocol version", data=data)
        result: Json
        if method == "ping":
            result = {}
        elif method == "server/discover":
            result = {"supportedVersions": STATELESS_VERSIONS, "capabilities": _CAPABILITIES, **_NOT_CACHED}
        elif method == "tools/list":
            result = {"tools": self._list_tools(), **(_NOT_CACHED if version else {})}
        elif method == "tools/call":
            result = self._call_tool(params.get("name"), params.get("arguments") or {})
        else:
            raise _Failure(_NO_SUCH_METHOD, "Method not found", data=method)
        if version:
            result |= {"resultType": "complete", "_meta": {"io.modelcontextprotocol/serverInfo": _SERVER}}
        return result

    def _list_tools(self) -> "list[Json]":
        tools = self._ask("tools.list", {}) if self._root else []
        for tool in tools:
            tool["inputSchema"] = tool.pop("input_schema")
        return tools

    def _call_tool(self, name: object, arguments: object) -> "Json":
        if not isinstance(name, str) or not isinstance(arguments, dict):
            raise _Failure(_INVALID_PARAMS, "A call takes a tool's name, and an object of arguments.")
        try:
            text, failed = self._ask("tools.call", {"name": name, "arguments": arguments}), False
        except _Failure as failure:
            text, failed = f"Error: {failure}", True
        return {"content": [{"type": "text", "text": text}], "isError": failed}

    def _ask(self, topic: str, fields: "Json") -> "Any":
        if self._root is None:
            raise _Failure(_INTERNAL_ERROR, "This project has no vagus.toml. `vagus init` sets it up.")
        try:
            ok, body = self._daemon(self._root).post(f"/api/{topic}", json.dumps(fields).encode(), ANSWER_SECONDS)
            answer = json.loads(body)
        except (OSError, ValueError) as error:
            raise _Failure(_INTERNAL_ERROR, f"The daemon gave no answer ({error}). Try again.") from None
        if not ok:
            raise _Failure(_INTERNAL_ERROR, answer["error"])
        return answer

    def _daemon(self, root: str) -> Address:
        with self._starting:
            address = find_daemon(state_folder(root))
            if address and not is_older(address.version, __version__):
                return address
            from vagus import Client, VagusError

            try:
                return Client(root).need_daemon()
            except VagusError as error:
                raise _Failure(_INTERNAL_ERROR, str(error)) from None


def _read(line: bytes) -> "Json":
    try:
        request = json.loads(line.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError) as error:
        raise _Failure(_PARSE_ERROR, f"Not JSON: {error}") from None
    if not isinstance(request, dict):
        raise _Failure(_INVALID_REQUEST, "A request is one JSON object.")
    return request
