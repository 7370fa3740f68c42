"""All that is known of one app: its journeys, and which of them are due. No I/O."""

from collections.abc import Callable, Collection, Iterable, Iterator

import msgspec

from vagus.plugins.check.browser_probe.discovery import Discovery
from vagus.plugins.check.browser_probe.journeys import Journey
from vagus.plugins.check.browser_probe.visits import Session
from vagus.plugins.check.shared.guard.rules import key_of

#: Of the paths that people took, and of the steps behind incidents, the latest this many each are kept.
MOST_OF_A_PERSONS = 8
MOST_ENTRIES = 5


class Book(msgspec.Struct):
    #: The tree's revision before the first check, and the one up to which changes have made their journeys due.
    since: int
    revision: int
    #: The revision at which a person or an agent last asked for a check.
    asked_about: int = 0
    journeys: dict[str, Journey] = {}
    is_full: bool = False
    #: Its framework runs the same modules in the server and in the page.
    renders_on_server: bool = False
    #: What the check got by signing up with made-up values, and the journey that does that.
    session: Session | None = None
    signs_up: str = ""
    #: The changed files that the server was still not serving.
    unserved: tuple[str, ...] = ()
    #: The requests that turned out to act, by the guard's keys. They are never sent again.
    acted: frozenset[str] = frozenset()

    @property
    def followed(self) -> frozenset[str]:
        """The guard's keys for the pages that were shown to be navigation, or that the user named."""
        pages = [one for one in self.journeys.values() if not one.steps and not one.is_a_persons]
        return frozenset(key_of(one.place) for one in pages if one.last and one.last.is_judged)

    def add_root(self, journey: Journey) -> None:
        self.journeys.setdefault(journey.id, journey)
        kept = MOST_ENTRIES if journey.origin == "entry" else MOST_OF_A_PERSONS
        alike = [one for one in self.journeys.values() if one.origin == journey.origin and not one.failed_step]
        for oldest in alike[:-kept]:
            oldest.origin = "link" if oldest.origin == "entry" else "control"  # no root now, so `discover` drops it

    def drop_peoples_journeys(self, is_unsafe: Callable[[Journey], bool]) -> None:
        for journey in self.journeys.values():
            if journey.is_a_persons and is_unsafe(journey):
                journey.origin = "control"  # no root now, so `discover` drops it

    def enter_at(self, place: str, revision: int, *, signed_up: bool = False) -> None:
        entry = Journey(place, "entry", signed_up=signed_up, takes_baseline=True, since=revision, revision=revision)
        self.add_root(entry)
        self.journeys[entry.id].origin = "entry"

    def discover(self) -> list[Journey]:
        """Add the journeys that are on offer. Returns those that no longer are, which it drops."""
        roots = [one for one in self.journeys.values() if one.origin == "entry" or one.is_a_persons]
        found = Discovery(self.journeys, roots)
        dropped = [one for id_, one in self.journeys.items() if id_ not in found.journeys]
        self.journeys, self.is_full = found.journeys, found.is_full
        return dropped

    def prepare(self, reaches: Callable[[str], bool], *, writes: bool) -> None:
        """Make the journeys due that may go further than last time."""
        runs = [(journey, journey.last) for journey in self.journeys.values() if journey.last]
        self.make_due(journey for journey, run in runs if run.is_limited_by("failure", "outage") or not run.is_judged)
        # An API of this tree that was not yet known as such when the page first ran.
        hidden = [(journey, limit.what) for journey, run in runs for limit in run.limits if limit.obstacle == "hosts"]
        self.retake_baselines(journey for journey, host in hidden if reaches(f"http://{host}"))
        blocked = [journey for journey, run in runs if writes and run.is_limited_by("writes")]
        self.make_due(blocked)
        self.retake_baselines(journey for journey in blocked if not journey.has_written)

    def sign_in_anew(self) -> None:
        """With another session, every page may show what it never did."""
        self.journeys = {id_: journey for id_, journey in self.journeys.items() if not journey.signed_up}
        self.session = None
        for journey in self.journeys.values():
            journey.since, journey.good = self.revision, None
        self.retake_baselines(self.journeys.values())

    def make_due(self, journeys: Iterable[Journey]) -> None:
        for journey in journeys:
            journey.due = True

    def retake_baselines(self, journeys: Iterable[Journey]) -> None:
        """For journeys that will now get further than they ever did, whatever the code."""
        for journey in journeys:
            if not journey.failed_step:
                journey.due, journey.takes_baseline, journey.revision = True, True, journey.since

    def waiting(self) -> Iterator[Journey]:
        """The due journeys, less those that their page is not known to offer, as after it has failed."""
        for journey in self.journeys.values():
            if journey.due and not self._is_cut_off(journey):
                yield journey

    def next_due(self, running: Collection[str]) -> Journey | None:
        """A page comes before its controls, which it may no longer have. What has failed comes before the rest."""
        # One link of a kind is tried alone, since it may turn out to act.
        on_trial = {key_of(one.place) for one in map(self.journeys.get, running) if one and not one.last}
        on_trial -= self.followed
        ready = [one for one in self.waiting() if one.id not in running and not (one.steps and one.parent in running)]
        ready = [one for one in ready if one.steps or key_of(one.place) not in on_trial]
        return min(ready, key=lambda one: (len(one.steps), not one.failed_step), default=None)

    def known_anywhere(self) -> frozenset[str]:
        return frozenset(key for journey in self.journeys.values() for key in journey.known)

    def _is_cut_off(self, journey: Journey) -> bool:
        parent = self.journeys.get(journey.parent or "")
        if parent is None or parent.last is None or journey.origin == "entry":
            return False
        if not all(run.is_judged for run in parent.sound_runs):
            return True
        if not journey.steps:
            return False
        if parent.due:
            return self._is_cut_off(parent)
        offers = parent.last.offers
        shown = {control.action.key for control in (*offers.controls, *(link for link, _ in offers.links))}
        return bool(parent.failed_step) and journey.steps[-1].key not in shown
