"""tsc and vue-tsc, ESLint and Biome."""

import re
from collections.abc import Iterator
from functools import partial

from vagus.bus.topics.problems import Problem
from vagus.plugins.check.shared.output.readers import reading
from vagus.plugins.check.shared.output.readers.reading import ANY_FILE, COLUMN, LINE, Lines, Reading, Tool

TSC_ERROR = re.compile(rf" *{ANY_FILE}[(:]{LINE}[,:]{COLUMN}(?:\):| -) error (?P<message>TS\d+: .*)")
#: After a syntax error, whose codes have this form, tsc checks no types.
_TS_SYNTAX = re.compile(r"TS1\d{3}:")

_ESLINT_FILE = re.compile(rf"{ANY_FILE}$")
_ESLINT_ROW = re.compile(rf" *{LINE}:{COLUMN} +(?P<level>error|warning|Error:|Warning:) +(?P<message>.*)")
_ESLINT_SUMMARY = re.compile(r"✖ \d+ problems? \(\d+ errors?, \d+ warnings?\)|✔ No ESLint warnings or errors")

_BIOME_TITLE = re.compile(rf" *(?:at )?{ANY_FILE}(?::{LINE}:{COLUMN})? (?P<rule>[\w/]+)(?: +FIXABLE)? +━+$")
_BIOME_MESSAGE = re.compile(r" *([×✖!⚠iℹ]) (.*)")
_BIOME_SUMMARY = re.compile(r" *(?:Checked|Formatted) [1-9]\d* files? in \d")
_BIOME_COUNT = re.compile(r" *Found \d+ (?:error|warning)s?\.$")
_BIOME_FAILED = re.compile(r" *[×✖] Some (?:errors|warnings) were emitted")
#: A row of a diff that removes or adds a line, with that line's number.
_BIOME_CHANGE = re.compile(r" *(\d{1,9}) +│ [-+]")
#: A row that quotes a line of the file as it is. A mark or a minus says that the problem is there.
_BIOME_QUOTE = re.compile(r" *+(?P<mark>> +)?(?P<line>\d{1,9})(?: +\d+)? +│ (?!\+ )(?P<minus>- )?(?P<code>.*)")
_UNFORMATTED = "The file is not formatted"


def _tsc(lines: Lines, *, in_vue_files: bool) -> Reading | None:
    found = tuple(one for one in reading.diagnostics(TSC_ERROR, lines) if one.file.endswith(".vue") == in_vue_files)
    return Reading(found, is_partial=any(_TS_SYNTAX.match(one.message) for one in found)) if found else None


def _eslint(lines: Lines) -> Reading | None:
    is_strict = any("ESLint found too many warnings" in line for line in lines)
    counted = r"(\d{1,9}) problem" if is_strict else r"(\d{1,9}) error"
    return reading.checked(_eslint_rows(lines, is_strict), reading.total(_ESLINT_SUMMARY, lines, counted))


def _eslint_rows(lines: Lines, is_strict: bool) -> Iterator[Problem]:
    file = ""
    for line in lines:
        if row := _ESLINT_ROW.match(line):
            if file and (is_strict or row["level"].lower().startswith("error")):
                yield Problem(" ".join(row["message"].split()), file, int(row["line"]), int(row["column"]))
        elif _ESLINT_FILE.match(line):
            file = line


def read_biome(lines: Lines) -> Reading | None:
    is_strict = any("--error-on-warnings" in line or "Some warnings were emitted" in line for line in lines)
    problems = []
    for title, body in reading.sections(lines, _BIOME_TITLE, _BIOME_SUMMARY):
        said = next((found for _, found in reading.matches(_BIOME_MESSAGE, body)), None)
        if said and (said[1] in "×✖" or (is_strict and said[1] in "!⚠")):
            problems.append(_biome_problem(title, said[2], body))
        elif not said and title["rule"] == "format":  # grep kept only the title, and this one is never a warning
            problems.append(_biome_problem(title, "", body))
    has_failed = any(map(_BIOME_FAILED.match, lines))
    if not any(map(_BIOME_SUMMARY.match, lines)):
        return Reading(tuple(problems), int(has_failed) or None, is_partial=True) if problems or has_failed else None
    counted = r"(\d{1,9})" if is_strict else r"(\d{1,9}) error"
    count = reading.total(_BIOME_COUNT, lines, counted) or 0
    if count and not any(map(_BIOME_TITLE.match, lines)):
        return Reading(_biome_excerpt(lines), count, is_partial=True, is_excerpt=True)
    return Reading(tuple(problems), count)


def _biome_excerpt(lines: Lines) -> tuple[Problem, ...]:
    """Biome's diagnostics are long, so tail often keeps only the end of the last one."""
    quotes = [found for _, found in reading.matches(_BIOME_QUOTE, lines)]
    marked = [one for one in quotes if one["mark"] or one["minus"]]
    if not quotes:
        return ()
    row = max(marked[:3] or quotes, key=lambda one: len(one["code"]))
    above = lines[: lines.index(row.string)]
    said = next((found[2] for _, found in reading.matches(_BIOME_MESSAGE, above) if found[1] in "×✖!⚠"), "")
    message = _UNFORMATTED if said.startswith("Formatter ") else said or "Biome would change this code"
    return (Problem(message, line=int(row["line"]), code=row["code"].replace("·", " ").strip("→ \t")),)


def _biome_problem(title: re.Match[str], message: str, body: Lines) -> Problem:
    if title["line"]:
        return reading.placed(title, f"{title['rule']}: {message}")
    first_change = next((int(found[1]) for _, found in reading.matches(_BIOME_CHANGE, body)), None)
    is_format = title["rule"] == "format"
    return Problem(_UNFORMATTED if is_format else message, title["file"], first_change)


TOOLS = (
    Tool("tsc", ("tsc", "tsgo", "vue-tsc"), (" TS",), partial(_tsc, in_vue_files=False), True, "tsconfig.json"),
    Tool("vue-tsc", ("vue-tsc",), (" TS",), partial(_tsc, in_vue_files=True), True, "tsconfig.json"),
    Tool("eslint", ("eslint", "next lint"), ("  error  ", "  Error: ", " problem", "ESLint"), _eslint, is_silent=True),
    Tool("biome", ("biome check", "biome ci"), ("━━", "Checked ", "were emitted"), read_biome),
)
