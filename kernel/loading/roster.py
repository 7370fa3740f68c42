"""The plugins of one kernel: which there are, starting them, and how each is doing."""

import logging
import re
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from types import FrameType
from typing import Any

from vagus.bus.errors import PluginError, Refused, VagusError
from vagus.bus.messages import Event, Query, matches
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

    @property
    def answers(self) -> Collection[str]:
        """The topics that it answers. Without a manifest, they are known once it is loaded."""
        if self.manifest is not None:
            return self.manifest.answers
        return [query.topic for supervisor in self.supervisors for query in supervisor.wiring.answers]

    @property
    def worst_problem(self) -> str | None:
        return next((one.problem for one in self.supervisors if one.problem), self.problem)

    def fail(self, error: VagusError) -> None:
        is_named = str(error).startswith(f"Plugin {self.name} ")
        self.state = "failed"
        self.problem = str(error) if is_named else f"Plugin {self.name} was not loaded. {error}"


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
        for entry in entries:
            try:
                if not settings.is_enabled(entry.name):
                    entry.state, entry.problem = "disabled", None
            except VagusError as error:
                entry.fail(error)

    @property
    def supervisors(self) -> list[Supervisor]:
        return [supervisor for entry in self.entries for supervisor in entry.supervisors]

    def start_all(self) -> None:
        for entry in self.entries:
            self._start(entry, self._run_now)
            if entry.problem:
                logging.getLogger(f"vagus.{entry.name}").error("%s", entry.problem)

    def try_loading(self) -> None:
        """Import and check each idle plugin, and start none."""
        for entry in self.entries:
            if entry.state == "idle":
                self._load(entry)

    def start_answerers(self, query: type[Query[Any]], *, on_demand: bool) -> str:
        """Start the plugins that answer this, if that is allowed. Returns why there may still be no answerer."""
        declaring = [entry for entry in self.entries if query.topic in entry.answers]
        enabled = [entry for entry in declaring if entry.state != "disabled"]
        for entry in enabled if query.many else enabled[:1]:
            if on_demand and entry.manifest and not entry.manifest.daemon_only:
                self._start(entry, self._run_now)
        return self._why_silent((enabled or declaring)[0]) if declaring else "no plugin of this kernel declares it."

    def _why_silent(self, entry: Entry) -> str:
        if entry.state == "disabled":
            return f"plugin {entry.name} is switched off. Set enabled = true under [{entry.name}] in vagus.toml."
        if entry.state == "idle" and entry.manifest and entry.manifest.daemon_only:
            return f"plugin {entry.name} runs only in the daemon. Start it with `vagus serve --detach`."
        return entry.worst_problem or f"plugin {entry.name} has stopped."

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
            entry.supervisors = self._load(entry)
            for supervisor in entry.supervisors:
                supervisor.connect()
                run(supervisor)

    def _load(self, entry: Entry) -> list[Supervisor]:
        try:
            return list(self._prepare(entry))
        except VagusError as error:
            entry.fail(error)
            return []

    def _prepare(self, entry: Entry) -> Iterator[Supervisor]:
        kinds = self._loader.call(entry.manifest, "vagus_actors") if entry.manifest else [entry.actor]
        wirings = [read_wiring(kind) for kind in kinds]
        self._check_sole_answerer(entry, [query for wiring in wirings for query in wiring.answers])
        if entry.manifest:
            hold_to_manifest(entry.manifest, wirings)
            for kind in entry.manifest.provides:  # so that a broken provider shows in the status
                self._loader.call(entry.manifest, f"vagus_{kind}")
        self._catalog.add_plugin(entry.manifest, wirings)
        if not any(wiring.settings for wiring in wirings):
            self._settings.check_unused(entry.name)
        for wiring in wirings:
            settings = self._settings.for_plugin(entry.name, wiring.settings) if wiring.settings else None
            yield Supervisor(self._services, entry.name, entry.manifest, wiring, settings)

    def _check_sole_answerer(self, entry: Entry, queries: list[type[Query[Any]]]) -> None:
        """Of two plugins that answer one query, the earlier stands. Only its type says if a query may have many."""
        earlier = [one for one in takewhile(lambda one: one is not entry, self.entries) if one.state != "disabled"]
        topics = [query.topic for query in queries]
        shared = {query.topic for query in queries if query.many}
        for topic in sorted({*topics, *entry.answers} - shared):
            if topics.count(topic) > 1:
                raise PluginError(f"Two of its actors answer {topic}, and a query has one answerer. Keep one.")
            rivals = [one.name for one in earlier if topic in one.answers]
            if topic.startswith("kernel."):
                rivals = ["the kernel"]
            if rivals:
                raise PluginError(
                    f"It answers {topic}, and so does {rivals[0]}, but a query has one answerer. "
                    "Rename the topic in one of them, or switch one off."
                )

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
            problem=entry.worst_problem,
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
