"""One running kernel from the inside: its parts put together, what it answers itself, and how it shuts down."""

import os
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import ExitStack, asynccontextmanager
from functools import cache
from typing import Any

import trio

import vagus
from vagus.bus.bus import Bus
from vagus.bus.mailbox import Mailbox
from vagus.bus.messages import Event, Query
from vagus.bus.queries import Answerer, Switchboard
from vagus.bus.topics.kernel import GetStatus, GetTopicGraph, ListDeadLetters, Status, TopicGraph
from vagus.bus.topics.sentences import coded
from vagus.kernel.actors.dead_letters import DeadLetterList
from vagus.kernel.actors.supervisor import Services
from vagus.kernel.actors.watchdog import LoopWatch
from vagus.kernel.hosting.gateway import Gateway
from vagus.kernel.hosting.plan import Folder, Plan, plan_embedding
from vagus.kernel.hosting.trio_kernel import Kernel
from vagus.kernel.loading.catalog import Catalog
from vagus.kernel.loading.graph import draw_graph
from vagus.kernel.loading.providers import collect_provided
from vagus.kernel.loading.registry import PluginRegistry
from vagus.kernel.loading.selection import PluginChoice
from vagus.kernel.storage.store import Store

#: How long opening waits for actors to start. A slower one carries on, with its messages queued.
START_SECONDS = 3.0
#: The stages of shutdown: handling what is queued, firing timers, finishing answers, stopping actors.
DRAIN_SECONDS = 3.0
FLUSH_SECONDS = 2.0
ANSWER_SECONDS = 1.0
STOP_SECONDS = 4.0
#: In a host, draining goes on for up to this many times `DRAIN_SECONDS`, while each leaves a backlog that is shorter
#: by `DRAIN_PROGRESS` events. So a burst is handled whole, and a slow or stuck plugin does not hold the host up.
DRAIN_ROUNDS = 40
DRAIN_PROGRESS = 1000
#: A flush may trigger a cooldown elsewhere, and so on. One that keeps failing must not do so for ever.
FLUSH_ROUNDS = 5


