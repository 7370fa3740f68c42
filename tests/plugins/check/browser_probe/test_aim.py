"""Which journeys a change leads to, in an app that a test describes. There is no browser."""

from collections import defaultdict
from string import ascii_lowercase

import pytest

from vagus.bus.topics.browser import Action
from vagus.bus.topics.changes import Change
from vagus.bus.topics.routes import Endpoint, Lead, Parameter, Reached, Route, ServerCode
from vagus.bus.topics.syntax import Outline
from vagus.plugins.check.browser_probe.agenda import MOST_UNEXPLORED, Agenda
from vagus.plugins.check.browser_probe.clues import clues_of
from vagus.plugins.check.browser_probe.journeys import Offers, Run
from vagus.plugins.check.browser_probe.pages import Pages, place_for
from vagus.plugins.check.browser_probe.selection import Edit
from vagus.plugins.check.browser_probe.site_map import SiteMap
from vagus.plugins.check.browser_probe.targets import Target
from vagus.plugins.check.browser_probe.terrain import Terrain
from vagus.plugins.check.browser_probe.visits import Control, FileCoverage
from vagus.plugins.check.shared.guard.rules import Guard

ORIGIN, FILE = "http://localhost:3000", "src/shelf.js"
NUMBER = (Parameter("id", r"\d+"),)


def page(path, **fields):
    usual = {"parameters": NUMBER if "{" in path else (), "kind": "page", "in_page": True}
    return Endpoint("GET", path, **usual | fields)


class App:
    """What each journey shows, by its name."""

    def __init__(self, *endpoints, routes=()):
        self.links, self.controls, self.runs = defaultdict(tuple), defaultdict(tuple), defaultdict(tuple)
        self.site, self.pages, self.agenda = SiteMap(), Pages(endpoints), Agenda(budget_seconds=15)
        self.guard = Guard(own=frozenset({"localhost:3000"}), routes=routes)
        self.revision, self.unrun, self.failing = 0, set(), set()
        self.obstructed, self.failing_since = set(), None
        self.has_a_login, self.redirects = False, {}
        self.now = self.seconds_for_each = 0
        self.site.enter_at("/")
        self.make("soon")

    def terrain(self):
        since = self.revision if self.failing_since is None else self.failing_since
        self.site.note_failing(lambda journey: journey.name in self.failing and journey.revision >= since)
        self.site.discover(self.pages)
        return Terrain(self.site, self.pages, self.guard, ORIGIN, self.obstructed, self.has_a_login, now=self.now)

    def make(self, *whens, reading=()):
        """Makes the journeys until none is left for those times, and gives their names."""
        made = []
        while True:
            slots = self.agenda.slots(self.terrain(), {FILE: (5,)} if self.unrun else {}, {}, reading)
            journeys = [self.site.journeys[id_] for id_, slot in slots.items() if slot.when in whens]
            due = [one for one in journeys if one.last is None or one.revision < self.revision]
            if not due:
                return made
            made += [self._run(journey) for journey in due]

    def explore(self):
        self.revision += 1
        return self.make("verdict", "soon", "idle")

    def edit(self, function, *leads, diff="-a = 1\n+a = 2", endpoints=(), is_in_every_page=False):
        self.revision += 1
        self.unrun = {function}
        change = Change(FILE, "changed", 0, self.revision, None, None, 0, (), lines=(5,), diff=diff)
        edit = Edit(change, frozenset([(function,)]), at_top_level=False)
        on_server = (ServerCode((5,), function, endpoints=endpoints),) if endpoints else ()
        reached = Reached(on_server, tuple(Lead(one) for one in leads), is_in_every_page)
        self.agenda.aim_at([Target(edit, Outline(), reached, (), clues_of(edit, [reached]))], self.terrain())
        return self.make("verdict")

    def _run(self, journey):
        name = journey.name
        self.now += self.seconds_for_each
        ran = [one for other, names in self.runs.items() if f"{name},".startswith(f"{other},") for one in names]
        controls = tuple(Control(Action("click", "b", "button", label, key=label), ()) for label in self.controls[name])
        offers, coverage = Offers(self.links[name], controls=controls), (FileCoverage(FILE, tuple(ran)),)
        place = self.redirects.get(name, journey.place)
        journey.last, journey.revision = Run(place, offers, coverage, is_judged=True), self.revision
        self.unrun -= set(ran)
        return name


