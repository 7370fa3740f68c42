"""A kernel in a thread of its own, for hosts that use threads or asyncio."""

import asyncio
import inspect
import os
import threading
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any, Generic, Self, TypeVar, cast

import trio

from vagus.bus.errors import NoAnswerer, PluginError
from vagus.bus.mailbox import DEFAULT_CAPACITY, Mailbox, Overflow
from vagus.bus.messages import Event, Query, Reply
from vagus.bus.subscription import Subscription
from vagus.bus.topics.kernel import GetStatus, Status
from vagus.kernel.hosting.engine import Engine, run_engine
from vagus.kernel.hosting.plan import Folder, Plan, plan_embedding
from vagus.kernel.hosting.trio_kernel import HOST, as_selectors
from vagus.kernel.loading.selection import PluginChoice

E = TypeVar("E", bound=Event)
T = TypeVar("T")

#: How long closing waits for callbacks to work through what is queued.
CALLBACK_SECONDS = 3.0


def start_in_thread(
    root: Folder | None = None,
    *,
    plugins: Iterable[PluginChoice] = (),
    settings: Mapping[str, Any] | None = None,
    state: Folder | None = None,
) -> "ThreadedKernel":
    """Like `open_kernel`, for any host. Use the result in `with` or `async with`, or call its `close`.

    On an asyncio loop it returns at once, and `async with` waits for the plugins to start.
    """
    with ExitStack() as stack:
        plan = stack.enter_context(plan_embedding(root, plugins, settings, state))
        return ThreadedKernel(plan, stack.pop_all())


