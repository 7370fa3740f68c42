"""``linguist-vendored`` and ``linguist-generated`` in .gitattributes files, read without git."""

import re
from pathlib import Path
from typing import NamedTuple

from vagus.bus.topics.code import BoundaryType
from vagus.plugins.code.boundary_detector.globs import Glob
from vagus.plugins.toolkit.source.files import read_source

_LINE = re.compile(r'\s*(?:"([^"]+)"|([^#\s]\S*))\s+(.*)')
_ATTRIBUTE = re.compile(r"(?<!\S)([-!]?)linguist-(vendored|generated)(?:=(\S*))?(?!\S)", re.IGNORECASE)


class Mark(NamedTuple):
    """One attribute on one line. ``value`` is None where ``!`` takes an earlier mark back."""

    folder: str
    glob: Glob
    type: BoundaryType
    value: bool | None
    line: str


class GitAttributes:
    """The marks of a tree. Each folder's file is read once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._marks: dict[str, tuple[Mark, ...]] = {}

    def marks_on(self, path: str) -> dict[BoundaryType, Mark]:
        """The deciding mark of each kind: that of the last matching line in the nearest file."""
        marks = self._marks_in(path[: path.rfind("/") + 1])
        deciding = {mark.type: mark for mark in marks if mark.glob.matches(path[len(mark.folder) :])}
        return {kind: mark for kind, mark in deciding.items() if mark.value is not None}

    def _marks_in(self, folder: str) -> tuple[Mark, ...]:
        if folder not in self._marks:
            marks: tuple[Mark, ...] = ()
            for above in ["", *(folder[: at + 1] for at, character in enumerate(folder) if character == "/")]:
                if above not in self._marks:
                    text = read_source(f"{self._root}/{above}.gitattributes")
                    self._marks[above] = marks + parse_marks(text or "", above)
                marks = self._marks[above]
        return self._marks[folder]


def parse_marks(text: str, folder: str) -> tuple[Mark, ...]:
    """The marks in the .gitattributes of ``folder``. Like git, it passes over a line that it cannot understand."""
    marks = []
    for line in text.split("\n"):
        if "linguist-" not in line.lower() or not (found := _LINE.match(line)):
            continue
        try:
            glob = Glob((found[1] or found[2]).replace("[[:space:]]", " "))
        except ValueError:
            continue
        for sign, name, value in _ATTRIBUTE.findall(found[3]):
            kind: BoundaryType = "library" if name.lower() == "vendored" else "generated"
            is_set = None if sign == "!" else sign != "-" and value.lower() != "false"
            marks.append(Mark(folder, glob, kind, is_set, " ".join(line.split())))
    return tuple(marks)
