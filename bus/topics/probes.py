"""How a plugin adds a probe: a way to try the project after a change.

A probe says what it saw. Whether that is new, old, flaky or fixed is decided elsewhere, the same way for every probe.
"""

from typing import Annotated, Literal

from msgspec import Meta

from vagus.bus.messages import Event, Query, Value
from vagus.bus.topics.browser import Action
from vagus.bus.topics.changes import Change
from vagus.bus.topics.problems import Problem
from vagus.bus.topics.sentences import Wording

#: The first and the last of some lines, counted from 1.
LineRange = tuple[int, int]
#: `verdict`: the verdict waits for it, from now until it has been tried. `soon`: in the background, since a change or
#: a file that an agent read points at it. `late`: after a stop, since a change may affect it. `idle`: in the
#: background, if there is time to spare. `asked`: only in a check that somebody asks for.
When = Literal["verdict", "soon", "late", "idle", "asked"]
#: What one of the project's own checks does with the code.
Means = Literal["lint", "types", "test", "build"]


class Subject(Value):
    """One thing that a probe can try, such as a journey, a request or a test file."""

    #: The same from one listing to the next, and across restarts.
    id: str
    name: str = ""
    #: The changes may affect it, so it is due. A subject that never ran, or that failed, is due anyway.
    touched: bool = False
    #: The subjects that are tried before it, if they are due.
    after: tuple[str, ...] = ()
    #: Runs are compared only if this is the same. Change it when the subject will go further, as after a login.
    conditions: str = ""
    #: The page that it starts at.
    url: str = ""
    #: False while there is no point in trying it, as for a control of a page that has crashed.
    ready: bool = True
    #: If it is due, when it is tried. Among equals, the order of the listing decides.
    when: When = "verdict"
    #: The name of the `ToolCheck` that it is a part of. It is then judged against a try with `TrySubject.earlier`.
    check: str = ""
    #: What a person would type at the root to see its problems.
    command: str = ""


class ToolCheck(Value):
    """One of the project's own checks, such as its type check. A try of it may take long, and reads tests too."""

    name: str
    command: str
    means: Means
    #: Why it is not run at all.
    obstacle: Wording = ""


class Subjects(Value):
    """All that a probe can try now."""

    #: The name of the probe's plugin.
    probe: str
    subjects: tuple[Subject, ...] = ()
    #: What it calls a subject, such as ``journey``.
    noun: str = "subject"
    #: How it examines a file, such as ``browser``. By default that is the probe's name.
    means: str = ""
    #: Why it can try little or nothing. The verdict is then `unchecked`, unless `applies` is false.
    obstacle: Wording = ""
    #: False if the project has nothing of its kind, as a library has no pages.
    applies: bool = True
    #: What it leaves out whatever has changed, each in a sentence.
    left_out: tuple[Wording, ...] = ()
    #: For a changed file that it may not have run: why, or what would run it.
    hints: dict[str, Wording] = {}
    #: As `Observation.stale`. It has yet to say what the later changes of these files touch.
    stale: dict[str, int] = {}
    #: How many subjects it can try at once.
    parallel: Annotated[int, Meta(ge=1, le=64)] = 1
    #: It wants each change checked at once, even while no agent is at work.
    eager: bool = False
    #: The servers that it can reach, and those of them that it can write to.
    origins: tuple[str, ...] = ()
    writes_to: tuple[str, ...] = ()
    #: No other probe waits for one that has these, and it may be asked for a listing in the middle of a try.
    checks: tuple[ToolCheck, ...] = ()

    @property
    def can_try(self) -> bool:
        """Whether it has subjects, or will have once a change leads to some."""
        return bool(self.subjects) or any(not check.obstacle for check in self.checks)


class SubjectsChanged(Event):
    """A probe has something new to try though no file changed, as when a server has started."""

    topic = "probes.changed"

    probe: str


class TryAbandoned(Event):
    """Nobody waits for a try any longer, so its probe may end it."""

    topic = "probes.abandoned"
    private = True

    probe: str
    subject: str


class CheckOptions(Value):
    """What was asked for. A check in the background has none."""

    url: str = ""
    #: A person typed the URL, so it may be any local server.
    by_person: bool = False
    writes: bool = False
    #: A person or an agent asked for this check, and did not just stop.
    is_asked_for: bool = False
    #: No runs in the background have come before it, and none will follow.
    stands_alone: bool = False


