"""The rules for what a page no longer has. All of them only tell. No I/O."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from vagus.bus.topics.sentences import say
from vagus.plugins.check.browser_probe.comparing.comparison import Comparison, and_more
from vagus.plugins.check.browser_probe.comparing.page import ROWS, Page
from vagus.plugins.check.shared.files import kind_of
from vagus.plugins.check.shared.phrases import count_of, first_few
from vagus.plugins.check.shared.silent_faults import Fault

#: A list is emptied if this share of its texts is gone from the page. An empty one may have a row that says so.
EMPTIED = 0.8
#: A new control replaces one that is gone if they are within this many elements of one place.
NEAR = 3
#: An ornament has fewer than a chart.
LEAST_SHAPES = 3

_NUMBERS = re.compile(r"\d+")
_SHOWING = r"\$\{|\{\{|\{%|\{[\w.]+|textContent|\bif\b|filter|\?"


def dialog_shut(pair: Comparison) -> Iterator[Fault]:
    before, after = pair.before, pair.after
    if pair.given.has_steps and before.dialogs and not after.dialogs:
        at = before.dialogs[0]
        marks = {before[text].mark for text in before.texts_within(at)}
        if marks - after.shown_marks.keys() and len(after.texts) < len(before.texts):
            yield pair.fault(
                "dialog_shut",
                before[at].selector,
                say("page.dialog_shut", "{0} no longer opens", before.label(at)),
                before,
                at,
            )


def list_emptied(pair: Comparison) -> Iterator[Fault]:
    before, after = pair.before, pair.after
    lost = before.shown_marks - after.shown_marks
    fewer_texts = len(before.texts) - len(after.texts)
    if fewer_texts <= 0 and not lost:
        return
    emptied = []
    for rows in before.lists:
        container, place = before[rows[0]].parent, before.places[rows[0]]
        fewer_rows = len(before.at_place[place]) - len(after.at_place.get(place, ()))
        if container < 0 or fewer_rows < max(1, len(rows) - 1) or pair.flickers(before, rows[0]):
            continue
        marks = Counter(before[text].mark for row in rows for text in before.texts_within(row))
        stays = any(before.places[at] in after.at_place for at in list(before.outwards(container))[:NEAR])
        is_gone = (marks & lost).total() >= EMPTIED * marks.total() and fewer_texts >= marks.total() / 2 - 2
        is_explained = pair.is_explained(before, container) or pair.is_explained(before, rows[0])
        is_data = before[rows[0]].tag in ROWS or bool(rows[2:])
        if stays and is_gone and not is_explained and ((is_data and rows[1:]) or not pair.edits.took_markup_away):
            emptied.append((marks.total(), container, len(rows)))
    for _, at, count in sorted(emptied, reverse=True)[:1]:
        text = say("page.list_emptied", "{0} had {1}, and has none", before.label(at), count_of(count, "item"))
        yield pair.fault("list_emptied", before.label(at), text, before, at, pattern=_SHOWING)


def chart_emptied(pair: Comparison) -> Iterator[Fault]:
    """A `list_emptied` of bars or points."""
    before, after = pair.before, pair.after
    for at in (at for at in before.large_pictures if before[at].shapes >= LEAST_SHAPES):
        then, now = (
            [one for one in page.large_pictures if page.places[one] == before.places[at]] for page in (before, after)
        )
        is_empty = len(then) == len(now) and not after[now[then.index(at)]].shapes
        if is_empty and not (pair.edits.took_markup_away or pair.flickers(before, at)):
            text = say("page.chart_emptied", "{0} drew {1} shapes, and draws none", before.label(at), before[at].shapes)
            yield pair.fault("list_emptied", before.label(at), text, before, at, pattern=_SHOWING)
            return


def control_gone(pair: Comparison) -> Iterator[Fault]:
    """Only one whose words the source has. Any other is data, which come and go."""
    before, after = pair.before, pair.after
    then, now = _named(before), _named(after)
    # A link may have become a heading.
    moved = {name for _, name in now.keys() - then.keys()}
    new = [at for key, at in now.items() if key not in then]
    gone = [at for key, at in then.items() if not (key in now or key[1] in moved or pair.varies(before, at))]
    gone = [at for at in gone if not (_is_replaced(pair, at, gone, new) or _was_removed(pair, at))]
    lines = pair.given.search({_words_of(before[at].name) for at in gone}) if gone else []
    source = "\n".join(line.text for line in lines if kind_of(line.path) != "tooling")
    if gone := [at for at in gone if _is_a_literal(_words_of(before[at].name), source)]:
        named = first_few([before[at].label for at in gone])
        text = say("page.gone", "{0} are gone", named) if gone[1:] else say("page.gone", "{0} is gone", named)
        yield pair.fault("control_gone", before[gone[0]].label, text, before, gone[0], pattern=_SHOWING)


def _named(page: Page) -> dict[tuple[bool, str], int]:
    """Its controls and headings, by whether they are controls and by their names."""
    shown = [(at, one) for at, one in enumerate(page.elements) if one.name and one.state == "shown"]
    return {(one.is_control, _NUMBERS.sub("0", one.name)): at for at, one in shown}


def _is_replaced(pair: Comparison, at: int, gone: list[int], new: list[int]) -> bool:
    before, after = pair.before, pair.after
    new = [one for one in new if after[one].is_control == before[at].is_control]
    if len(new) >= sum(before[one].is_control == before[at].is_control for one in gone):
        return True
    around = [before.places[one] for one in before.outwards(at)]
    near = {*around[:NEAR], next(place for place in around if place in after.at_place)}
    return any(after.places[outer] in near for one in new for outer in list(after.outwards(one))[:NEAR])


def _was_removed(pair: Comparison, at: int) -> bool:
    """A translated label is not in the markup, but its element's id or class is, or those of what holds it."""
    before = pair.before
    around = list(before.outwards(at))[: NEAR if pair.edits.took_markup_away else 1]
    return pair.edits.took_away(_words_of(before[at].name)) or any(pair.is_explained(before, one) for one in around)


