"""A layout, with what the rules ask of it worked out once. No I/O."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from vagus.plugins.check.browser_probe.comparing.snapshots import Element, Layout

#: Siblings with these tags are the rows of a list, whatever their classes are.
ROWS = ("li", "tr", "article")
#: The ids and classes of so many elements, from one outwards, may lead to its line.
CLUE_DEPTH = 5
#: A smaller picture is an icon.
PICTURE_WIDTH, PICTURE_HEIGHT = 100, 60


class Page:
    """An element is given by its index. Its *place* is the path of tags to it, which the rows of a list share."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.elements, self.width = layout, layout.elements, layout.width

    def __getitem__(self, at: int) -> Element:
        return self.elements[at]

    @cached_property
    def children(self) -> dict[int, list[int]]:
        children = defaultdict(list)
        for at, element in enumerate(self.elements):
            children[element.parent].append(at)
        return children

    @cached_property
    def places(self) -> list[int]:
        places: list[int] = []
        cells = Counter[int]()
        for element in self.elements:
            step = element.tag
            if step in ("td", "th"):  # each column is a place of its own
                cells[element.parent] += 1
                step += str(cells[element.parent])
            places.append(zlib.crc32(step.encode(errors="replace"), places[element.parent] if places else 0))
        return places

    @cached_property
    def at_place(self) -> dict[int, list[int]]:
        found = defaultdict(list)
        for at, place in enumerate(self.places):
            found[place].append(at)
        return dict(found)

    @cached_property
    def texts(self) -> list[int]:
        """The elements that show a text."""
        return [at for at, one in enumerate(self.elements) if one.mark and one.state == "shown"]

    @cached_property
    def shown_marks(self) -> Counter[int]:
        return Counter(self[at].mark for at in self.texts)

    @cached_property
    def marks(self) -> set[int]:
        """Those of hidden texts too."""
        return {one.mark for one in self.elements}

    @cached_property
    def classes(self) -> set[str]:
        return {name for classes in {one.classes for one in self.elements} for name in classes.split()}

    @cached_property
    def dialogs(self) -> list[int]:
        """Those that are open. Menus count too."""
        return [at for at, one in enumerate(self.elements) if one.role == "dialog" and one.state == "shown"]

    @cached_property
    def large_pictures(self) -> list[int]:
        shown = [at for at, one in enumerate(self.elements) if one.role == "picture" and one.state == "shown"]
        return [at for at in shown if self[at].width >= PICTURE_WIDTH and self[at].height >= PICTURE_HEIGHT]

    @cached_property
    def lists(self) -> list[list[int]]:
        """The rows of each list that shows anything."""
        found = []
        for children in list(self.children.values()):
            alike = defaultdict(list)
            for at in (at for at in children if self._text_counts[at]):
                one = self[at]
                alike[one.tag, "" if one.tag in ROWS else one.classes.partition(" ")[0]].append(at)
            found += [rows for (tag, _), rows in alike.items() if tag in ROWS or (rows[1:] and tag not in ("td", "th"))]
        return found

    def row_of(self, at: int) -> int | None:
        """The nearest row of several that an element is, or is in."""
        return next((one for one in self.outwards(at) if one in self._rows), None)

    def outwards(self, at: int) -> Iterator[int]:
        while at >= 0:
            yield at
            at = self[at].parent

    def within(self, at: int) -> range:
        """An element and all that it holds."""
        return range(at, self._ends[at])

    def texts_within(self, at: int) -> list[int]:
        return [one for one in self.within(at) if self[one].mark and self[one].state == "shown"]

    def is_code(self, at: int) -> bool:
        return any(self[one].role == "code" for one in self.outwards(at))

    def names_of(self, at: int) -> list[str]:
        """Its id and classes."""
        return [*filter(None, [self[at].id]), *self[at].classes.split()]

    def clues(self, at: int) -> tuple[str, ...]:
        """Its name, and the ids and classes of itself and of what holds it."""
        around = list(self.outwards(at))[:CLUE_DEPTH]
        return self[at].name, *(name for one in around for name in self.names_of(one))

    def label(self, at: int) -> str:
        """A bare tag says little, so it gets the nearest element around it that has a name."""
        one = self[at]
        named = next((self[other] for other in self.outwards(at) if self.names_of(other) or self[other].name), one)
        return one.label if named is one else f"{one.tag} in {named.label}"

    @cached_property
    def _rows(self) -> set[int]:
        return {at for rows in self.lists if rows[1:] for at in rows}

    @cached_property
    def _ends(self) -> list[int]:
        ends = list(range(1, len(self.elements) + 1))
        for at in reversed(range(1, len(ends))):
            ends[self[at].parent] = max(ends[self[at].parent], ends[at])
        return ends

    @cached_property
    def _text_counts(self) -> list[int]:
        counts = [int(bool(one.mark) and one.state == "shown") for one in self.elements]
        for at in reversed(range(1, len(counts))):
            counts[self[at].parent] += counts[at]
        return counts
