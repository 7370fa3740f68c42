"""Compares the fields of a reply with those that it had, and looks in the tree for what still reads a lost one."""

import functools
import re
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import trio
from msgspec.structs import replace

from vagus import Actor, Value
from vagus.bus.topics.probes import Loss
from vagus.bus.topics.problems import Problem
from vagus.plugins.check.request_probe.calling import Exchange
from vagus.plugins.check.request_probe.memory import Fields
from vagus.plugins.check.request_probe.operations import Operation
from vagus.plugins.check.shared.edits import Edits, read_edits
from vagus.plugins.check.shared.files import is_tooling_code, kind_of
from vagus.plugins.check.shared.json_shapes import LostField, fields_of, lost_fields
from vagus.plugins.check.shared.lost_fields import fault_of, new_name_of
from vagus.plugins.check.shared.silent_faults import Fault, is_accepted, loss_of, problem_of
from vagus.plugins.check.shared.source_search import Line, Search, lines_with
from vagus.plugins.toolkit.source.files import read_source

#: A read this many lines after the request, at most, is taken to be one of its reply.
NEAR_LINES = 15
MOST_LOST = 5
MOST_CLIENTS = 20

_SERVES = re.compile(
    r"\b(?:app|router|routes|bp|blueprint|server)\.\w+\(|^\s*@|\b(?:re_)?path\(|HandleFunc|url_?prefix"
)


class Compared(Value):
    fields: Fields | None
    problems: tuple[Problem, ...] = ()
    losses: tuple[Loss, ...] = ()


@dataclass
class ReplyComparer:
    owner: Actor
    operation: Operation
    #: The one that the server runs.
    revision: int
    muted: Collection[str]
    #: As in `TrySubject`.
    accepted: Mapping[str, int]
    #: A browser sees a page read the field, which is better evidence than the source is.
    may_hold: bool

    async def compare(
        self, before: Fields | None, exchange: Exchange, send_again: Callable[[], Awaitable[Exchange | None]]
    ) -> Compared:
        now = Fields(self.revision, _fields_in(exchange))
        if before is None or before.revision > now.revision:
            return Compared(now if now.names else None)
        lost = lost_fields(before.names, now.names)[:MOST_LOST]
        edits = await read_edits(self.owner, before.revision, now.revision) if lost else Edits()
        faults = await trio.to_thread.run_sync(self._faults, lost, edits) if edits.code.changes else []
        if not faults:
            return Compared(now)
        lost_again = {field.name for field in lost_fields(before.names, _fields_in(await send_again()))}
        faults = [fault for fault in faults if fault.key in lost_again]
        problems = tuple(problem_of(one, edits, ()) for one in faults if one.holds)
        return Compared(before, problems, tuple(loss_of(one, edits, ()) for one in faults if not one.holds))

    def _faults(self, lost: Sequence[LostField], edits: Edits) -> list[Fault]:
        root = self.owner.project.root
        search = functools.partial(lines_with, root)
        faults = still_read(self.operation, lost, edits, search, lambda path: read_source(root / path) or "")
        faults = [replace(one, holds=one.holds and self.may_hold) for one in faults if one.rule not in self.muted]
        return [one for one in faults if one.holds or not is_accepted(one.id, edits.since, self.accepted)]


def _fields_in(exchange: Exchange | None) -> frozenset[str]:
    return fields_of(exchange.reply.json()) if exchange and exchange.reply and exchange.status < 300 else frozenset()


def still_read(
    operation: Operation,
    lost: Sequence[LostField],
    edits: Edits,
    search: Search,
    text_of: Callable[[str], str],
) -> list[Fault]:
    """A reader is a file that names the request's address, and has a read of the field that no change wrote."""
    clients = _clients_of(operation, search)
    faults = []
    for field in lost:
        new_name = new_name_of(field, edits)
        reads = [one for path in clients for one in _reads_in(path, text_of(path), field.name, new_name)]
        near = [one for one in reads if any(0 <= one.number - at <= NEAR_LINES for at in clients[one.path])]
        certain = [one for one in near if not is_tooling_code(one.path) and not _has_a_fallback(one, field.name)]
        if read := next(iter(certain or near or reads), None):
            reader = f"{read.path}:{read.number}"
            faults.append(fault_of(operation.name, field, new_name, reader, is_certain=bool(certain)))
    return faults


def _clients_of(operation: Operation, search: Search) -> dict[str, list[int]]:
    """By file, the lines that have its address. A client may keep the start of that elsewhere."""
    parts = operation.path.strip("/").split("/")
    last = max((at for at, part in enumerate(parts) if part and "{" not in part), default=None)
    if last is None:
        return {}
    values = r"""(?:/[^/\s]*?|["'`]\s*\+.*?)""" * (len(parts) - last - 1)
    address = re.compile(rf"""(?:/|["'`]){re.escape(parts[last])}{values}/?["'`?]""")
    clients: dict[str, list[int]] = {}
    for line in search([f"/{parts[last]}"]):
        is_code = kind_of(line.path) == "code" or is_tooling_code(line.path)
        if is_code and line.path != operation.file and address.search(line.text) and not _SERVES.search(line.text):
            clients.setdefault(line.path, []).append(line.number)
    return dict(list(clients.items())[:MOST_CLIENTS])


def _reads_in(path: str, text: str, name: str, new_name: str) -> list[Line]:
    """None in a file that knows the new name too."""
    if new_name and _read_of(new_name).search(text):
        return []
    read = _read_of(name)
    return [Line(path, number, line) for number, line in enumerate(text.split("\n"), 1) if read.search(line)]


def _read_of(name: str) -> re.Pattern[str]:
    word = re.escape(name)
    dotted = rf"(?<!document)(?<!this)(?<!self)(?<=[\w\])?])\.{word}(?![\w$(]|\s*=[^=])"
    return re.compile(
        rf"""{dotted}|(?:(?<=[\w\])])\[|\.get\()["']{word}["'][\]),]|\{{[\w\s,]*\b{word}\b[\w\s,]*\}}\s*=[^=]"""
    )


def _has_a_fallback(read: Line, name: str) -> bool:
    return bool(
        re.search(rf"""{re.escape(name)}["'\])]*\s*(?:\?\?|\|\||\bor\b)|\.get\(["']{re.escape(name)}["'],""", read.text)
    )