def test_an_edit_of_one_page_loads_only_that_page_though_nothing_links_to_it():
    app = App(*(page(f"/part{letter}") for letter in "abcdefgh"))
    app.runs["/partf"] = ["render"]
    assert app.edit("render", page("/partf")) == ["/partf"]


def test_for_code_that_every_page_runs_a_few_unlike_pages_stand_for_the_rest():
    pages = [page(f"/{part}/{name}") for part in ("books", "users", "fees", "news") for name in "abc"]
    app = App(*pages)
    app.runs |= {one.path: ["render"] for one in pages}
    assert app.edit("render", *pages, is_in_every_page=True) == ["/books/a", "/users/a", "/fees/a"]


def test_a_parameter_comes_from_a_link_on_the_page_above():
    app = App(page("/books"), page("/books/{id}"), page("/books/{id}/edit"))
    app.links["/books"], app.runs["/books/7/edit"] = ("/books/7", "/books/8"), ["render"]
    assert app.edit("render", page("/books/{id}/edit"))[-2:] == ["/books", "/books/7/edit"]


def test_a_parameter_comes_from_a_page_that_is_named_for_its_records_where_none_is_above():
    app = App(page("/shelves/{id}/books"), page("/books/{id}/edit"))
    app.links["/"], app.links["/shelves/2/books"] = ("/shelves/2/books",), ("/books/7/edit",)
    app.runs["/books/7/edit"] = ["render"]
    assert app.edit("render", page("/books/{id}/edit"))[-2:] == ["/shelves/2/books", "/books/7/edit"]


@pytest.mark.parametrize(("effect", "made"), [("renders", ["/report"]), ("writes", []), ("unsure", [])])
def test_a_servers_page_with_no_link_is_loaded_only_if_it_is_shown_to_read(effect, made):
    report = page("/report", in_page=False)
    app = App(report, routes=(Route("/report", effect),))
    app.runs["/report"] = ["report"]
    assert [name for name in app.edit("report", endpoints=(report,)) if name != "/"] == made


def test_a_route_that_a_link_has_led_to_is_a_witness_though_the_source_does_not_call_it_a_page():
    notes, form = page("/notes", kind="unknown", in_page=False), page("/notes/add")
    app = App(notes, form)
    app.links["/"] = ("/notes",)
    app.explore()
    assert app.edit("icon", form, endpoints=(notes,))[0] == "/notes"


def test_with_a_login_the_page_for_signing_in_is_loaded_signed_out():
    app = App(page("/login"))
    app.has_a_login, app.runs["/login (signed out)"] = True, ["render"]
    assert app.edit("render", page("/login")) == ["/login (signed out)"]


def test_a_members_page_with_such_a_name_is_then_loaded_signed_in():
    app = App(page("/events/register"))
    app.has_a_login, app.runs["/events/register"] = True, ["render"]
    app.redirects["/events/register (signed out)"] = "/login"
    assert app.edit("render", page("/events/register")) == ["/events/register (signed out)", "/events/register"]
    assert app.edit("render", page("/events/register")) == ["/events/register"]


def test_the_control_with_the_functions_words_is_pressed_first_and_then_what_it_opens():
    app = App(page("/shelf"))
    app.controls["/shelf"] = ("Sort", "Print", "Lend a book", "Help")
    app.controls['/shelf, click "Lend a book"'] = ("Cancel", "Submit")
    app.runs |= {"/shelf": ["render"], '/shelf, click "Lend a book", click "Submit"': ["submitLendBook"]}
    assert app.edit("submitLendBook", page("/shelf"))[1:] == [
        '/shelf, click "Lend a book"',
        '/shelf, click "Lend a book", click "Submit"',
    ]


def test_the_verdict_waits_for_only_a_few_tries_of_a_search_with_no_clue():
    app = App(page("/shelf"))
    app.controls["/shelf"] = tuple(f"Tool {number}" for number in range(40))
    assert len(app.edit("nowhere", page("/shelf"))) == 6
    assert 0 < len(app.make("soon")) < 12


