"""Claude Code's transcripts."""

import os
from collections.abc import Iterator
from typing import Any

from msgspec.structs import astuple

from vagus.agents import Call, Entry, LogFormat, OpenLog, Reply, Response, Result, RunningTotal, SameBy, Session, Turn
from vagus.plugins.agent.agents.claude.records import Block, Line, Message, Usage
from vagus.plugins.agent.agents.claude.streaming import Snapshot, Stream
from vagus.plugins.agent.agents.homes import folders_in
from vagus.plugins.toolkit.formats.outside_json import text_in
from vagus.plugins.toolkit.usage.raw_json import object_of, text_of
from vagus.plugins.toolkit.usage.rows import SKILL_TOOLS, skill_in

_NO_PROMPT = ("<local-command-", "[Request interrupted", "<task-notification", "<bash-std")
#: The start of a prompt shows what kind it is.
_TELLING_CHARS = 300
_BILLED_APART = ("advisor_message", "compaction")
_ANYWHERE = ("global", "not_available")
_SHELLS = ("Bash", "PowerShell")


def read(outer: Line, log: OpenLog[Stream]) -> Iterator[Entry]:
    if outer.type == "cost-state":
        yield Session(outer.session_id or "")
        yield from _running_totals(outer)
    line = outer.data.message if outer.data is not None and outer.type == "progress" else outer
    if not isinstance(line, Line) or line.message is None or line.type not in ("assistant", "user"):
        return
    yield Session(outer.session_id or "", outer.cwd or "", None, outer.git_branch)
    time, message = line.timestamp or outer.timestamp, line.message
    blocks = message.content if isinstance(message.content, list) else ()
    if line.type == "assistant" and message.model != "<synthetic>":
        if message.usage is not None:
            yield from _responses(line, time, message, message.usage, log, is_echo=line is not outer)
        if log.wants_text and line is outer:
            said = [text_of(block.text) for block in blocks if isinstance(block, Block) and block.type == "text"]
            yield Reply(time, message.content if isinstance(message.content, str) else "\n\n".join(said))
    has_results = False
    for block in blocks:
        if isinstance(block, str):
            continue
        if block.type == "tool_use":
            skill = skill_in(bytes(block.input).decode(errors="replace")) if block.name in SKILL_TOOLS else ""
            command = _command(block) if log.wants_text else ""
            yield Call(block.id or f"{line.uuid} {time} {block.name}", time, block.name, skill, command)
        elif block.type == "tool_result":
            has_results = True
            yield Result(
                str(block.tool_use_id), time, bool(block.is_error), text_of(block.content) if log.wants_text else ""
            )
    if outer.type != "user":
        return
    is_prompt = False
    if not (has_results or line.is_meta or line.is_sidechain or line.is_compact_summary):
        start = _start_of(message)
        if is_prompt := message.content != "" and not start.startswith(_NO_PROMPT):
            yield Turn(line.uuid or f"{log.session} {time}", time, is_command="<command-name>" in start)
    if (latest := log.memory.latest) and latest.followed_by != "prompt":
        latest.followed_by = "prompt" if is_prompt else "result"


def _responses(
    line: Line, time: str | float | None, message: Message, usage: Usage, log: OpenLog[Stream], *, is_echo: bool
) -> Iterator[Response]:
    name = message.id or line.request_id or line.uuid or f"{log.session} {time} {usage}"
    if is_echo and log.memory.latest and log.memory.latest.id == name:
        return  # behind such a gateway, only the subagent's own log tells its responses apart
    snapshot = (Stream() if is_echo else log.memory).take(name, line, time, message, usage)
    if is_echo:
        snapshot.same_by = SameBy.ECHO
    region = usage.inference_geo or ""
    yield _response(name, snapshot, message.model, usage, region, line.cost)
    for place, step in enumerate(usage.iterations or ()):
        if step.type in _BILLED_APART:
            yield _response(f"{name} {place}", snapshot, step.model or message.model, step, region, None)


def _response(
    name: str, snapshot: Snapshot, model: str | None, usage: Usage, region: str, cost: float | None
) -> Response:
    return Response(
        name,
        snapshot.began,
        model,
        usage.input_tokens,
        usage.output_tokens,
        usage.cache_creation_input_tokens,
        usage.cache_read_input_tokens,
        usage.cache_creation.ephemeral_1h_input_tokens if usage.cache_creation else 0,
        usage.server_tool_use.web_search_requests if usage.server_tool_use else 0,
        tier="fast" if usage.speed == "fast" else "batch" if usage.service_tier == "batch" else "",
        cost=cost,
        region="" if region in _ANYWHERE else region,
        attempt=snapshot.attempt,
        same_by=snapshot.same_by,
    )


def _running_totals(line: Line) -> Iterator[RunningTotal]:
    """A model is listed apart for each size of context, as in ``claude-opus-4-6[1m]``. Its responses are not."""
    by_model: dict[str, list[tuple[Any, ...]]] = {}
    for name, usage in (line.model_usage or {}).items():
        by_model.setdefault(name.partition("[")[0], []).append(astuple(usage))
    for model, sizes in by_model.items():
        fresh, output, written, cached, for_an_hour, searches, cost = (
            sum(filter(None, figures)) for figures in zip(*sizes, strict=True)
        )
        known_cost = None if line.has_unknown_model_cost else cost
        total = Response("", None, model, fresh, output, written, cached, for_an_hour, searches, cost=known_cost)
        yield RunningTotal(line.start_time, total)


def _command(call: Block) -> str:
    """The result of a command that runs in the background says only that it began."""
    arguments = object_of(call.input) if call.name in _SHELLS else {}
    return "" if arguments.get("run_in_background") else text_in(arguments, "command")


def _start_of(prompt: Message) -> str:
    first = next(iter(prompt.content), "") if isinstance(prompt.content, list) else prompt.content or ""
    if isinstance(first, str):
        return first[:_TELLING_CHARS]
    return bytes(memoryview(first.text)[1:_TELLING_CHARS]).decode(errors="replace")


def folders() -> list[str]:
    settings = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    return folders_in("CLAUDE_CONFIG_DIR", ["~/.claude", os.path.join(settings, "claude")], "projects")


def recognizes(line: dict[str, Any]) -> bool:
    is_message = line.get("type") in ("user", "assistant") and isinstance(line.get("message"), dict)
    return is_message or "leafUuid" in line or {"sessionId", "type"} <= line.keys()


LOGS = LogFormat(
    folders=folders,
    read=read,
    recognizes=recognizes,
    record=Line,
    memory=Stream,
    matters=lambda line: line.get("type") in ("assistant", "user", "cost-state"),
)
