"""Which journeys an app should have, given what those that have run found on offer. No I/O."""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from vagus.bus.topics.browser import Action
from vagus.plugins.check.browser_probe.journeys import CUT_SHORT, Journey, Origin, Run
from vagus.plugins.check.browser_probe.visits import Control
from vagus.plugins.check.shared.guard.urls import family_of, shape_of

#: A change to a file that every page runs reruns them all, and that should still fit in a stop's budget or two.
MOST_PAGES = 40
MOST_JOURNEYS = 100
MOST_STEPS = 3
#: Of the pages or controls that a list repeats, this many are tried, unless they turn out to differ.
SAMPLES = 2
#: Up to this many siblings are all tried: they are more likely a menu than a list of data.
MENU_SIZE = 5
MOST_SIBLINGS = 12
MOST_TOUR_STEPS = 8


class Discovery:
    """Walks from the roots through what each journey offers. Journeys that exist are preferred to new ones."""

    def __init__(self, existing: Mapping[str, Journey], roots: Sequence[Journey]) -> None:
        self._existing = existing
        self.journeys: dict[str, Journey] = {}
        #: Some were left out for lack of room.
        self.is_full = False
        self._siblings: dict[object, list[Journey]] = defaultdict(list)
        self._pressed: Counter[object] = Counter()
        self._pages = 0
        order = itertools.count()
        queue = [(0, next(order), root) for root in roots]
        while queue:
            journey = heapq.heappop(queue)[2]
            if journey.id in self.journeys or not self._has_room(journey):
                continue
            journey = self.journeys[journey.id] = self._kept(journey)
            for child in self._after(journey):
                heapq.heappush(queue, (len(child.steps), next(order), child))

    def _kept(self, offered: Journey) -> Journey:
        journey = self._existing.get(offered.id, offered)
        journey.parent = offered.parent
        return journey

    def _has_room(self, journey: Journey) -> bool:
        self._pages += not journey.steps
        has_room = len(self.journeys) < MOST_JOURNEYS and (bool(journey.steps) or self._pages <= MOST_PAGES)
        self.is_full |= not has_room
        return has_room

    def _after(self, journey: Journey) -> Iterator[Journey]:
        if not journey.sound_runs:
            return
        yield from self._pages_after(journey)
        if journey.origin in ("entry", "link", "control") and len(journey.steps) < MOST_STEPS:
            for control in self._controls_after(journey):
                yield _child(journey, journey.place, "control", (*journey.steps, control.action))
        if not journey.steps and (tour := self._tour_of(journey)):
            yield tour

    def _pages_after(self, journey: Journey) -> Iterator[Journey]:
        places = dict.fromkeys(place for run in journey.sound_runs for place in run.offers.places)
        sizes = Counter(map(family_of, places))
        pages = [_child(journey, place, "link") for place in places]
        for page in sorted(pages, key=lambda one: one.id not in self._existing):
            family = family_of(page.place)
            siblings = self._siblings[page.signed_up, family]
            if any(sibling.id == page.id for sibling in siblings):
                continue
            is_data = "*" in shape_of(page.place) or sizes[family] > MENU_SIZE
            if not is_data or len(siblings) < SAMPLES or _all_differ(siblings):
                siblings.append(self._existing.get(page.id, page))
                yield page

    def _controls_after(self, journey: Journey) -> Iterator[Control]:
        controls = {control.action.key: control for run in journey.sound_runs for control in run.offers.controls}
        rows = Counter(control.row for control in controls.values())
        for control in self._revealed(journey, list(controls.values())):
            is_listed = control.row and rows[control.row] > MENU_SIZE
            # A page that sent the visit elsewhere, as to a sign-in form, has the controls of that other page.
            where = "" if control.shared and not journey.steps else family_of(journey.sound_runs[-1].place)
            is_chained = control.password and bool(journey.steps)
            same = journey.signed_up, where, control.row if is_listed else control.action.key, is_chained
            self._pressed[same] += 1
            if self._pressed[same] <= (SAMPLES if is_listed else 1) or self._is_other_page(journey, control):
                yield control

    def _is_other_page(self, journey: Journey, control: Control) -> bool:
        """Siblings that differ, such as two forms of settings, may each have their own Save."""
        siblings = self._siblings[journey.signed_up, family_of(journey.place)]
        is_own = not (journey.steps or control.shared or control.row) and journey.sound_runs[-1].place == journey.place
        return is_own and "*" not in shape_of(journey.place) and len({_looks(one) for one in siblings}) > 1

    def _revealed(self, journey: Journey, controls: list[Control]) -> list[Control]:
        """After a step, only what was not on offer before it."""
        parent = self.journeys.get(journey.parent or "")
        if not journey.steps or parent is None or not parent.sound_runs:
            return controls
        before, after = parent.sound_runs[-1], journey.sound_runs[-1]
        if after.place != before.place:  # that page has a journey of its own, but not with the name just registered
            pressed = [one for one in before.offers.controls if one.action.key == journey.steps[-1].key]
            return [control for control in controls if control.password and any(one.password for one in pressed)]
        offered = {control.action.key for control in before.offers.controls}
        labels = {(link.action.key, label) for link, label in before.offers.links}
        # A link that appeared, or whose label changed as a cart's does, leads to a state that a fresh load lacks.
        changed = [link for link, label in after.offers.links if (link.action.key, label) not in labels]
        return [control for control in controls if control.action.key not in offered] + changed[: SAMPLES + 1]

    def _tour_of(self, page: Journey) -> Journey | None:
        tour = _child(page, page.place, "tour")
        if tour.id in self._existing:
            return tour
        singles = [one for one in self._existing.values() if one.parent == page.id and one.origin == "control"]
        # Made only as the page is first explored, since a tour that came later would have no earlier run.
        if any(one.last is None or one.revision != page.first_revision for one in singles):
            return None
        staying = [one.steps[0] for one in singles if one.good and _stays_on(page, one.good)]
        tour.steps = tuple(staying[:MOST_TOUR_STEPS])
        return tour if len(tour.steps) > 1 else None


def _child(parent: Journey, place: str, origin: Origin, steps: tuple[Action, ...] = ()) -> Journey:
    return Journey(place, origin, steps, parent.signed_up, parent.id)


def _looks(page: Journey) -> object:
    run = page.good or Run()
    return run.outline, frozenset(one.file for one in run.coverage if any(one.ran))


def _all_differ(siblings: Sequence[Journey]) -> bool:
    if len(siblings) >= MOST_SIBLINGS or not all(page.last for page in siblings):
        return False
    return len({_looks(page) for page in siblings}) == len(siblings)


def _stays_on(page: Journey, run: Run) -> bool:
    return run.responded and run.place == page.runs[-1].place and not run.is_limited_by(*CUT_SHORT)
