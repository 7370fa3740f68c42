"""Which journeys of a stored book may run."""

from functools import partial

import msgspec

from vagus.plugins.check.browser_probe.journeys import Journey, Offers, Run
from vagus.plugins.check.browser_probe.people import is_unsafe_to_replay
from vagus.plugins.check.browser_probe.site_map import Book
from vagus.plugins.check.shared.guard.rules import Guard


def test_a_link_from_stored_format_2_waits_until_its_page_has_judged_it_again():
    entry = Journey("/", "entry", due=False, last=Run("/", Offers(("/about", "/klaar/1"))))
    book = Book(0, 0, journeys={entry.id: entry})
    book.discover()
    for journey in book.journeys.values():
        journey.last, journey.known = journey.last or Run(journey.place), frozenset({"an old problem"})
    book = msgspec.json.decode(msgspec.json.encode(book).replace(b',"is_judged":false', b""), type=Book)

    book.prepare(lambda url: False, writes=False)
    assert [journey.place for journey in book.waiting()] == ["/"]

    entry = book.journeys[entry.id]
    entry.last, entry.due = Run("/", Offers(("/about",)), is_judged=True), False
    book.discover()
    assert [(journey.place, set(journey.known)) for journey in book.waiting()] == [("/about", {"an old problem"})]


def test_a_stored_path_of_a_persons_is_dropped_unless_its_page_is_shown_to_read():
    book, guard = Book(0, 0), Guard(own=frozenset({"localhost:3000"}))
    for place in ("/about.html", "/ordini/3/rimborsa"):
        book.add_root(Journey(place, "person"))
    book.drop_peoples_journeys(partial(is_unsafe_to_replay, guard, "http://localhost:3000"))
    book.discover()
    assert [journey.place for journey in book.waiting()] == ["/about.html"]
