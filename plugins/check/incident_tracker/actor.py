"""Passes reports, edits and clean runs to the tracker's parts, and answers from the ledger."""

from collections.abc import Iterable, Mapping, Sequence

import trio
from cachetools import FIFOCache
from msgspec.structs import replace

from vagus import Actor, Cooldown, Job, answers, on
from vagus.bus.topics.agent import FileEdited
from vagus.bus.topics.briefing import BeforeStop, GatherNotes, Note, Readiness
from vagus.bus.topics.browser import BehaviorsRecorded, ErrorsRecorded, PageChanged
from vagus.bus.topics.changes import CallEnded, TreeChanged
from vagus.bus.topics.files import FilesChanged
from vagus.bus.topics.findings import Located, LocateProblems, RecordFindings
from vagus.bus.topics.incidents import (
    AwaitPage,
    DismissIncident,
    FloodMessages,
    Incident,
    IncidentDetail,
    Incidents,
    InspectIncident,
    ListFloodMessages,
    ListIncidents,
    LocateRecords,
    Location,
    PageState,
    Pictures,
    ReadPictures,
    SaveIncidents,
)
from vagus.bus.topics.problems import ProblemsReported
from vagus.plugins.check.incident_tracker import details, listing, store
from vagus.plugins.check.incident_tracker.cases import Case
from vagus.plugins.check.incident_tracker.environment.review import Environment
from vagus.plugins.check.incident_tracker.evidence import reports
from vagus.plugins.check.incident_tracker.evidence.causes import Causes
from vagus.plugins.check.incident_tracker.evidence.overheard import Overheard
from vagus.plugins.check.incident_tracker.evidence.pages import Pages
from vagus.plugins.check.incident_tracker.evidence.probed import Probed
from vagus.plugins.check.incident_tracker.locating.dev_server import Downloads
from vagus.plugins.check.incident_tracker.locating.sightings import Sighting, Sightings
from vagus.plugins.check.incident_tracker.locating.sources import Sources
from vagus.plugins.check.incident_tracker.notes import Notes
from vagus.plugins.toolkit.browser.streams import Follower

NEWS_SECONDS = 0.25
#: Alerts ask for the locations of their last few records only.
KEPT_RECORDS = 200
#: The last edit's hook returns before the hot reload throws, so a stop this soon after it waits for the page.
FRESH_EDIT_SECONDS = 2.0
#: A hot reload can throw this long before the watcher reports the change that caused it.
LATE_CHANGE_SECONDS = 15.0


