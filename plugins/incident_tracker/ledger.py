"""Every incident. No I/O: sightings, edits and clean runs go in, and changes come out."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, get_args

import msgspec
from msgspec.structs import replace

from vagus import Refused, Value
from vagus.bus.topics.browser import Action
from vagus.bus.topics.incidents import (
    Edit,
    Frame,
    Incident,
    IncidentChanged,
    Incidents,
    ListIncidents,
    Status,
    Transition,
)
from vagus.plugins.incident_tracker.edits import SAVING_SECONDS, Edits
from vagus.plugins.incident_tracker.fingerprints import short_hash
from vagus.plugins.incident_tracker.life_cycle import ACTIVE, NEXT, Step
from vagus.plugins.incident_tracker.reports import COMPILE, is_within
from vagus.plugins.incident_tracker.sightings import CONTROLS, Sighting
from vagus.plugins.incident_tracker.sources import SourceFile, follow_line, lines_with
from vagus.text import mask_secrets

#: Past this, the lowest tenth of the list is forgotten.
MAX_INCIDENTS = 20_000
KEPT_TRIGGERS = 8
KEPT_HISTORY = 50
#: A hot reload can throw before the agent's hook has told us of the edit that caused it.
LATE_EDIT_SECONDS = 15.0

_RANK = {status: rank for rank, status in enumerate((*ACTIVE, "fixed", "dismissed"))}


class Evidence(Value):
    """The bulky part of an incident, which stays on disk until someone inspects it."""

    frames: tuple[Frame, ...] = ()
    actions: tuple[Action, ...] = ()


class Case(msgspec.Struct, omit_defaults=True):
    """An incident, and what the tracker needs in order to recognise and follow it."""

    incident: Incident
    group: str
    thrower: str = ""
    #: As in `Spot`. The code is masked like the incident's.
    ordinal: int = 0
    ran: str = ""
    #: The digests of the files in its stack.
    files: dict[str, str] = {}
    #: How fresh the code was that last had the problem, and when one of `files` changed after that.
    code_at: float = 0
    changed_at: float | None = None
    #: What set it off, each with the seconds that it took.
    triggers: dict[str, float] = {}
    history: tuple[Transition, ...] = ()
    #: As `Problem.part`.
    part: str = ""


class Ledger:
    """All incidents. What changed is noted in `unsaved`, `evidence` and `forgotten` for whoever stores it."""

    def __init__(self, cases: Iterable[Case] = ()) -> None:
        self.cases: dict[str, Case] = {}
        self.edits = Edits()
        self.unsaved: set[str] = set()
        self.evidence: dict[str, Evidence] = {}
        self.forgotten: set[str] = set()
        self.revision = 0
        self._news: dict[str, Status | None] = {}
        self._by_group: dict[str, list[Case]] = defaultdict(list)
        self._by_file: dict[str, set[str]] = defaultdict(set)
        self._by_trigger: dict[str, set[str]] = defaultdict(set)
        self._by_source: dict[str, set[str]] = defaultdict(set)
        self._digests: dict[str, str] = {}
        for case in cases:
            self._add(case)

    def record(self, sighting: Sighting, now: float) -> Case:
        """Count one occurrence, in the incident that it belongs to or in a new one."""
        report, traced = sighting.report, sighting.traced
        self.follow({file.path: file for file in traced.files}, now)
        # A sender that does not say how fresh its code is ran it no later than the error.
        code_at = report.page.code_at / 1000 if report.page and report.page.code_at else report.time or now
        case = self._find(sighting)
        if case is None:
            case = self._open(sighting, now)
        else:
            self._update(case, count=case.incident.count + report.count, last_seen=now)
            if self._is_old_code(case, sighting, code_at):
                return case
            self.move(case, "seen", now)
        self._describe(case, sighting, code_at, now)
        return case

    def follow(self, files: Mapping[str, SourceFile | None], now: float) -> None:
        """Take in files as they are now; None for one that is gone. Saving a file unchanged is no edit."""
        for path, file in files.items():
            digest = file.digest if file else ""
            if path not in self._by_file or self._digests.get(path) == digest:
                continue
            self._digests[path] = digest
            for case in self._cases(self._by_file[path]):
                if case.files.get(path, digest) != digest:
                    case.files[path] = digest
                    self._file_changed(case, path, file, now)

    def note_edit(self, edit: Edit, now: float) -> None:
        """Take in an edit, which may turn out to have preceded incidents that just opened."""
        self.edits.add(edit)
        for case in self.cases.values() if edit.agent else self._cases(self._by_file.get(edit.path, ())):
            if edit.time <= case.incident.opened_at and now - case.incident.opened_at < LATE_EDIT_SECONDS:
                self._name_edit(case)

    def verify(self, trigger: str, code_at: float, now: float, *, errors: bool = False, waited: float = 0) -> None:
        """``trigger`` ran on code as fresh as ``code_at``, and ``waited`` seconds have passed since.

        Had an incident recurred, it would have been recorded first and would no longer count as changed.
        """
        cases = [case for case in self._cases(self._by_trigger.get(trigger, ())) if case.incident.status in ACTIVE]
        # A new error may have been thrown before the old one had its chance.
        newest = max((case.incident.opened_at for case in cases if case.code_at >= code_at), default=0) if errors else 0
        for case in cases:
            changed_at = self._changed_at(case, trigger, code_at)
            if changed_at is not None and newest < changed_at and waited >= case.triggers.get(trigger, float("inf")):
                case.changed_at = changed_at
                self.move(case, "passed", now)

    def clear(self, source: str, scope: Sequence[str] | None, run: str, listed: Iterable[Case], now: float) -> None:
        """Close what a source reported before and no longer lists, as far as this run of it has looked."""
        kept = {case.incident.id for case in listed}
        for case in self._cases(self._by_trigger.get(run, set()) | self._by_source[source]):
            if case.incident.id not in kept and (run in case.triggers or is_within(case.part, scope)):
                self.move(case, "passed", now)

    def name_function(self, case: Case, name: str) -> None:
        """Fill in the function, which a minified stack does not give."""
        if case.incident.location:
            self._update(case, location=replace(case.incident.location, function=name))

    def case_of(self, start: str) -> Case:
        """The incident whose id starts so."""
        start = start.strip().lower()
        found = [start] if start in self.cases else [id_ for id_ in self.cases if start and id_.startswith(start)]
        if len(found) != 1:
            problem = f"{len(found)} incidents have ids that start with" if found else "No incident has the id"
            raise Refused(f"{problem} {start[:40]!r}. `vagus incidents --all` lists them.")
        return self.cases[found[0]]

    def select(self, query: ListIncidents) -> Incidents:
        """One page of the list."""
        statuses = query.status or (get_args(Status) if query.all else ACTIVE)
        everything = [case.incident for case in self.cases.values()]
        found = [one for one in everything if one.revision > query.after_revision and one.status in statuses]
        page = heapq.nsmallest(query.offset + query.limit, found, key=_rank)[query.offset :]
        counts = dict.fromkeys(get_args(Status), 0) | Counter(incident.status for incident in everything)
        return Incidents(tuple(page), len(found), counts, self.revision)

    def watched_files(self, under: Sequence[str] | None = None) -> list[str]:
        """The files that incidents are in: all, or those at or below some paths."""
        if under is None:
            return list(self._by_file)
        paths, folders = set(under), tuple(f"{path}/" for path in under)
        return [path for path in self._by_file if path in paths or path.startswith(folders)]

    def files_behind(self, trigger: str) -> set[str] | None:
        """The files of the unfixed incidents that a trigger set off. None if there is no such incident."""
        cases = [case for case in self._cases(self._by_trigger.get(trigger, ())) if case.incident.status in ACTIVE]
        return {path for case in cases for path in case.files} if cases else None

    def take_news(self) -> list[IncidentChanged]:
        """One event for each incident that changed since the last call."""
        news, self._news = self._news, {}
        return [IncidentChanged(case.incident, news[case.incident.id]) for case in self._cases(news)]

    def _find(self, sighting: Sighting) -> Case | None:
        group, spot = self._by_group.get(sighting.group, []), sighting.traced.spot
        if sighting.report.kind in CONTROLS:
            return group[0] if group else None
        if spot is None or spot.location.likely:
            return next((case for case in group if case.thrower == sighting.thrower), None)
        code = mask_secrets(spot.code)
        here = [case for case in group if case.incident.location and case.incident.location.file == spot.location.file]
        for case in here:
            if (case.incident.code, case.ordinal) == (code, spot.ordinal) or case.incident.kind == COMPILE:
                return case
        # An attempt at a fix rewrites the line. If the error then comes from the same file, it is the same bug.
        lines = next(file.lines for file in sighting.traced.files if file.path == spot.location.file)
        rewritten = [case for case in here if len(lines_with(lines, case.incident.code or "")) <= case.ordinal]
        for case in sorted(rewritten, key=lambda case: abs(_line_of(case) - spot.location.line)):
            known = case.incident.location.function if case.incident.location else None
            if known == spot.location.function or not (known and spot.location.function):
                return case
        unplaced = (case for case in group if case.incident.location is None or case.incident.location.likely)
        return next((case for case in unplaced if case.thrower == sighting.thrower), None)

    def _open(self, sighting: Sighting, now: float) -> Case:
        report, spot = sighting.report, sighting.traced.spot
        if len(self.cases) >= MAX_INCIDENTS:
            self._forget_some()
        is_placed = spot and not spot.location.likely and report.kind not in CONTROLS
        id_ = short_hash(
            sighting.group, (spot.location.file, spot.code, spot.ordinal) if spot and is_placed else sighting.thrower
        )
        while id_ in self.cases:  # that incident has since moved to another line
            id_ = short_hash(id_)
        incident = Incident(id_, report.kind, "open", report.message, report.count, None, now, now, now, 0)
        case = Case(incident, sighting.group, history=(Transition("open", now),))
        self._add(case)
        self._news[id_] = None
        self._update(case, revision=self._next_revision(now), noise=sighting.noise)
        return case

    def _is_old_code(self, case: Case, sighting: Sighting, code_at: float) -> bool:
        """Whether a page has yet to reload, or the app to be rebuilt, since the change that may have fixed it."""
        if case.changed_at is None:
            return False
        spot = sighting.traced.spot
        is_unbuilt = spot is not None and spot.ran == case.ran != case.files.get(spot.location.file, spot.ran)
        return is_unbuilt or code_at + SAVING_SECONDS < case.changed_at

    def _describe(self, case: Case, sighting: Sighting, code_at: float, now: float) -> None:
        report, traced, before = sighting.report, sighting.traced, case.incident
        case.thrower, case.code_at = sighting.thrower, max(code_at, case.code_at if case.code_at <= now else 0)
        if traced.spot and (before.location is None or before.location.likely or not traced.spot.location.likely):
            place = traced.spot.location
            if before.location is None or before.location.file != place.file:
                self._update(case, revision=self._next_revision(now))
            elif place.function is None:
                place = replace(place, function=before.location.function)
            self._update(case, location=place, code=mask_secrets(traced.spot.code))
            case.ordinal, case.ran = traced.spot.ordinal, traced.spot.ran
        case.files |= {file.path: file.digest for file in traced.files}
        case.changed_at = None
        if report.trigger:
            case.triggers = dict([*case.triggers.items(), (report.trigger, report.delay)][-KEPT_TRIGGERS:])
        if before.kind != "rage_click" or report.kind == "rage_click":  # one more dead click is no improvement
            self._update(case, kind=report.kind, message=report.message)
        self._update(case, action=report.action, url=report.url, conversation=report.conversation)
        self._update(case, source=report.source, headline=report.headline)
        case.part = report.part or (case.incident.location.file if case.incident.location else "")
        if traced.spot or before.location is None:
            self.evidence[before.id] = Evidence(traced.frames, report.actions)
        if before.opened_at == now:
            self._name_edit(case)
        self._index(case)

    def _name_edit(self, case: Case) -> None:
        edit = self.edits.before(case.incident.opened_at, case.files)
        if edit != case.incident.edit:
            self._update(case, edit=edit)

    def _file_changed(self, case: Case, path: str, file: SourceFile | None, now: float) -> None:
        incident, place = case.incident, case.incident.location
        self.unsaved.add(incident.id)
        if incident.status in ACTIVE:
            case.changed_at = min(file.changed_at, now) if file else now
        if place is None or place.file != path:
            return
        if file and (line := follow_line(file.lines, incident.code or "", case.ordinal)):
            self._update(case, location=replace(place, line=line))
        self.move(case, "edited", now)

    def _changed_at(self, case: Case, trigger: str, code_at: float) -> float | None:
        """When the change was made that code of this freshness has, and that may have fixed the incident."""
        incident = case.incident
        if code_at <= case.code_at:
            return None
        until = code_at + SAVING_SECONDS
        if case.changed_at is not None:
            return case.changed_at if case.changed_at <= until else None
        if trigger == COMPILE:  # installing a package can mend it
            return code_at
        # Where the stack does not show the cause, any edit may be the fix. Elsewhere that would call an error that
        # depends on the app's state fixed, just because it did not happen this time.
        has_no_clear_cause = incident.location is None or incident.location.likely or trigger.startswith("load")
        if has_no_clear_cause or incident.kind in ("request", "resource", *CONTROLS):
            return self.edits.latest(case.code_at, until)
        return self.edits.latest(case.code_at, until, incident.edit.path) if incident.edit else None

    def move(self, case: Case, step: Step, now: float) -> None:
        """Take one step of the life cycle, if the incident's status allows it."""
        if (status := NEXT[case.incident.status].get(step)) is None:
            return
        opened_at = now if status in ("open", "regressed") else case.incident.opened_at
        self._update(case, status=status, opened_at=opened_at, revision=self._next_revision(now))
        case.history = (*case.history, Transition(status, now))[-KEPT_HISTORY:]

    def _update(self, case: Case, **changes: Any) -> None:
        self._news.setdefault(case.incident.id, case.incident.status)
        self.unsaved.add(case.incident.id)
        case.incident = replace(case.incident, **changes)

    def _next_revision(self, now: float) -> int:
        # It follows the clock, so that a reader's cursor still works after the store was lost.
        self.revision = max(self.revision + 1, int(now * 1000))
        return self.revision

    def _add(self, case: Case) -> None:
        self.cases[case.incident.id] = case
        self.revision = max(self.revision, case.incident.revision)
        self._by_group[case.group].append(case)
        self._index(case)

    def _index(self, case: Case) -> None:
        for path in case.files:
            self._by_file[path].add(case.incident.id)
        self._by_source[case.incident.source].add(case.incident.id)
        for trigger in case.triggers:
            self._by_trigger[trigger].add(case.incident.id)

    def _cases(self, ids: Iterable[str]) -> list[Case]:
        return [self.cases[id_] for id_ in ids if id_ in self.cases]

    def _forget_some(self) -> None:
        # A dismissal is the user's own word, so it outlasts what was fixed.
        ranked = sorted(self.cases.values(), key=lambda case: (case.incident.status == "fixed", _rank(case.incident)))
        kept = MAX_INCIDENTS * 9 // 10
        self.forgotten |= {case.incident.id for case in ranked[kept:]}
        for index in (self.cases, self._by_group, self._by_file, self._by_trigger, self._by_source, self._digests):
            index.clear()
        for case in ranked[:kept]:
            self._add(case)


def _rank(incident: Incident) -> tuple[bool, int, float]:
    return incident.noise, _RANK[incident.status], -incident.last_seen


def _line_of(case: Case) -> int:
    return case.incident.location.line if case.incident.location else 0
