"""Which routes count as reached."""

from vagus.bus.topics.probes import Observation, Subject
from vagus.bus.topics.routes import Endpoint, Parameter
from vagus.plugins.check.app_check.history import History, Run
from vagus.plugins.check.app_check.reached import requests_of, results_of
from vagus.plugins.check.app_check.schedule import Entry

ENDPOINTS = [
    Endpoint("GET", "/{rest}", (Parameter("rest", ".+"),)),
    Endpoint("GET", "/books/{id}", (Parameter("id"),)),
    Endpoint("GET", "/books/new"),
    Endpoint("POST", "/books/new"),
    Endpoint("GET", "/#/shelf", in_page=True),
]


def reached(url="", is_current=True, **seen):
    history = History(Run(1, 0, "", Observation(**seen)))
    requests = requests_of(Entry("probe", Subject("one", url=url), history), is_current=is_current)
    results = results_of(ENDPOINTS, requests)
    return {f"{one.method} {one.path}": one.result for one in results if one.result != "not_reached"}


def test_a_request_reaches_only_the_most_particular_route_of_its_method():
    assert reached(routes=("GET /books/new/",)) == {"GET /books/new": "reached"}
    assert reached(routes=("GET http://localhost:2/books/书",)) == {"GET /books/{id}": "reached"}
    assert reached(routes=("GET /a/b",), is_current=False) == {"GET /{rest}": "earlier"}


def test_a_route_in_the_page_is_reached_by_showing_it():
    assert reached("http://localhost:1/#/shelf?sort=title") == {"GET /#/shelf": "reached"}


def test_a_page_that_sent_the_check_to_sign_in_is_not_reached():
    assert reached("http://localhost:1/books/7", routes=("GET /books/7",), limits=("/books/7",)) == {}
