"""Every incident. No I/O: sightings, changed files and verdicts go in, and changes come out."""

import heapq
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from cachetools import LRUCache
from msgspec.structs import replace

from vagus.bus.topics.changes import Change
from vagus.bus.topics.findings import Finding
from vagus.bus.topics.incidents import (
    Edit,
    FileDiff,
    FloodMessage,
    Incident,
    IncidentChanged,
    Outcome,
    Status,
    Transition,
)
from vagus.bus.topics.sentences import Sentence
from vagus.plugins.check.incident_tracker import matching
from vagus.plugins.check.incident_tracker.cases import Case, Cases, Failure, Stack
from vagus.plugins.check.incident_tracker.evidence import freshness
from vagus.plugins.check.incident_tracker.evidence.reports import (
    CONTROLS,
    FromCommand,
    FromPage,
    FromServer,
    Listed,
    Report,
)
from vagus.plugins.check.incident_tracker.life_cycle import NEXT, Step
from vagus.plugins.check.incident_tracker.locating.sightings import Sighting
from vagus.plugins.check.incident_tracker.locating.sources import SourceFile, follow_line
from vagus.plugins.check.shared.evidence import points_to
from vagus.plugins.check.shared.fingerprints import is_same_error, short_hash

#: Past this, a tenth is forgotten.
MAX_INCIDENTS = 20_000
KEPT_TRIGGERS = 16
KEPT_PARTS = 200
KEPT_HISTORY = 50
KEPT_SUSPECTS = 20
KEPT_DIFFS = 3
#: The different messages of one flood, and of all floods. Further ones are only counted.
KEPT_FLOOD_MESSAGES, KEPT_MESSAGES = 1000, 20_000
KEPT_MERGED = 50
#: So many of the incidents that were inspected last are spared when room is needed.
SPARED_INCIDENTS = 100
#: A change within so many lines is named by its first.
SMALL_EDIT_LINES = 5

Kept = TypeVar("Kept")


