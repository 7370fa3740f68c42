"""INDEX.md: one table, which people and LingXi edit too. Whatever else is in the file stays as it is."""

import re
from collections.abc import Mapping

from vagus.plugins.lessons.experience_collector.markdown import escape, unescape
from vagus.plugins.lessons.experience_collector.proposal import one_line

COLUMNS = (
    "Tag", "Title", "Trigger", "Surface signal", "Hidden risk", "Status", "Scope", "Strength", "Replaces",
    "ReplacedBy", "File",
)  # fmt: skip

_BAR = re.compile(r"(?<!\\)\|")

#: By column, in lower case and without spaces.
Row = dict[str, str]


class IndexTable:
    def __init__(self, text: str) -> None:
        self._lines = text.removesuffix("\n").split("\n") if text.strip() else ["# Experience Index"]
        self._start = next((at for at, line in enumerate(self._lines) if _is_header(line)), -1)
        if self._start < 0:
            self._start = len(self._lines) + 1
            self._lines += ["", f"| {' | '.join(COLUMNS)} |", "|---" * len(COLUMNS) + "|"]
        self._columns = [_key(cell) for cell in _cells(self._lines[self._start])]
        #: The rows by the name of their file, in lower case, and the line of each.
        self.rows: dict[str, Row] = {}
        self._places: dict[str, int] = {}
        self._last = self._start
        for at, line in enumerate(self._lines[self._start + 1 :], self._start + 1):
            if line.strip() and "|" not in line:
                break
            row = dict(zip(self._columns, _cells(line), strict=False))
            self._last = at if line.strip() else self._last
            if line.strip(" |:-\t"):
                self.rows[_name(row)], self._places[_name(row)] = row, at

    def put(self, name: str, changes: Mapping[str, str]) -> None:
        """Change some cells in the row of a file, which is added if there is none."""
        key = name.lower()
        if key not in self._places:
            self._places[key] = self._last = self._last + 1
            self._lines.insert(self._last, "|" + "  |" * len(self._columns))
        self.rows[key] = self.rows.get(key, {}) | dict(changes)
        line = self._lines[self._places[key]]
        cells = _BAR.split(line)
        first = 1 if line.lstrip().startswith("|") else 0
        for at, column in enumerate(self._columns, first):
            if column in changes:
                cells += [""] * (at + 1 - len(cells))
                cells[at] = f" {_escape(changes[column])} "
        self._lines[self._places[key]] = "|".join(cells)

    def text(self) -> str:
        return "\n".join(self._lines) + "\n"


def _escape(text: str) -> str:
    return re.sub(r"\\*\|", r"\\|", escape(one_line(text)))


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in _BAR.split(line.strip().removeprefix("|").removesuffix("|"))]


def _key(heading: str) -> str:
    return re.sub(r"[^a-z]", "", re.split(r"[(（]", heading.lower())[0])


def _is_header(line: str) -> bool:
    return "|" in line and {"tag", "status"} <= set(map(_key, _cells(line)))


def _name(row: Row) -> str:
    file = re.split(r"[/\\(]", row.get("file", "").strip("`<>) "))[-1].strip("<")
    return (unescape(file) or f"{row.get('tag', '').strip('`')}.md").lower()
