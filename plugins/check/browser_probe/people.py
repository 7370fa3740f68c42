"""Journeys from what people did in pages that have the page script. What they typed is never known here."""

from collections.abc import Sequence

from vagus.bus.topics.browser import Action, Behavior
from vagus.bus.topics.incidents import IncidentDetail
from vagus.plugins.check.browser_probe.book import MOST_OF_A_PERSONS
from vagus.plugins.check.browser_probe.journeys import Journey, Origin
from vagus.plugins.check.shared.guard.rules import Guard, Request
from vagus.plugins.check.shared.guard.urls import place_of, port_of

MOST_STEPS = 12
MOST_PAGES = 20


class Paths:
    """The steps taken in each page since it loaded."""

    def __init__(self) -> None:
        self._pages: dict[str, tuple[str, list[Action]]] = {}

    def loaded(self, page: str, url: str) -> None:
        self._pages.setdefault(page, (url, []))
        if len(self._pages) > MOST_PAGES:
            del self._pages[next(iter(self._pages))]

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
        """The latest that the book has room for."""
        found = (_journey("person", url, steps, guard, server) for url, steps in self._pages.values() if steps)
        return [journey for journey in found if journey][-MOST_OF_A_PERSONS:]

    def behind(self, detail: IncidentDetail, guard: Guard, server: str) -> Journey | None:
        """The steps that led to an incident: all since the page loaded, if they are known, or else its last few."""
        url, last = detail.incident.url or "", detail.incident.action
        if not url.startswith("http"):
            return None
        for start, steps in reversed(self._pages.values()) if last else ():
            times = [step.timestamp for step in steps if last and step.key == last.key]
            if times and last and min(abs(time - last.timestamp) for time in times) < 1000:
                taken = [one for one in steps if one.timestamp <= times[-1]]
                return _journey("incident", start, taken, guard, server)
        return _journey("incident", url, detail.actions if last else (), guard, server)


def is_same_app(url: str, server: str) -> bool:
    """By the port, since one server has several names."""
    return port_of(url) == port_of(server)


def is_unsafe_to_replay(guard: Guard, server: str, journey: Journey) -> bool:
    """A person may have loaded any URL, such as one that refunds an order and then says so."""
    return guard.against(Request(server + journey.place, kind="page", cause="replay")) is not None


def _journey(origin: Origin, url: str, steps: Sequence[Action], guard: Guard, server: str) -> Journey | None:
    if "[typed]" in url or not is_same_app(url, server):
        return None
    timeless = tuple(Action(step.type, step.selector, step.tag, step.name, key=step.key) for step in steps)
    journey = Journey(place_of(url), origin, timeless)
    return None if is_unsafe_to_replay(guard, server, journey) else journey
