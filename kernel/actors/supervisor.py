"""Keeps one actor alive, one for one, and holds it to its manifest."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import isawaitable
from typing import TYPE_CHECKING, Any

import trio

from vagus.bus.bus import Bus, selects
from vagus.bus.consumer import Consumer, is_fault
from vagus.bus.errors import AnswerFailed, NoAnswerer, PluginError, VagusError
from vagus.bus.mailbox import Call, Mailbox
from vagus.bus.messages import Event, Message, Query, Reply, topic_of
from vagus.bus.queries import Answerer, Switchboard, sole_cause
from vagus.bus.topics.kernel import Progress, State
from vagus.bus.topics.sentences import Wording, say, words_of_error
from vagus.bus.waits import waiting_for
from vagus.kernel.actors.dead_letters import DeadLetterList
from vagus.kernel.actors.drop_counts import DropCounts
from vagus.kernel.actors.instance import LIFELONG, ActorInstance
from vagus.kernel.actors.watchdog import watch_handler
from vagus.kernel.actors.wiring import Wiring
from vagus.kernel.hosting.project import Project
from vagus.kernel.loading.manifest import Manifest, Provision

if TYPE_CHECKING:
    from vagus.kernel.hosting.gateway import Gateway

#: The pause before each restart. An actor that needs more than these within `CRASH_WINDOW` seconds is parked.
BACK_OFF = (0.1, 0.5, 2.0, 5.0, 10.0)
CRASH_WINDOW = 300.0


@dataclass(frozen=True)
class Services:
    """What the kernel lends to every supervisor."""

    project: Project
    bus: Bus
    switchboard: Switchboard
    nursery: trio.Nursery
    dead_letters: DeadLetterList
    now: Callable[[], float]
    gateway: Callable[[], "Gateway"]
    provided: Callable[[Provision], tuple[Any, ...]]


class Supervisor:
    """`manifest` is None for an actor class that the host gave directly, which may do anything."""

    def __init__(
        self, services: Services, plugin: str, manifest: Manifest | None, wiring: Wiring, settings: object
    ) -> None:
        self.services = services
        self.plugin = plugin
        self.wiring = wiring
        self.settings = settings
        self.log = logging.getLogger(f"vagus.{plugin}")
        self.mailbox = Mailbox(wiring.kind.mailbox_size, wiring.kind.overflow)
        self.drop_counts = DropCounts(wiring.kind.label_dropped)
        self.mailbox.on_drop = self.drop_counts.add
        self.consumer = Consumer(self.mailbox, self._on_handler_failure, self._on_handler_waiting)
        self.state: State = "starting"
        self.problem: Wording | None = None
        self.instance: ActorInstance | None = None
        self.restarts = self.published = self.answered = self.other_failures = 0
        self.winding_down = False
        #: Set once the first start has succeeded or failed.
        self.tried = trio.Event()
        self.finished = trio.Event()
        self._manifest = manifest
        self._declared: set[type[Message]] = {Progress}
        self._sees_private = False
        self._scope = trio.CancelScope()
        self._settled = trio.Event()
        self._in_flight: set[trio.CancelScope] = set()

    def connect(self) -> None:
        """From here on its events are queued and its queries wait, even if it has not started."""
        for query, method in self.wiring.answers.items():
            answerer = Answerer(self.plugin, self._answering(method), self.record_failure, self.mailbox)
            self.services.switchboard.connect(query, answerer)
        self.services.bus.attach(self.mailbox, self._wants)
        kinds = [kind for kind in (*self.wiring.selectors, *self.wiring.answers) if not isinstance(kind, str)]
        self._sees_private = any(kind.private for kind in kinds)

    def catch_up(self, missed: Sequence[Event]) -> None:
        """Before it starts."""
        self.mailbox.queue.extend(event for event in missed if self._wants(type(event)))

    def _wants(self, kind: type[Event]) -> bool:
        if not selects(self.wiring.selectors, kind):
            return False
        if kind.private and self._manifest is not None:
            try:
                self._manifest.require("subscribes", kind)
            except PluginError as error:  # a topic given as text is known to be private only now
                self.problem = words_of_error(error)
                return False
        self._sees_private |= kind.private
        return True

    async def run(self) -> None:
        LIFELONG.set(False)
        deaths: deque[float] = deque()
        try:
            with self._scope:
                while (error := await self._run_instance()) is not None:
                    self.tried.set()
                    deaths.append(trio.current_time())
                    while deaths[0] < deaths[-1] - CRASH_WINDOW:
                        deaths.popleft()
                    if not self._will_restart(error, len(deaths)):
                        return
                    await trio.sleep(BACK_OFF[len(deaths) - 1])
                    self.restarts += 1
            self.state = "stopped"
        finally:
            self.services.switchboard.disconnect(self.mailbox)
            self.mailbox.discard()
            self.mailbox.close()
            for event in (self.tried, self._settled, self.finished):
                event.set()

    async def _run_instance(self) -> BaseException | None:
        """Run one instance until it dies, and return the cause."""
        instance = None
        started = False
        try:
            async with trio.open_nursery() as nursery:
                instance = ActorInstance(self, nursery)
                await instance.begin()
                started = True
                self.instance, self.state = instance, "running"
                self.tried.set()
                self._settled.set()
                nursery.start_soon(self.consumer.run, instance.find_handler, name=self.plugin)
        except BaseException as error:
            if not is_fault(error):
                raise
            cause = sole_cause(error)
            self.state = "failed" if isinstance(cause, VagusError) and not started else "restarting"
            return cause
        finally:
            self.instance = None
            if started:
                self._settled = trio.Event()
            for scope in self._in_flight:
                scope.cancel()
            if instance is not None:
                await instance.end(started=started)
        return None

    def _will_restart(self, error: BaseException, recent_deaths: int) -> bool:
        if self.state == "failed":
            self.problem = say(
                "plugin.not_started", "Plugin {0} could not start. {1}", self.plugin, words_of_error(error)
            )
            self.log.error("%s", self.problem)
            return False
        summary = self.record_failure(f"the life of {self.wiring.kind.__name__}", error)
        if recent_deaths <= len(BACK_OFF) and not self.winding_down:
            return True
        self.state = "parked"
        self.problem = say(
            "plugin.parked",
            "Plugin {0} kept dying ({1}), so it is parked. "
            "See `vagus plugins dead-letters`, mend the cause, and restart vagus.",
            self.plugin,
            summary,
        )
        self.log.error("%s", self.problem)
        return False

    def wind_down(self) -> None:
        """Stop the actor's sources of new work. It still handles what is queued."""
        self.winding_down = True
        if self.instance is not None:
            self.instance.cancel_background()

    def fire_timers(self) -> bool:
        """Make pending cooldowns and flushes happen now. True if there were any."""
        return self.instance is not None and sum(timer.fire_early() for timer in self.instance.timers) > 0

    def stop(self) -> None:
        self.mailbox.discard()  # first, so that the actor's own `stop` can learn what it never got
        self._scope.cancel()

    async def call(self, method: str, argument: object) -> Any:
        """Call a method of the living instance, waiting out a restart."""
        while self.instance is None and not self.finished.is_set():
            with waiting_for(self.mailbox):
                await self._settled.wait()
        if self.instance is None:
            raise NoAnswerer(self.problem or say("plugin.stopped", "Plugin {0} has stopped.", self.plugin))
        with trio.CancelScope() as scope:
            self._in_flight.add(scope)
            try:
                result = getattr(self.instance.actor, method)(argument)
                return await result if isawaitable(result) else result
            finally:
                self.answered += 1
                self._in_flight.discard(scope)
        raise AnswerFailed(say("plugin.answer_cut", "Plugin {0} stopped while answering. Try again.", self.plugin))

    async def serve(self, method: str, request: object) -> Any:
        """`call` for a route, whose failure is a dead letter like any other."""
        try:
            return await self.call(method, request)
        except BaseException as error:
            cause = sole_cause(error)
            if not is_fault(error):
                raise
            if isinstance(cause, VagusError) and not isinstance(cause, PluginError):
                raise cause from None
            summary = self.record_failure(f"the route {method}", cause)
            raise AnswerFailed(
                say("plugin.failed", "Plugin {0} failed ({1}). See `vagus plugins dead-letters`.", self.plugin, summary)
            ) from None

    def _answering(self, method: str) -> Callable[[Query[Any]], Any]:
        async def answer(query: Query[Any]) -> Any:
            LIFELONG.set(False)
            return await self.call(method, query)

        return answer

    def publish(self, event: Event) -> None:
        if type(event) not in self._declared:
            self._check("publishes", event)
        self.published += 1
        self.services.bus.publish(event)

    async def send(self, event: Event) -> None:
        if type(event) not in self._declared:
            self._check("publishes", event)
        await self.services.bus.send(event)
        self.published += 1

    async def ask(self, query: Query[Reply], timeout: float | None) -> Reply:
        if type(query) not in self._declared:
            self._check("asks", query)
        return await self.services.switchboard.ask(query, timeout)

    async def ask_all(self, query: Query[Reply], timeout: float | None) -> list[Reply]:
        self._check("asks", query)
        return await self.services.switchboard.ask_all(query, timeout)

    def _check(self, verb: str, message: object) -> None:
        if isinstance(message, Event if verb == "publishes" else Query):  # the bus explains anything else
            assert isinstance(message, Message)
            topic_of(type(message))
            if self._manifest is not None:
                self._manifest.require(verb, type(message))
            self._declared.add(type(message))
            self._sees_private |= message.private

    def gateway(self) -> "Gateway":
        if self._manifest is not None and not self._manifest.gateway:
            raise PluginError(
                say(
                    "plugin.no_gateway",
                    "Plugin {0} uses `self.kernel`. Put gateway = true in its manifest.",
                    self.plugin,
                )
            )
        return self.services.gateway()

    def record_failure(self, subject: Message | str, error: BaseException) -> str:
        self.other_failures += 1
        return self.services.dead_letters.add(self.plugin, subject, error, private=self._sees_private).error

    def _on_handler_failure(self, item: Event | Call, error: BaseException) -> None:
        subject = item.label if isinstance(item, Call) else item
        self.services.dead_letters.add(self.plugin, subject, error, private=self._sees_private)

    def _on_handler_waiting(self, consumer: Consumer) -> None:
        if not consumer.watched:
            consumer.watched = True
            self.services.nursery.start_soon(watch_handler, consumer, self.plugin, self.wiring.kind.handler_time_limit)