def _words_of(name: str) -> str:
    """The longest part of a name that has no number."""
    return max((part.strip(" ()[]:·+×") for part in _NUMBERS.split(name)), key=len)


def _is_a_literal(words: str, source: str) -> bool:
    return len(words) > 1 and bool(re.search(rf"""(?m)(?:^|["'`>}}])\W*{re.escape(words)}\W*(?:$|["'`<{{$])""", source))


def blank_values(pair: Comparison) -> Iterator[Fault]:
    """A template shows nothing for a name that it does not know, and leaves out what hangs on it."""
    before, after = pair.before, pair.after
    lost = before.shown_marks - after.shown_marks
    then, now = _texts_by_kind(before), _texts_by_kind(after)
    for kind, texts in then.items():
        at, fewer = texts[0], len(texts) - len(now.get(kind, ()))
        # A stored text is garbage or odd, and to blank that mends the page.
        missed = sum(before[one].mark in lost and not before[one].text for one in texts)
        if fewer <= 0 or missed < fewer or pair.varies(before, at):
            continue
        if _blanks(after, kind) - _blanks(before, kind) >= fewer:
            text = say("page.blank", "{0}{1} had a text, and is blank", before.label(at), and_more(fewer))
        elif kind not in now and _has_left_its_rows(pair, texts):
            text = say("page.left_rows", "{0} is gone from {1}", before.label(at), count_of(len(texts), "row"))
        else:
            continue
        yield pair.fault("blank_values", before.label(at), text, before, at, pattern=_SHOWING)
        return


def _texts_by_kind(page: Page) -> dict[tuple[int, str], list[int]]:
    """By their place and first class."""
    found = defaultdict(list)
    for at in page.texts:
        found[page.places[at], page[at].classes.partition(" ")[0]].append(at)
    return found


def _blanks(page: Page, kind: tuple[int, str]) -> int:
    alike = [at for at in page.at_place.get(kind[0], ()) if page[at].classes.partition(" ")[0] == kind[1]]
    shown = [at for at in alike if page[at].state != "hidden" and page[at].tag not in ("input", "textarea")]
    return sum(not any(page[inner].mark or page[inner].role == "picture" for inner in page.within(at)) for at in shown)


def _has_left_its_rows(pair: Comparison, texts: list[int]) -> bool:
    """The rows are all still there, and nothing has taken the texts' place."""
    before, after = pair.before, pair.after
    row = before.row_of(before[texts[0]].parent)
    if row is None or not texts[1:] or pair.edits.took_markup_away or pair.is_explained(before, texts[0]):
        return False
    then, now = (page.at_place.get(before.places[row], []) for page in (before, after))
    fewer_texts = sum(len(before.texts_within(at)) for at in then) - sum(len(after.texts_within(at)) for at in now)
    return len(then) == len(now) and fewer_texts >= len(texts)
