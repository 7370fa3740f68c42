"""Journeys from what people did in pages that have the page script. What they typed is never known here."""

from collections.abc import Sequence

from cachetools import FIFOCache

from vagus.bus.topics.browser import Action, Behavior, PageError
from vagus.plugins.check.browser_probe.journeys import Journey, Origin
from vagus.plugins.check.browser_probe.site_map import MOST_OF_A_PERSONS
from vagus.plugins.check.shared.fingerprints import shape_of
from vagus.plugins.check.shared.guard.rules import Guard, Request
from vagus.plugins.check.shared.guard.urls import place_of, port_of

MOST_STEPS = 12
MOST_PAGES = 20
#: An error's last action, and the behavior that records the same click, are stamped within this long.
SAME_CLICK_MILLISECONDS = 1000


class Paths:
    """The steps taken in each page since it loaded."""

    def __init__(self) -> None:
        self._pages: FIFOCache[str, tuple[str, list[Action]]] = FIFOCache(MOST_PAGES)
        #: The first of each kind.
        self._errors: FIFOCache[str, PageError] = FIFOCache(MOST_OF_A_PERSONS)

    def loaded(self, page: str, url: str) -> None:
        self._pages.setdefault(page, (url, []))

    def add_error(self, error: PageError) -> None:
        if error.page and error.page.url.startswith("http"):
            self._errors.setdefault(shape_of(error.message), error)

    def add(self, behavior: Behavior) -> None:
        if behavior.page and behavior.page.url and behavior.key and behavior.type not in ("scroll", "hover"):
            self.loaded(behavior.page.id, behavior.page.url)
            type_ = "edit" if behavior.type == "edit" else "click"
            step = Action(type_, behavior.selector, behavior.tag, behavior.name, behavior.timestamp, behavior.key)
            steps = self._pages[behavior.page.id][1]
            if len(steps) < MOST_STEPS:
                steps.append(step)
                steps.sort(key=lambda one: one.timestamp)  # a click is reported only once its outcome is known

    def journeys(self, guard: Guard, server: str) -> list[Journey]:
        """The latest that there is room for, and those behind the latest errors."""
        taken = (_journey("person", url, steps, guard, server) for url, steps in self._pages.values() if steps)
        behind = (_journey("incident", *self._behind(error), guard, server) for error in self._errors.values())
        return [*list(filter(None, taken))[-MOST_OF_A_PERSONS:], *filter(None, behind)]

    def _behind(self, error: PageError) -> tuple[str, Sequence[Action]]:
        """The page and steps that led to an error: all since the page loaded, if known, or else its last few."""
        assert error.page
        last = next((one for one in reversed(error.actions) if error.trigger and one.key == error.trigger.key), None)
        if last is None:
            return error.page.url, ()
        start, steps = self._pages.get(error.page.id, ("", []))
        for count, step in enumerate(steps, 1):
            if step.key == last.key and abs(step.timestamp - last.timestamp) < SAME_CLICK_MILLISECONDS:
                return start, steps[:count]
        return error.page.url, error.actions[-MOST_STEPS:]


def is_unsafe_to_replay(guard: Guard, server: str, journey: Journey) -> bool:
    """A person may have loaded any URL, such as one that refunds an order and then says so."""
    return guard.against(Request(server + journey.place, kind="page", cause="replay")) is not None


def _journey(origin: Origin, url: str, steps: Sequence[Action], guard: Guard, server: str) -> Journey | None:
    if "[typed]" in url or port_of(url) != port_of(server):  # one server has several names
        return None
    timeless = tuple(Action(step.type, step.selector, step.tag, step.name, key=step.key) for step in steps)
    journey = Journey(place_of(url), origin, timeless)
    return None if is_unsafe_to_replay(guard, server, journey) else journey
