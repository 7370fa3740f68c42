"""The API that is being checked: what it offers to try for each change, and what one try shows."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence

import trio
from cachetools import FIFOCache
from msgspec.structs import replace

from vagus import Actor
from vagus.bus.topics.changes import Change
from vagus.bus.topics.probes import ListSubjects, Observation, Subjects, TrySubject
from vagus.bus.topics.routes import MapLines, RouteMap, ServerCode
from vagus.bus.topics.sentences import Wording, say, words_of_error
from vagus.bus.topics.servers import AppServer, AppServers, AwaitServed, ListFaults, ServerFault
from vagus.plugins.check.request_probe import aiming, safety
from vagus.plugins.check.request_probe.aiming import Aim
from vagus.plugins.check.request_probe.calling import Caller, Exchange
from vagus.plugins.check.request_probe.catalog import Catalog, Target, unlike
from vagus.plugins.check.request_probe.listing import Listing
from vagus.plugins.check.request_probe.memory import Fields, Memory, Tried
from vagus.plugins.check.request_probe.operations import Operation
from vagus.plugins.check.request_probe.outcomes import outcome_of
from vagus.plugins.check.request_probe.replies import Compared, ReplyComparer
from vagus.plugins.check.request_probe.sending import Forbidden, Sender, Unavailable
from vagus.plugins.check.request_probe.survey import Survey
from vagus.plugins.check.shared import server_code
from vagus.plugins.check.shared.files import kind_of
from vagus.plugins.check.shared.fingerprints import short_hash
from vagus.plugins.check.shared.guard.permits import informed
from vagus.plugins.check.shared.guard.settings import Settings
from vagus.plugins.check.shared.guard.urls import endpoint_of
from vagus.plugins.toolkit.source.files import read_source

NOUN = "request"
#: Of the files that the agent has just read.
MOST_READ = 5
MOST_PATHS = 2000


class Api:
    def __init__(self, owner: Actor, settings: Settings, memory: Memory, save: Callable[[], Awaitable[None]]) -> None:
        self._owner, self._guard, self._memory, self._save = owner, settings.guard, memory, save
        self._muted = settings.mute
        self._survey = Survey(owner.project.root)
        self._callers: dict[AppServer, Caller] = {}
        self._found, self._has_a_browser = AppServers(), False
        self._listing = Listing(self._survey.catalog, {}, memory)
        #: What runs the lines of some changes, at some revision.
        self._mapped: dict[str, Sequence[ServerCode]] = {}
        self._mapped_for: tuple[int, list[Change]] | None = None
        #: By file, the revision that its server is known to run; and the changes that one does not run yet.
        self._served: dict[str, int] = {}
        self._unserved: list[Change] = []
        self._revision = 0
        self._aims: list[Aim] = []
        self._read: dict[str, list[Target]] = {}
        #: As `Observation.stale`.
        self.stale: dict[str, int] = {}
        #: Those that pages have linked to or requested.
        self.shown_paths: FIFOCache[str, None] = FIFOCache(MOST_PATHS)

    def begin_check(self, found: AppServers, *, writes: bool, has_a_browser: bool) -> None:
        self._found, self._has_a_browser = found, has_a_browser
        self._callers = {server: self._callers.get(server) or self._caller_for(server) for server in found.servers}
        for caller in self._callers.values():
            caller.sender.writes, caller.sender.may_renew = writes, True
            caller.replies.clear()

    def forget_walls(self) -> None:
        """Somebody has signed in anew, so what was walled off has never been tried."""
        for subject, tried in self._memory.tried.items():
            if tried.is_walled_off:
                self._memory.tried[subject] = Tried(era=tried.era + 1)

    async def list_subjects(self, query: ListSubjects, source: RouteMap) -> Subjects:
        name, self._revision = self._owner.plugin_name, query.revision
        failing = frozenset(one.removeprefix(f"{name}/") for one in query.failing if one.startswith(f"{name}/"))
        self._memory.prune(keep=failing, revision=query.revision)
        await self._catch_up(query, source)
        listing, senders = self._listing, [caller.sender for caller in self._callers.values()]
        if not listing.catalog.by_id:
            return Subjects(name, noun=NOUN, applies=False)
        aims = [aim for aim in self._aims if aim.change.path not in self.stale]
        is_in_order = not (self.stale or any(sender.is_paused for sender in senders))
        being_read = await self._being_read(query.reading)
        subjects = listing.subjects(aims, query.unrun, failing, being_read, explores=is_in_order)
        origins = () if self._is_beside_a_browser else self._found.origins
        return Subjects(
            probe=name,
            subjects=tuple(subjects),
            noun=NOUN,
            means="request",
            left_out=tuple(filter(None, [self._found.obstacle, *listing.left_out()])),
            hints=await self._hints(aims, query.unrun),
            stale=dict(self.stale),
            eager=self._found.is_watched,
            origins=origins,
            writes_to=tuple(one for one in origins if any(endpoint_of(one) in s.guard.writable for s in senders)),
        )

    async def observe(self, query: TrySubject) -> Observation:
        target = self._listing.catalog.by_id.get(query.subject)
        if target is None or target.server not in self._callers:
            return Observation(obstacle=say("request.server_gone", "the request's server has gone"))
        caller, earlier, started = self._callers[target.server], self._memory.tried.get(target.id), self._owner.now()
        when = {"revision": query.revision, "stale": frozenset(self.stale)}
        try:
            exchange = await caller.call(target.operation, earlier.values if earlier else {})
        except Unavailable as error:
            return Observation(obstacle=words_of_error(error))
        except Forbidden as error:
            [why] = safety.reasons_for([(error.refusal, target.operation.name)])
            self._memory.note(target.id, replace(earlier or Tried(), status=0, cut_short=why, **when))
            return Observation(cut_short=why)
        faults = await self._faults_behind(exchange, started)
        is_signed_in = caller.sender.credentials.is_signed_in
        outcome = outcome_of(target.operation, exchange, faults, earlier, is_signed_in=is_signed_in)
        is_alike = earlier is not None and earlier.basis == outcome.tried.basis
        compared = Compared(earlier.fields if earlier and is_alike else None)
        if outcome.is_answered and exchange.reply:
            compared = await self._compare(target, caller, exchange, compared.fields, query)
        self._memory.note(target.id, replace(outcome.tried, fields=compared.fields, **when))
        answered = (exchange.route,) if outcome.is_answered else ()
        reachable = await self._without_items(target.operation) if outcome.tried.was_empty else self._on_server()
        coverage = await server_code.coverage_of(self._owner, reachable, answered)
        return Observation(
            problems=(outcome.problem,) if outcome.problem else compared.problems,
            losses=compared.losses,
            coverage=(*coverage, *server_code.not_run(self.stale)),
            limits=() if exchange.reply else (exchange.route,),
            cut_short=outcome.tried.cut_short,
            stale=dict(self.stale),
            inputs={name: short_hash(value) for name, value in exchange.values.all.items()},
            routes=answered,
        )

    async def _compare(
        self, target: Target, caller: Caller, exchange: Exchange, before: Fields | None, query: TrySubject
    ) -> Compared:
        async def send_again() -> Exchange | None:
            with contextlib.suppress(Unavailable, Forbidden):
                return await caller.call(target.operation, exchange.values.real)
            return None

        revision = min([query.revision, *self.stale.values()])
        may_hold = not self._is_beside_a_browser
        comparer = ReplyComparer(self._owner, target.operation, revision, self._muted, query.accepted, may_hold)
        return await comparer.compare(before, exchange, send_again)

    @property
    def _is_beside_a_browser(self) -> bool:
        """If so, the browser's probe says what holds for both."""
        return self._has_a_browser and any(server.has_pages for server in self._callers)

    def _caller_for(self, server: AppServer) -> Caller:
        return Caller(Sender(self._owner, server), self._memory, self._source_of, self._save, self.shown_paths)

    async def _catch_up(self, query: ListSubjects, source: RouteMap) -> None:
        """Each step is taken again only if what it rests on has changed."""
        changes = _code_changes([*self._unserved, *query.changes, *query.recent])
        has_other_changes = (query.revision, changes) != self._mapped_for
        if has_other_changes:
            self._mapped = await self._map({one.path: one.lines for one in changes})
            self._mapped_for = query.revision, changes
        if has_other_changes or query.first_round:
            await self._await_serving(changes)
        for change in [one for one in query.changes if kind_of(one.path) == "data"]:
            self._survey.note_change(change.path)
        senders = {server: caller.sender for server, caller in self._callers.items()}
        for sender in senders.values():
            sender.base_guard = informed(self._guard, source)
            await sender.refresh()
        if has_other_changes or query.first_round:
            await self._survey.update(source, senders, has_a_browser=self._has_a_browser, may_ask=not self.stale)
        catalog, guards = self._survey.catalog, {server: sender.guard for server, sender in senders.items()}
        if has_other_changes or catalog is not self._listing.catalog:
            self._aims, self._read = await trio.to_thread.run_sync(self._aim, changes, catalog), {}
        if catalog is not self._listing.catalog or guards != self._listing.guards:
            self._listing = Listing(catalog, guards, self._memory)
        for server, caller in self._callers.items():
            caller.operations = catalog.operations[server]

    async def _map(self, lines: dict[str, tuple[int, ...]]) -> dict[str, Sequence[ServerCode]]:
        mapped = await self._owner.ask(MapLines(lines, self._revision)) if lines else {}
        return {path: mapped[path].on_server if path in mapped else () for path in lines}

    async def _await_serving(self, changes: Sequence[Change]) -> None:
        on_server = [one for one in changes if aiming.may_run_on_a_server(one.path, self._mapped[one.path])]
        waiting = tuple(one for one in on_server if self._served.get(one.path) != one.revision)
        unserved = await self._owner.ask(AwaitServed(waiting)) if waiting else ()
        self._unserved = [change for change in waiting if change.path in unserved]
        self._served = {change.path: change.revision for change in on_server if change.path not in unserved}
        self.stale = {one.path: self.stale.get(one.path, one.revision - 1) for one in self._unserved}
        for change in waiting:
            self._survey.note_change(change.path)

    def _aim(self, changes: Sequence[Change], catalog: Catalog) -> list[Aim]:
        """This blocks."""
        text_of = functools.cache(lambda path: read_source(self._owner.project.root / path) or "")
        parts = [(change, code) for change in changes for code in self._mapped[change.path]]
        return [aiming.aim_at(change, code, text_of(change.path), catalog) for change, code in parts]

    def _on_server(self) -> dict[str, list[ServerCode]]:
        parts = defaultdict(list)
        for aim in self._aims:
            if aim.change.path not in self.stale:
                parts[aim.change.path].append(aim.code)
        return parts

    async def _without_items(self, operation: Operation) -> dict[str, list[ServerCode]]:
        """As `_on_server`, for an answer that lists nothing. A trace shows by itself what has run."""
        parts = self._on_server()
        for path in parts.keys() - await server_code.traces_of(self._owner, parts):
            parts[path] = [aim.without_items(operation) for aim in self._aims if aim.change.path == path]
        return parts

    async def _being_read(self, reading: Sequence[str]) -> list[Target]:
        catalog, paths = self._listing.catalog, [path for path in reading if kind_of(path) == "code"][:MOST_READ]
        for path, parts in (await self._map({path: () for path in paths if path not in self._read})).items():
            nearest = [target for code in parts for target in catalog.named_by(code)[: aiming.FEW]]
            self._read[path] = unlike(dict.fromkeys([*catalog.declared_in(path), *nearest]))
        return [target for path in paths for target in self._read.get(path, ())]

    async def _hints(self, aims: Sequence[Aim], unrun: Mapping[str, Sequence[int]]) -> dict[str, Wording]:
        hints = self._listing.hints(aims, unrun)
        idle = {path: parts for path, parts in self._on_server().items() if path in unrun and not hints.get(path)}
        traces = await server_code.traces_of(self._owner, idle)
        for path, parts in idle.items():
            if path in traces or not self._is_beside_a_browser:
                hints[path] = server_code.hint_for(parts, self._listing.answered(aims), traces.get(path))
        return hints | dict.fromkeys(self.stale, server_code.NOT_RESTARTED)

    async def _faults_behind(self, exchange: Exchange, since: float) -> Sequence[ServerFault]:
        if exchange.status < 500:
            return ()
        return await self._owner.ask(ListFaults(since, frozenset({exchange.route})))

    async def _source_of(self, operation: Operation) -> str:
        """The text of the functions to which the operation is among the nearest, in its file and the changed ones."""
        aimed = [aim.change.path for aim in self._aims if any(one.operation is operation for one in aim.targets)]
        texts = []
        for path, parts in (await self._map(dict.fromkeys(filter(None, [operation.file, *aimed]), ()))).items():
            text = await trio.to_thread.run_sync(read_source, self._owner.project.root / path) or ""
            own = [code for code in parts if len(code.endpoints) <= aiming.MOST_FOR_A_FUNCTION]
            own = [code for code in own if any(f"{one.method} {one.path}" == operation.name for one in code.endpoints)]
            numbers = {line for code in own for line in code.lines}
            texts += [line for number, line in enumerate(text.split("\n"), 1) if number in numbers]
        return "\n".join(texts)


def _code_changes(changes: Sequence[Change]) -> list[Change]:
    """The last of each file. One that undoes a recent change is itself not among the recent ones."""
    latest = {change.path: change for change in changes}
    return [one for _, one in sorted(latest.items()) if one.lines and not one.cosmetic and kind_of(one.path) == "code"]
