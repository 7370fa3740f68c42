"""Briefings that a hook has been given, and has yet to confirm."""

import secrets
from dataclasses import dataclass, field

import trio
from cachetools import FIFOCache

from vagus.bus.topics.briefing import Briefed, Note
from vagus.plugins.agent.briefing.memory import Listener

#: A hook confirms within milliseconds. After this long, the next hook tells the same notes rather than lose them.
CONFIRM_SECONDS = 0.15
KEPT_HANDOVERS = 200


@dataclass
class Handover:
    listener: Listener
    notes: list[Note]
    #: None if only the person is told.
    told: Briefed | None
    #: At a stop, the id of its record.
    stop: str = ""
    deadline: float = field(default_factory=lambda: trio.current_time() + CONFIRM_SECONDS)
    confirmed: trio.Event = field(default_factory=trio.Event)


class Handovers:
    def __init__(self) -> None:
        self._by_receipt: FIFOCache[str, Handover] = FIFOCache(KEPT_HANDOVERS)

    def add(self, handover: Handover) -> str:
        receipt = secrets.token_hex(8)
        self._by_receipt[receipt] = handover
        return receipt

    def confirm(self, receipt: str) -> Handover | None:
        if handover := self._by_receipt.pop(receipt, None):
            handover.confirmed.set()
        return handover

    async def wait_for(self, listener: Listener) -> None:
        """Let another hook of the same listener confirm first, so that of two at once only one tells a note."""
        while pending := self._under_way(listener):
            with trio.move_on_at(pending.deadline):
                await pending.confirmed.wait()

    def _under_way(self, listener: Listener) -> Handover | None:
        now = trio.current_time()
        return next((one for one in self._by_receipt.values() if one.listener is listener and one.deadline > now), None)
