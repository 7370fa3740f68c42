"""OpenCode's database. Rows change in place, and `step-finish` parts and `session` rows repeat the messages' tokens."""

import fnmatch
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vagus.agents import Call, Entry, LogFormat, OpenLog, Reply, Response, Result, Session, Turn
from vagus.plugins.agent.agents.homes import folders_in
from vagus.plugins.toolkit.formats.outside_json import number_in, object_in, text_in
from vagus.plugins.toolkit.usage.raw_json import object_of
from vagus.plugins.toolkit.usage.rows import is_our_hold

_NAMES = "opencode*.db"
# A fork copies its parent's messages under new ids, but with their old times.
QUERY = """
    WITH own AS NOT MATERIALIZED (
        SELECT message.*, directory, parent_id FROM message JOIN session ON session.id = session_id
        WHERE message.time_created >= session.time_created OR message.time_created NOT IN (
            SELECT original.time_created FROM message AS original JOIN session AS its ON its.id = original.session_id
            WHERE original.time_created >= its.time_created
        )
    )
    SELECT time_updated AS changed, time_created, id, session_id, directory, parent_id, data AS message, NULL AS part
    FROM own UNION ALL
    SELECT part.time_updated, part.time_created, own.id, own.session_id, directory, parent_id, own.data, part.data
    FROM part JOIN own ON own.id = message_id
"""


def read(row: dict[str, Any], log: OpenLog[Any]) -> Iterator[Entry]:
    yield Session(row["session_id"], row["directory"])
    message, part, time = object_of(row["message"]), object_of(row["part"] or ""), row["time_created"]
    if not message:
        raise ValueError(f"the data of {row['id']} is not JSON")
    if message.get("role") == "user":
        is_typed = part.get("type") in ("text", "file") and not part.get("synthetic")
        if is_typed and not row["parent_id"] and not is_our_hold(text_in(part, "text")):
            yield Turn(row["id"], time)
    elif row["part"] is None:
        if any((response := _response(row["id"], time, message)).tokens):
            yield response
    elif part.get("type") == "tool":
        yield from _call(part, time, text_in(message, "modelID"))
    elif part.get("type") == "text" and "end" in object_in(part, "time"):
        yield Reply(time, text_in(part, "text"))


def _response(name: str, time: int, message: dict[str, Any]) -> Response:
    tokens = object_in(message, "tokens")
    cache = object_in(tokens, "cache")
    fresh, written, cached = number_in(tokens, "input"), number_in(cache, "write"), number_in(cache, "read")
    output, reasoning = number_in(tokens, "output"), number_in(tokens, "reasoning")
    if number_in(tokens, "total") != fresh + written + cached + output:  # else the output includes the reasoning
        output += reasoning
    model, provider = text_in(message, "modelID"), text_in(message, "providerID")
    cost = number_in(message, "cost") or None  # it writes 0 where it knows no price
    return Response(name, time, model, fresh, output, written, cached, provider=provider, cost=cost)


def _call(part: dict[str, Any], time: int, model: str) -> Iterator[Entry]:
    name, tool, state = text_in(part, "callID"), text_in(part, "tool"), object_in(part, "state")
    arguments, times = object_in(state, "input"), object_in(state, "time")
    code = object_in(state, "metadata").get("exit")
    command = text_in(arguments, "command") if tool == "bash" and code is not None else ""
    if state.get("status") != "pending":
        yield Call(name, times.get("start", time), tool, text_in(arguments, "name"), command, model)
    if state.get("status") in ("completed", "error"):
        yield Result(name, times.get("end"), state["status"] == "error" or bool(code), text_in(state, "output"), code)


def databases() -> list[str]:
    """Each release channel has its own. The folders beside them are large, and hold no logs."""
    folders = folders_in("XDG_DATA_HOME", ["~/.local/share"], "opencode")
    return [str(file) for folder in folders for file in Path(folder).glob(_NAMES)]


LOGS = LogFormat(folders=databases, read=read, files=lambda names: fnmatch.filter(names, _NAMES), query=QUERY)