class Engine:
    def __init__(self, plan: Plan, nursery: trio.Nursery) -> None:
        self.plan = plan
        self.nursery = nursery
        self.catalog = Catalog()
        self.bus = Bus(self._on_new_kind)
        self.switchboard = Switchboard(
            nursery, lambda query: self.registry.start_answerers(query, on_demand=plan.on_demand)
        )
        self.dead_letters = DeadLetterList(plan.now)
        #: Those of the host's callbacks.
        self.host_mailboxes: set[Mailbox] = set()
        manifests = [entry.manifest for entry in plan.entries]
        provided = cache(lambda kind: collect_provided(kind, manifests, plan.settings))
        services = Services(
            plan.project,
            self.bus,
            self.switchboard,
            nursery,
            self.dead_letters,
            plan.now,
            lambda: Gateway(self),
            provided,
        )
        self.registry = PluginRegistry(plan.entries, services, plan.settings, self.catalog)
        self.all_started = trio.Event()
        self._began = trio.current_time()
        self.connect("the kernel", GetStatus, lambda query: self.status())
        self.connect("the kernel", ListDeadLetters, lambda query: self.dead_letters.of(query.plugin))
        self.connect("the kernel", GetTopicGraph, lambda query: self._graph())

    def connect(self, name: str, query: type[Query[Any]], answer: Callable[[Any], object]) -> None:
        def record(asked: Query[Any], error: BaseException) -> None:
            self.dead_letters.add(name, asked, error)

        self.switchboard.connect(query, Answerer(name, answer, record))
        self.catalog.add(query)

    def stores(self) -> list[Store]:
        return [store for one in self.registry.supervisors if one.instance for store in one.instance.stores]

    def status(self) -> Status:
        project, settings = self.plan.project, self.plan.settings
        plugins, warnings = self.registry.statuses(), self.registry.warnings()
        return Status(
            running=project.daemon,
            port=project.port,
            plugins=plugins,
            root=str(project.root),
            version=vagus.__version__,
            name=project.settings.name,
            language=project.settings.language,
            pid=os.getpid() if project.daemon else None,
            uptime_seconds=round(trio.current_time() - self._began, 3),
            durable=all(store.durable for store in self.stores() if store.path),
            warnings=(*settings.warnings, *map(str, warnings)),
            coded=coded(*settings.coded, *warnings),
        )

    async def drain(self) -> None:
        await trio.lowlevel.checkpoint()
        while busy := [
            mailbox
            for mailbox in (*(one.mailbox for one in self.registry.supervisors), *self.host_mailboxes.copy())
            if not mailbox.idle
        ]:
            await busy[0].wait_for_change()

    async def start(self) -> None:
        if self.plan.project.daemon:
            await self._start_in_two_stages()
            return
        if not self.plan.on_demand:
            self.registry.start(self.registry.load(self.plan.entries))
            self.registry.log_problems()
        await self._await_tries()
        self.all_started.set()

    async def _start_in_two_stages(self) -> None:
        """Returns after the first. Importing the others takes as long again, and pages need not wait for that."""
        first = [entry for entry in self.plan.entries if entry.manifest and entry.manifest.starts_first]
        others = [entry for entry in self.plan.entries if entry not in first]
        built_in = [entry for entry in others if entry.manifest and entry.manifest.entry.startswith("vagus.")]
        missed, connected = Mailbox(backpressure=False), trio.Event()

        async def start_the_others() -> None:
            loaded = await trio.to_thread.run_sync(self.registry.load, built_in)
            # A third party's module may expect to be imported in the main thread.
            loaded += self.registry.load(entry for entry in others if entry not in built_in)
            self.bus.detach(missed)
            self.registry.start(loaded, missed.queue)
            self.registry.log_problems()
            self.switchboard.incomplete_until = None
            connected.set()
            await self._await_tries()
            self.all_started.set()

        self.switchboard.incomplete_until = connected
        self.bus.attach(missed, lambda kind: True)
        self.registry.start(self.registry.load(first))
        await self._await_tries()
        self.nursery.start_soon(start_the_others)

    async def _await_tries(self) -> None:
        with trio.move_on_after(START_SECONDS):
            for supervisor in self.registry.supervisors:
                await supervisor.tried.wait()

    async def shut_down(self) -> None:
        await self.all_started.wait()  # or they would never get the events that wait for them
        self.registry.wind_down()
        await self._drain_while_it_pays()
        with trio.move_on_after(FLUSH_SECONDS):
            for _ in range(FLUSH_ROUNDS):
                if not sum(supervisor.fire_timers() for supervisor in self.registry.supervisors):
                    break
                await self.drain()
        with trio.move_on_after(ANSWER_SECONDS):
            await self.switchboard.wait_for_answers()
        self.switchboard.close()
        for supervisor in self.registry.supervisors:
            supervisor.stop()
        with trio.move_on_after(STOP_SECONDS):
            for supervisor in self.registry.supervisors:
                await supervisor.finished.wait()

    async def _drain_while_it_pays(self) -> None:
        """A daemon gets one round: whoever stops it does not wait long."""
        for _ in range(1 if self.plan.project.daemon else DRAIN_ROUNDS):
            before = self._backlog()
            with trio.move_on_after(DRAIN_SECONDS):
                await self.drain()
                return
            if self._backlog() > before - DRAIN_PROGRESS:
                return

    def _backlog(self) -> int:
        return sum(len(one.mailbox.queue) for one in self.registry.supervisors)

    def _on_new_kind(self, kind: type[Event]) -> None:
        self.catalog.add(kind)
        if self.plan.on_demand:
            self.registry.start_subscribers(kind)

    def _graph(self) -> TopicGraph:
        entries = [entry for entry in self.registry.entries if entry.state != "disabled"]
        return draw_graph([entry.manifest for entry in entries if entry.manifest], self.catalog.types())


@asynccontextmanager
async def run_engine(plan: Plan, before_start: Callable[[Engine], object] = id) -> AsyncIterator[Engine]:
    """The engine lives in a shielded task, so that it shuts down in good order even when its host is cancelled."""
    engines: list[Engine] = []
    ready, leaving = trio.Event(), trio.Event()

    async def live() -> None:
        with trio.CancelScope(shield=True), ExitStack() as stack:
            async with trio.open_nursery() as nursery:
                engine = Engine(plan, nursery)
                stack.callback(engine.bus.close)
                before_start(engine)
                await engine.start()
                if not plan.on_demand:  # there, importing a plugin would count as blocking
                    stack.enter_context(LoopWatch(engine.registry.owner_of))
                engines.append(engine)
                ready.set()
                await leaving.wait()
                await engine.shut_down()
                engine.bus.close()
                nursery.cancel_scope.cancel()

    try:
        async with trio.open_nursery() as outer:
            outer.start_soon(live, name="vagus")
            try:
                await ready.wait()
                yield engines[0]
            finally:
                leaving.set()
    except BaseExceptionGroup as group:
        if len(group.exceptions) > 1:
            raise
        error = group.exceptions[0]
    else:
        return
    raise error  # the host's own exception, as it raised it


@asynccontextmanager
async def open_kernel(
    root: Folder | None = None,
    *,
    plugins: Iterable[PluginChoice] = (),
    settings: Mapping[str, Any] | None = None,
    state: Folder | None = None,
) -> AsyncIterator[Kernel]:
    """Run the chosen plugins for as long as the block lasts.

    `plugins` takes names, manifests' paths and actor classes. `settings` has the shape of vagus.toml, and overrides
    it. State stays in memory unless `state` names a folder.
    """
    with plan_embedding(root, plugins, settings, state) as plan:
        async with run_engine(plan) as engine:
            yield Kernel(engine)
