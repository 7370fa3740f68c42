"""A program's output as plain lines: no colours, and none of what a logger or a task runner puts before each."""

import re
from collections import Counter

#: Longer lines are minified source or data: URLs, never a frame that could be looked up.
MAX_LINE = 4096
#: One text seldom mixes the output of more programs than this.
MAX_PREFIXES = 8

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]{0,32}[ -/]?[@-~]|\][^\x07\x1b]{0,2048}(?:\x07|\x1b\\)|[78=>c])|[\ufeff\x07]")
_RUNNER_PREFIX = re.compile(
    r"""(?: (?:[^\t]{1,100}\t[^\t]{1,100}\t)? \d{4}-\d\d-\d\dT[\d:.]{8,20}Z  # a CI log
          | [a-z][\w.-]{0,60}[-_.]\d{1,3}\ {1,40}\|                          # docker compose, foreman
          | \[\d{1,2}\]                                                      # concurrently
          | @?[a-z][\w/-]{0,60}:(?:build|check|dev|lint|start|test|type)[\w:-]{0,30}:  # turbo
          | (?:apps|libs|packages)/[\w/.-]{1,60}\ [a-z][\w:-]{0,30}:         # pnpm
        ) (?:\ |$)""",
    re.VERBOSE,
)
#: Any other prefix is learned from the lines in which a frame follows it.
_PREFIXED_FRAME = re.compile(
    r"""\s*+(\S.{0,200}?) (?<!\s)
        (?: \s++File\ "[^"]++",\ line\ \d++(?:,\ in\ \S++)?
          | (?:\s{2,}+|\t)at\ .*:\d+\)?
          | (?:\s{2,}+|\s*?\t)\S.*\.go:\d++\ \+0x\w++
          | \ --++>\ \d++\ .* )""",
    re.VERBOSE,
)
_FRAME_HINT = re.compile(r'File "|\sat |\.go:|--> ')
_DIGITS = re.compile(r"\d+")


def plain_line(line: str) -> str:
    """One line without colours. Indentation is kept: it marks source lines."""
    return _ESCAPES.sub("", line[:MAX_LINE]).rstrip()


def plain_lines(text: str) -> list[str]:
    """The lines of ``text``, as the program itself printed them."""
    lines = [_without(_RUNNER_PREFIX, plain_line(line)) for line in text.splitlines()]
    prefix = _learned_prefix(lines)
    return [_without(prefix, line) for line in lines] if prefix else lines


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def _without(prefix: re.Pattern[str], line: str) -> str:
    found = prefix.match(line)
    return line[found.end() :] if found else line


def _learned_prefix(lines: list[str]) -> re.Pattern[str] | None:
    """Matches what stands before a frame, with any numbers in it, if another line starts the same way."""
    seen: Counter[str] = Counter()
    for line in filter(_FRAME_HINT.search, lines):
        # pytest's own mark says that the line is part of a message.
        if (found := _PREFIXED_FRAME.fullmatch(line)) and found[1] != "E":
            seen[_DIGITS.sub(r"\\d++", re.escape(found[1]))] += 1
    shapes = [rf"\s*+{shape}(?: |$|(?=\t))" for shape, _ in seen.most_common(MAX_PREFIXES)]
    repeated = [shape for shape in shapes if sum(1 for _ in filter(re.compile(shape).match, lines)) > 1]
    return re.compile("|".join(sorted(repeated, key=len, reverse=True))) if repeated else None