class IncidentTracker(Actor):
    handler_time_limit = 300.0  # catching up on thousands of distinct errors

    async def start(self) -> None:
        self._archive = await store.Archive.open(self)
        self._ledger = self._archive.ledger
        self._sources = Sources(self.project.root)
        self._sightings = Sightings(self._sources, Downloads(self.project))
        self._causes = Causes(self, self._ledger)
        self._overheard = Overheard(self, self._ledger, self._causes)
        self._probed = Probed(self, self._ledger, self._causes, self._overheard)
        self._environment = Environment(self, self._ledger, self._causes, self._sources)
        self._notes = Notes(self, self._ledger.cases, self._causes, self._environment)
        self._pages = Pages()
        self._page_heard = trio.Event()
        self._edited_at = 0.0
        self._case_of_record: FIFOCache[str, Case] = FIFOCache(KEPT_RECORDS)
        self._errors = Follower(self, ErrorsRecorded, self._archive.positions.get("errors", 0))
        self._behaviors = Follower(self, BehaviorsRecorded, self._archive.positions.get("behaviors", 0))
        self._news = Cooldown(self, NEWS_SECONDS, self._announce)
        self._unnamed: dict[str, Case] = {}
        self._naming = Job(self, self._name_functions)
        await self._take_errors(await self._errors.missed() or ())
        await self._take_behaviors(await self._behaviors.missed() or ())
        await self._look_at(self._ledger.watched_files())

    def figures(self) -> Mapping[str, float]:
        return {"incidents": len(self._ledger.cases.by_id)}

    @on(ErrorsRecorded)
    async def on_errors(self, batch: ErrorsRecorded) -> None:
        await self._take_errors(await self._errors.due(batch))

    @on(BehaviorsRecorded)
    async def on_behaviors(self, batch: BehaviorsRecorded) -> None:
        await self._take_behaviors(await self._behaviors.due(batch))

    @on(ProblemsReported)
    async def on_problems(self, event: ProblemsReported) -> None:
        problems = await self._archive.not_yet_counted(event.problems)
        listed = await self._record([reports.from_list(problem, event) for problem in problems])
        self._archive.count_ids(problems)
        await self._find_causes()
        await self._overheard.after_list(event, [case for case, _ in listed])
        self._changed()

    @on(PageChanged)
    async def on_page(self, event: PageChanged) -> None:
        if self._pages.note(event, self.now()):
            code_at, load = event.page.code_at / 1000, reports.load_trigger(event.page.url)
            waited = max(0, event.timestamp / 1000 - code_at)
            await self._overheard.after_clean_run(reports.COMPILE, code_at, waited=waited)
            await self._overheard.after_clean_run(load, code_at, errors=event.errors > 0, waited=waited)
            if self._pages.is_fresh_load(event.page):
                self._overheard.after_fresh_load(load, code_at)
                if not event.errors:
                    self._causes.note_good_run(load, code_at)
            self._changed()
        self._page_heard.set()
        self._page_heard = trio.Event()

    @on(FileEdited)
    async def on_agent_edit(self, event: FileEdited) -> None:
        self._edited_at = max(self._edited_at, event.time)
        await self._after_change([event.path])
        just_opened = self._causes.opened_since(event.time - LATE_CHANGE_SECONDS)
        await self._causes.find(just_opened)  # a change that was already known may have gained its author

    @on(FilesChanged)
    async def on_files(self, event: FilesChanged) -> None:
        paths = [change.path for change in event.changes]
        self._edited_at = max(self._edited_at, event.at or self.now())
        await self._after_change(None if event.rescan else paths)

    @on(TreeChanged)
    async def on_tree(self, event: TreeChanged) -> None:
        self._causes.revision = event.revision
        await self._causes.note_undone(event.paths)
        await self._after_change(event.paths)
        just_opened = self._causes.opened_since(self.now() - LATE_CHANGE_SECONDS)
        await self._causes.find(case for case in just_opened if not case.findings)
        await self._review_recent()
        self._changed()

    @on(CallEnded)
    def on_command(self, call: CallEnded) -> None:
        self._environment.note_command(call)

    @answers(LocateProblems)
    async def locate_problems(self, query: LocateProblems) -> tuple[Located, ...]:
        reported = [reports.from_probe(problem, "", query.url, query.started) for problem in query.problems]
        sightings = await self._sightings.locate(reported, self.now)
        return tuple([Located(await details.with_functions(self, one.fault.places), one.noise) for one in sightings])

    @answers(RecordFindings)
    async def record_findings(self, run: RecordFindings) -> None:
        shown = [finding for finding in run.findings if finding.shown]
        recorded = await self._record([reports.from_finding(finding, run) for finding in shown])
        for finding, (case, _) in zip(shown, recorded, strict=True):
            pictures = run.problems[finding.fingerprint].pictures
            if pictures and not case.has_new_finding:  # those of the page and the run that first showed it
                await self._archive.keep_pictures(case.id, pictures)
        await self._probed.enter(run, dict(zip((finding.fingerprint for finding in shown), recorded, strict=True)))
        await self._find_causes()

    @answers(SaveIncidents)
    async def save(self, query: SaveIncidents) -> bool:
        await self._archive.save()
        return self._archive.durable

    @answers(ListIncidents)
    def list_incidents(self, query: ListIncidents) -> Incidents:
        listed = listing.select(self._ledger.cases, query, self._ledger.revision, self._environment.was_run_since)
        return replace(listed, durable=self._archive.durable, evicted=self._ledger.evicted)

    @answers(ListFloodMessages)
    def list_flood_messages(self, query: ListFloodMessages) -> FloodMessages:
        return listing.flood_messages(listing.case_of(self._ledger.cases, query.id), query.text)

    @answers(LocateRecords)
    def locate_records(self, query: LocateRecords) -> dict[str, Location]:
        cases = {id_: self._case_of_record[id_] for id_ in query.ids if id_ in self._case_of_record}
        return {id_: case.incident.location for id_, case in cases.items() if case.incident.location}

    @answers(DismissIncident)
    async def dismiss(self, query: DismissIncident) -> Incident:
        case = listing.case_of(self._ledger.cases, query.id)
        if query.undo:
            self._ledger.restore(case, self.now())
        else:
            self._ledger.move(case, "dismissed", self.now())
        self._changed()
        await self._archive.save()
        return case.incident

    @answers(InspectIncident)
    async def inspect(self, query: InspectIncident) -> IncidentDetail:
        case, merged = listing.successor_of(self._ledger.cases, query.id)
        self._ledger.spare(case)
        parts = await details.gather_parts(self, self._sources, case, query.wait)
        evidence, diffs = await self._archive.read(case.id)
        actions = case.actions or evidence.actions
        frames, changed = await trio.to_thread.run_sync(details.frames_now, self._sources, case, evidence)
        return IncidentDetail(
            case.incident,
            frames,
            actions,
            case.history,
            blamed=diffs.get("blamed", ()),
            fix=diffs.get("fix", ()),
            proof=case.proof or None,
            merged=merged,
            coded=case.coded,
            changed_frames=changed,
            will_tell=not case.is_overheard_command and self._notes.is_worth_telling(case),
            has_pictures=case.incident.kind == "display" and await self._archive.pictures_of(case.id) != Pictures(),
            **parts,
        )

    @answers(ReadPictures)
    async def read_pictures(self, query: ReadPictures) -> Pictures:
        return await self._archive.pictures_of(listing.case_of(self._ledger.cases, query.id).id)

    @answers(AwaitPage)
    async def await_page(self, query: AwaitPage) -> PageState:
        since = self._edited_at if query.since is None else query.since
        with trio.move_on_after(query.wait):
            while (state := self._pages.state(since, self.now())).open and not state.current:
                await self._page_heard.wait()
        return self._pages.state(since, self.now())

    @answers(BeforeStop)
    async def before_stop(self, query: BeforeStop) -> Readiness:
        if query.last_edit is not None and self.now() - query.last_edit < FRESH_EDIT_SECONDS:
            await self.await_page(AwaitPage(query.last_edit, wait=min(query.wait, FRESH_EDIT_SECONDS)))
        return Readiness(self.plugin_name)

    @answers(GatherNotes)
    async def notes(self, query: GatherNotes) -> tuple[Note, ...]:
        notes = await self._notes.gather(query)
        self._changed()
        return notes

    async def _record(self, reported: Sequence[reports.Report]) -> list[tuple[Case, Sighting]]:
        """Locate reports and count them. Nothing is awaited after the counting, so the caller can move a position."""
        sightings = await self._sightings.locate(reported, self.now)
        recorded = [(self._ledger.record(sighting, self.now()), sighting) for sighting in sightings]
        self._case_of_record.update({one.report.id: case for case, one in recorded[-KEPT_RECORDS:] if one.report.id})
        return recorded

    async def _find_causes(self) -> None:
        """For the incidents that have just opened or regressed. The check has given its own their windows."""
        appeared, now = self._ledger.take_appeared(), self.now()
        for case, report in appeared:
            if not case.findings:
                self._causes.open_windows(case, report, now)
            place = case.incident.location
            if place and not place.function and case.incident.kind not in reports.CONTROLS:
                self._unnamed[case.id] = case
                self._naming.request()
        await self._causes.find(case for case, _ in appeared if not case.findings or case.blamed_at is None)
        await self._review_recent()
        self._changed()

    async def _review_recent(self) -> None:
        await self._environment.review(self._ledger.cases.with_ids(self._ledger.cases.recent))

    async def _take_errors(self, batches: Sequence[ErrorsRecorded]) -> None:
        errors = [error for batch in batches if not batch.imported for error in batch.errors]
        await self._record([reports.from_page_error(error) for error in errors])
        self._pass(self._errors, "errors", batches)
        await self._find_causes()

    async def _take_behaviors(self, batches: Sequence[BehaviorsRecorded]) -> None:
        behaviors = [behavior for batch in batches if not batch.imported for behavior in batch.behaviors]
        await self._record([report for behavior in behaviors if (report := reports.from_behavior(behavior))])
        self._pass(self._behaviors, "behaviors", batches)
        await self._find_causes()
        for behavior in behaviors:
            if behavior.errors is not None and behavior.page and behavior.page.code_at:
                trigger, code_at = reports.behavior_trigger(behavior), behavior.page.code_at / 1000
                await self._overheard.after_clean_run(trigger, code_at, errors=behavior.errors > 0)
                if behavior.responded and not behavior.errors:
                    self._causes.note_good_run(trigger, code_at)
        self._changed()

    def _pass(
        self,
        follower: Follower[ErrorsRecorded] | Follower[BehaviorsRecorded],
        stream: str,
        batches: Sequence[ErrorsRecorded | BehaviorsRecorded],
    ) -> None:
        """Move a stream's position past batches that are now counted. It is stored with the counts."""
        for batch in batches:
            follower.position = self._archive.positions[stream] = batch.number or follower.position
            self._archive.save_soon()

    async def _after_change(self, paths: Sequence[str] | None) -> None:
        self._sightings.files_changed()
        await self._look_at(self._ledger.watched_files(paths))

    async def _look_at(self, paths: Iterable[str]) -> None:
        if paths := list(paths):
            files = await trio.to_thread.run_sync(lambda: {path: self._sources.read(path) for path in paths})
            self._ledger.follow(files, self.now())
            self._changed()

    async def _name_functions(self) -> None:
        while self._unnamed:
            _, case = self._unnamed.popitem()
            place = case.incident.location
            if place and (name := await details.function_around(self, place)) and case.incident.location == place:
                self._ledger.update(case, location=replace(place, function=name))
                self._changed()

    def _changed(self) -> None:
        if self._ledger.unsaved or self._ledger.forgotten:
            self._archive.save_soon()
            self._news.trigger()

    def _announce(self) -> None:
        for event in self._ledger.take_news():
            self.publish(event)