@pytest.fixture
def explored():
    app = App(page("/shelf"), page("/about"))
    app.links["/"], app.controls["/shelf"] = ("/shelf", "/about"), ("Total", "Help")
    app.runs = {"/shelf": ["render"], '/shelf, click "Total"': ["addUp"]}
    app.explore()
    return app


def test_a_handler_that_is_known_reruns_only_its_control(explored):
    assert explored.edit("addUp", page("/shelf")) == ['/shelf, click "Total"']


def test_a_change_that_runs_at_load_also_reruns_the_controls_that_run_its_file_and_the_rest_later(explored):
    assert explored.edit("render", page("/shelf")) == ["/shelf", '/shelf, click "Total"']
    assert explored.make("soon") == ['/shelf, click "Help"']


def test_where_a_load_takes_long_the_controls_at_risk_come_after_the_verdict(explored):
    explored.seconds_for_each = 7
    assert explored.edit("render", page("/shelf")) == ["/shelf"]
    assert '/shelf, click "Total"' in explored.make("soon")


def test_new_wording_needs_only_its_page(explored):
    assert explored.edit("render", page("/shelf"), diff='-show("All books")\n+show("The books")') == ["/shelf"]
    assert explored.make("soon") == []


def test_nothing_more_is_awaited_once_a_problem_is_found(explored):
    explored.failing = {"/shelf"}
    assert explored.edit("render", page("/shelf")) == ["/shelf"]


def test_a_problem_from_before_the_change_ends_no_search(explored):
    explored.failing, explored.failing_since = {"/shelf"}, 0
    assert '/shelf, click "Total"' in explored.edit("render", page("/shelf"))


def test_a_page_of_its_own_is_no_value_for_a_parameter():
    app = App(page("/books/new"), page("/books/{slug}/edit", parameters=(Parameter("slug"),)))
    app.links["/"] = ("/books/new",)
    app.explore()
    assert app.terrain().journey_to(app.pages.declared["/books/{slug}/edit"]) is None


def test_a_journey_that_could_not_be_made_stays_on_offer_for_its_further_tries():
    app = App(page("/shelf"))
    shelf = app.terrain().journey_to(page("/shelf"))
    app.obstructed.add(shelf.id)
    assert shelf.id in app.agenda.slots(app.terrain(), {}, {}, ())


def test_the_pages_of_a_file_that_an_agent_reads_are_loaded_soon():
    app = App(page("/shelf"), page("/about"))
    assert app.make("soon", reading=[Reached(leads=(Lead(page("/shelf")),))]) == ["/shelf"]


def test_exploring_loads_the_pages_that_nothing_links_to_before_it_presses_controls():
    app = App(page("/books"), page("/settings"), page("/mock-up.html"))
    app.links["/"], app.controls["/"] = ("/books",), ("Menu",)
    assert app.explore() == ["/", "/books", "/settings", '/, click "Menu"']


def test_a_page_with_many_controls_does_not_keep_those_of_another_waiting():
    app = App()
    app.links["/"], app.controls["/"], app.controls["/books"] = ("/books",), tuple(ascii_lowercase), ("New",)
    assert app.explore().index('/books, click "New"') <= 1 + MOST_UNEXPLORED


def test_exploring_makes_one_journey_for_each_route_and_none_for_a_sort_order():
    app = App(page("/books"), page("/books/{id}"))
    records = tuple(f"/books/{number}" for number in range(9))
    app.links["/"] = ("/books?sort=title", "/books", "/books?page=2", "/books?tab=lent", "/?next=/books", *records)
    assert sorted(app.explore()) == ["/", "/books", "/books/0", "/books?tab=lent"]


@pytest.mark.parametrize(
    ("path", "seen", "place"),
    [
        ("/books/{id}/edit", ["/users/3", "/books/7/loans?all"], "/books/7/edit"),
        ("/books/{id}", ["/api/books/7"], "/books/7"),
        ("/#/books/{id}", ["/#/books/7"], "/#/books/7"),
        ("/books/{id}", ["/books/new", "/users/3"], None),
    ],
)
def test_a_place_takes_its_values_from_a_path_that_starts_alike(path, seen, place):
    assert place_for(page(path), seen) == place