class Ledger:
    """What changed is noted in `unsaved`, `evidence`, `diffs` and `forgotten` for whoever stores it."""

    def __init__(self, cases: Iterable[Case] = (), evicted: int = 0) -> None:
        self.cases = Cases()
        #: How many have been forgotten to make room.
        self.evicted = evicted
        self._spared: LRUCache[str, None] = LRUCache(SPARED_INCIDENTS)
        self.unsaved: set[str] = set()
        self.evidence: dict[str, Stack] = {}
        #: By an incident's id, and "blamed" or "fix".
        self.diffs: dict[tuple[str, str], tuple[FileDiff, ...]] = {}
        self.forgotten: set[str] = set()
        self._news: dict[str, Status | None] = {}
        self._appeared: dict[str, Report] = {}
        self._digests: dict[str, str] = {}
        for case in cases:
            self.cases.add(case)
        self._kept_messages = sum(len(case.messages) for case in self.cases.by_id.values())
        self.revision = max((case.incident.revision for case in self.cases.by_id.values()), default=0)

    def record(self, sighting: Sighting, now: float) -> Case:
        """Count one occurrence, in the incident that it belongs to or in a new one."""
        report = sighting.report
        self.follow({file.path: file for file in sighting.traced.files}, now)
        code_at = freshness.latest_code_at(report, now)
        case = matching.find(self.cases, sighting, now) or self._fold_flood(sighting, now)
        if case is None:
            case = self._open(sighting, now)
        else:
            self._count(case, sighting, now)
            if freshness.is_old_code(case, report, sighting.traced.spot, now):
                return case
            if case.incident.status == "fixed":
                self._start_over(case, sighting)
            else:  # its fix may be saved, outside its stack, and not yet loaded
                code_at = freshness.earliest_code_at(report, now)
            self.move(case, "seen", now)
        case.code_at = max(code_at, case.code_at if case.code_at <= now else 0)
        self._note_circumstances(case, sighting)
        if _says_more(sighting, case):
            self._describe(case, sighting, now)
        for symptom in matching.symptoms(self.cases, case, now) if report.kind in ("server", "compile") else ():
            self._absorb(case, symptom)
        self.cases.add(case)
        if case.id not in self.cases.recent:
            self.cases.recent.append(case.id)
        return case

    def follow(self, files: Mapping[str, SourceFile | None], now: float) -> None:
        """Take in files as they are now; None for one that is gone. Saving a file unchanged is no edit."""
        for path, file in files.items():
            digest = file.digest if file else ""
            if self._digests.get(path) == digest:
                continue
            for case in self.cases.where("file", path):
                self._digests[path] = digest
                if case.files.get(path, digest) != digest:
                    case.files[path] = digest
                    self._file_changed(case, path, file, now)

    def move(self, case: Case, step: Step, now: float) -> None:
        """Take one step of the life cycle, if the incident's status allows it."""
        if (status := NEXT[case.incident.status].get(step)) is None:
            return
        if status in ("open", "regressed"):
            self.update(case, opened_at=now, outcome=None)
            case.proof, case.coded = "", ()
        self._set_status(case, status, now)

    def restore(self, case: Case, now: float) -> None:
        """Undo a dismissal."""
        if case.incident.status != "dismissed":
            return
        before, dismissal = case.history[-2:]
        if before.status in ("edited", "fixed") and case.incident.last_seen <= dismissal.time:
            self._set_status(case, before.status, now)
        else:
            self.move(case, "relapsed" if before.status in ("fixed", "regressed") else "restored", now)

    def link(self, case: Case, link: str, finding: Finding) -> None:
        """Take in how the incident stands in one subject."""
        if (other := self.cases.with_finding(link)) and other is not case:  # it has moved to another place
            del other.findings[link]
            other.failures.pop(link, None)
            self._sum_up_findings(other)
            if not (other.findings or other.met):
                self.forget(other)
        case.findings[link] = finding
        self.cases.add(case)
        self._sum_up_findings(case)

    def note_failure(self, case: Case, link: str, failure: Failure, sighting: Sighting, now: float) -> None:
        """If what worded the incident has been mended, and this has not, this words it from now on."""
        case.failures[link] = failure
        has_lost_its_words = all(one.group != case.group for one in case.shown_failures)
        if has_lost_its_words and any(one.group == case.group for one in case.failures.values()):
            case.group, case.aliases = sighting.group, (*case.aliases, case.group)
            self._describe(case, sighting, now)
            self.update(case, source=failure.source)
            self.cases.add(case)
        commands = [one.command for one in case.shown_failures if one.command]
        self.update(case, command=next(iter(commands), case.incident.command))

    def merge(self, case: Case, other: Case) -> None:
        """They are one mistake."""
        case.aliases = (*case.aliases, other.group, *other.aliases)[-KEPT_TRIGGERS:]
        case.parts, case.failed_in = other.parts | case.parts, other.failed_in | case.failed_in
        case.since_passing = other.since_passing | case.since_passing
        self.update(case, command=case.incident.command or other.incident.command)
        self._absorb(case, other)
        self.cases.add(case)

    def note_cause_undone(self, case: Case, now: float) -> None:
        case.changed_at = case.changed_at or now
        self.move(case, "edited", now)

    def note_blame(self, case: Case, blamed: Sequence[Change]) -> None:
        """The likeliest first."""
        case.conversations = tuple(dict.fromkeys(name for one in blamed for name in one.conversations))
        edits = tuple(map(_edit_of, blamed[:KEPT_SUSPECTS]))
        if edits != case.incident.suspects:
            self.update(case, suspects=edits, edit=edits[0] if edits else None)
            self.diffs[case.id, "blamed"] = _diffs_of(blamed)

    def conclude(
        self, case: Case, outcome: Outcome, proof: Sentence, fix: Sequence[Change], code_at: float, now: float
    ) -> None:
        """Take in what a run proved that no longer showed the problem. Nothing else calls an incident fixed."""
        if not case.is_active or case.incident.outcome == outcome:
            return
        self.move(case, "edited" if outcome == "not_reached" else "passed", now)
        self.update(case, outcome=outcome)
        likeliest_first = sorted(fix, key=lambda change: not points_to(case.fault, change.path))
        case.proof, case.coded = proof.text, (proof,)
        self.diffs[case.id, "fix"] = _diffs_of(likeliest_first)
        if outcome != "not_reached":
            case.good_at = code_at
            # A page that still runs the code from before the fix is no regression.
            case.changed_at = likeliest_first[0].time if likeliest_first else case.changed_at

    def update(self, case: Case, **changes: Any) -> None:
        self._news.setdefault(case.id, case.incident.status)
        self.unsaved.add(case.id)
        case.incident = replace(case.incident, **changes)

    def forget(self, case: Case) -> None:
        self.cases.remove(case)
        self.forgotten.add(case.id)
        self._kept_messages -= len(case.messages)

    def spare(self, case: Case) -> None:
        """Someone is reading it, so it must not be forgotten to make room."""
        self._spared[case.id] = None

    def watched_files(self, under: Sequence[str] | None = None) -> list[str]:
        """The files that incidents are in: all, or those at or below some paths."""
        if under is None:
            return list(self.cases.keys("file"))
        paths, folders = set(under), tuple(f"{path}/" for path in under)
        return [path for path in self.cases.keys("file") if path in paths or path.startswith(folders)]

    def take_news(self) -> list[IncidentChanged]:
        """One event for each incident that changed since the last call."""
        news, self._news = self._news, {}
        return [IncidentChanged(case.incident, news[case.id]) for case in self.cases.with_ids(news)]

    def take_appeared(self) -> list[tuple[Case, Report]]:
        """The incidents that opened or regressed since the last call, each with the report that showed it."""
        appeared, self._appeared = self._appeared, {}
        return [(case, appeared[case.id]) for case in self.cases.with_ids(appeared)]

    def _set_status(self, case: Case, status: Status, now: float) -> None:
        self.update(case, status=status, revision=self._next_revision(now))
        case.history = (*case.history, Transition(status, now))[-KEPT_HISTORY:]

    def _open(self, sighting: Sighting, now: float) -> Case:
        report, spot = sighting.report, sighting.traced.spot
        if len(self.cases.by_id) >= MAX_INCIDENTS:
            self._forget_some()
        is_placed = spot and not spot.location.likely and report.kind not in CONTROLS
        place = (spot.location.file, spot.code, spot.ordinal) if spot and is_placed else sighting.thrower
        id_ = short_hash(sighting.group, place)
        while id_ in self.cases.by_id:  # that incident has since moved to another line
            id_ = short_hash(id_)
        incident = Incident(id_, report.kind, "open", report.message, report.count, None, now, now, now, 0)
        case = Case(
            incident, sighting.group, sighting.fault, history=(Transition("open", now),), origin=sighting.origin
        )
        case.counted_source, case.hot_only = report.source, report.is_hot
        self._news[id_], self._appeared[id_] = None, report
        self.update(case, revision=self._next_revision(now), source=report.source)
        return case

    def _sum_up_findings(self, case: Case) -> None:
        """It is new if it is new in any subject."""
        shown = {one.standing for one in case.findings.values() if one.shown}
        is_new, is_old = "new" in shown, "old" in shown and "new" not in shown
        is_open_question = not (is_new or is_old)
        is_flaky = any(one.standing == "flaky" and not one.outcome for one in case.findings.values())
        self.update(
            case,
            confirmed=is_new or is_old,
            baseline=is_old if shown else case.incident.baseline,
            flaky=is_open_question and is_flaky,
            undecided=is_open_question and "undecided" in shown,
        )

    def _start_over(self, case: Case, sighting: Sighting) -> None:
        """A regression has a cause of its own."""
        report = sighting.report
        case.regressions += 1
        case.fault, case.hot_only = sighting.fault, report.is_hot
        case.findings, case.parts, case.failed_in, case.since_passing = {}, {}, {}, {}
        case.failures = {}
        still_old = case.incident.baseline and case.incident.outcome != "verified"
        self.update(case, baseline=still_old, confirmed=None, flaky=False, undecided=False)
        self.diffs[case.id, "fix"] = ()
        self._appeared[case.id] = report

    def _count(self, case: Case, sighting: Sighting, now: float) -> None:
        report = sighting.report
        is_echo = report.source != case.counted_source and now - case.incident.last_seen < matching.ECHO_SECONDS
        if not is_echo:
            case.counted_source = report.source
            if case.incident.flood:
                self._note_message(case, sighting.group, report.message, report.count)
        self.update(case, count=case.incident.count + (0 if is_echo else report.count), last_seen=now)

    def _fold_flood(self, sighting: Sighting, now: float) -> Case | None:
        flood = matching.flood(self.cases, sighting)
        if not flood or flood[0].incident.flood:
            return flood[0] if flood else None
        first, *rest = flood
        total = sum(case.incident.count for case in flood)
        for case in flood:
            self._note_message(first, case.group, case.incident.message, case.incident.count)
        for case in rest:
            self._absorb(first, case)
        self.update(first, count=total, flood=True, revision=self._next_revision(now))
        return first

    def _note_message(self, flood: Case, group: str, message: str, count: int) -> None:
        if known := flood.messages.get(group):
            flood.messages[group] = replace(known, count=known.count + count)
        elif len(flood.messages) < KEPT_FLOOD_MESSAGES and self._kept_messages < KEPT_MESSAGES:
            flood.messages[group] = FloodMessage(message, count)
            self._kept_messages += 1

    def _absorb(self, case: Case, other: Case) -> None:
        case.merged = _latest(case.merged | other.merged | {other.id: other.incident.message}, KEPT_MERGED)
        case.triggers = _latest(other.triggers | case.triggers, KEPT_TRIGGERS)
        case.met = case.met or other.met
        self.update(case, action=case.incident.action or other.incident.action)
        if other.findings and not case.findings:
            case.windows, case.actions, case.blamed_at = other.windows, other.actions, None
            case.fault = replace(case.fault, coverage=other.fault.coverage)
        if other.findings:
            case.findings |= other.findings
            case.failures |= other.failures
            self._sum_up_findings(case)
        self.forget(other)
        self.cases.add(case)

    def _note_circumstances(self, case: Case, sighting: Sighting) -> None:
        """What any report of an incident adds to it, even one that only saw a symptom."""
        report, origin, spot = sighting.report, sighting.report.origin, sighting.traced.spot
        case.changed_at, case.line_is_gone = None, False
        case.met = case.met or isinstance(origin, FromPage)
        case.hot_only = case.hot_only and report.is_hot
        others = {trigger: delay for trigger, delay in case.triggers.items() if trigger not in report.triggers}
        delay = origin.delay if isinstance(origin, FromPage) else 0
        case.triggers = _latest(others | dict.fromkeys(report.triggers, delay), KEPT_TRIGGERS)
        if isinstance(origin, Listed):
            part = origin.part or (spot.location.file if spot else case.file or report.file)
            case.parts = _latest(case.parts | {part: (report.source, origin.run)}, KEPT_PARTS)
        if sighting.group not in (case.group, *case.aliases) and not case.incident.flood:
            case.aliases = (*case.aliases, sighting.group)[-KEPT_TRIGGERS:]
        if report.page:
            self.update(case, action=report.action, url=report.url)
        elif report.url and not (case.met or case.findings):
            self.update(case, url=report.url)
        if report.actions:
            case.actions = report.actions

    def _describe(self, case: Case, sighting: Sighting, now: float) -> None:
        report, traced, before = sighting.report, sighting.traced, case.incident
        origin = report.origin
        case.thrower, case.status = sighting.thrower, report.status
        case.logged = isinstance(origin, FromServer) and origin.logged
        if not case.fault.places and sighting.fault.places:
            case.fault = replace(sighting.fault, coverage=case.fault.coverage)
        if traced.spot and (case.file is None or not traced.spot.location.likely):
            place = traced.spot.location
            if before.location is None or before.location.file != place.file:
                self.update(case, revision=self._next_revision(now))
            elif place.function is None:
                place = replace(place, function=before.location.function)
            self.update(case, location=place, code=traced.spot.code)
            case.ordinal, case.ran = traced.spot.ordinal, traced.spot.ran
            case.lines = tuple((frame.file, frame.line) for frame in traced.frames if not frame.library)
        case.files |= {file.path: file.digest for file in traced.files}
        if before.kind != "rage_click" or report.kind == "rage_click":  # one more dead click is no improvement
            self.update(case, kind=report.kind, message=report.message)
        self.update(
            case,
            conversation=origin.conversation if isinstance(origin, FromCommand) else None,
            headline=origin.headline if isinstance(origin, Listed) else "",
            noise=sighting.noise,
        )
        if traced.spot or before.location is None:
            self.evidence[case.id] = Stack(traced.frames, anchors=traced.anchors)

    def _file_changed(self, case: Case, path: str, file: SourceFile | None, now: float) -> None:
        place = case.incident.location
        self.unsaved.add(case.id)
        if case.is_active:
            case.changed_at = min(file.changed_at, now) if file else now
        if place is None or place.file != path:
            return
        line = follow_line(file.lines, case.incident.code or "", case.ordinal) if file else None
        case.line_is_gone = line is None
        if line:
            self.update(case, location=replace(place, line=line))
        self.move(case, "edited", now)

    def _next_revision(self, now: float) -> int:
        # It follows the clock, so that a reader's cursor still works after the store was lost.
        self.revision = max(self.revision + 1, int(now * 1000))
        return self.revision

    def _forget_some(self) -> None:
        """What is fixed or noise goes first, and then the newest of whatever file or source has the most."""
        crowds: Counter[object] = Counter()
        worth = {}
        for case in sorted(self.cases.by_id.values(), key=lambda case: case.incident.first_seen):
            one = case.incident
            crowd = (one.source, one.kind, case.file or case.thrower)
            crowds[crowd] += 1
            is_live = one.status != "fixed" and not one.noise
            worth[case.id] = (case.id in self._spared, is_live, one.count > 1, -crowds[crowd])
        for case in self.cases.with_ids(heapq.nsmallest(MAX_INCIDENTS // 10, worth, key=worth.__getitem__)):
            self.forget(case)
            self.evicted += 1


def _says_more(sighting: Sighting, case: Case) -> bool:
    """Whether a sighting should word and place the incident. Another source's, or a symptom's, seldom does."""
    one, report = case.incident, sighting.report
    if sighting.group == case.group:
        return one.kind == "console" or report.kind != "console"
    if one.flood or not is_same_error(one.message, report.message):
        return False
    return (one.kind == "console" and report.kind != "console") or (case.file is None and bool(sighting.traced.spot))


def _edit_of(change: Change) -> Edit:
    is_small = change.lines and max(change.lines) - min(change.lines) < SMALL_EDIT_LINES
    line = min(change.lines) if is_small else None
    return Edit(change.path, change.time, change.agent, change.conversation, line, change.attribution)


def _diffs_of(changes: Sequence[Change]) -> tuple[FileDiff, ...]:
    return tuple(FileDiff(change.path, change.diff) for change in changes[:KEPT_DIFFS] if change.diff)


def _latest(entries: dict[str, Kept], count: int) -> dict[str, Kept]:
    return entries if len(entries) <= count else dict(list(entries.items())[-count:])
