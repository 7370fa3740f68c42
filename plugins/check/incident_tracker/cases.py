"""What the tracker keeps of each incident, and the indexes that find it again."""

from collections import defaultdict, deque
from collections.abc import Iterable

import msgspec

from vagus import Value
from vagus.bus.topics.browser import Action
from vagus.bus.topics.changes import Change
from vagus.bus.topics.findings import Finding, Place
from vagus.bus.topics.incidents import FloodMessage, Frame, Incident, Transition
from vagus.bus.topics.sentences import Sentence
from vagus.plugins.check.incident_tracker.life_cycle import ACTIVE
from vagus.plugins.check.shared.evidence import Fault

#: Enough to hold the other reports of a mistake that is being reported now.
RECENT_CASES = 20


class Stack(Value):
    """The bulky part of an incident, which stays on disk until someone inspects it."""

    frames: tuple[Frame, ...] = ()
    #: Earlier versions kept these here, and not in the case.
    actions: tuple[Action, ...] = ()
    #: As in `Traced`.
    anchors: dict[int, tuple[str, int]] = {}


class Window(Value, omit_defaults=True):
    """From a last good run to a first bad one: in revisions of the tree for the check, and otherwise in time."""

    since: int = 0
    until: int | None = None
    after: float = 0
    before: float | None = None
    #: The page had not loaded what was changed after this.
    loaded: float | None = None
    #: As in `Finding`.
    untouched_until: int = 0
    other_inputs: bool = False
    #: It is only a guess, so only a file that the error itself points to can be blamed.
    direct_only: bool = False
    #: The files that hold the bad run's own output.
    outputs: tuple[str, ...] = ()


class Failure(Value, omit_defaults=True):
    """How one subject shows an incident. A mistake reads otherwise in each tool, and in the page."""

    source: str
    group: str
    message: str
    places: tuple[Place, ...] = ()
    #: For one of the project's checks: the command that shows it, and whether it is a test's, and which.
    command: str = ""
    is_test: bool = False
    part: str = ""


class Case(msgspec.Struct, omit_defaults=True):
    """An incident, and what the tracker needs in order to recognise and follow it."""

    incident: Incident
    group: str
    #: As it first showed, which is what the changes before it are weighed against.
    fault: Fault
    thrower: str = ""
    #: As in `Spot`. The code is masked like the incident's.
    ordinal: int = 0
    ran: str = ""
    #: The digests of the files in its stack.
    files: dict[str, str] = {}
    #: How fresh the code was that last had the problem, and when it was changed after that.
    code_at: float = 0
    changed_at: float | None = None
    #: What set it off, each with the seconds that it took.
    triggers: dict[str, float] = {}
    history: tuple[Transition, ...] = ()
    #: What was done in the page before it.
    actions: tuple[Action, ...] = ()
    #: The groups under which other sources report the same mistake, and the source whose reports are being counted.
    aliases: tuple[str, ...] = ()
    counted_source: str = ""
    #: As in `Sighting` and `Problem`.
    origin: str = ""
    status: int | None = None
    logged: bool = False
    #: The project's own lines in its stack.
    lines: tuple[tuple[str, int], ...] = ()
    #: For each file or test that has it: the source and the run that said so.
    parts: dict[str, tuple[str, str]] = {}
    #: The conversations whose command showed it, and whether that command had passed in each before.
    failed_in: dict[str, bool] = {}
    #: Where it had passed: from that run to the first that failed.
    since_passing: dict[str, Window] = {}
    #: Where to look for its cause. The first window that has a suspect counts.
    windows: tuple[Window, ...] = ()
    #: The conversations that had a part in the blamed changes.
    conversations: tuple[str, ...] = ()
    #: The conversation whose stop it holds, with whether only timing ties it to the change; as of a revision.
    culprits: dict[str, bool] = {}
    blamed_at: int | None = None
    #: How it stands in each subject that has shown it, by the subject and its fingerprint there.
    findings: dict[str, Finding] = {}
    #: By the same keys, for those that are new.
    failures: dict[str, Failure] = {}
    #: Its line has been rewritten or removed since it was last seen.
    line_is_gone: bool = False
    #: A person's page has reported it.
    met: bool = False
    #: It has only ever been thrown while a hot update was applied.
    hot_only: bool = False
    #: For a flood: its messages, by their groups.
    messages: dict[str, FloodMessage] = {}
    #: The incidents that have become part of it, each with its message. Someone may still hold their ids.
    merged: dict[str, str] = {}
    regressions: int = 0
    #: When the run took place that closed it, and what that run showed.
    good_at: float = 0
    proof: str = ""
    coded: tuple[Sentence, ...] = ()

    @property
    def id(self) -> str:
        return self.incident.id

    @property
    def routes(self) -> list[str]:
        """The triggers that are requests to a server."""
        return [trigger for trigger in self.triggers if trigger.startswith("route ")]

    @property
    def is_active(self) -> bool:
        return self.incident.status in ACTIVE

    @property
    def file(self) -> str | None:
        """The file that it is known to be in, which a likely location is not."""
        place = self.incident.location
        return place.file if place and not place.likely else None

    @property
    def is_overheard_command(self) -> bool:
        return self.incident.kind == "command" and self.incident.confirmed is None

    @property
    def has_new_finding(self) -> bool:
        """One that has not been shown to be fixed."""
        return any(one.standing == "new" and one.outcome in (None, "not_reached") for one in self.findings.values())

    @property
    def shown_failures(self) -> list[Failure]:
        return [one for link, one in self.failures.items() if link in self.findings and self.findings[link].shown]

    def is_blamed_on(self, change: Change) -> bool:
        """A page can hear of a change just before the file's own time, so that the cause looks like a later change."""
        return any((edit.path, edit.time) == (change.path, change.time) for edit in self.incident.suspects)

    def has_a_line_of(self, change: Change) -> bool:
        """Whether a change wrote one of the lines that it was last seen in."""
        place = self.incident.location
        lines = [*self.lines, (place.file, place.line)] if place and not place.likely else self.lines
        return any(file == change.path and line in change.lines for file, line in lines)


