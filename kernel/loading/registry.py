"""The plugins of one kernel: starting them, and how each is doing."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile
from types import FrameType
from typing import Any

from vagus.bus.errors import PluginError, VagusError
from vagus.bus.messages import Event, Query, has_many_answerers, matches
from vagus.bus.topics.kernel import PluginStatus, Progress, State
from vagus.bus.topics.sentences import Sentence, Wording, coded, say
from vagus.kernel.actors.supervisor import Services, Supervisor
from vagus.kernel.actors.wiring import hold_to_manifest, read_wiring
from vagus.kernel.loading.catalog import Catalog
from vagus.kernel.loading.loader import Loader
from vagus.kernel.loading.selection import Entry
from vagus.kernel.loading.settings import Settings

#: A plugin is as well as its worst actor.
_WORST_FIRST: tuple[State, ...] = ("failed", "parked", "restarting", "starting", "stopped", "running")


class PluginRegistry:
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

    def load(self, entries: Iterable[Entry]) -> list[tuple[Entry, list[Supervisor]]]:
        """Import and check those that are idle. It blocks, and is safe from any thread."""
        return [(entry, self._load(entry)) for entry in entries if entry.state == "idle"]

    def start(self, loaded: Iterable[tuple[Entry, list[Supervisor]]], missed: Sequence[Event] = ()) -> None:
        """`missed` was published before they could subscribe."""
        for entry, supervisors in loaded:
            if entry.state == "idle":
                entry.state, entry.supervisors = "running", supervisors
            for supervisor in supervisors:
                supervisor.connect()
                supervisor.catch_up(missed)
                self._run_now(supervisor)

    def log_problems(self) -> None:
        for entry in self.entries:
            if entry.problem:
                logging.getLogger(f"vagus.{entry.name}").error("%s", entry.problem)

    def start_answerers(self, query: type[Query[Any]], *, on_demand: bool) -> Wording:
        """Start the plugins that answer this, if that is allowed. Returns why there may still be no answerer."""
        declaring = [entry for entry in self.entries if query.topic in entry.answers]
        enabled = [entry for entry in declaring if entry.state != "disabled"]
        for entry in enabled if has_many_answerers(query) else enabled[:1]:
            if on_demand and entry.manifest and not entry.manifest.daemon_only:
                self._start(entry, self._run_now)
        if not declaring:
            return say("silent.undeclared", "no plugin of this kernel declares it.")
        return self._why_silent((enabled or declaring)[0])

    def _why_silent(self, entry: Entry) -> Wording:
        if entry.state == "disabled":
            return say(
                "silent.off", "plugin {0} is switched off. Set enabled = true under [{0}] in vagus.toml.", entry.name
            )
        if entry.state == "idle" and entry.manifest and entry.manifest.daemon_only:
            return say(
                "silent.daemon_only",
                "plugin {0} runs only in the daemon. Start it with `vagus serve --detach`.",
                entry.name,
            )
        return entry.worst_problem or say("silent.stopped", "plugin {0} has stopped.", entry.name)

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

    def warnings(self) -> list[Wording]:
        found: list[Wording] = []
        for one in self.supervisors:
            try:
                given = one.instance.actor.status_warnings() if one.instance else ()
                found += (words if isinstance(words, Sentence) else str(words) for words in given)
            except (Exception, SystemExit) as error:
                one.record_failure("status_warnings", error)
        return found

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
                self._loader.provided_by(entry.manifest, kind)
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
        shared = {query.topic for query in queries if has_many_answerers(query)}
        for topic in sorted({*topics, *entry.answers} - shared):
            if topics.count(topic) > 1:
                raise PluginError(
                    say(
                        "plugin.two_actors",
                        "Two of its actors answer {0}, and a query has one answerer. Keep one.",
                        topic,
                    )
                )
            rivals = [one.name for one in earlier if topic in one.answers]
            if topic.startswith("kernel."):
                rivals = ["the kernel"]
            if rivals:
                raise PluginError(
                    say(
                        "plugin.rival",
                        "It answers {0}, and so does {1}, but a query has one answerer. "
                        "Rename the topic in one of them, or switch one off.",
                        topic,
                        rivals[0],
                    )
                )

    def _status(self, entry: Entry) -> PluginStatus:
        team = entry.supervisors
        figures: dict[str, float] = {}
        for one in team:
            try:
                named = one.instance.actor.figures() if one.instance else {}
                figures.update({str(name): float(value) for name, value in named.items()})
            except (Exception, SystemExit) as error:  # one plugin must not spoil the report on the others
                one.record_failure("figures", error)
        return PluginStatus(
            name=entry.name,
            state=min((one.state for one in team), key=_WORST_FIRST.index, default=entry.state),
            description=entry.manifest.description if entry.manifest else "",
            problem=str(entry.worst_problem) if entry.worst_problem else None,
            mailbox=sum(len(one.mailbox.queue) for one in team),
            handled=sum(one.consumer.handled for one in team),
            dropped=sum(one.mailbox.dropped for one in team),
            failed=sum(one.consumer.failed + one.other_failures for one in team),
            restarts=sum(one.restarts for one in team),
            published=sum(one.published for one in team),
            answered=sum(one.answered for one in team),
            handler_seconds=round(sum(one.consumer.seconds for one in team), 6),
            figures=figures,
            answers=tuple(entry.answers),
            coded=coded(entry.worst_problem),
        )
