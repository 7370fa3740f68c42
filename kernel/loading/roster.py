"""The plugins of one kernel: which there are, starting them, and how each is doing."""

import logging
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType

from vagus.bus.errors import PluginError, Refused, VagusError
from vagus.bus.messages import Event, matches
from vagus.bus.topics.kernel import PluginStatus, Progress, State
from vagus.kernel.actors.actor import Actor
from vagus.kernel.actors.supervisor import Services, Supervisor
from vagus.kernel.actors.wiring import hold_to_manifest, read_wiring
from vagus.kernel.loading import discovery
from vagus.kernel.loading.catalog import Catalog
from vagus.kernel.loading.loader import Loader
from vagus.kernel.loading.manifest import Manifest
from vagus.kernel.loading.settings import Settings

#: The name of a built-in or installed plugin, the path of a manifest, or an actor class.
PluginChoice = str | Path | type[Actor]

#: A plugin is as well as its worst actor.
_WORST_FIRST: tuple[State, ...] = ("failed", "parked", "restarting", "starting", "stopped", "running")


@dataclass
class Entry:
    name: str
    manifest: Manifest | None = None
    actor: type[Actor] | None = None
    #: What it is until it has supervisors.
    state: State = "idle"
    problem: str | None = None
    supervisors: list[Supervisor] = field(default_factory=list)


def enrol(found: Iterable[discovery.Found]) -> list[Entry]:
    return [Entry(one.name, one.manifest, None, "failed" if one.problem else "idle", one.problem) for one in found]


