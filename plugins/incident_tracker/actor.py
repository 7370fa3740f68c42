"""The half of the tracker that answers."""

from functools import partial
from typing import Any

import trio
from msgspec.structs import replace

from vagus import answers
from vagus.bus.topics.code import DescribeFile
from vagus.bus.topics.incidents import (
    AwaitPage,
    Commit,
    DismissIncident,
    Excerpt,
    HotspotRank,
    Incident,
    IncidentDetail,
    Incidents,
    InspectIncident,
    ListIncidents,
    LocateRecords,
    Location,
    PageState,
    RelatedLesson,
    ReportCommand,
    ReportServer,
)
from vagus.bus.topics.lessons import RecallLessons
from vagus.plugins.incident_tracker import reports, store
from vagus.plugins.incident_tracker.ledger import Case
from vagus.plugins.incident_tracker.sources import follow_line
from vagus.plugins.incident_tracker.tracking import Tracking
from vagus.text import mask_secrets

#: Lines shown on each side of an incident's own, and how much of each.
EXCERPT_LINES = 6
EXCERPT_WIDTH = 300


class IncidentTracker(Tracking):
    async def start(self) -> None:
        self._reporting = trio.Lock()
        await super().start()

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
        self.ledger.dismiss(case, self.now(), undo=query.undo)
        self.changed()
        await self.save()
        return case.incident

    @answers(InspectIncident)
    async def inspect(self, query: InspectIncident) -> IncidentDetail:
        case = self.ledger.case_of(query.id)
        parts: dict[str, Any] = {}
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._add_lesson, case.incident, query.wait, parts)
            if place := case.incident.location:
                nursery.start_soon(self._add_file_facts, place, query.wait, parts)
                parts["excerpt"] = await trio.to_thread.run_sync(self._excerpt, case, place)
        id_ = case.incident.id
        evidence = self.ledger.evidence.get(id_)
        if evidence is None:
            await self.store.write(lambda db: None)  # a save that is under way ends first
            evidence = await self.store.read(partial(store.evidence_of, id_=id_))
        return IncidentDetail(case.incident, evidence.frames, evidence.actions, case.history, **parts)

    @answers(ReportCommand)
    async def report_command(self, query: ReportCommand) -> Incidents:
        before = self.ledger.revision
        if query.failed:
            read = partial(reports.from_command, query.command, query.output, query.cwd or "", query.conversation)
            await self.record(await trio.to_thread.run_sync(read))
        else:
            await self.verify(reports.command_trigger(query.command), self.now())
        return self._since(before)

    @answers(ReportServer)
    async def report_server(self, query: ReportServer) -> Incidents:
        async with self._reporting:
            before = self.ledger.revision
            known = await self.store.read(partial(store.known_reports, ids=[one.id or "" for one in query.errors]))
            fresh = {one.id or index: one for index, one in enumerate(query.errors) if one.id not in known}
            for route in query.succeeded:
                await self.verify(reports.route_trigger(route), self.now())
            await self.record([reports.from_server(error) for error in fresh.values()])
            await self.save([id_ for id_ in fresh if isinstance(id_, str)])
            return self._since(before)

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

    async def _add_file_facts(self, place: Location, wait: float, parts: dict[str, Any]) -> None:
        facts = await self.try_ask(DescribeFile(place.file, place.line), timeout=wait)
        if facts and facts.rank:
            parts["hotspot"] = HotspotRank(facts.rank, facts.ranked, tuple(other.file for other in facts.coupled))
        if facts and (last := facts.last_commit):
            parts["commit"] = Commit(last.id, last.subject, last.author, last.time)

    async def _add_lesson(self, incident: Incident, wait: float, parts: dict[str, Any]) -> None:
        files = (incident.location.file,) if incident.location else ()
        query = RecallLessons(files=files, error=incident.message, limit=1, unasked=True, patience=0)
        recalled = await self.try_ask(query, timeout=wait)
        for lesson in recalled.lessons if recalled else ():
            parts["lesson"] = RelatedLesson(lesson.id, lesson.decision, lesson.file)

    def _excerpt(self, case: Case, place: Location) -> Excerpt | None:
        file = self.sources.read(place.file)
        if file is None:
            return None
        marked = follow_line(file.lines, case.incident.code or "", case.ordinal)
        if marked is None and case.changed_at is None and place.line <= len(file.lines):
            marked = place.line  # it holds a secret, and what we keep of it is masked
        middle = min(marked or place.line, len(file.lines))
        first = max(1, middle - EXCERPT_LINES)
        lines = (mask_secrets(line[: 8 * EXCERPT_WIDTH]) for line in file.lines[first - 1 : middle + EXCERPT_LINES])
        return Excerpt(first, tuple(line[:EXCERPT_WIDTH] for line in lines), marked)
