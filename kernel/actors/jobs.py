"""Long work that runs beside an actor's handlers."""

from collections.abc import Awaitable, Callable

import trio

from vagus.bus.consumer import is_fault
from vagus.bus.errors import AnswerFailed, PluginError, VagusError
from vagus.bus.queries import sole_cause
from vagus.bus.waits import CURRENT, Waiter, waiting_for
from vagus.kernel.actors.actor import Actor


class Job:
    """One run at a time. Requests made during a run are met by a single further run.

    A run that raises becomes a dead letter, and the next request tries again. Shutdown cancels a run, so let its
    threads call `trio.from_thread.check_cancelled()` now and then.
    """

    def __init__(self, owner: Actor, work: Callable[[], Awaitable[object]]) -> None:
        self._instance = owner._instance
        self._work = work
        self._label = f"Job {getattr(work, '__name__', 'work')}"
        self._waiter = Waiter()
        self._requested = 0
        self._met = 0
        self._running = False
        self._failure: VagusError | None = None
        self._run_ended = trio.Event()

    @property
    def running(self) -> bool:
        """True from a request until it has been met. Answers given meanwhile are stale."""
        return self._running

    def request(self) -> None:
        self._requested += 1
        if not self._running:
            self._running = self._instance.spawn(self._run, lifelong=False)

    async def wait(self) -> None:
        """Wait until the requests made so far are met. Raises if the run that met them failed."""
        wanted = self._requested
        await trio.lowlevel.checkpoint()
        while self._met < wanted:
            if not self._running:
                raise AnswerFailed(f"Plugin {self._instance.supervisor.plugin} stopped before {self._label} finished.")
            with waiting_for(self._waiter):
                await self._run_ended.wait()
        if self._failure is not None:
            raise type(self._failure)(*self._failure.args)

    async def _run(self) -> None:
        CURRENT.set(self._waiter)
        try:
            while self._met < self._requested:
                meeting = self._requested
                self._failure = await self._attempt()
                self._met = meeting
                self._run_ended.set()
                self._run_ended = trio.Event()
                await trio.lowlevel.checkpoint_if_cancelled()
        finally:
            self._running = False
            self._run_ended.set()
            self._run_ended = trio.Event()

    async def _attempt(self) -> VagusError | None:
        try:
            await self._work()
        except BaseException as error:
            if not is_fault(error):
                raise
            cause = sole_cause(error)
            supervisor = self._instance.supervisor
            if isinstance(cause, VagusError) and not isinstance(cause, PluginError):
                supervisor.log.warning("%s: %s", self._label, cause)
                return cause
            summary = supervisor.record_failure(self._label, cause)
            return AnswerFailed(f"{self._label} of plugin {supervisor.plugin} failed ({summary}).")
        return None
