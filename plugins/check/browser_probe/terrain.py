"""An app as it is known in one listing: its journeys by page, and a journey for any page of its source. No I/O."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from vagus.bus.topics.changes import Change
from vagus.bus.topics.routes import Endpoint
from vagus.bus.topics.sentences import Wording, say
from vagus.plugins.check.browser_probe.journeys import Journey
from vagus.plugins.check.browser_probe.pages import Pages, is_for_strangers, place_for
from vagus.plugins.check.browser_probe.site_map import SiteMap
from vagus.plugins.check.browser_probe.words import words_of
from vagus.plugins.check.shared.guard.rules import Guard, Request
from vagus.plugins.check.shared.guard.urls import segments_of


@dataclass
class Terrain:
    site: SiteMap
    pages: Pages
    guard: Guard
    origin: str
    #: The ids of the journeys that could not be made on this code.
    obstructed: Collection[str] = ()
    #: A person has left the check a session.
    has_a_login: bool = False
    now: float = 0
    #: As in `CheckOptions`.
    stands_alone: bool = False
    _children: dict[str | None, list[Journey]] = field(default_factory=lambda: defaultdict(list))
    _by_route: dict[str, list[Journey]] = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self) -> None:
        for journey in self.site.journeys.values():
            if journey.steps:
                self._children[journey.parent].append(journey)
            elif not (journey.is_a_persons or journey.signed_out):
                self._by_route[self.pages.route_of(journey.place)].append(journey)

    @property
    def entries(self) -> list[Journey]:
        return [one for one in self.site.journeys.values() if one.origin == "entry"]

    @property
    def known_pages(self) -> list[Journey]:
        return [one for alike in self._by_route.values() for one in alike]

    def journeys_of(self, ids: Iterable[str]) -> list[Journey]:
        """Those that are still on offer."""
        return [self.site.journeys[id_] for id_ in ids if id_ in self.site.journeys]

    def has_tried(self, journey: Journey, change: Change) -> bool:
        run = journey.last
        has_run_it = run is not None and journey.revision >= change.revision and change.path not in run.stale
        return (has_run_it and not journey.is_outdated) or journey.id in self.obstructed

    def can_try(self, journey: Journey, change: Change) -> bool:
        return not (self.has_tried(journey, change) or self.site.is_cut_off(journey))

    def untried(self, ids: Iterable[str], change: Change) -> list[Journey]:
        return [one for one in self.journeys_of(ids) if self.can_try(one, change)]

    def page_of(self, journey: Journey) -> Journey:
        parent = self.parent_of(journey)
        return self.page_of(parent) if parent else journey

    def parent_of(self, journey: Journey) -> Journey | None:
        """The journey with one step less."""
        return self.site.journeys.get(journey.parent or "") if journey.steps else None

    def below(self, journey: Journey) -> Iterator[Journey]:
        """Those that go on from it, the shortest first."""
        waiting = [journey]
        for one in waiting:
            waiting += self._children[one.id]
            yield from self._children[one.id]

    def has_shown(self, endpoint: Endpoint) -> bool:
        """Whether a link has led to it as to a page. The source may not say that it is one."""
        return any(one.origin != "route" and one.good for one in self._by_route[endpoint.path])

    def journey_to(self, endpoint: Endpoint, *, adds: bool = True) -> Journey | None:
        """None if it is no page, its parameters are not known, or nothing shows that it only reads."""
        if not self.pages.is_a_page(endpoint):
            return None
        page = self._usual_journey_to(endpoint, adds=adds)
        if page is None or not (self.has_a_login and is_for_strangers(endpoint)):
            return page
        signed_out = Journey(page.place, "route", signed_out=True)
        if self.site.journeys.get(signed_out.id, signed_out).is_redirected:  # it is for members after all
            return page
        return self.site.add_root(signed_out) if adds else signed_out

    def _usual_journey_to(self, endpoint: Endpoint, *, adds: bool) -> Journey | None:
        known = self._by_route[endpoint.path]
        if found := [one for one in known if not one.is_a_dead_end]:
            return min(found, key=self._how_unfit)
        place = place_for(endpoint, self._seen_paths() if endpoint.parameters else ())
        if place is None or any(one.place == place for one in known) or not self._may_load(endpoint, place):
            return None
        journey = Journey(place, "route", signed_up=self.site.session is not None)
        if adds:
            journey = self.site.add_root(journey)
            known.append(journey)
        return journey

    def signed_out(self, page: Journey) -> Journey:
        return self.site.add_root(Journey(page.place, "route", signed_out=True))

    def why_out_of_reach(self, endpoint: Endpoint) -> Wording:
        """For a page that `journey_to` gives nothing for."""
        place = place_for(endpoint, self._seen_paths())
        if place is None:
            return say("browser.no_value", "no link or request has shown a value for {0}", endpoint.path)
        if self._may_load(endpoint, place):
            return say("browser.not_found", "{0} was not found", endpoint.path)
        return say(
            "browser.may_write", "nothing shows that {0} only reads. `vagus check PATH` tries a page", endpoint.path
        )

    def may_link_to(self, endpoint: Endpoint) -> Iterator[Journey]:
        """The pages above it, such as /books for /books/{id}/edit; the first page; and others with its words."""
        names = segments_of(endpoint.path.replace("#", ""))
        start = "/#" if endpoint.path.startswith("/#/") else ""
        for count in reversed(range(1, len(names))):
            path = f"{start}/{'/'.join(names[:count])}"
            above = self.pages.declared.get(path) or self.pages.declared.get(f"{path}/")
            if above and (journey := self.journey_to(above)):
                yield journey
        yield from self.entries
        words = words_of(*names[:1])
        yield from (one for one in self.known_pages if words & words_of(one.place))

    def unlike(self, journeys: Iterable[Journey], count: int) -> list[Journey]:
        """The first, and then those that are in other parts of the app, or look otherwise."""
        rest, chosen = list({one.id: one for one in journeys}.values()), list[Journey]()
        while rest and len(chosen) < count:
            chosen.append(min(rest, key=lambda one: sum(_likeness(one, other) for other in chosen)))
            rest.remove(chosen[-1])
        return chosen

    def _how_unfit(self, page: Journey) -> tuple[bool, bool, bool, bool]:
        lacks_the_session = self.site.session is not None and not page.signed_up
        return page.is_walled_off, "?" in page.place, lacks_the_session, page.last is None

    def _may_load(self, endpoint: Endpoint, place: str) -> bool:
        runs = [run for one in self.site.journeys.values() for run in one.runs] if endpoint.parameters else []
        if any(place in run.offers.other_places for run in runs):
            return False
        url = self.origin + place
        return not self.guard.against(Request(url, kind="page", cause="load" if endpoint.in_page else "replay"))

    def _seen_paths(self) -> Iterator[str]:
        """From the latest runs first, since a record may have gone."""
        journeys = [one for one in self.site.journeys.values() if not one.is_a_dead_end]
        for journey in sorted(journeys, key=lambda one: -one.revision):
            for run in journey.sound_runs:
                yield from filter(self.pages.may_name_a_record, run.paths)


def _likeness(one: Journey, other: Journey) -> int:
    is_in_the_same_part = segments_of(one.place.replace("#", ""))[:1] == segments_of(other.place.replace("#", ""))[:1]
    looks_the_same = bool(one.last and other.last and one.last.outline == other.last.outline)
    return is_in_the_same_part + looks_the_same + (one.place == other.place)