class ListSubjects(Query[Subjects]):
    """Asked of every probe before each round of tries. A check ends with the round in which nothing is due."""

    topic = "probes.subjects"
    many = True
    time_limit = 120.0

    #: The tree's revision, which the probe should be ready to try before it answers.
    revision: int = 0
    changes: Annotated[tuple[Change, ...], Meta(description="Since the last listing, with their lines")] = ()
    recent: Annotated[tuple[Change, ...], Meta(description="All that the verdict is about")] = ()
    failing: Annotated[frozenset[str], Meta(description="PROBE/ID of each that may have a new problem")] = frozenset()
    first_round: bool = True
    options: CheckOptions = CheckOptions()
    unrun: Annotated[
        dict[str, tuple[int, ...]],
        Meta(description="By file, the lines of `recent` that no probe has run, unless it fails"),
    ] = {}
    reading: Annotated[tuple[str, ...], Meta(description="Files that an agent has just read, the latest first")] = ()


class Coverage(Value):
    """What ran of one file. With no ranges, all of it was examined."""

    file: str
    ran: tuple[LineRange, ...] = ()
    #: The lines that are known not to have run. Of a line in neither list, nothing is known.
    skipped: tuple[LineRange, ...] = ()
    #: It was only loaded, and what ran of it is not known.
    loaded_only: bool = False
    #: It was not watched as it ran, but is what an answered request leads to in the source.
    inferred: bool = False


class Loss(Value):
    """Something that a subject had before some changes and lacks now. That may be intended, so it is only told."""

    #: The name of the rule that found it.
    kind: str
    #: The same in each subject that shows it. It is stored as it is, so give a hash of any outside text.
    key: str
    #: A clause, such as ``button "Pay" is gone``. It quotes outside text.
    text: Wording
    #: The changed files that may be its cause, and the revision that it was compared with.
    files: tuple[str, ...]
    since: int


class Observation(Value):
    """What one try of a subject showed."""

    problems: tuple[Problem, ...] = ()
    coverage: tuple[Coverage, ...] = ()
    #: Why it could not be tried. That says nothing of the code, so it neither passes nor fails.
    obstacle: Wording = ""
    #: What it was kept from, such as a request that was not allowed. A problem may be hidden behind these.
    limits: tuple[str, ...] = ()
    #: Why it did not get to its end, if it did not. Its problems count, but its lines are not taken as examined.
    cut_short: Wording = ""
    #: The files of which it ran older code, as in a server that has not restarted, with the revision that it ran.
    stale: dict[str, int] = {}
    #: A digest of each piece of outside data that it read. A problem that follows other data needs better evidence.
    inputs: dict[str, str] = {}
    #: In an app: the steps that were carried out, and the requests that were answered, such as ``GET /cart``.
    steps: tuple[Action, ...] = ()
    routes: tuple[str, ...] = ()
    #: A JPEG, which is kept if the subject has failed.
    picture: bytes = b""
    #: From a check: the `Problem.part` of each test that passed; the changed files that it linted or type-checked; and
    #: this subject's share of the tool's time.
    passed: tuple[str, ...] = ()
    read: tuple[str, ...] = ()
    seconds: float = 0
    #: Each was seen twice. Give them again in later tries, until they are mended or `TrySubject.accepted`.
    losses: tuple[Loss, ...] = ()
    #: For a page: the earliest revision since which it has looked the same, if that is known.
    same_since: int | None = None


class TrySubject(Query[Observation | None]):
    """Try one subject on the code as it is. Every probe is asked, and answers null for a subject of another's."""

    topic = "probes.try"
    private = True
    many = True
    time_limit = 300.0

    probe: str
    subject: str
    revision: int = 0
    again: Annotated[bool, Meta(description="The last try showed something that must be confirmed")] = False
    files: Annotated[tuple[str, ...], Meta(description="Those whose lines matter in `coverage`")] = ()
    earlier: Annotated[int | None, Meta(description="For a check: try the code as it was at this revision")] = None
    following: Annotated[tuple[str, ...], Meta(description="For a check: the subjects that are asked for next")] = ()
    accepted: Annotated[
        dict[str, int],
        Meta(description="For each loss that was told and left, as KIND KEY: the revision that made it the baseline"),
    ] = {}
    is_base: Annotated[bool, Meta(description="This is the code that later tries are to be compared with")] = False
