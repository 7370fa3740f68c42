"""One instance of an actor, from its start to its stop or death, and the tasks, timers and stores that end with it."""

import sqlite3
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from inspect import isawaitable
from typing import TYPE_CHECKING, Any

import trio

from vagus.bus.bus import selects
from vagus.bus.consumer import Handler, is_fault
from vagus.bus.messages import Event
from vagus.bus.waits import CURRENT, Waiter, waiting_for
from vagus.kernel.storage.database import Database, Migration
from vagus.kernel.storage.store import Store

if TYPE_CHECKING:
    from vagus.kernel.actors.supervisor import Supervisor
    from vagus.kernel.actors.timers import Timer

#: True in the tasks of `Actor.spawn`, which never finish, so a test that waits for quiet does not wait for them.
LIFELONG: ContextVar[bool] = ContextVar("vagus_lifelong", default=False)

#: What `stop` and the closing of stores may take.
STOP_SECONDS = 2.0


class ActorInstance:
    def __init__(self, supervisor: "Supervisor", nursery: trio.Nursery) -> None:
        self.supervisor = supervisor
        self.timers: list[Timer] = []
        self.stores: list[Store] = []
        self.ended = False
        self._nursery = nursery
        self._background: set[trio.CancelScope] = set()
        kind = supervisor.wiring.kind
        # Filled in before `__init__`, so that an actor needs no `super().__init__()` and may use them there.
        self.actor = kind.__new__(kind)
        self.actor._instance = self
        self.actor.project = supervisor.services.project
        self.actor.log = supervisor.log
        if supervisor.settings is not None:
            vars(self.actor)["settings"] = supervisor.settings

    async def begin(self) -> None:
        self.supervisor.wiring.kind.__init__(self.actor)
        starting = Waiter()
        CURRENT.set(self.supervisor.mailbox)
        with waiting_for(starting):  # no event is handled, and no query answered, until it has started
            CURRENT.set(starting)
            await self.actor.start()

    def find_handler(self, kind: type[Event]) -> Handler:
        names = [name for selectors, name in self.supervisor.wiring.handlers if selects(selectors, kind)]
        methods: list[Handler] = [getattr(self.actor, name) for name in dict.fromkeys(names)]
        if len(methods) == 1:
            return methods[0]

        async def call_each(event: Event) -> None:
            errors = []
            for method in methods:
                try:
                    if isawaitable(result := method(event)):
                        await result
                except (Exception, SystemExit) as error:  # the other handlers still get their turn
                    errors.append(error)
            if errors:
                raise errors[0] if len(errors) == 1 else BaseExceptionGroup("several handlers failed", errors)

        return call_each

    def spawn(self, task: Callable[..., Awaitable[object]], *arguments: object, lifelong: bool = True) -> bool:
        """Start background work, unless shutdown has begun."""
        if self.ended or self.supervisor.winding_down:
            return False
        scope = trio.CancelScope()
        self._background.add(scope)

        async def run() -> None:
            CURRENT.set(None)
            LIFELONG.set(lifelong)
            try:
                with scope:
                    await task(*arguments)
            finally:
                self._background.discard(scope)

        self._nursery.start_soon(run, name=task)
        return True

    def cancel_background(self) -> None:
        for scope in self._background:
            scope.cancel()

    def die(self, error: Exception) -> None:
        async def fail() -> None:
            raise error

        if not self.ended:
            self._nursery.start_soon(fail)

    async def open_store(
        self,
        migrations: Sequence[Migration],
        scope: str,
        name: str | None,
        setup: Callable[[sqlite3.Connection], object] | None,
    ) -> Store:
        supervisor = self.supervisor
        project = supervisor.services.project
        folder = project.user_state if scope == "user" else project.state
        path = folder / f"{name or supervisor.plugin}.sqlite" if folder else None
        database = Database(path, migrations, setup, supervisor.log, shared=scope == "user", snapshot=project.snapshot)
        store = Store(database, supervisor.services.nursery, on_replaced=self.die)
        self.stores.append(store)
        await store.open()
        return store

    async def end(self, *, started: bool) -> None:
        self.ended = True
        steps: list[Callable[[], Awaitable[Any]]] = [self.actor.stop] if started else []
        for step in (*steps, *(store.close for store in self.stores)):
            try:
                with trio.move_on_after(STOP_SECONDS, shield=True):
                    await step()
            except BaseException as error:
                if not is_fault(error):
                    raise
                self.supervisor.record_failure("stopping", error)
