"""Reading any agent's log as entries, so that a bad record costs only itself. It blocks."""

import os
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from typing import Any, BinaryIO

import msgspec

from vagus import Refused, codec
from vagus.agents import Entry, LogFormat, OpenLog
from vagus.plugins.agent.agent_logs import tables
from vagus.plugins.agent.agent_logs.documents import as_lines
from vagus.plugins.agent.agent_logs.finding import Formats, usual_folders
from vagus.plugins.agent.agent_logs.lines import MAX_LINE_BYTES, Block, Lines, Place
from vagus.plugins.toolkit.usage.raw_json import object_of

#: A file whose first lines show no format is no log.
TELLING_LINES = 200

_UNDECODABLE = (msgspec.MsgspecError, RecursionError, UnicodeError)
#: What a reader raises when a record lacks what it expects.
_MISREAD = (LookupError, TypeError, ValueError, AttributeError)


class Progress(msgspec.Struct, omit_defaults=True):
    """How far a log has been read, and what its agent's reader remembers."""

    place: Place = Place()
    line: int = 0
    agent: str = ""
    memory: Any = {}


def _first_records(text: bytes) -> Iterator[dict[str, Any]]:
    return filter(None, map(object_of, islice(BytesIO(text), TELLING_LINES)))


class EntryReader:
    def __init__(self, file: BinaryIO, formats: Formats, start: Progress, *, wants_text: bool = False) -> None:
        self._formats = formats
        self.is_database = file.read(len(tables.MAGIC)) == tables.MAGIC
        place = start.place if start.agent in formats else Place()
        self.source = (
            tables.Tables(file.name, place, formats) if self.is_database else Lines(as_lines(file, formats), place)
        )
        self._progress = Progress() if self.source.restarted else start
        self.log: OpenLog[Any] = OpenLog(file.name, None, wants_text)
        #: Records that could not be read, as ``line: reason``. The caller takes them out.
        self.problems: list[str] = []

    @property
    def agent(self) -> str:
        """Empty until the first block, and for a file that is no agent's log."""
        return self._progress.agent

    def progress(self) -> Progress:
        memory = self._progress.memory if self.log.memory is None else self.log.memory
        return msgspec.structs.replace(self._progress, memory=memory)

    def blocks(self) -> Iterator[tuple[int, Iterator[Entry]]]:
        """Each block's size and entries. Take all of a block's entries before asking for `progress`."""
        progress = self._progress
        try:
            for block in self.source.blocks():
                progress.agent = progress.agent or block.agent or self._recognize(block.text)
                if not progress.agent:
                    if block.text.strip() and not any(_first_records(block.text)):
                        raise Refused("it is not JSON")
                    return
                logs = self._formats[progress.agent]
                if self.log.memory is None:
                    self.log.memory = msgspec.convert(progress.memory, logs.memory, str_keys=True)
                yield len(block.text), self._entries(block, logs)
        except Refused as damage:
            self.problems.append(f"{progress.line + 1}: {damage}")

    def _recognize(self, text: bytes) -> str:
        def is_home(agent: str) -> bool:
            return any(self.log.path.startswith(folder + os.sep) for folder in usual_folders(self._formats[agent]))

        for record in _first_records(text):
            if agents := [agent for agent, logs in self._formats.items() if logs.recognizes(record)]:
                return max(agents, key=is_home) if agents[1:] else agents[0]  # finding the folders is slow
        return ""

    def _entries(self, block: Block, logs: LogFormat) -> Iterator[Entry]:
        progress, decoder = self._progress, msgspec.json.Decoder(logs.record)
        if block.oversized:
            self.problems.append(f"{progress.line + 1}: it is over the limit of {MAX_LINE_BYTES // 2**20} MB")
        try:
            records = decoder.decode_lines(block.text)  # it skips blank lines, but counting those is slow
        except _UNDECODABLE:
            lines = enumerate(block.text.removesuffix(b"\n").split(b"\n"), progress.line + 1)
            records = [self._mended(line, number, logs) for number, line in lines]
        for number, record in enumerate(records, progress.line + 1):
            try:
                if record is not None:
                    yield from logs.read(record, self.log)
            except _MISREAD as error:
                self.problems.append(f"{number}: {type(error).__name__}: {str(error)[:120]}")
        progress.line += len(records)
        progress.place = block.end

    def _mended(self, line: bytes, number: int, logs: LogFormat) -> Any:
        try:
            return msgspec.json.decode(line, type=logs.record) if line.strip() else None
        except _UNDECODABLE:
            pass
        try:  # the codec mends half an emoji
            return msgspec.json.decode(codec.encode(codec.decode(line.strip(b"\0"), object)), type=logs.record)
        except (Refused, *_UNDECODABLE) as error:
            record = object_of(line)
            if not record or logs.matters(record):
                self.problems.append(f"{number}: {str(error)[:120]}")
            return None