class ThreadedKernel:
    """Every method is safe from any thread."""

    plugin_name = HOST

    def __init__(self, plan: Plan, held: ExitStack) -> None:
        self.root = plan.project.root
        self._pid = os.getpid()
        self._leaving = trio.Event()
        self._unmet: set[Future[Any]] = set()
        self._over = False
        self._callback_threads: list[threading.Thread] = []
        self._callback_tasks: set[asyncio.Task[None]] = set()
        #: Queue an event for its subscribers. It never blocks, and does nothing once the kernel has closed.
        self.publish: Callable[[Event], None] = lambda event: self._engine.bus.publish(event)
        self._started: Future[Engine] = Future()
        self._started.set_running_or_notify_cancel()
        self._thread = threading.Thread(target=self._run, args=(plan, held), name="vagus", daemon=True)
        self._thread.start()
        if _running_loop() is None:  # on a loop, `async with` or the first use waits instead
            self._started.result()

    @property
    def _engine(self) -> Engine:
        return self._started.result()

    def ask(self, query: Query[Reply], *, timeout: float | None = None) -> Reply:
        """Block until the answer comes. Raises `Refused`, `NoAnswerer`, `QueryTimeout` or `AnswerFailed`."""
        return self._wait_for(lambda: self._engine.switchboard.ask(query, timeout))

    async def ask_async(self, query: Query[Reply], *, timeout: float | None = None) -> Reply:
        """`ask` for asyncio."""
        return await self._await(lambda: self._engine.switchboard.ask(query, timeout))

    def ask_all(self, query: Query[Reply], *, timeout: float | None = None) -> list[Reply]:
        """Block for the replies that come in time. A slow or broken answerer is left out."""
        return self._wait_for(lambda: self._engine.switchboard.ask_all(query, timeout))

    async def ask_all_async(self, query: Query[Reply], *, timeout: float | None = None) -> list[Reply]:
        """`ask_all` for asyncio."""
        return await self._await(lambda: self._engine.switchboard.ask_all(query, timeout))

    def status(self) -> Status:
        return self.ask(GetStatus())

    def subscribe(
        self,
        wanted: type[E] | str | Sequence[type[E] | str],
        callback: Callable[[E], object] | None = None,
        *,
        capacity: int = DEFAULT_CAPACITY,
        overflow: Overflow = "drop_oldest",
    ) -> "ThreadedSubscription[E]":
        """Read the result with `for` or `async for`, or give a callback.

        An `async def` callback runs on the asyncio loop that subscribed; a plain one in a thread of its own.
        """
        loop = None
        if inspect.iscoroutinefunction(callback) and not (loop := _running_loop()):
            raise PluginError("Subscribe an `async def` callback from inside its asyncio loop, or give a plain one.")
        subscription = ThreadedSubscription[E](self, Mailbox(capacity, overflow, backpressure=False), wanted)
        if loop is not None and callback is not None:
            task = loop.create_task(self._await_each(subscription, callback))
            self._callback_tasks.add(task)
            task.add_done_callback(self._callback_tasks.discard)
        elif callback is not None:
            thread = threading.Thread(target=self._call_each, args=(subscription, callback), daemon=True)
            self._callback_threads = [*(one for one in self._callback_threads if one.is_alive()), thread]
            thread.start()
        return subscription

    def close(self) -> None:
        """Handle what is queued, flush, and stop."""
        if os.getpid() != self._pid or self._started.exception():
            return
        self._engine.bus.call_soon(self._leaving.set)
        for thread in (self._thread, *self._callback_threads):
            if thread is not threading.current_thread():
                thread.join(None if thread is self._thread else CALLBACK_SECONDS)

    def __enter__(self) -> Self:
        self._started.result()
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        try:
            await asyncio.wrap_future(self._started)
        except asyncio.CancelledError:
            threading.Thread(target=self.close).start()
            raise
        return self

    async def __aexit__(self, *error: object) -> None:
        await asyncio.to_thread(self.close)
        if self._callback_tasks:
            await asyncio.wait(self._callback_tasks, timeout=CALLBACK_SECONDS)

    def _run(self, plan: Plan, held: ExitStack) -> None:
        async def live() -> None:
            async with run_engine(plan) as engine:
                self.publish = engine.bus.publish
                self._started.set_result(engine)
                await self._leaving.wait()

        try:
            with held:
                trio.run(live)
        except BaseException as error:
            if self._started.done():
                raise
            self._started.set_exception(error)
        finally:
            self._over = True
            self._fail_unmet()

    def _wait_for(self, work: Callable[[], Awaitable[T]]) -> T:
        if threading.current_thread() is self._thread:
            raise PluginError("A blocking `ask` on the kernel's own thread would never return. Use `await self.ask`.")
        return self._submit(work).result()

    async def _await(self, work: Callable[[], Awaitable[T]]) -> T:
        if not self._started.done():
            await asyncio.wrap_future(self._started)
        return await asyncio.wrap_future(self._submit(work))

    def _submit(self, work: Callable[[], Awaitable[T]]) -> "Future[T]":
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        async def run() -> None:
            try:
                future.set_result(await work())
            except Exception as error:  # the caller gets it
                future.set_exception(error)
            self._unmet.discard(future)

        def begin() -> None:
            if not self._engine.bus.closed:
                self._engine.nursery.start_soon(run)

        self._unmet.add(future)
        self._engine.bus.call_soon(begin)
        if self._over or os.getpid() != self._pid:
            self._fail_unmet()
        return future

    def _fail_unmet(self) -> None:
        while True:
            try:
                future = self._unmet.pop()
            except KeyError:
                return
            if not future.done():
                future.set_exception(NoAnswerer("The kernel has stopped, or runs in the parent of this process."))

    def _call_each(self, events: "ThreadedSubscription[E]", callback: Callable[[E], object]) -> None:
        for event in events:
            try:
                callback(event)
            except (Exception, SystemExit) as error:  # as with an actor: record it, and carry on
                self._engine.dead_letters.add(HOST, event, error)

    async def _await_each(self, events: "ThreadedSubscription[E]", callback: Callable[[E], Any]) -> None:
        with events:
            async for event in events:
                try:
                    await callback(event)
                except (Exception, SystemExit) as error:
                    self._engine.dead_letters.add(HOST, event, error)


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


class ThreadedSubscription(Subscription[E], Generic[E]):
    """Read by one thread with `for`, or by one asyncio task with `async for`. Both end when it is closed."""

    def __init__(self, kernel: ThreadedKernel, mailbox: Mailbox, wanted: Any) -> None:
        super().__init__(kernel._engine.bus, mailbox, as_selectors(wanted))
        self._kernel = kernel
        self._arrival: Future[None] | None = None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> E:
        while not isinstance(found := self._take(), Event):
            if found is None:
                raise StopIteration
            found.exception()
        return found

    async def __anext__(self) -> E:
        self._taken += 1
        if self._taken % 128 == 0:
            await asyncio.sleep(0)
        while not isinstance(found := self._take(), Event):
            if found is None:
                raise StopAsyncIteration
            await asyncio.gather(asyncio.wrap_future(found), return_exceptions=True)
        return found

    def _take(self) -> "E | Future[None] | None":
        """The next event, else something to wait for, else None at the end."""
        closed = self._mailbox.closed or self._bus.closed
        try:
            return cast(E, self._mailbox.queue.popleft())
        except IndexError:
            if closed:
                return None
        if self._arrival is None or self._arrival.done():  # a cancelled reader leaves its wait for the next
            self._arrival = self._kernel._submit(self._mailbox.wait)
        return self._arrival
