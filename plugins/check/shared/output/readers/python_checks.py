"""ruff, mypy and pyright."""

import re

from msgspec.structs import replace

from vagus.plugins.check.shared.output.readers import reading
from vagus.plugins.check.shared.output.readers.reading import COLUMN, LINE, Lines, Reading, Tool

_FILE = reading.FILE % "(?:pyi?|ipynb)"
_RULE = r"(?P<message>(?:[A-Z]{1,6}\d{1,4}:? |invalid-syntax: |SyntaxError: ).*)"

_RUFF_LINE = re.compile(rf"{_FILE}:{LINE}:{COLUMN}: {_RULE}")
_RUFF_HEADING = re.compile(_RULE)
_RUFF_SUMMARY = re.compile(r"All checks passed!|Found \d+ errors?(?: \(\d+ fixed, \d+ remaining\))?\.$")
_RUFF_CLEAN = re.compile(r"All checks passed!|Found \d+ errors? \(\d+ fixed, 0 remaining\)")
_UNFORMATTED_LINE = re.compile(rf"[Ww]ould reformat:? {_FILE}$")
_UNFORMATTED_HEADING = re.compile(r"unformatted: (?P<message>.*)")
_FORMAT_SUMMARY = re.compile(r"\d+ files? (?:would be reformatted|already formatted|reformatted|left unchanged).*")

_MYPY = re.compile(rf"{_FILE}:{LINE}(?::{COLUMN})?(?::\d+:\d+)?: error: (?P<message>.*)")
_MYPY_SUMMARY = re.compile(r"Success: no issues found|Found \d+ errors? in \d+ files? \((?:checked|errors prevented)")

_PYRIGHT = re.compile(rf" *{_FILE}:{LINE}:{COLUMN} - error: (?P<message>.*)")
_PYRIGHT_SUMMARY = re.compile(r"\d+ errors?, \d+ warnings?, \d+ (?:information|note)")


def _ruff(lines: Lines) -> Reading | None:
    found = reading.diagnostics(_RUFF_LINE, lines) + [one for _, one in reading.arrowed(_RUFF_HEADING, lines)]
    if not found:  # other tools also say "Found 2 errors."
        return reading.checked((), 0 if any(map(_RUFF_CLEAN.match, lines)) else None)
    problems = (replace(one, message=one.message.replace(" [*] ", " ", 1)) for one in found)
    return reading.checked(problems, reading.total(_RUFF_SUMMARY, lines, r"(\d{1,9})(?= errors?\.| remaining)"))


def _ruff_format(lines: Lines) -> Reading | None:
    problems = [
        reading.placed(found, "File would be reformatted") for _, found in reading.matches(_UNFORMATTED_LINE, lines)
    ]
    problems += [one for _, one in reading.arrowed(_UNFORMATTED_HEADING, lines)]
    return reading.checked(problems, reading.total(_FORMAT_SUMMARY, lines, r"(\d{1,9}) files? would be ref"))


def _mypy(lines: Lines) -> Reading | None:
    found = reading.checked(reading.diagnostics(_MYPY, lines), reading.total(_MYPY_SUMMARY, lines, r"(\d{1,9}) error"))
    return found and replace(found, is_partial=any("errors prevented further checking" in line for line in lines))


def _pyright(lines: Lines) -> Reading | None:
    count = reading.total(_PYRIGHT_SUMMARY, lines, r"(\d{1,9}) error")
    return reading.checked(reading.diagnostics(_PYRIGHT, lines), count)


MYPY = Tool("mypy", ("mypy",), (": error: ", "no issues found", " source file"), _mypy)
TOOLS = (
    Tool("ruff", ("ruff check",), (".py", ".ipynb", "All checks passed", " remaining)"), _ruff, is_silent=True),
    Tool("ruff format", ("ruff format",), ("reformat", "already formatted", "left unchanged"), _ruff_format),
    MYPY,
    Tool("pyright", ("pyright", "basedpyright"), (" - error: ", " warnings, ", " warning, "), _pyright),
)
