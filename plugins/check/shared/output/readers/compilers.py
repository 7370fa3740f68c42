"""The forms of error that many compilers share: gcc, clang, Swift, .NET, esbuild, svelte-check and `next build`."""

import re

from vagus.plugins.check.shared.output.readers import reading
from vagus.plugins.check.shared.output.readers.reading import ANY_FILE, COLUMN, LINE, Lines, Reading, Tool

_ONE_LINE = re.compile(rf"{ANY_FILE}[:(]{LINE}[:,]{COLUMN}\)?: (?:fatal )?(?:error|ERROR):? (?!TS\d)(?P<message>.*)")
_PLACE = re.compile(rf"{ANY_FILE}:{LINE}:{COLUMN}$")
_MESSAGE = re.compile(r"(?:Type error|Error): (.*)")
#: These have readers of their own.
_KNOWN = (".py", ".pyi", ".go", ".java")


def _read(lines: Lines) -> Reading | None:
    problems = [one for one in reading.diagnostics(_ONE_LINE, lines) if not one.file.endswith(_KNOWN)]
    for index, said in reading.matches(_MESSAGE, lines):
        if index and (place := _PLACE.match(lines[index - 1])):
            problems.append(reading.placed(place, said[1]))
    return Reading(tuple(problems), is_partial=True) if problems else None


OTHERS = Tool("compiler", (), (" error", "ERROR: ", "Error: "), _read)
