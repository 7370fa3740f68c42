"""What vagus knows about the project's code: hotspots, boundaries, conventions and where a bug may be.

Paths in replies are relative to the project root, with forward slashes. Lines start at 1.
"""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from vagus.bus.messages import Event, Query, Value
from vagus.bus.topics.sentences import Sentence

BoundaryType = Literal["user", "library", "generated", "config"]
OutputFormat = Annotated[Literal["text", "json"], Meta(description="The form of an agent's answer")]
ProjectPath = Annotated[str, Meta(max_length=4096, description="Relative to the project root, or absolute")]

#: A first answer parses every source file, which takes minutes in the largest repositories.
_WHOLE_PROJECT_SECONDS = 600.0


class Switchable(Value, kw_only=True):
    """A reply from a feature that has a switch. While it is off, ``error`` and ``message`` say so."""

    error: str | UnsetType = UNSET
    message: str | UnsetType = UNSET


class _SwitchableWithCodes(Switchable, kw_only=True):
    """Apart, since some other such replies are written to files whose format is fixed."""

    coded: tuple[Sentence, ...] = ()


class FunctionComplexity(Value):
    """One function's cyclomatic complexity: 1, plus 1 for each decision that is not in a function inside it."""

    name: str
    line: int
    end_line: int
    complexity: int


class Complexity(Value):
    """A file's cyclomatic complexity, with its functions in source order. For a folder: the sum, and its files."""

    file: str
    complexity: int
    functions: tuple[FunctionComplexity, ...] = ()
    language: str | None = None
    files: tuple["Complexity", ...] | UnsetType = UNSET
    warnings: tuple[str, ...] = ()


class MeasureComplexity(Query[Complexity]):
    """Cyclomatic complexity of a file and each of its functions, or of a folder."""

    topic = "code.complexity"
    agent_tool = "ci_complexity"
    side_effects = "none"
    time_limit = _WHOLE_PROJECT_SECONDS

    path: ProjectPath
    format: OutputFormat = "text"

    def agent_text(self, reply: Complexity) -> str | None:
        return str(reply.complexity) if self.format == "text" else None


class CoupledFile(Value):
    """A file that usually changes with another: in ``commits`` commits, which are ``share`` of the other's."""

    file: str
    commits: int
    share: float


class Hotspot(Value):
    """A file that is both complex and often changed: ``score`` is ``frequency`` times ``complexity``."""

    rank: int
    file: str
    score: int | float
    frequency: int
    complexity: int
    worst_function: FunctionComplexity | None = None
    coupled: tuple[CoupledFile, ...] = ()
    #: Its commits among the last 1,000, or in the window if that holds more. Times complexity, this breaks ties.
    past_commits: int = 0


class Hotspots(_SwitchableWithCodes):
    """The top of the ranking. ``files`` were ranked, and ``changed_files`` of them changed in the window."""

    schema_version: str = "1.0.0"
    hotspots: tuple[Hotspot, ...] = ()
    days: int = 0
    commits: int = 0
    files: int = 0
    changed_files: int = 0
    duration_ms: int = 0
    warnings: tuple[str, ...] = ()


class RankHotspots(Query[Hotspots]):
    """The riskiest source files by recent commits times complexity, with their worst functions and coupled files."""

    topic = "code.hotspots"
    agent_tool = "ci_hotspot"
    side_effects = "none"
    time_limit = _WHOLE_PROJECT_SECONDS

    path: ProjectPath = "."
    top: Annotated[int, Meta(ge=1, description="How many files")] = 20
    top_n: Annotated[int, Meta(ge=1, description="Same as top")] | None = None
    days: Annotated[int, Meta(ge=1, le=100_000, description="Days of history")] = 30
    format: OutputFormat = "json"
    all: Annotated[bool, Meta(description="Also rank tests, docs, examples and configuration")] = False

    def agent_text(self, reply: Hotspots) -> str | None:
        if self.format == "json" or reply.error:
            return None
        rows = [f"{spot.rank} {spot.score} {spot.frequency} {spot.complexity} {spot.file}" for spot in reply.hotspots]
        return "\n".join(["RANK SCORE FREQ COMPLEXITY FILE", *rows, *reply.warnings])


class HotspotsChanged(Event):
    """The default ranking is no longer what it was when this was last published."""

    topic = "code.hotspots_changed"

    hotspots: tuple[Hotspot, ...]


class LastCommit(Value):
    """The newest commit that changed a file. ``time`` is in seconds since 1970."""

    id: str
    time: int
    author: str
    subject: str


class FileFacts(Value):
    """One file's standing: hotspot ``rank`` of ``ranked`` recently changed files. No rank if it did not change."""

    file: str
    rank: int | None = None
    ranked: int = 0
    frequency: int = 0
    complexity: int = 1
    coupled: tuple[CoupledFile, ...] = ()
    last_commit: LastCommit | None = None
    function: FunctionComplexity | None = None


