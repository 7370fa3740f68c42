"""Says of each journey whether it is due, and when: for the verdict, soon, or at idle. No I/O."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from vagus.bus.topics.changes import Change
from vagus.bus.topics.probes import LineRange, When
from vagus.bus.topics.routes import Reached
from vagus.bus.topics.sentences import Wording
from vagus.plugins.check.browser_probe import limits
from vagus.plugins.check.browser_probe.aim import Aim
from vagus.plugins.check.browser_probe.journeys import Journey
from vagus.plugins.check.browser_probe.search import MOST_PAGES
from vagus.plugins.check.browser_probe.site_map import MOST_JOURNEYS, Slot
from vagus.plugins.check.browser_probe.targets import Target, endpoints_of
from vagus.plugins.check.browser_probe.terrain import Terrain
from vagus.plugins.check.shared.route_paths import is_one_page

#: However many files changed at once, the verdict waits for no more tries of their searches than this.
MOST_AWAITED_SEARCHES = 14
#: The verdict waits for the searches that begin within this share of the budget after a change, and for the controls
#: at risk and further witnesses that begin within that share. So it comes in time even where a load takes seconds.
SEARCH_SHARE, FURTHER_SHARE = 0.8, 0.4
#: A budget below the default is for shorter stops, and not for examining less.
LEAST_BUDGET = 15.0
#: So many journeys are asked for at once. They may run other files' changes too, which then need none of their own.
AT_ONCE = 2
#: Of the other journeys that a change may affect, this many run right after the verdict, and the rest at idle.
MOST_FOLLOW_UPS = 8
#: For a file that an agent reads.
PAGES_BEFORE = 3
#: Of the journeys that never ran and that nothing points at, this many are on offer at a time.
MOST_UNEXPLORED = 8


@dataclass
class Agenda:
    budget_seconds: float
    #: By file, for its latest change.
    aims: dict[str, Aim] = field(default_factory=dict)
    _follow_ups: list[str] = field(default_factory=list)
    #: The ids of the journeys that the changes want next.
    _aimed: set[str] = field(default_factory=set)
    _touched: set[str] = field(default_factory=set)
    _awaited_searches: set[str] = field(default_factory=set)

    def lacks(self, change: Change) -> bool:
        aim = self.aims.get(change.path)
        return aim is None or aim.target.change.revision < change.revision

    def aim_at(self, targets: Sequence[Target], terrain: Terrain) -> None:
        """Take in new changes."""
        self._awaited_searches.clear()
        preferred: list[str] = []
        affected: dict[str, Journey] = {}
        for target in targets:
            aim = self.aims[target.change.path] = Aim(target, terrain, preferred=preferred)
            preferred += aim.journeys
            untried = [one for one in aim.affected if not terrain.has_tried(one, target.change)]
            self._touched.update(one.id for one in untried)
            affected |= {one.id: one for one in untried if aim.is_risky}
        places = {terrain.site.journeys[id_].place for id_ in preferred}
        others = [one for one in affected.values() if one.id not in preferred]
        others.sort(key=lambda one: (one.place not in places, len(one.steps)))
        self._follow_ups = [one.id for one in others[:MOST_FOLLOW_UPS]]

    def forget_all_but(self, paths: Iterable[str], terrain: Terrain) -> None:
        """An aim at a change that was undone is kept until its journeys have run."""
        recent = set(paths)
        self.aims = {path: aim for path, aim in self.aims.items() if path in recent or aim.is_unfinished(terrain)}

    def may_share_its_page(self, journey: Journey) -> bool:
        """A fix is proved, and a sequence of steps tried, only from a fresh load."""
        is_plain = journey.origin in ("entry", "link", "route", "control") and not journey.is_failing
        return is_plain and journey.id in self._aimed

    def touch(self, journeys: Iterable[Journey]) -> None:
        self._touched.update(journey.id for journey in journeys)

    def slots(
        self,
        terrain: Terrain,
        unrun: Mapping[str, Sequence[int]],
        ran: Mapping[str, Sequence[LineRange]],
        reading: Iterable[Reached],
        *,
        is_asked_for: bool = False,
    ) -> dict[str, Slot]:
        """For each journey that is on offer, in the order in which they are best made."""
        site = terrain.site
        whens: dict[str, When] = {}
        for when, journey in self._for_the_changes(terrain, unrun, ran):
            self._touched.add(journey.id)
            whens[journey.id] = "verdict" if whens.get(journey.id) == "verdict" else when
        self._aimed = set(whens)
        entries = [one.id for one in terrain.entries if one.last is None or one.is_outdated or is_asked_for]
        whens |= dict.fromkeys(entries if is_asked_for else (), "verdict")
        soon = [
            *(page.id for reached in reading for page in _pages_before(reached, terrain)),
            *entries,
            *self._follow_ups,
        ]
        soon += [one.id for one in site.journeys.values() if one.is_a_persons and one.last is None]
        whens |= {id_: "soon" for id_ in soon if id_ not in whens and id_ in site.journeys}
        ran_before = [one for one in site.journeys.values() if one.last or one.is_a_persons or one.origin == "entry"]
        ran_before += terrain.journeys_of(terrain.obstructed)  # the check tries them again, and names the obstacle
        has_room = len(ran_before) < MOST_JOURNEYS
        if has_room and "verdict" not in (whens[id_] for id_ in self._aimed):
            _add_declared_pages(terrain)
        unexplored = _unexplored(terrain) if has_room else []
        rest = sorted([*unexplored, *ran_before], key=lambda one: (one.origin != "entry", len(one.steps), one.revision))
        whens |= {one.id: "idle" for one in rest if one.id not in whens}
        touched, self._touched = self._touched, set()
        return {id_: Slot(when, is_touched=id_ in touched) for id_, when in whens.items()}

    def hint_for(self, path: str, terrain: Terrain) -> list[Wording]:
        """What kept the journeys from a file's changed lines."""
        if (aim := self.aims.get(path)) is None:
            return []
        if aim.search.needs_writes(terrain):
            return [limits.READ_ONLY]
        pages = [one for one in aim.target.pages if terrain.pages.is_a_page(one) and is_one_page(one)][:MOST_PAGES]
        is_out_of_reach = bool(pages) and not any(terrain.journey_to(page, adds=False) for page in pages)
        hidden = limits.what_hides_code(terrain.site, terrain.journeys_of(aim.journeys))
        return [terrain.why_out_of_reach(pages[0]), *hidden] if is_out_of_reach else hidden

    def _for_the_changes(
        self, terrain: Terrain, unrun: Mapping[str, Sequence[int]], ran: Mapping[str, Sequence[LineRange]]
    ) -> list[tuple[When, Journey]]:
        """The first of these that has anything left: each nearest witness, searches, and the other journeys.

        A load can take seconds of both cores, so what is likeliest to show a problem has them to itself.
        """
        for path, aim in self.aims.items():
            aim.had_unrun_lines |= path in unrun
        aims = sorted(self.aims.items(), key=lambda pair: (pair[0] not in unrun, -pair[1].target.change.revision))
        aims = [(path, aim) for path, aim in aims if not aim.has_found_a_problem(terrain)]
        unexamined = [aim for path, aim in aims if path in unrun or not aim.had_unrun_lines]
        if nearest := [journey for aim in unexamined for journey in aim.untried_witnesses(terrain, nearest=True)]:
            return [("verdict", journey) for journey in list(dict.fromkeys(nearest))[:AT_ONCE]]
        wanted: list[tuple[When, Journey]] = []
        for path, aim in aims:
            if path in unrun and path not in terrain.site.stale and (journey := aim.search.next(terrain)):
                has_room = len(self._awaited_searches) < MOST_AWAITED_SEARCHES
                is_awaited = has_room and aim.search.is_awaited(unrun[path], ran.get(path, ()))
                wanted.append((self._when(aim, SEARCH_SHARE if is_awaited else 0, terrain), journey))
        searches = [journey for when, journey in wanted if when == "verdict"][:AT_ONCE]
        self._awaited_searches.update(journey.id for journey in searches)
        if searches:
            return [("verdict", journey) for journey in searches]
        for _, aim in aims:
            # One control at a time, since the next can then go on in the same page.
            further = aim.untried_at_risk(terrain)[:1] or aim.untried_witnesses(terrain)
            wanted += [(self._when(aim, FURTHER_SHARE, terrain), journey) for journey in further]
        return [pair for pair in wanted if pair[0] == "verdict"][:AT_ONCE] or wanted

    def _when(self, aim: Aim, share: float, terrain: Terrain) -> When:
        awaited_until = aim.since + share * max(self.budget_seconds, LEAST_BUDGET)
        return "verdict" if terrain.now < awaited_until else "soon"


