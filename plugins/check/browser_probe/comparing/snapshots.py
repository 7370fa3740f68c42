"""What a visit keeps of a page: its elements at two widths, its styles, and its requests. No I/O."""

import re
import zlib
from functools import lru_cache
from typing import Literal

import msgspec
from msgspec.structs import replace

from vagus import Value
from vagus.text import mask_secrets

DESKTOP, PHONE = 1280, 390
HEIGHTS = {DESKTOP: 720, PHONE: 844}
#: Values of `Element.cover`.
UNTESTED, TAKES_NO_CLICKS, REACHED = -1, -2, -3
#: A value of `Element.contrast`.
TRANSPARENT = -1
LONGEST_NAME = 80

#: What a program writes for a value that it does not have, and nobody means to show.
GARBAGE = re.compile(
    r"(?<![A-Za-z_/.'\"`‘“-])(?:undefined|NaN|Invalid [Dd]ate)(?![A-Za-z_'\"`’”])"
    r"|\[object [A-Z]\w*\]|\{\{ ?[\w.$]+ ?\}\}"
)
#: Most often a mistake too, but a page may well mean it.
ODD_TEXT = re.compile(
    r"(?<![\w/.'\"`-])(?:null|None|Infinity)(?![\w'\"`-])|</?(?:a|b|br|div|em|i|li|p|span|strong|svg|td)\b[^<>]*>"
    r"|&(?:amp|lt|gt|quot|nbsp|#x?\w{2,4});|\$\{[\w.]+\}|%\(\w+\)s|(?<!\{)\{\w+\}|\{%.*?%\}|<[\w.]+ object at 0x|\) => "
    r"|\bfunction ?\w*\(.*\) ?\{|<(?:bound method|QuerySet|function) |\w object \(\d+\)|\{[\"']\w+[\"']: "
)
#: A page may show a key of its own, which has no prefix that marks it as one.
_TOKEN = re.compile(r"\b(?=[A-Za-z]*\d)[A-Za-z0-9]{20,}")
_DIGITS = re.compile(r"\d+")


class Element(msgspec.Struct, array_like=True, gc=False):
    #: Its parent's place in the list.
    parent: int
    tag: str
    id: str = ""
    classes: str = ""
    role: Literal["", "heading", "button", "link", "field", "dialog", "main", "picture", "code"] = ""
    #: For a heading or a control.
    name: str = ""
    #: Its own, without its children's. A stored one has only the words that are garbage or odd.
    text: str = ""
    #: `clipped`: it is laid out, but has no room, or lies outside what can be seen.
    state: Literal["shown", "clipped", "hidden"] = "shown"
    width: int = 0
    height: int = 0
    #: Of its text. 0 if that is not known, as over an image.
    contrast: float = 0
    #: For a control: the place of the element that a click on it would hit instead.
    cover: int = UNTESTED
    #: It reaches past the window's right edge, and is in no scroller but the page's own.
    sticks_out: bool = False
    #: For an ``svg``: how many it draws.
    shapes: int = 0
    #: As `mark_of` gives it for its text; 0 if it has none.
    mark: int = 0

    @property
    def is_control(self) -> bool:
        return self.role in ("button", "link", "field")

    @property
    def label(self) -> str:
        """Such as ``button "Save"`` or ``div.toolbar``."""
        if self.name:
            return f'{self.role} "{self.name[:50]}"'
        return self.selector

    @property
    def selector(self) -> str:
        return self.tag + (f"#{self.id}" if self.id else "".join(f".{name}" for name in self.classes.split()[:2]))[:60]


class Layout(Value):
    """The page at one width."""

    width: int
    #: Each comes after its parent.
    elements: list[Element] = []
    #: By how many pixels the page, or its ``main``, scrolls sideways. If it hides its overflow, so much is cut off.
    overflow: int = 0
    hides_overflow: bool = False
    #: Its ``main`` would scroll, if it held more than fits.
    main_is_a_scroller: bool = False
    #: The places of those covers that a person cannot see.
    invisible: frozenset[int] = frozenset()
    #: It had more elements than these.
    is_cut: bool = False


class Styles(Value):
    #: The page's classes that some rule names.
    styled: frozenset[str] = frozenset()
    undefined_variables: frozenset[str] = frozenset()
    #: Of the rules that may apply.
    digest: int = 0


class Snapshot(Value):
    layouts: tuple[Layout, ...] = ()
    styles: Styles = Styles()
    #: The page's requests for data, such as ``GET /books?page=0``, with the fields of each reply.
    requests: dict[str, frozenset[str]] = {}


def mark_of(text: str) -> int:
    """Stands for a text, whatever its numbers are."""
    return zlib.crc32(_DIGITS.sub("0", text).encode(errors="replace")) or 1


def digest_of(layout: Layout, styles: Styles) -> int:
    """The same for a page that looks the same. Ids are left out, since many are generated."""
    seen = [(one.tag, one.classes, one.state, one.width, one.height, one.contrast, one.mark) for one in layout.elements]
    return zlib.crc32(msgspec.msgpack.encode((seen, styles.digest)))


def without_tokens(text: str) -> str:
    return _TOKEN.sub("[redacted]", text)


def without_values(snapshot: Snapshot) -> Snapshot:
    """As it is stored."""
    layouts = [replace(one, elements=list(map(_without_values, one.elements))) for one in snapshot.layouts]
    return replace(snapshot, layouts=tuple(layouts))


def _without_values(element: Element) -> Element:
    if not (element.text or element.name or element.id):
        return element
    return replace(element, id=_masked(element.id), name=_masked(element.name), text=_faulty_words(element.text))


@lru_cache(maxsize=8192)  # each width, and each visit, has the same again
def _masked(text: str) -> str:
    return without_tokens(mask_secrets(text))[:LONGEST_NAME]


@lru_cache(maxsize=8192)
def _faulty_words(text: str) -> str:
    return _masked(" ".join([*GARBAGE.findall(text), *ODD_TEXT.findall(text)]))