class DescribeFile(Query[FileFacts]):
    """One file's hotspot rank, what usually changes with it, its last commit, and the function at ``line``."""

    topic = "code.file_facts"

    path: ProjectPath
    line: Annotated[int, Meta(ge=1)] | None = None


class Boundary(Switchable):
    """Whose code a path is, and which rule says so. ``path`` repeats ``file``. A folder lists its ``files``."""

    schema_version: str = "1.0.0"
    file: str = ""
    path: str = ""
    type: BoundaryType | UnsetType = UNSET
    confidence: float = 0.0
    matched_rule: str = ""
    reason: str = ""
    files: tuple["Boundary", ...] | UnsetType = UNSET


class DetectBoundary(Query[Boundary]):
    """Whether a path is user, library, generated or config code. Ask before you edit an unfamiliar file."""

    topic = "code.boundary"
    agent_tool = "ci_boundary"
    side_effects = "none"

    file: ProjectPath = ""
    path: Annotated[str, Meta(max_length=4096, description="Same as file")] = ""
    config: Annotated[str, Meta(description="A rule file to use instead of config/boundaries.yaml")] | None = None
    format: OutputFormat = "json"

    def agent_text(self, reply: Boundary) -> str | None:
        if self.format == "json" or reply.error:
            return None
        return "\n".join(f"{one.file}: {one.type} ({one.confidence}, {one.reason})" for one in reply.files or [reply])


class PathTypes(Value):
    """The type of each path, in the order asked."""

    types: tuple[BoundaryType, ...]
    warnings: tuple[str, ...] = ()
    coded: tuple[Sentence, ...] = ()


class ClassifyPaths(Query[PathTypes]):
    """The boundary types of many root-relative paths. With boundary detection switched off, all are ``user``."""

    topic = "code.classify_paths"
    time_limit = _WHOLE_PROJECT_SECONDS

    paths: tuple[str, ...]


class Pattern(Value):
    """A convention: ``occurrences`` places follow it, and they are ``confidence`` of the places where it applies."""

    id: str
    name: str
    type: str
    description: str
    occurrences: int
    confidence: float
    examples: tuple[str, ...]


class LearnedPatterns(Switchable):
    """The project's conventions. ``learned_at`` repeats ``generated_at``."""

    schema_version: str = "1.0.0"
    generated_at: str = ""
    learned_at: str = ""
    patterns: tuple[Pattern, ...] = ()
    warnings: tuple[str, ...] = ()


class LearnPatterns(Query[LearnedPatterns]):
    """Learn the conventions that the project's code follows, and write them to .devbooks/learned-patterns.json."""

    topic = "code.learn_patterns"
    time_limit = _WHOLE_PROJECT_SECONDS


class Anomaly(Value):
    """A place that breaks a convention. ``examples`` are places that follow it."""

    file_path: str
    line: int
    pattern_id: str
    message: str
    confidence: float
    examples: tuple[str, ...] = ()


class PatternCheck(Switchable):
    """The places that break a convention, surest first."""

    schema_version: str = "1.0.0"
    confidence_threshold: float = 0.0
    patterns_checked: int = 0
    anomalies: tuple[Anomaly, ...] = ()
    warnings: tuple[str, ...] = ()


class CheckPatterns(Query[PatternCheck]):
    """Where a file, a folder or the whole project departs from the project's own conventions."""

    topic = "code.check_patterns"
    time_limit = _WHOLE_PROJECT_SECONDS

    path: ProjectPath = "."
    confidence_threshold: Annotated[float, Meta(ge=0, le=1, description="Least share that must conform")] = 0.85


class BugCandidate(Value):
    """A place where the bug may be, and why. The scores run from 0 to 1; ``confidence`` weighs them together."""

    file_path: str
    line_range: tuple[int, int]
    confidence: float
    reason: str
    symbol: str | None = None
    is_hotspot: bool = False
    call_chain_score: float = 0.0
    history_score: float = 0.0
    hotspot_score: float = 0.0
    error_pattern_score: float = 0.0


class BugLocations(Value):
    """The likeliest files, best first."""

    schema_version: str = "1.0"
    candidates: tuple[BugCandidate, ...] = ()
    warnings: tuple[str, ...] = ()


class LocateBug(Query[BugLocations]):
    """Where a bug probably is, given its description or a stack trace, with reasons."""

    topic = "code.locate"
    agent_tool = "ci_bug_locate"
    side_effects = "none"
    time_limit = _WHOLE_PROJECT_SECONDS

    error: Annotated[str, Meta(max_length=200_000, description="A description, error message or stack trace")]
    top_n: Annotated[int, Meta(ge=1, le=50, description="How many files")] = 5
