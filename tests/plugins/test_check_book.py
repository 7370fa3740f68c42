"""Which journeys of a stored book may run."""

import msgspec

from vagus.plugins.app_check.book import Book
from vagus.plugins.app_check.journeys import Journey, Offers, Run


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
