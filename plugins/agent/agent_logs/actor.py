import time
from collections.abc import Iterator

import trio
from cachetools import FIFOCache

from vagus import Actor, Refused, Sampler, answers
from vagus.bus.topics.agent import LogsGrew, ReadReplies, Replies
from vagus.bus.topics.logs import FindExitCode, ListLogs, LogBatch, LogFiles, PastCommands, ReadCommands, ReadLog
from vagus.plugins.agent.agent_logs.conversations import read_commands, read_replies
from vagus.plugins.agent.agent_logs.exit_codes import find_exit_code
from vagus.plugins.agent.agent_logs.finding import find_logs
from vagus.plugins.agent.agent_logs.reading import read_batches

LOOK_SECONDS = 2.0
#: With many logs we look less often, so that looking takes at most this share of a core.
LOOKING_SHARE = 0.001
SLOWEST_LOOK_SECONDS = 60.0
#: Logs that are half read. Keeping them open spares decompressing from the start for each batch.
KEPT_OPEN = 2
#: An agent writes its log beside running its hook, so a record may be a moment late.
RETRY_SECONDS = 0.02


class AgentLogs(Actor):
    async def start(self) -> None:
        self._formats = {agent.name: agent.logs for agent in self.provided("agents") if agent.logs}
        self._open: FIFOCache[tuple[str, str, str], Iterator[LogBatch]] = FIFOCache(KEPT_OPEN)
        self._seen = hash(())  # of no logs
        if self.project.daemon:
            self._looking = Sampler(self, LOOK_SECONDS, self._look)

    @answers(ListLogs)
    async def list_logs(self, query: ListLogs) -> LogFiles:
        return await trio.to_thread.run_sync(find_logs, self._formats, query.paths)

    @answers(ReadLog)
    async def read_log(self, query: ReadLog) -> LogBatch:
        half_read = self._open.pop((query.path, query.salt, query.position), None)
        batches = half_read or read_batches(query, self._formats)
        try:
            batch = await trio.to_thread.run_sync(next, batches)
        except OSError as error:
            raise Refused(f"{query.path}: {error.strerror}") from None
        if batch.more:
            self._open[query.path, query.salt, batch.position] = batches
        return batch

    @answers(ReadReplies)
    async def replies(self, query: ReadReplies) -> Replies:
        return await trio.to_thread.run_sync(read_replies, query, self._formats, self.project.root)

    @answers(ReadCommands)
    async def commands(self, query: ReadCommands) -> PastCommands:
        return await trio.to_thread.run_sync(read_commands, query, self._formats, self.project.root)

    @answers(FindExitCode)
    async def exit_code(self, query: FindExitCode) -> int | None:
        if (logs := self._formats.get(query.agent)) is None:
            return None
        deadline = trio.current_time() + query.wait
        while True:
            try:
                code = await trio.to_thread.run_sync(find_exit_code, query.path, query.call_id, logs)
            except OSError as error:
                raise Refused(f"{query.path}: {error.strerror}") from None
            if code is not None or trio.current_time() >= deadline:
                return code
            await trio.sleep(RETRY_SECONDS)

    async def _look(self) -> None:
        def look() -> tuple[int, float]:
            began = time.thread_time()
            return hash(find_logs(self._formats).logs), time.thread_time() - began

        seen, cost = await trio.to_thread.run_sync(look)
        self._looking.seconds = min(max(LOOK_SECONDS, cost / LOOKING_SHARE), SLOWEST_LOOK_SECONDS)
        if seen != self._seen:
            self.publish(LogsGrew())
        self._seen = seen
