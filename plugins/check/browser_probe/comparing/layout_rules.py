"""The rules for what is on the page, but cannot be seen or used. No I/O."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from vagus.bus.topics.sentences import say
from vagus.plugins.check.browser_probe.comparing.comparison import Comparison, and_more
from vagus.plugins.check.browser_probe.comparing.page import Page
from vagus.plugins.check.browser_probe.comparing.snapshots import REACHED, TAKES_NO_CLICKS, TRANSPARENT, UNTESTED
from vagus.plugins.check.shared.silent_faults import Fault
from vagus.text import cut

READABLE, INVISIBLE = 2.0, 1.25
#: One pixel may come of rounding. Any more bring a scroll bar.
LEAST_OVERFLOW = 2
#: A page that already scrolled sideways must get this much wider for that to be told.
MUCH_WIDER = 200
#: A picture or chart has no room in fewer pixels.
COLLAPSED = 12

_COLOR = r"color|background|\b(?:bg|text)-|#[0-9a-fA-F]{3}"
_WIDTH = r"width|\bw-|nowrap|overflow|grid-|flex|margin|stylesheet|\d{3,}px|\dvw"
_COVERING = r"opacity|display|position|inset|z-|pointer-events|hidden"
_SIZE = r"height|\bh-|overflow|display|hidden|visibility|opacity|position|transform"
#: A text that shows on hover, as a spoiler does, or that stands in for one that is still loading.
_HIDDEN_ON_PURPOSE = re.compile(
    r"(?i):(?:hover|focus)(?![\w-]*:)|(?:hover|focus):text-|spoiler|redact|skeleton|reveal|mask|secret|watermark"
)
_SCROLLS_ON_PURPOSE = re.compile(r"overflow-?[xX]['\"]?\s*:\s*['\"]?(?:auto|scroll)|overflow-x-(?:auto|scroll)")


def sideways_scroll(pair: Comparison) -> Iterator[Fault]:
    after, was, now = pair.after, pair.before.layout.overflow, pair.after.layout.overflow
    is_new = was < LEAST_OVERFLOW <= now - was
    if not (is_new or now - was >= MUCH_WIDER) or not pair.edits.code.changes or pair.given.noise.overflow_varies:
        return
    out = [at for at, one in enumerate(after.elements) if one.sticks_out and one.state != "hidden"]
    # What makes a page too wide is the innermost of its widest elements. Those around it may only have grown with it.
    at = max(out, key=lambda at: (after[at].width, at), default=0)
    outermost = [one for one in out if not after[after[one].parent].sticks_out] or [0]
    texts = [text for one in outermost for text in after.texts_within(one)]
    culprit = say("page.widest", ": {0} is {1} px wide", after.label(at), after[at].width) if out else ""
    how = say("page.cut_off", "is cut off") if after.layout.hides_overflow else say("page.scrolls", "scrolls")
    earlier = "" if is_new else say("page.overflow_before", ", and did by {0}", was)
    text = say("page.sideways", "the page {0} sideways by {1} px{2}{3}", how, now, earlier, culprit)
    has_new_data = any(map(pair.is_other_data, texts)) or _has_more_rows(pair, outermost)
    is_the_datas = has_new_data or pair.given.has_other_data or pair.shows_much_more
    holds = is_new and not (is_the_datas or _made_main_scroll(pair))
    fault = pair.fault("sideways_scroll", after[at].selector, text, after, at, holds=holds, pattern=_WIDTH)
    # Utility classes are on many changed lines, so those that the page did not have say most.
    classes = [name for one in after.outwards(at) for name in after[one].classes.split()]
    new = [name for name in classes if name not in pair.before.classes]
    names = after.names_of(next(one for one in after.outwards(at) if one in outermost or not one))
    yield replace(fault, clues=(*new, *fault.clues), names=tuple(names))


def _made_main_scroll(pair: Comparison) -> bool:
    if not pair.before.layout.main_is_a_scroller:
        return pair.after.layout.main_is_a_scroller
    mains = [at for at, one in enumerate(pair.after.elements) if one.role == "main"]
    names = {"main", *(name for at in mains for name in pair.after.names_of(at))}
    lines = (line for line in pair.edits.added if _SCROLLS_ON_PURPOSE.search(line.text))
    return any(name in line.text or name in line.selectors for line in lines for name in names)


def _has_more_rows(pair: Comparison, wide: list[int]) -> bool:
    """More items side by side, though the changes wrote no markup."""
    before, after = pair.before, pair.after
    places = {after.places[row] for at in wide if (row := after.row_of(at)) is not None} & before.at_place.keys()
    has_more = any(len(after.at_place[place]) > len(before.at_place[place]) for place in places)
    return has_more and not pair.edits.code.wrote("<")


def invisible_text(pair: Comparison) -> Iterator[Fault]:
    before, after = pair.before, pair.after
    faint = [at for at in after.texts if after[at].contrast and after[at].contrast < INVISIBLE]
    worst: dict[int, float] = {}
    for one in (before[at] for at in before.texts if faint and before[at].contrast):
        worst[one.mark] = min(one.contrast, worst.get(one.mark, one.contrast))
    fallen = [at for at in faint if worst.get(after[at].mark, 0) >= READABLE and not pair.varies(after, at)]
    if not fallen:
        return
    at = fallen[0]
    written = [line.text for line in pair.edits.added if any(name in line.text for name in after.names_of(at))]
    may_be_meant = any(map(_HIDDEN_ON_PURPOSE.search, [*after.names_of(at), *written]))
    contrast = say(
        "page.contrast",
        "its contrast fell from {0} to {1}",
        f"{worst[after[at].mark]:.1f}",
        f"{max(after[at].contrast, 1):.1f}",
    )
    what = say(
        "page.text_in", 'the text "{0}" in {1}{2}', cut(after[at].text, 40), after[at].selector, and_more(len(fallen))
    )
    text = say("page.invisible", "{0} cannot be seen: {1}", what, contrast)
    holds = after[at].contrast != TRANSPARENT and not may_be_meant
    yield pair.fault("invisible_text", after[at].selector, text, after, at, holds=holds, pattern=_COLOR)


def covered_controls(pair: Comparison) -> Iterator[Fault]:
    """Both `invisible_cover` and `control_covered`."""
    before, after = pair.before, pair.after
    if len(after.dialogs) > len(before.dialogs) or pair.given.is_waiting:
        return
    tested = [one for one in before.elements if one.cover != UNTESTED]
    reached = {one.label for one in tested} - {one.label for one in tested if one.cover != REACHED}
    by_cover = defaultdict(list)
    for at, one in enumerate(after.elements):
        if one.cover not in (UNTESTED, REACHED) and one.label in reached and not _is_a_stand_in(after, one.cover):
            by_cover[one.cover].append(at)
    for cover, controls in sorted(by_cover.items(), key=lambda pair: -len(pair[1]))[:1]:
        at = controls[0]
        lost = say("page.unreachable", "a click no longer reaches {0}{1}", after[at].label, and_more(len(controls)))
        if cover == TAKES_NO_CLICKS:
            yield pair.fault(
                "control_covered",
                after[at].label,
                say("page.no_pointer_events", "{0}, as it takes no pointer events", lost),
                after,
                at,
            )
        elif cover in after.layout.invisible and _is_only_in_the_way(pair, cover, at):
            text = say("page.invisible_cover", "{0}, as the invisible {1} covers it", lost, after[cover].selector)
            yield pair.fault(
                "invisible_cover", after[cover].selector, text, after, cover, holds=True, pattern=_COVERING
            )
        else:
            text = say("page.covered", "{0}, as {1} covers it", lost, after.label(cover))
            yield pair.fault("control_covered", after[cover].selector, text, after, cover, pattern=_COVERING)


def _is_a_stand_in(page: Page, cover: int) -> bool:
    """A transparent field lies over a button that only looks like one, as for choosing a file."""
    return cover >= 0 and page[cover].state == "hidden" and page[cover].role == "field"


def _is_only_in_the_way(pair: Comparison, cover: int, control: int) -> bool:
    """A control may be stretched over its card, and a pop-up may have a backdrop that closes it."""
    before, after = pair.before, pair.after
    if any(after[at].is_control or after[at].tag == "label" for at in after.outwards(cover)):
        return False
    if cover in after.outwards(control):
        return False
    reachable = {one.label for one in after.elements if one.cover == REACHED}
    if pair.given.has_steps:
        return not reachable
    has_new_text = any(after[at].mark not in before.shown_marks and not pair.varies(after, at) for at in after.texts)
    is_new = reachable - {one.label for one in before.elements if one.state == "shown"}
    return not (has_new_text and is_new)


def collapsed(pair: Comparison) -> Iterator[Fault]:
    """What the page still holds, and no longer shows."""
    after = pair.after
    lost = pair.before.shown_marks - after.shown_marks
    unseen = [at for at, one in enumerate(after.elements) if one.mark in lost and one.state != "shown"]
    # Such a text is no loss if a copy of it was out of sight before, as in a menu for phones.
    lost_from_sight = _unseen_marks(after) - _unseen_marks(pair.before)
    holders = Counter(_outermost_unseen(after, at) for at in unseen if after[at].mark in lost_from_sight)
    for at, count in holders.most_common(1):
        one = after[at]
        is_for_screen_readers = (one.width, one.height) == (1, 1)
        is_folded = any(after[outer].tag == "details" or after[outer].role == "dialog" for outer in after.outwards(at))
        if not (one.name or is_for_screen_readers or is_folded or pair.varies(after, at)):
            how = (
                say("page.hidden", "is hidden")
                if one.state == "hidden"
                else say("page.out_of_sight", "is out of sight, at {0} by {1} px", one.width, one.height)
            )
            first = next(after[inner].text for inner in after.within(at) if inner in unseen)
            text = say(
                "page.text_collapsed",
                '{0} {1}, with the text "{2}"{3}',
                after.label(at),
                how,
                cut(first, 40),
                and_more(count),
            )
            yield pair.fault("collapsed", one.selector, text, after, at, pattern=_SIZE)
    yield from _collapsed_pictures(pair)


def _unseen_marks(page: Page) -> Counter[int]:
    return Counter(one.mark for one in page.elements if one.mark and one.state != "shown")


def _outermost_unseen(page: Page, at: int) -> int:
    return [
        one for one in page.outwards(at) if (page[one].state != "shown" and not page.texts_within(one)) or one == at
    ][-1]


def _collapsed_pictures(pair: Comparison) -> Iterator[Fault]:
    before, after = pair.before, pair.after
    then, now = before.large_pictures, after.large_pictures
    still = Counter(after.places[at] for at in now)
    had = Counter(before.places[at] for at in then)
    for at in (at for at in then if len(now) < len(then) and still[before.places[at]] < had[before.places[at]]):
        # A chart that has no room may not be drawn at all, so this goes by what is left around it.
        places = (before.places[outer] for outer in before.outwards(at))
        left = next((after.at_place[place] for place in places if place in after.at_place), [])
        small = [one for one in left if min(after[one].width, after[one].height) < COLLAPSED]
        if small and not (pair.flickers(before, at) or pair.edits.took_markup_away):
            text = say(
                "page.collapsed",
                "{0} was {1} by {2} px, and has collapsed",
                before.label(at),
                before[at].width,
                before[at].height,
            )
            fault = pair.fault("collapsed", before[at].selector, text, before, at, pattern=_SIZE)
            yield replace(fault, clues=(*fault.clues, *after.clues(small[0])))
            return
