"""What a reader gives, and the steps that readers share."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile

from vagus import Value
from vagus.bus.topics.problems import Problem
from vagus.plugins.toolkit.source.stacks import Trace, as_frames

Lines = Sequence[str]
Pattern = re.Pattern[str]

#: A path with an extension, on any system. It may hold spaces, and brackets as in ``app/(shop)/[id].tsx``.
FILE = r"(?P<file>(?:[A-Za-z]:)?[^\s:\"'<>|*][^:\"'<>|*]{0,500}?\.%s)"
ANY_FILE = FILE % r"[A-Za-z]\w{0,9}"
LINE = r"(?P<line>\d{1,9})"
COLUMN = r"(?P<column>\d{1,9})"

_GAP = re.compile(r"(?i)(?:characters|chars|lines|tokens|output) truncated")
_ARROW = re.compile(rf" *+--> {ANY_FILE}:{LINE}:{COLUMN}")


class Reading(Value):
    """What one tool said."""

    problems: tuple[Problem, ...] = ()
    #: How many failures its summary counts. None if no summary is in the output.
    count: int | None = None
    #: It stopped before it had examined everything, or found nothing to examine.
    is_partial: bool = False
    #: For a test runner, the lines in which tests may have logged anything.
    span: range = range(0)
    #: Its problem is the end of one that was cut off, and worth telling only if its file can be found.
    is_excerpt: bool = False

    @property
    def has_failed(self) -> bool:
        return bool(self.problems or self.count)


class Tool(Value):
    name: str
    #: The first words of the commands that run it.
    programs: tuple[str, ...]
    #: Output without any of these is not worth reading.
    marks: tuple[str, ...]
    #: Gives None for output that is not this tool's.
    read: Callable[[Lines], Reading | None]
    #: It may print nothing when all is well.
    is_silent: bool = False
    #: The file that chooses what it examines, if its arguments do not.
    config_file: str = ""
    #: Its summary comes in several parts, and any but the last may be clean in a run that fails.
    sums_up_in_parts: bool = False

    def arguments_in(self, words: Sequence[str]) -> Sequence[str] | None:
        """What follows the tool's name, or None if these words run something else."""
        for program in map(str.split, self.programs):
            if list(words[: len(program)]) == program:
                return words[len(program) :]
        return None


def is_gap(line: str) -> bool:
    """Whether a line says that output was left out here. What follows it may belong to another failure."""
    return "runcated" in line and bool(_GAP.search(line))


def own_name(test: str) -> str:
    """A test's name as its source has it, without those of its file and groups, or its parameters."""
    return re.split("::| > | › ", test)[-1].partition("[")[0]


def matches(pattern: Pattern, lines: Lines) -> Iterator[tuple[int, re.Match[str]]]:
    """The lines that start with a pattern, each with its index."""
    return ((index, found) for index, found in enumerate(map(pattern.match, lines)) if found)


def sections(lines: Lines, heading: Pattern, end: Pattern) -> Iterator[tuple[re.Match[str], Lines]]:
    """Each heading with the lines under it, up to the next heading or an end."""
    headings = list(matches(heading, lines))
    limits = [index for index, _ in headings[1:]] + [len(lines)]
    for (index, found), limit in zip(headings, limits, strict=False):
        yield found, list(takewhile(lambda line: not (end.match(line) or is_gap(line)), lines[index + 1 : limit]))


def total(summary: Pattern, lines: Lines, counted: str = r"(\d{1,9})") -> int | None:
    """The sum of the numbers that ``counted`` finds in the summaries. None if there is none. A repeat counts once."""
    summaries = {found[0] for _, found in matches(summary, lines)}
    return sum(int(number) for one in summaries for number in re.findall(counted, one)) if summaries else None


def checked(problems: Iterable[Problem], count: int | None = None) -> Reading | None:
    """A checker's reading, if there is any sign of it."""
    found = tuple(problems)
    return Reading(found, count) if found or count is not None else None


def tested(
    problems: Iterable[Problem], count: int | None, lines: Lines, start: Pattern | None, summary: Pattern
) -> Reading | None:
    """A test runner's reading, if there is any sign of it."""
    found = tuple(problems)
    first = next((index for index, _ in matches(start, lines)), None) if start else None
    if not found and count is None and first is None:
        return None
    last = max((index + 1 for index, _ in matches(summary, lines)), default=len(lines))
    return Reading(found, count, span=range(min(first or 0, last - 1), last))


def placed(found: re.Match[str], message: str = "") -> Problem:
    """A problem from a match with groups named file, line, column and message. Only the first is needed."""
    groups = found.groupdict()
    line, column = (int(groups[name]) if groups.get(name) else None for name in ("line", "column"))
    return Problem(message or groups["message"], groups["file"], line, column)


def diagnostics(pattern: Pattern, lines: Lines) -> list[Problem]:
    """The problems that a tool prints one to a line."""
    return [placed(found) for _, found in matches(pattern, lines)]


def arrowed(heading: Pattern, lines: Lines) -> Iterator[tuple[int, Problem]]:
    """The problems that are printed as a message and then ``--> file:line:column``, as rustc and ruff do."""
    for index, place in matches(_ARROW, lines):
        if index and (found := heading.match(lines[index - 1])):
            yield index, placed(place, found["message"])


def thrown(trace: Trace, part: str = "", message: str = "") -> Problem:
    return Problem(message or trace.message, frames=as_frames(trace.all_frames), part=part)
