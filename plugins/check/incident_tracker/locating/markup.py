"""Finds where an element is probably written, by its id, its text or its URL. A tie gives no answer."""

import re
import time
from collections.abc import Iterator, Sequence

from vagus import Value
from vagus.bus.topics.incidents import Location
from vagus.plugins.check.incident_tracker.locating.locator import Traced, spot_at
from vagus.plugins.check.incident_tracker.locating.sources import Sources
from vagus.plugins.toolkit.source.files import decode_source, read_bytes

#: A search of a very large project ends here, with no answer.
TIME_LIMIT_SECONDS = 1.0
#: Larger files are bundles or data.
MAX_FILE_BYTES = 256 * 1024
#: An element's attributes and text follow its opening tag within this many lines.
ELEMENT_LINES = 8

_MARKUP = re.compile(
    r"\.(?:[cm]?[jt]sx?|html?|vue|svelte|astro|mdx|ejs|hbs|njk|twig|jinja2?|j2|erb|php|liquid|pug|razor|cshtml)\Z", re.I
)
_NOT_THE_APP = re.compile(r"(?:^|/)(?:tests?|__tests__|e2e|cypress|dist|build)/|\.(?:test|spec|stories|cy|min)\.")
_UNRESOLVED_COMPONENT = re.compile(r"Failed to resolve component: ([\w-]+)")
_ID_SELECTOR = re.compile(r"#([\w-]+)")


class Clue(Value):
    """Text that the source must hold, a pattern for the line that it is on, and how much that proves."""

    text: str
    pattern: str
    weight: int


def control_clues(selector: str, element_id: str | None, test_id: str | None, name: str | None) -> list[Clue]:
    """What to look for in order to find a control."""
    by_selector = _ID_SELECTOR.fullmatch(selector)
    attributes = (("id", element_id or (by_selector[1] if by_selector else None)), ("data-test(?:-?id)?", test_id))
    clues = [
        Clue(value, rf"""(?<![\w-]){attribute}\s*=\s*\{{?["'`]?{re.escape(value)}["'`\s>]""", 4)
        for attribute, value in attributes
        if value
    ]
    if name := (name or "").strip():
        clues.append(Clue(name, rf"(?:^|>)\s*+{re.escape(name)}\s*+(?:<|$)", 2))
        clues.append(Clue(name, rf"""(?:label|title|value|text)\w*+\s*[=:]\s*["'`]{re.escape(name)}["'`]""", 1))
    return clues


def resource_clues(url: str) -> list[Clue]:
    """What to look for in order to find the element that loads ``url``."""
    path = url.lstrip("/")
    return [Clue(path, rf"""["'`=(][./]*+{re.escape(path)}["'`?#)\s>]""", 1)] if path else []


def component_clues(message: str) -> list[Clue]:
    """What to look for in order to find the tag of a component that Vue could not resolve."""
    found = _UNRESOLVED_COMPONENT.search(message)
    return [Clue(f"<{found[1]}", rf"<{found[1]}(?![\w-])", 1)] if found else []


def confirms(lines: Sequence[str], line: int, clues: Sequence[Clue]) -> bool:
    """Whether the element that starts at ``line`` has one of the clues."""
    return any(re.search(clue.pattern, text) for text in lines[line - 1 : line + ELEMENT_LINES] for clue in clues)


class MarkupSearch:
    """Searches the project's markup. It keeps what it read, so make a new one for each batch of reports."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._texts: dict[str, str] | None = None
        self._deadline = 0.0

    def find(self, clues: Sequence[Clue]) -> Traced:
        """The one line that fits the clues best."""
        scores: dict[tuple[str, int], int] = {}
        for path, text in self._read().items() if clues else ():
            if time.monotonic() > self._deadline:
                return Traced()
            hits = [(line, clue.weight) for clue in clues if clue.text in text for line in _lines_of(clue, text)]
            for line, weight in hits[:100]:
                beside = sum(other for near, other in hits if other < weight and 0 <= near - line <= ELEMENT_LINES)
                scores[path, line] = max(scores.get((path, line), 0), 2 * weight + min(beside, 1))
        top = max(scores.values(), default=0)
        best = [place for place, score in scores.items() if score == top]
        if len(best) != 1 or (file := self._sources.read(best[0][0])) is None:
            return Traced()
        return Traced((), spot_at(file, Location(*best[0], likely=True)), (file,))

    def _read(self) -> dict[str, str]:
        if self._texts is None:
            paths = [path for path in self._sources.paths() if _MARKUP.search(path) and not _NOT_THE_APP.search(path)]
            self._texts, self._deadline = {}, time.monotonic() + TIME_LIMIT_SECONDS
            for path in paths:
                if time.monotonic() > self._deadline:
                    break
                data = read_bytes(self._sources.root / path, MAX_FILE_BYTES) if self._sources.inside(path) else None
                if data and len(data) < MAX_FILE_BYTES:
                    self._texts[path] = decode_source(data) or ""
        return self._texts


def _lines_of(clue: Clue, text: str) -> Iterator[int]:
    for number, line in enumerate(text.split("\n"), 1):
        if clue.text in line and re.search(clue.pattern, line):
            yield number
