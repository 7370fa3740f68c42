"""Answers `ReportCommand`, by publishing what the output shows."""

import trio

from vagus import Actor, answers
from vagus.bus.topics.commands import CommandFinished
from vagus.bus.topics.incidents import Incidents, ListIncidents, ReportCommand
from vagus.bus.topics.problems import ProblemsReported
from vagus.plugins.command_output.reports import reports_of
from vagus.text import mask_secrets

#: Shorter output is read in less time than it takes to hand it to a thread.
LARGE_CHARS = 4000
#: Of a command and of its output, `CommandFinished` carries this much.
CARRIED_CHARS = 2000


class CommandOutput(Actor):
    async def start(self) -> None:
        self._in_turn = trio.StrictFIFOLock()

    @answers(ReportCommand)
    async def report(self, ran: ReportCommand) -> Incidents:
        if ran.conversation and ran.failed is not None:
            command, output = (mask_secrets(text[:CARRIED_CHARS]) for text in (ran.command, ran.output))
            self.publish(CommandFinished(ran.conversation, command, output, ran.failed, self.now()))
        # A hook waits only a moment. The reading goes on without it, and runs are published in their order.
        with trio.CancelScope(shield=True):
            async with self._in_turn:
                reports = await self._read(ran)
                before = await self.try_ask(ListIncidents(limit=0))
                for report in reports:
                    self.publish(report)
        if before is None:
            return Incidents((), 0, {}, 0)
        if not reports:
            return Incidents((), 0, {}, before.revision, before.durable)
        return await self.ask(ListIncidents(all=True, after_revision=before.revision))

    async def _read(self, ran: ReportCommand) -> list[ProblemsReported]:
        if len(ran.output) < LARGE_CHARS:
            return reports_of(ran, self.project.root)
        return await trio.to_thread.run_sync(reports_of, ran, self.project.root)
