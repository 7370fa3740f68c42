"""Applies the rules to two snapshots. No I/O."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from vagus.plugins.check.browser_probe.comparing import content_rules, layout_rules, resource_rules, text_rules
from vagus.plugins.check.browser_probe.comparing.comparison import Circumstances, Comparison
from vagus.plugins.check.browser_probe.comparing.page import Page
from vagus.plugins.check.browser_probe.comparing.snapshots import Layout, Snapshot
from vagus.plugins.check.shared.silent_faults import Fault

Rule = Callable[[Comparison], Iterable[Fault]]

#: A new page is held to these, which need no earlier snapshot of the same page.
FOR_A_NEW_PAGE: Sequence[Rule] = (text_rules.raw_key, text_rules.garbage_text)
#: On a page with no earlier snapshot, these only tell.
ALSO_WITHOUT_A_BEFORE: Sequence[Rule] = (layout_rules.sideways_scroll, text_rules.odd_text)
#: The likeliest cause comes first, and what may follow from it later.
FOR_ANY_PAGE: Sequence[Rule] = (
    resource_rules.fields_still_read,
    layout_rules.covered_controls,
    *FOR_A_NEW_PAGE,
    layout_rules.invisible_text,
    *ALSO_WITHOUT_A_BEFORE,
    resource_rules.styles_lost,
    resource_rules.variable_undefined,
)
#: These go by what is missing, so they need all of the page, and the same data.
FOR_A_WHOLE_PAGE: Sequence[Rule] = (
    content_rules.dialog_shut,
    layout_rules.collapsed,
    content_rules.list_emptied,
    content_rules.chart_emptied,
    content_rules.control_gone,
    content_rules.blank_values,
)
#: One of these takes with it what the later ones look for.
_SWEEPING = ("dialog_shut", "collapsed", "list_emptied")


def faults_between(earlier: Snapshot, later: Snapshot, given: Circumstances, muted: Collection[str]) -> list[Fault]:
    """Of one rule's faults at both widths, only those at the first are given."""
    found: list[Fault] = []
    for pair in _pairs(earlier, later, given):
        known = {(one.rule, one.holds) for one in found}
        own = [fault for rule in FOR_ANY_PAGE for fault in rule(pair)]
        found += [one for one in (*own, *_what_is_missing(pair)) if (one.rule, one.holds) not in known]
    return [fault for fault in found if fault.rule not in muted]


def faults_of_a_new_page(
    related: Snapshot, later: Snapshot, given: Circumstances, muted: Collection[str]
) -> list[Fault]:
    """`related` is of the page that it was reached from, whose faults it may share."""
    found: dict[str, Fault] = {}
    for pair in _pairs(related if related.layouts else _blank(later), later, given):
        told = [replace(fault, holds=False) for rule in ALSO_WITHOUT_A_BEFORE for fault in rule(pair)]
        for fault in (*(fault for rule in FOR_A_NEW_PAGE for fault in rule(pair)), *told):
            found.setdefault(fault.rule, fault)
    return [fault for fault in found.values() if fault.rule not in muted]


def _what_is_missing(pair: Comparison) -> Iterator[Fault]:
    if pair.given.has_other_data or pair.given.is_waiting or pair.after.layout.is_cut:
        return
    yield from resource_rules.request_gone(pair)
    for rule in FOR_A_WHOLE_PAGE:
        faults = list(rule(pair))
        yield from faults
        if any(fault.rule in _SWEEPING for fault in faults):
            return


def _pairs(earlier: Snapshot, later: Snapshot, given: Circumstances) -> Iterator[Comparison]:
    for after in later.layouts:
        for before in (one for one in earlier.layouts if one.width == after.width):
            yield Comparison(earlier, later, Page(before), Page(after), given)


def _blank(snapshot: Snapshot) -> Snapshot:
    return Snapshot(tuple(Layout(one.width) for one in snapshot.layouts))
