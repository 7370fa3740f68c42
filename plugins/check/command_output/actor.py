"""Answers `ReportCommand`, by publishing what the output shows."""

import trio
from cachetools import LRUCache

from vagus import Actor, answers
from vagus.bus.topics.briefing import GatherNotes, Note
from vagus.bus.topics.changes import ListChanges
from vagus.bus.topics.commands import CommandFinished
from vagus.bus.topics.incidents import Incidents, ListIncidents, ReportCommand
from vagus.plugins.check.command_output.reports import reports_of
from vagus.plugins.check.command_output.unlisted import UnlistedFailures, hold_for
from vagus.text import mask_secrets

KEPT_CONVERSATIONS = 50
#: Of a command and of its output, `CommandFinished` carries this much.
CARRIED_CHARS = 2000


class CommandOutput(Actor):
    async def start(self) -> None:
        self._in_turn = trio.StrictFIFOLock()
        self._unlisted: LRUCache[str, UnlistedFailures] = LRUCache(KEPT_CONVERSATIONS)

    @answers(ReportCommand)
    async def report(self, ran: ReportCommand) -> Incidents:
        if ran.conversation and ran.failed is not None:
            command, output = (mask_secrets(text[:CARRIED_CHARS]) for text in (ran.command, ran.output))
            self.publish(CommandFinished(ran.conversation, command, output, ran.failed, self.now()))
        # A hook waits only a moment. The reading goes on without it, and runs are published in their order.
        with trio.CancelScope(shield=True):
            async with self._in_turn:
                reports = await trio.to_thread.run_sync(reports_of, ran, self.project.root)
                before = await self.try_ask(ListIncidents(limit=0))
                for report in reports:
                    self.publish(report)
                    self._unlisted_in(ran.conversation or "").take(report, self.now())
        if before is None:
            return Incidents((), 0, {}, 0)
        if not reports:
            return Incidents((), 0, {}, before.revision, before.durable)
        return await self.ask(ListIncidents(all=True, after_revision=before.revision))

    @answers(GatherNotes)
    async def notes(self, query: GatherNotes) -> tuple[Note, ...]:
        if query.moment != "stop" or not query.edited:
            return ()
        notes = []
        for failure in list(self._unlisted_in(query.conversation).failing.values()):
            between = ListChanges(after=failure.passed_at, before=failure.failed_at, detail=True)
            listed = await self.try_ask(between)
            if listed and (note := hold_for(failure, query.conversation, listed.changes)):
                notes.append(note)
        return tuple(notes)

    def _unlisted_in(self, conversation: str) -> UnlistedFailures:
        return self._unlisted.setdefault(conversation, UnlistedFailures())
