"""Text for people. Whatever is printed stays text: no markup, and no control characters."""

import io
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from vagus.bus.words import harmless


class Terminal:
    def __init__(self) -> None:
        self._out = Console(highlight=False, markup=False, emoji=False)
        self._err = Console(highlight=False, markup=False, emoji=False, stderr=True)

    @property
    def width(self) -> int:
        return self._out.width

    def say(self, text: object = "", style: str = "") -> None:
        self._out.print(Text(harmless(text), style), soft_wrap=True)

    def warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self._err.print(Text(f"note: {harmless(warning)}", "yellow"), soft_wrap=True)

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[object]], total: Sequence[object] = ()) -> None:
        """A heading that starts with ``>`` makes a column of figures, and one with ``=`` a column that never wraps."""
        table = Table(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), show_footer=bool(total)
        )
        for place, heading in enumerate(headings):
            table.add_column(
                Text(harmless(heading.lstrip(">="))),
                footer=_cell(total[place]) if total else "",
                justify="right" if heading.startswith(">") else "left",
                no_wrap=heading.startswith((">", "=")),
                overflow="fold",
            )
        for row in rows:
            table.add_row(*map(_cell, row))
        self._out.print(table)


class Sheet(Terminal):
    """Keeps what is printed, for a terminal that another process has."""

    def __init__(self, columns: int, *, styled: bool) -> None:
        self.out, self.err = io.StringIO(), io.StringIO()
        self._out, self._err = (
            Console(
                file=file,
                width=columns,
                height=25,  # without both, our own TERM could overrule the width
                color_system="standard" if styled else None,
                no_color=False,
                legacy_windows=False,
            )
            for file in (self.out, self.err)
        )


def _cell(value: object) -> RenderableType:
    if isinstance(value, int) and not isinstance(value, bool):
        return Text(f"{value:,}")
    text = "-" if value is None else harmless(value)
    if "\n " not in text:
        return Text(text)
    # An indented line keeps its indent where it wraps.
    return Group(*(Padding.indent(Text(line.lstrip()), len(line) - len(line.lstrip())) for line in text.split("\n")))
