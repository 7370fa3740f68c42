"""A kernel on trio's mock clock, for tests and for `vagus replay`."""

import dataclasses
import math
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from typing import Any, TypeVar, cast

import trio
from trio.lowlevel import Task
from trio.testing import MockClock, wait_all_tasks_blocked

from vagus.bus.bus import selects
from vagus.bus.errors import PluginError
from vagus.bus.mailbox import Mailbox
from vagus.bus.messages import Event, Query, Reply
from vagus.bus.topics.kernel import DeadLetter
from vagus.kernel.actors.instance import LIFELONG
from vagus.kernel.hosting.engine import Engine, run_engine
from vagus.kernel.hosting.plan import Folder, plan_embedding
from vagus.kernel.hosting.trio_kernel import Kernel
from vagus.kernel.loading.selection import PluginChoice

E = TypeVar("E", bound=Event)

#: What `now()` says when a test begins: noon UTC on 1 January 2030.
START_TIME = 1893499200.0

#: A task inside one of these is working, although trio sees it as blocked.
_OFF_THE_LOOP = frozenset({"to_thread_run_sync", "run_process", "_run_process"})


class TestKernel(Kernel):
    """A `Kernel` whose clock stands still until you move it, and which remembers what was published."""

    __test__ = False

    def __init__(self, engine: Engine, clock: MockClock) -> None:
        super().__init__(engine)
        self._clock = clock
        self._record = Mailbox(10**9)
        engine.bus.attach(self._record, lambda kind: True)

    def now(self) -> float:
        return self._engine.plan.now()

    def published(self, wanted: type[E] | str = "*") -> list[E]:
        """The events of this type, topic or pattern so far, oldest first."""
        return [event for event in self._record.queue.copy() if selects([wanted], type(event))]

    def forget(self) -> None:
        """Empty the record of what was published."""
        self._record.queue.clear()

    @property
    def dead_letters(self) -> list[DeadLetter]:
        return list(self._engine.dead_letters.letters)

    async def settle(self) -> None:
        """Wait until nothing more can happen without time passing. Work in threads is waited for."""
        await wait_all_tasks_blocked()
        while any(map(_is_working, _descendants(self._engine.nursery))):
            await wait_all_tasks_blocked(0.001)

    async def advance(self, seconds: float) -> None:
        """Move the clock, stopping at each timer on the way until all is quiet."""
        end = trio.current_time() + seconds
        await self.settle()
        while (left := end - trio.current_time()) > 0:
            self._clock.jump(min(left, _until_next_deadline()))
            await self.settle()

    async def ask(self, query: Query[Reply], *, timeout: float | None = None) -> Reply:
        """The clock moves only if the answer cannot come otherwise."""
        return await self._moving_the_clock(partial(super().ask, query, timeout=timeout))

    async def ask_all(self, query: Query[Reply], *, timeout: float | None = None) -> list[Reply]:
        return await self._moving_the_clock(partial(super().ask_all, query, timeout=timeout))

    async def _moving_the_clock(self, ask: Callable[[], Awaitable[Reply]]) -> Reply:
        outcome: list[Any] = []

        async def wait_for_answer() -> None:
            try:
                outcome.extend((await ask(), None))
            except Exception as error:  # raised below, outside the nursery's group
                outcome.extend((None, error))

        async with trio.open_nursery() as nursery:
            nursery.start_soon(wait_for_answer)
            await self.settle()
            while not outcome:
                self._clock.jump(_until_next_deadline())
                await self.settle()
        if outcome[1] is not None:
            raise outcome[1]
        return cast(Reply, outcome[0])


def _until_next_deadline() -> float:
    return max(trio.lowlevel.current_statistics().seconds_to_next_deadline, 1e-9)


def _descendants(nursery: trio.Nursery) -> Iterator[Task]:
    for task in nursery.child_tasks:
        yield task
        for inner in task.child_nurseries:
            yield from _descendants(inner)


def _is_working(task: Task) -> bool:
    return not task.context.get(LIFELONG, False) and any(
        frame.f_code.co_name in _OFF_THE_LOOP for frame, _ in task.iter_await_frames()
    )


@asynccontextmanager
async def open_test_kernel(
    *plugins: PluginChoice | Iterable[PluginChoice],
    root: Folder | None = None,
    settings: Mapping[str, Any] | None = None,
    state: Folder | None = None,
    start_time: float = START_TIME,
) -> AsyncIterator[TestKernel]:
    """Run these plugins in `root`, or in a scratch folder. The user's own settings are not read."""
    clock = trio.lowlevel.current_clock()
    if not isinstance(clock, MockClock):
        raise PluginError(
            "open_test_kernel needs trio's mock clock. Add the fixture `mock_clock` to the test's arguments, "
            "or use trio.run(..., clock=trio.testing.MockClock())."
        )
    choices: list[Any] = [one for given in plugins for one in (given if isinstance(given, list | tuple) else [given])]
    offset = start_time - clock.current_time()
    with ExitStack() as stack:
        stack.callback(setattr, clock, "autojump_threshold", clock.autojump_threshold)
        stack.callback(setattr, clock, "rate", clock.rate)
        clock.rate, clock.autojump_threshold = 0, math.inf
        folder = root or stack.enter_context(tempfile.TemporaryDirectory(prefix="vagus-"))
        plan = stack.enter_context(plan_embedding(folder, choices, settings, state, ambient=False))
        plan = dataclasses.replace(plan, now=lambda: offset + clock.current_time())
        made: list[TestKernel] = []
        async with run_engine(plan, lambda engine: made.append(TestKernel(engine, clock))):
            [kernel] = made
            try:
                await kernel.settle()
                yield kernel
            finally:
                clock.rate = 1  # shutdown has deadlines, and nobody is left to move the clock