def choose(choices: Iterable[PluginChoice]) -> list[Entry]:
    """The entries that a host asked for. A name that no plugin has is refused."""
    entries: dict[str, Entry] = {}
    known: dict[str, discovery.Found] = {}
    for choice in [choices] if isinstance(choices, str) else choices:
        if isinstance(choice, str):
            known = known or {one.name: one for one in discovery.find_all()}
            if choice not in known:
                raise Refused(f"No plugin is called {choice!r}. There are: {', '.join(known)}.")
            [entry] = enrol([known[choice]])
        elif isinstance(choice, Path):
            [entry] = enrol([discovery.from_manifest(choice)])
        elif isinstance(choice, type) and issubclass(choice, Actor):
            entry = Entry(re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", choice.__name__).lower(), actor=choice)
        else:
            raise Refused(f"A plugin is given by its name, its manifest's Path or its Actor class, not {choice!r}.")
        if entries.setdefault(entry.name, entry) != entry:
            raise Refused(f"Two of the chosen plugins are called {entry.name}. Rename one.")
    return list(entries.values())


class Roster:
    def __init__(self, entries: list[Entry], services: Services, settings: Settings, catalog: Catalog) -> None:
        self.entries = entries
        self._services = services
        self._settings = settings
        self._catalog = catalog
        self._loader = Loader()
        self._loading = threading.RLock()
        self._winding_down = False
        self._answerers: dict[str, Entry] = {}
        for entry in entries:
            try:
                if not settings.is_enabled(entry.name):
                    entry.state, entry.problem = "disabled", None
                elif entry.manifest is not None:
                    self._claim(entry, entry.manifest.answers)
            except VagusError as error:
                entry.state, entry.problem = "failed", f"Plugin {entry.name} was not loaded. {error}"

    @property
    def supervisors(self) -> list[Supervisor]:
        return [supervisor for entry in self.entries for supervisor in entry.supervisors]

    def start_all(self) -> None:
        for entry in self.entries:
            self._start(entry, self._run_now)
            if entry.problem:
                logging.getLogger(f"vagus.{entry.name}").error("%s", entry.problem)

    def start_answerer(self, topic: str, *, on_demand: bool) -> str:
        """Start the plugin that answers this, if that is allowed. Returns why there may still be no answerer."""
        declaring = (entry for entry in self.entries if entry.manifest and topic in entry.manifest.answers)
        entry = self._answerers.get(topic) or next(declaring, None)
        if entry is None:
            return "no plugin of this kernel declares it."
        if entry.state == "disabled":
            return f"plugin {entry.name} is switched off. Set enabled = true under [{entry.name}] in vagus.toml."
        if entry.state == "idle" and entry.manifest and entry.manifest.daemon_only:
            return f"plugin {entry.name} runs only in the daemon. Start it with `vagus serve --detach`."
        if on_demand:
            self._start(entry, self._run_now)
        return self._status(entry).problem or f"plugin {entry.name} has stopped."

    def start_subscribers(self, kind: type[Event]) -> None:
        """Safe from any thread."""
        for entry in self.entries if kind is not Progress else ():
            manifest = entry.manifest
            if manifest is None or manifest.daemon_only:
                continue
            if any(matches(pattern, kind.topic, private=kind.private) for pattern in manifest.subscribes):
                self._start(entry, lambda supervisor: self._services.bus.call_soon(lambda: self._run_now(supervisor)))

    def wind_down(self) -> None:
        self._winding_down = True
        for supervisor in self.supervisors:
            supervisor.wind_down()

    def statuses(self) -> tuple[PluginStatus, ...]:
        return tuple(map(self._status, self.entries))

    def owner_of(self, frame: FrameType) -> str | None:
        """The plugin whose code this frame runs."""
        module = frame.f_globals.get("__name__", "")
        for entry in self.entries:
            if entry.manifest and f"{module}.".startswith(f"{entry.manifest.entry}."):
                return entry.name
            for supervisor in entry.supervisors:
                kind = supervisor.wiring.kind
                if module == kind.__module__ and frame.f_code.co_qualname.startswith(f"{kind.__qualname__}."):
                    return entry.name
        return None

    def _run_now(self, supervisor: Supervisor) -> None:
        supervisor.winding_down |= self._winding_down
        self._services.nursery.start_soon(supervisor.run, name=supervisor.plugin)

    def _start(self, entry: Entry, run: Callable[[Supervisor], None]) -> None:
        with self._loading:
            if entry.state != "idle":
                return
            entry.state = "running"
            try:
                entry.supervisors = list(self._prepare(entry))
            except VagusError as error:
                named = str(error).startswith(f"Plugin {entry.name} ")
                entry.state = "failed"
                entry.problem = str(error) if named else f"Plugin {entry.name} was not loaded. {error}"
            for supervisor in entry.supervisors:
                supervisor.connect()
                run(supervisor)

    def _prepare(self, entry: Entry) -> Iterator[Supervisor]:
        kinds = self._loader.call(entry.manifest, "vagus_actors") if entry.manifest else [entry.actor]
        wirings = [read_wiring(kind) for kind in kinds]
        topics = [query.topic for wiring in wirings for query in wiring.answers]
        for topic in topics:
            if topics.count(topic) > 1:
                raise PluginError(f"Two of its actors answer {topic}, and a query has one answerer. Keep one.")
        if entry.manifest:
            hold_to_manifest(entry.manifest, wirings)
        else:
            self._claim(entry, topics)
        self._catalog.add_plugin(entry.manifest, wirings)
        if not any(wiring.settings for wiring in wirings):
            self._settings.check_unused(entry.name)
        for wiring in wirings:
            settings = self._settings.for_plugin(entry.name, wiring.settings) if wiring.settings else None
            yield Supervisor(self._services, entry.name, entry.manifest, wiring, settings)

    def _claim(self, entry: Entry, topics: Iterable[str]) -> None:
        for topic in topics:
            if topic in self._answerers or topic.startswith("kernel."):
                other = self._answerers[topic].name if topic in self._answerers else "the kernel"
                raise PluginError(
                    f"It answers {topic}, and so does {other}, but a query has one answerer. "
                    "Rename the topic in one of them, or switch one off."
                )
        self._answerers.update(dict.fromkeys(topics, entry))

    def _status(self, entry: Entry) -> PluginStatus:
        team = entry.supervisors
        figures: dict[str, float] = {}
        for one in team:
            try:
                named = one.life.actor.figures() if one.life else {}
                figures.update({str(name): float(value) for name, value in named.items()})
            except Exception as error:  # one plugin must not spoil the report on the others
                one.record_failure("figures", error)
        return PluginStatus(
            name=entry.name,
            state=min((one.state for one in team), key=_WORST_FIRST.index, default=entry.state),
            description=entry.manifest.description if entry.manifest else "",
            problem=next((one.problem for one in team if one.problem), entry.problem),
            mailbox=sum(len(one.mailbox.queue) for one in team),
            handled=sum(one.consumer.handled for one in team),
            dropped=sum(one.mailbox.dropped for one in team),
            failed=sum(one.consumer.failed + one.other_failures for one in team),
            restarts=sum(one.restarts for one in team),
            published=sum(one.published for one in team),
            answered=sum(one.answered for one in team),
            handler_seconds=round(sum(one.consumer.seconds for one in team), 6),
            figures=figures,
        )
