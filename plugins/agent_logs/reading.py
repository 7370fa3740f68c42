"""Reading a log of any format, a batch at a time. It blocks."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from vagus import Refused
from vagus.bus.topics.agent import AgentReplied
from vagus.bus.topics.logs import LogBatch, ReadLog
from vagus.kernel.daemon.places import SETTINGS_FILE
from vagus.plugins.agent_logs.claude import ClaudeParser
from vagus.plugins.agent_logs.codex import CodexParser
from vagus.plugins.agent_logs.dsh import DshParser
from vagus.plugins.agent_logs.finding import generation_of
from vagus.plugins.agent_logs.lines import MAX_LINE_BYTES, Lines, Place
from vagus.plugins.agent_logs.parser import Parser, State, plain
from vagus.plugins.toolkit.formats.outside_json import object_in, text_in
from vagus.plugins.toolkit.usage.rows import session_number

#: Text read for one batch, which is one transaction.
BATCH_BYTES = 32 * 1024 * 1024
BATCH_ROWS = 20_000
#: A file whose first lines show no format is no log.
TELLING_LINES = 200

_PARSERS: dict[str, type[Parser]] = {kind.agent: kind for kind in (ClaudeParser, CodexParser, DshParser)}


def _first_lines(text: bytes) -> Iterator[dict[str, Any]]:
    start = 0
    for _ in range(TELLING_LINES):
        end = text.find(b"\n", start) + 1 or len(text)
        if line := plain(text[start:end]):
            yield line
        if (start := end) == len(text):
            return


def agent_of(text: bytes) -> str:
    for line in _first_lines(text):
        kind = text_in(line, "type")
        if isinstance(line.get("payload"), dict) and kind:
            return "codex"
        if (kind == "session" and "id" in line) or ("/" in kind and "seq" in line and "data" in line):
            return "dsh"
        if "sessionId" in line or "leafUuid" in line or (kind in ("user", "assistant") and object_in(line, "message")):
            return "claude"
    return ""


def read_batches(query: ReadLog) -> Iterator[LogBatch]:
    """Raises OSError, or `Refused` for a damaged file after yielding what could be read."""
    with open(query.path, "rb", buffering=64 * 1024) as file:
        state = _state_from(query.position)
        lines = Lines(file, state.place)
        if lines.restarted:
            state = State(time=int(os.fstat(file.fileno()).st_mtime * 1000))
            state.session = session_number(Path(query.path).stem, query.salt)  # until the log names its own
        restarted, blocks, more, damage = lines.restarted, lines.blocks(), True, None
        while more:
            parser, size, before, more = None, 0, state.place.seen, False
            try:
                for block in blocks:
                    state.agent = state.agent or agent_of(block.text)
                    if not state.agent:
                        break
                    parser = parser or _PARSERS[state.agent](
                        state, query.salt, query.other_salts, generation_of(query.path)
                    )
                    if block.oversized:
                        parser.complain(f"{state.line + 1}: it is over the limit of {MAX_LINE_BYTES // 2**20} MB")
                    parser.feed(block.text)
                    state.place, size = block.end, size + len(block.text)
                    if more := size >= BATCH_BYTES or len(parser.rows) >= BATCH_ROWS:
                        break
            except Refused as error:
                damage = error
            parser = parser or Parser(state, "", (), 0)
            if damage:
                parser.complain(f"{state.line + 1}: {damage}")
            yield LogBatch(
                rows=parser.rows,
                sessions=list(parser.sessions.values()),
                position=msgspec.json.encode(state).decode(),
                more=more,
                restarted=restarted,
                bytes_read=state.place.seen - before,
                agent=state.agent,
                unreadable=parser.unreadable,
                problems=tuple(parser.problems),
                unfinished=lines.unfinished,
                retracts=parser.retracts,
            )
            restarted = False


def _state_from(position: str) -> State:
    try:
        return msgspec.json.decode(position or "{}", type=State)
    except msgspec.MsgspecError:
        raise Refused("That position is not one that an earlier batch gave.") from None


class Bookmark(msgspec.Struct, array_like=True):
    """How far a log has been searched for replies."""

    version: tuple[int, int] = (0, 0)
    place: Place = Place()
    #: It belongs to another project, so it need not be opened again.
    foreign: bool = False


def read_replies(path: str, bookmark: Bookmark, root: Path, containing: str) -> Iterator[AgentReplied]:
    """The replies after the bookmark, which is moved on."""
    marker = re.compile(re.escape(containing.encode()), re.IGNORECASE)
    with open(path, "rb") as file:
        start = next(Lines(file, Place()).blocks(), None)
        agent = agent_of(start.text) if start else ""
        if not (start and agent):
            return
        header = next(_first_lines(start.text))
        places = (
            text_in(line, "cwd") or text_in(object_in(line, "payload"), "cwd") for line in _first_lines(start.text)
        )
        if (cwd := next(filter(None, places), "")) and not _is_in(cwd, root):
            bookmark.foreign = True
            return
        for block in Lines(file, bookmark.place).blocks():
            bookmark.place = block.end
            for line in filter(marker.search, block.text.split(b"\n")) if marker.search(block.text) else ():
                reply = _PARSERS[agent].reply_in(plain(line), header)
                if reply and reply.text and _is_in(reply.cwd, root) and containing.lower() in reply.text.lower():
                    yield AgentReplied(agent, reply.conversation, reply.text, reply.time / 1000, reply.branch)


def _is_in(cwd: str, root: Path) -> bool:
    """Whether a folder is of this project, and not of another that lies inside it."""
    if not os.path.isabs(cwd) or "\0" in cwd:
        return False
    folder = Path(os.path.realpath(cwd))
    between = [one for one in (folder, *folder.parents) if one != root and one.is_relative_to(root)]
    return folder.is_relative_to(root) and not any(
        os.path.exists(one / SETTINGS_FILE) or os.path.isdir(one / ".git") for one in between
    )