class Cases:
    """All cases. Each index maps a key to ids, in the order of their arrival."""

    def __init__(self) -> None:
        self.by_id: dict[str, Case] = {}
        self.recent: deque[str] = deque(maxlen=RECENT_CASES)
        self._indexes: dict[str, dict[str, dict[str, None]]] = defaultdict(dict)

    def add(self, case: Case) -> None:
        """Add a case, or index it again under the keys that it has gained."""
        self.by_id[case.id] = case
        for index, key in _keys(case):
            self._indexes[index].setdefault(key, {})[case.id] = None

    def remove(self, case: Case) -> None:
        del self.by_id[case.id]
        for index, key in _keys(case):
            ids = self._indexes[index].get(key, {})
            ids.pop(case.id, None)
            if not ids:
                self._indexes[index].pop(key, None)

    def keys(self, index: str) -> Iterable[str]:
        return self._indexes[index].keys()

    def where(self, index: str, key: str) -> list[Case]:
        return self.with_ids(self._indexes[index].get(key, ()))

    def with_ids(self, ids: Iterable[str]) -> list[Case]:
        return [self.by_id[id_] for id_ in ids if id_ in self.by_id]

    def with_finding(self, link: str) -> Case | None:
        return next((case for case in self.where("finding", link) if link in case.findings), None)

    def set_off_by(self, *triggers: str) -> list[Case]:
        """The active cases that any of the triggers has set off."""
        found = {case.id: case for trigger in triggers for case in self.where("trigger", trigger)}
        return [case for case in found.values() if case.is_active and not case.triggers.keys().isdisjoint(triggers)]


def _keys(case: Case) -> list[tuple[str, str]]:
    return [
        ("group", case.group),
        ("origin", case.origin),
        *(("alias", group) for group in case.aliases),
        *(("merged", id_) for id_ in case.merged),
        *(("file", path) for path in case.files),
        *(("trigger", trigger) for trigger in case.triggers),
        *(("finding", link) for link in case.findings),
        *(("source", source) for source, _ in case.parts.values()),
    ]
