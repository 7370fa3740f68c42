"""What the check hands to the incident tracker: each probe's problems, already compared with the earlier runs."""

from typing import Literal

from vagus.bus.messages import Query, Value
from vagus.bus.topics.incidents import Outcome
from vagus.bus.topics.probes import Observation, ToolCheck
from vagus.bus.topics.problems import Problem
from vagus.bus.topics.sentences import Wording

#: undecided: its subject had no earlier run, and nothing shows whether the recent changes caused it.
#: symptom: it is taken for an effect of another problem of the same run.
Standing = Literal["new", "old", "flaky", "undecided", "symptom"]


class Place(Value, omit_defaults=True):
    """One of the project's own lines in a stack."""

    file: str
    line: int
    #: Its text, masked.
    code: str = ""
    #: The innermost function around it, and that function's lines; 0 if there is none, or it is not known.
    function: str = ""
    first_line: int = 0
    last_line: int = 0


class Located(Value):
    #: The innermost first.
    places: tuple[Place, ...] = ()
    #: It comes from a browser extension, or is one that browsers raise about nothing.
    noise: bool = False


class LocateProblems(Query[tuple[Located, ...]]):
    """Trace each problem to the project's source, without recording it."""

    topic = "incidents.locate_problems"
    private = True

    problems: tuple[Problem, ...]
    #: The page that had them, and when it was loaded.
    url: str = ""
    started: float = 0


class Finding(Value, omit_defaults=True):
    """How one problem stands in one subject."""

    fingerprint: str
    standing: Standing
    #: The subject's last run showed it.
    shown: bool = True
    #: For one that is not shown: what that run proves, if anything, and how.
    outcome: Outcome | None = None
    proof: Wording = ""
    #: The revisions of the last run without it, if there was one, and of the first and last with it.
    last_good: int | None = None
    first_bad: int = 0
    last_bad: int = 0
    #: Of the changes after the last good run, those up to this revision were said not to touch the subject.
    untouched_until: int = 0
    #: The first bad run read other data than the last good one.
    other_inputs: bool = False


class RecordFindings(Query[None]):
    """Bring the incidents up to date with one subject's run."""

    topic = "incidents.record_findings"
    private = True

    probe: str
    subject: str
    name: str
    findings: tuple[Finding, ...]
    #: The problem behind each finding that is shown, by its fingerprint.
    problems: dict[str, Problem] = {}
    #: Null if the subject is no longer on offer, and did not run.
    observation: Observation | None = None
    url: str = ""
    started: float = 0
    revision: int = 0
    #: For a problem with no good run: its cause is among the changes after this time.
    recent_since: float = 0
    is_first_run: bool = False
    #: If the subject is a part of one of the project's own checks: that, with the subject's own command.
    check: ToolCheck | None = None