def _pages_before(reached: Reached, terrain: Terrain) -> list[Journey]:
    pages = [*endpoints_of(reached), *(lead.page for lead in reached.leads if lead.how == "loads")]
    reachable = (one for one in pages[:MOST_PAGES] if one.kind == "page" and terrain.journey_to(one, adds=False))
    return [journey for one in list(reachable)[:PAGES_BEFORE] if (journey := terrain.journey_to(one))]


def _add_declared_pages(terrain: Terrain) -> None:
    """A page can be compared only if it was seen before the edit. Those that links lead to come first."""
    if not all(one.steps for one in _unexplored(terrain)):
        return
    unseen = []
    for endpoint in (one for one in terrain.pages.declared.values() if one.kind == "page" and not one.parameters):
        # A mere file that nothing links to may be a mock-up or a sample.
        page = None if endpoint.path.endswith(".html") else terrain.journey_to(endpoint, adds=False)
        if page and page.id not in terrain.site.journeys:
            unseen.append(endpoint)
    for endpoint in unseen[:MOST_UNEXPLORED]:
        terrain.journey_to(endpoint)


def _unexplored(terrain: Terrain) -> list[Journey]:
    """Pages come before controls, and the pages take turns with theirs."""
    site = terrain.site
    never_run = [one for one in site.journeys.values() if one.last is None and one.id not in terrain.obstructed]
    never_run = [one for one in never_run if not site.is_cut_off(one)]
    counts, turns = Counter(one.place for one in site.journeys.values() if one.last), {}
    for journey in sorted(never_run, key=lambda one: len(one.steps)):
        counts[journey.place] += 1
        turns[journey] = len(journey.steps), counts[journey.place]
    return sorted(turns, key=turns.__getitem__)[:MOST_UNEXPLORED]
