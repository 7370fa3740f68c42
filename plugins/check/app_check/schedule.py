"""Every probe's subjects, and which of them to try next. No I/O."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec.structs import replace

from vagus.bus.topics.changes import Change
from vagus.bus.topics.findings import Finding, Standing
from vagus.bus.topics.probes import Loss, Observation, Subject, Subjects, When
from vagus.bus.topics.sentences import Wording
from vagus.plugins.check.app_check.history import History, Try
from vagus.plugins.check.shared.evidence import is_within

#: A subject that is no longer on offer may come back, and then has its earlier runs. This many are kept.
KEPT_RETIRED = 200

#: Where subjects differ about one problem, the last of these counts.
_PRECEDENCE: tuple[Standing, ...] = ("symptom", "undecided", "new", "flaky", "old")


class Entry(msgspec.Struct, omit_defaults=True):
    probe: str
    subject: Subject
    history: History | None = None
    due: bool = True
    #: The verdict waits for it.
    is_awaited: bool = False
    is_offered: bool = True
    #: Why its last tries could not be made.
    obstacle: Wording = ""
    has_picture: bool = False

    @property
    def key(self) -> str:
        return f"{self.probe}/{self.subject.id}"

    @property
    def name(self) -> str:
        return self.subject.name or self.subject.id

    @property
    def when(self) -> When:
        if self.is_awaited:
            return "verdict"
        # Until it runs again, each verdict names its problem, and the allowance for idle runs may be spent.
        return "soon" if self.subject.when in ("idle", "asked") and self.may_be_mended else self.subject.when

    @property
    def findings(self) -> list[Finding]:
        return [one.finding for one in self.history.tracked] if self.history else []

    @property
    def losses(self) -> tuple[Loss, ...]:
        return self.history.last.observation.losses if self.history else ()

    @property
    def may_be_mended(self) -> bool:
        is_open = any(one.standing in ("new", "undecided") and one.outcome is None for one in self.findings)
        return is_open or bool(self.losses)

    @property
    def has_failed(self) -> bool:
        return self.history is not None and self.history.failure is not None


class Schedule:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = {entry.key: entry for entry in entries}
        #: The keys of the entries that have changed or gone since they were stored.
        self.unsaved: set[str] = set()
        #: The tries on the present code that have yet to be confirmed, and how many more each subject needs.
        self.tries: dict[str, list[Try]] = {}
        self.wanted: dict[str, int] = {}
        #: Those whose last try showed a problem that has no standing yet, even if the code has changed since.
        self.suspects: set[str] = set()
        #: The subjects that this check has settled on the present code.
        self._done: set[str] = set()
        self._loaded: set[str] | None = None
        self.environment_changed_at = 0.0

    def offered(self, probe: str | None = None) -> Iterator[Entry]:
        return (one for one in self.entries.values() if one.is_offered and probe in (None, one.probe))

    def in_the_app(self) -> Iterator[Entry]:
        """A test may run any line with mocks around it. That is no reason for another probe to leave the line out."""
        return (one for one in self.offered() if not one.subject.check)

    def failing(self) -> frozenset[str]:
        return frozenset([*(entry.key for entry in self.offered() if entry.has_failed), *self.suspects])

    def loaded_files(self) -> set[str]:
        if self._loaded is None:
            runs = [entry.history.last for entry in self.in_the_app() if entry.history]
            coverage = [covered for run in runs for covered in run.observation.coverage]
            self._loaded = {covered.file for covered in coverage if covered.ran or not covered.skipped}
        return self._loaded

    def is_broken_since(self, revision: int) -> bool:
        """An older failure may be one that was dismissed."""
        failures = [entry.history.failure for entry in self.offered() if entry.history]
        return bool(self.suspects) or any(one and one.finding.first_bad >= revision for one in failures)

    def has_due(self, when: When) -> bool:
        return any(entry.due and entry.subject.ready and entry.when == when for entry in self.offered())

    def has_run(self, change: Change) -> bool:
        """Whether a subject that is not due again has watched a change, and skipped none of its lines."""
        settled = [entry for entry in self.in_the_app() if not (entry.due or entry.obstacle)]
        runs = [entry.history.last for entry in settled if entry.history]
        current = [run.observation for run in runs if run.revision >= change.revision and not run.observation.cut_short]
        coverage = [one for seen in current for one in seen.coverage if one.file == change.path and not one.inferred]
        watched = [one for one in coverage if any(is_within(line, one.ran) for line in change.lines)]
        return any(not any(is_within(line, one.skipped) for line in change.lines) for one in watched)

    def findings_beside(self, entry: Entry) -> dict[str, Finding]:
        others = [one for one in self.entries.values() if one.probe == entry.probe and one is not entry]
        findings = [finding for one in others for finding in one.findings]
        findings.sort(key=lambda one: (_PRECEDENCE.index(one.standing), one.shown))
        return {finding.fingerprint: finding for finding in findings}

    def begin_check(self) -> None:
        self._done.clear()
        self.make_due(entry for entry in self.offered() if entry.obstacle and entry.when == "verdict")

    def code_changed(self) -> None:
        """What has failed may be fixed now, and tries of the older code confirm nothing."""
        self._done.clear()
        self.tries.clear()
        self.wanted.clear()
        for entry in self.offered():
            if entry.obstacle:  # if it matters to the new code too, its probe will say so
                entry.is_awaited = False

    def environment_changed(self, time: float) -> None:
        """An install or a migration may mend a failure, and changes no file of the tree."""
        self.environment_changed_at = time
        self.code_changed()
        waiting = [entry for entry in self.offered() if entry.may_be_mended]
        self.make_due(waiting)
        self.insist_on(waiting)

    def make_due(self, entries: Iterable[Entry]) -> None:
        """One that this check has settled is left, or a probe that calls all touched would never let it end."""
        for entry in entries:
            if not entry.due and entry.key not in self._done:
                entry.due = True
                self.unsaved.add(entry.key)

    def insist_on(self, entries: Iterable[Entry]) -> None:
        """Have the verdict wait for those of them that are due."""
        for entry in entries:
            if entry.due and not entry.is_awaited:
                entry.is_awaited = True
                self.unsaved.add(entry.key)

    def take_listing(self, listing: Subjects) -> list[Entry]:
        """Returns the entries that are no longer on offer."""
        listed = {}
        for subject in listing.subjects:
            new = Entry(listing.probe, subject)
            entry = listed[new.key] = self.entries.setdefault(new.key, new)
            has_new_conditions = entry.history is not None and entry.history.last.conditions != subject.conditions
            if entry is new or not entry.is_offered or (has_new_conditions and not entry.obstacle):
                entry.due = True
                self.unsaved.add(entry.key)
            entry.subject, entry.is_offered = subject, True
            self.make_due([entry] if subject.touched else [])
            self.insist_on([entry] if subject.when == "verdict" else [])
        self.entries = listed | self.entries
        retired = [entry for entry in self.offered(listing.probe) if entry.key not in listed]
        for entry in retired:
            entry.is_offered = entry.is_awaited = False
            self._loaded = None
            self._forget_tries(entry)
            self.unsaved.add(entry.key)
        self._prune()
        return retired

    def note_untouched(self, probe: str, revision: int) -> None:
        for entry in self.offered(probe):
            if entry.history and not (entry.due or entry.obstacle):
                entry.history = replace(entry.history, untouched_until=revision)

    def next_round(self, probe: str, when: When) -> list[Entry]:
        """What to try, in order. A problem is confirmed before anything else, and a failure is tried first."""
        ready = [entry for entry in self.offered(probe) if entry.due and entry.subject.ready]
        due = {entry.subject.id: entry for entry in ready if entry.when == when}
        free = [entry for entry in due.values() if due.keys().isdisjoint(entry.subject.after)]
        free = free or list(due.values())  # they wait for each other
        if suspect := next((entry for entry in free if entry.key in self.wanted), None):
            return [suspect] * self.wanted[suspect.key]
        return sorted(free, key=lambda entry: not entry.has_failed)

    def settle(self, entry: Entry, history: History | None, obstacle: Wording = "") -> None:
        entry.history, entry.obstacle, entry.due = history, obstacle, False
        entry.is_awaited &= bool(obstacle)
        self._loaded = None
        self._forget_tries(entry)
        self._done.add(entry.key)
        self.unsaved.add(entry.key)

    def _forget_tries(self, entry: Entry) -> None:
        self.suspects.discard(entry.key)
        self.tries.pop(entry.key, None)
        self.wanted.pop(entry.key, None)

    def _prune(self) -> None:
        retired = [entry for entry in self.entries.values() if not entry.is_offered]
        retired.sort(key=lambda entry: entry.history.last.started if entry.history else 0)
        kept = min(KEPT_RETIRED, sum(entry.history is not None for entry in retired))
        for entry in retired[: len(retired) - kept]:
            del self.entries[entry.key]
            self.unsaved.add(entry.key)


def observations_since(entries: Iterable[Entry], revision: int) -> list[Observation]:
    """The last of each subject, if it ran on that revision or a later one, and no verdict waits for another."""
    standing = [one for one in entries if not one.obstacle and not (one.due and one.when == "verdict")]
    return [one.history.last.observation for one in standing if one.history and one.history.last.revision >= revision]


def has_failed_in(entries: Iterable[Entry], change: Change) -> bool:
    """Whether a new problem has shown in a file as it is now."""
    failures = (entry.history.failure for entry in entries if entry.history)
    return any(
        one and one.place and one.place.file == change.path and one.run.revision >= change.revision for one in failures
    )
