"""What is kept of a subject's observations: the last run, the last good one, and the run that showed each problem."""

from msgspec.structs import replace

from vagus import Value
from vagus.bus.topics.findings import Finding, Place
from vagus.bus.topics.incidents import Kind
from vagus.bus.topics.probes import Observation
from vagus.bus.topics.problems import Problem
from vagus.bus.topics.sentences import Wording
from vagus.plugins.check.shared.evidence import Fault


class Run(Value, omit_defaults=True):
    """One try of a subject at one revision. Its problems are kept apart, as findings."""

    revision: int
    started: float
    conditions: str = ""
    observation: Observation = Observation()

    def without_coverage(self) -> "Run":
        """Only the last run's coverage is read again, and it is most of a run's size."""
        return replace(self, observation=replace(self.observation, coverage=()))

    def revision_before(self, later: "Run") -> int:
        """Where the changes start that a later run has and this one lacked. A server may have lagged behind."""
        stale, still_stale = self.observation.stale, later.observation.stale
        return min([self.revision, *(revision for path, revision in stale.items() if path not in still_stale)])


class Seen(Value):
    """A problem of one try, traced to the source."""

    problem: Problem
    places: tuple[Place, ...] = ()

    def as_fault(self, run: Run) -> Fault:
        problem = self.problem
        return Fault(problem.kind, problem.message, self.places, problem.route, run.observation.coverage)


class Try(Value):
    run: Run
    #: By their fingerprints.
    seen: dict[str, Seen] = {}
    picture: bytes = b""


class Mark(Value, array_like=True):
    """What one failure of a tool is known by in another version of the code. Each text is a hash."""

    #: Its test, or else its file.
    place: str
    #: Its message less the numbers, and that less the names too.
    message: str
    form: str
    #: The text of its line, and for a linter or a type checker its number.
    code: str
    line: int = 0


class Baseline(Value):
    """All that a tool reported of one subject at one revision."""

    revision: int
    time: float
    marks: tuple[Mark, ...] = ()


class Tracked(Value, omit_defaults=True):
    """A finding, with what a later run must reach in order to prove it fixed."""

    finding: Finding
    #: The last run that showed it.
    run: Run
    kind: Kind
    place: Place | None = None
    route: str = ""
    step: str = ""
    #: That run watched the file of `place`, so a later one shows whether the code ran.
    was_watched: bool = False
    #: Installing a package mends it, with no change to the tree.
    is_missing_package: bool = False
    #: For a flaky one: in how many runs in a row it has not shown.
    absences: int = 0
    #: For a failure of one of the project's checks: its mark, its test, and the revision that was shown not to have it.
    mark: Mark | None = None
    part: str = ""
    base: int | None = None

    @property
    def is_failure(self) -> bool:
        return self.finding.shown and self.finding.standing == "new"


class History(Value, omit_defaults=True):
    last: Run
    #: The last run under the same conditions that showed no problem that was, or may have been, new.
    good: Run | None = None
    tracked: tuple[Tracked, ...] = ()
    #: The probe has said of every change since the last run, up to this revision, that it does not touch the subject.
    untouched_until: int = 0
    #: For one of the project's checks: what its last complete run reported, and the earlier states that it was
    #: compared with; how many of its failures are old; and why that is not known of others.
    latest: Baseline | None = None
    baselines: tuple[Baseline, ...] = ()
    old: int = 0
    undecided: Wording = ""

    @property
    def failure(self) -> Tracked | None:
        return next((one for one in self.tracked if one.is_failure), None)

    def earlier_revisions(self, later: Run) -> set[int]:
        """Those from which `compare` needs the changes."""
        runs = [self.last, self.good, *(one.run for one in self.tracked)]
        return {run.revision_before(later) for run in runs if run}
