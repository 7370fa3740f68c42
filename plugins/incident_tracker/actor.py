"""Feeds the ledger, stores it, announces what changed, and answers from it."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import trio
from msgspec.structs import replace

from vagus import Actor, Cooldown, Flusher, Job, answers, codec, on
from vagus.bus.topics.agent import FileEdited
from vagus.bus.topics.browser import BehaviorsRecorded, ErrorsRecorded, PageChanged
from vagus.bus.topics.files import FilesChanged
from vagus.bus.topics.incidents import (
    AwaitPage,
    DismissIncident,
    Edit,
    Incident,
    IncidentDetail,
    Incidents,
    InspectIncident,
    ListIncidents,
    LocateRecords,
    Location,
    PageState,
    ReportServer,
)
from vagus.bus.topics.problems import ProblemsReported
from vagus.plugins.incident_tracker import details, reports, store
from vagus.plugins.incident_tracker.ledger import Case, Ledger
from vagus.plugins.incident_tracker.pages import Pages
from vagus.plugins.incident_tracker.sightings import CONTROLS, Sightings
from vagus.plugins.incident_tracker.sources import Sources
from vagus.plugins.toolkit.browser.streams import Follower
from vagus.plugins.toolkit.web.origins import is_allowed_origin

SAVE_SECONDS = 0.5
NEWS_SECONDS = 0.25
#: Alerts ask for the locations of their last few records only.
KEPT_RECORDS = 200
#: Reports located in one go. Between two, other work gets a turn.
CHUNK = 200
#: A file's own time is the better one for an edit, unless it is further than this from when we were told.
MTIME_SECONDS = 60.0


class IncidentTracker(Actor):
    handler_time_limit = 300.0  # catching up on thousands of distinct errors

    async def start(self) -> None:
        self.store = await self.open_store(store.MIGRATIONS)
        cases, positions = await self.store.read(store.load)
        self.ledger = Ledger(cases)
        self.sources = Sources(self.project.root)
        self.pages = Pages()
        self.page_heard = trio.Event()
        self.case_of_record: dict[str, Case] = {}
        self._sightings = Sightings(self.sources, self._may_fetch)
        self._locating = trio.Lock()
        self._reporting = trio.Lock()
        self._errors = Follower(self, ErrorsRecorded, positions.get("errors", 0))
        self._behaviors = Follower(self, BehaviorsRecorded, positions.get("behaviors", 0))
        self._saver = Flusher(self, SAVE_SECONDS, self.save)
        self._news = Cooldown(self, NEWS_SECONDS, self._announce)
        self._unnamed: dict[str, Case] = {}
        self._naming = Job(self, self._name_functions)
        await self._take_errors(await self._errors.missed() or ())
        await self._take_behaviors(await self._behaviors.missed() or ())
        await self.look_at(self.ledger.watched_files())

    def figures(self) -> Mapping[str, float]:
        return {"incidents": len(self.ledger.cases)}

    @on(ErrorsRecorded)
    async def on_errors(self, batch: ErrorsRecorded) -> None:
        await self._take_errors(await self._errors.due(batch))

    @on(BehaviorsRecorded)
    async def on_behaviors(self, batch: BehaviorsRecorded) -> None:
        await self._take_behaviors(await self._behaviors.due(batch))

    @on(PageChanged)
    async def on_page(self, event: PageChanged) -> None:
        if self.pages.note(event, self.now()):
            code_at = event.page.code_at / 1000
            waited = max(0, event.timestamp / 1000 - code_at)
            await self.verify(reports.COMPILE, code_at, waited=waited)
            await self.verify(reports.load_trigger(event.page), code_at, errors=event.errors > 0, waited=waited)
        self.page_heard.set()
        self.page_heard = trio.Event()

    @on(FileEdited)
    async def on_agent_edit(self, event: FileEdited) -> None:
        await self._note_edits([event.path], event.time, event.agent, event.conversation)
        await self.look_at(self.ledger.watched_files([event.path]))

    @on(FilesChanged)
    async def on_files(self, event: FilesChanged) -> None:
        paths = [change.path for change in event.changes]
        await self._note_edits(paths[-CHUNK:], event.at or self.now())
        await self.look_at(self.ledger.watched_files(None if event.rescan else paths))

    @on(ProblemsReported)
    async def on_problems(self, event: ProblemsReported) -> None:
        listed = await self.record([reports.from_problem(problem, event) for problem in event.problems])
        if event.complete:
            self.ledger.clear(event.source, event.scope, reports.run_trigger(event.run), listed, self.now())
            await self.verify(reports.route_trigger(event.run), self.now())
            self.changed()

    @answers(ReportServer)
    async def report_server(self, query: ReportServer) -> Incidents:
        async with self._reporting:
            before = self.ledger.revision
            known = await self.store.read(partial(store.known_reports, ids=[one.id or "" for one in query.errors]))
            fresh = {one.id or index: one for index, one in enumerate(query.errors) if one.id not in known}
            for route in query.succeeded:
                await self.on_problems(ProblemsReported(reports.SERVER, scope=(), run=route))
            await self.on_problems(reports.from_server(fresh.values()))
            await self.save([id_ for id_ in fresh if isinstance(id_, str)])
            return self._since(before)

    @answers(ListIncidents)
    def list_incidents(self, query: ListIncidents) -> Incidents:
        return replace(self.ledger.select(query), durable=self.store.durable)

    @answers(LocateRecords)
    def locate_records(self, query: LocateRecords) -> dict[str, Location]:
        cases = {id_: self.case_of_record[id_] for id_ in query.ids if id_ in self.case_of_record}
        return {id_: case.incident.location for id_, case in cases.items() if case.incident.location}

    @answers(DismissIncident)
    async def dismiss(self, query: DismissIncident) -> Incident:
        case = self.ledger.case_of(query.id)
        self.ledger.move(case, "restored" if query.undo else "dismissed", self.now())
        self.changed()
        await self.save()
        return case.incident

    @answers(InspectIncident)
    async def inspect(self, query: InspectIncident) -> IncidentDetail:
        case = self.ledger.case_of(query.id)
        parts = await details.gather_parts(self, self.sources, case, query.wait)
        evidence = self.ledger.evidence.get(case.incident.id)
        if evidence is None:
            await self.store.write(lambda db: None)  # a save that is under way ends first
            evidence = await self.store.read(partial(store.evidence_of, id_=case.incident.id))
        return IncidentDetail(case.incident, evidence.frames, evidence.actions, case.history, **parts)

    @answers(AwaitPage)
    async def await_page(self, query: AwaitPage) -> PageState:
        since = (self.ledger.edits.latest() or 0) if query.since is None else query.since
        with trio.move_on_after(query.wait):
            while (state := self.pages.state(since, self.now())).open and not state.current:
                await self.page_heard.wait()
        return self.pages.state(since, self.now())

    def _since(self, revision: int) -> Incidents:
        if revision == self.ledger.revision:
            return Incidents((), 0, {}, revision, self.store.durable)
        return self.list_incidents(ListIncidents(all=True, after_revision=revision))

    async def record(self, reported: Sequence[reports.Report]) -> list[Case]:
        """Locate reports and count them. Nothing is awaited after the counting, so the caller can move a position."""
        sightings = []
        async with self._locating:
            for start in range(0, len(reported), CHUNK):
                chunk = reported[start : start + CHUNK]
                known = self._sightings.repeats(chunk, self.now())
                sightings += known or await trio.to_thread.run_sync(self._sightings.locate, chunk)
        cases = [self.ledger.record(sighting, self.now()) for sighting in sightings]
        for report, case in zip(reported[-KEPT_RECORDS:], cases[-KEPT_RECORDS:], strict=True):
            self.case_of_record[report.id or ""] = case
            if len(self.case_of_record) > KEPT_RECORDS:
                del self.case_of_record[next(iter(self.case_of_record))]
        for case in cases:
            place = case.incident.location
            is_new = case.incident.opened_at == case.incident.last_seen
            if place and is_new and not place.function and case.incident.kind not in CONTROLS:
                self._unnamed[case.incident.id] = case
                self._naming.request()
        self.changed()
        return cases

    async def verify(self, trigger: str, code_at: float, *, errors: bool = False, waited: float = 0) -> None:
        if (files := self.ledger.files_behind(trigger)) is not None:
            await self.look_at(files)  # the watcher may be off, or later than the page
            self.ledger.verify(trigger, code_at, self.now(), errors=errors, waited=waited)
            self.changed()

    async def look_at(self, paths: Iterable[str]) -> None:
        if paths := list(paths):
            files = await trio.to_thread.run_sync(lambda: {path: self.sources.read(path) for path in paths})
            self.ledger.follow(files, self.now())
            self.changed()

    def changed(self) -> None:
        if self.ledger.unsaved:
            self._saver.touch()
            self._news.trigger()

    async def save(self, report_ids: Sequence[str] = ()) -> None:
        ledger = self.ledger
        work = partial(
            store.save,
            cases={id_: codec.encode(ledger.cases[id_]) for id_ in ledger.unsaved if id_ in ledger.cases},
            evidence={id_: codec.encode(found) for id_, found in ledger.evidence.items() if id_ in ledger.cases},
            forgotten=ledger.forgotten,
            positions={"errors": self._errors.position, "behaviors": self._behaviors.position},
            report_ids=report_ids,
        )
        ledger.unsaved, ledger.evidence, ledger.forgotten = set(), {}, set()
        with trio.CancelScope(shield=True):
            await self.store.write(work)

    async def _take_errors(self, batches: Sequence[ErrorsRecorded]) -> None:
        errors = [error for batch in batches if not batch.imported for error in batch.errors]
        await self.record([reports.from_page_error(error) for error in errors])
        for batch in batches:
            self._errors.position = batch.number or self._errors.position

    async def _take_behaviors(self, batches: Sequence[BehaviorsRecorded]) -> None:
        behaviors = [behavior for batch in batches if not batch.imported for behavior in batch.behaviors]
        if problems := [report for behavior in behaviors if (report := reports.from_behavior(behavior))]:
            await self.record(problems)
        for batch in batches:
            self._behaviors.position = batch.number or self._behaviors.position
            self._saver.touch()
        for behavior in behaviors:
            if behavior.errors is not None and behavior.page and behavior.page.code_at:
                trigger = reports.action_trigger(behavior)
                await self.verify(trigger, behavior.page.code_at / 1000, errors=behavior.errors > 0)

    async def _note_edits(
        self, paths: list[str], told: float, agent: str | None = None, conversation: str | None = None
    ) -> None:
        def time_of(path: str) -> float:
            with contextlib.suppress(OSError, ValueError):
                modified = (self.project.root / path).stat().st_mtime
                return min(modified, told) if abs(told - modified) < MTIME_SECONDS else told
            return told

        self._sightings.files_changed()
        for path, time in zip(paths, await trio.to_thread.run_sync(lambda: list(map(time_of, paths))), strict=True):
            self.ledger.note_edit(Edit(path, time, agent, conversation), self.now())
        self.changed()

    async def _name_functions(self) -> None:
        while self._unnamed:
            _, case = self._unnamed.popitem()
            place = case.incident.location
            if place and (name := await details.function_around(self, place)) and case.incident.location == place:
                self.ledger.name_function(case, name)
                self.changed()

    def _announce(self) -> None:
        for event in self.ledger.take_news():
            self.publish(event)

    def _may_fetch(self, origin: str) -> bool:
        is_ours = self.project.port is not None and origin.endswith(f":{self.project.port}")
        return not is_ours and is_allowed_origin(origin, self.project.settings.allowed_origins)
