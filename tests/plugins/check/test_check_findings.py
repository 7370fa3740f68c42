"""When a second visit confirms what the first one found."""

import pytest

from vagus.bus.topics.problems import Problem
from vagus.plugins.check.browser_probe.journeys import Journey, Run
from vagus.plugins.check.browser_probe.problems import Finding, Judge
from vagus.plugins.check.browser_probe.visits import Outcome, View

ORIGIN = "http://localhost:5173"
NO_IMPORT = {"no import": Problem("no import", kind="compile")}


def finding(cause, *symptoms):
    return Finding({"old": Problem("old"), cause: Problem(cause)}, (), frozenset(symptoms))


@pytest.mark.parametrize(
    ("first", "second", "confirmed"),
    [
        (finding("500"), finding("500"), {"500"}),
        (finding("500"), finding("does not compile", "500"), {"does not compile"}),
        (finding("does not compile", "500"), finding("500"), {"500"}),
        (finding("one accident"), finding("another"), set()),
    ],
)
def test_a_cause_and_its_symptom_confirm_each_other(first, second, confirmed):
    assert second.confirms(first, frozenset({"old"})) == confirmed


def error(message, kind=""):
    record = {"id": "1", "timestamp": 1, "sessionId": "tab", "type": "error", "errorType": "runtime"}
    return Outcome(errors=(record | {"kind": kind, "error": {"message": message}},))


def judged(outcome, told_to_other_tabs):
    journey = Journey("/", "entry", good=Run(place="/", filled=("#root",)))
    return Judge(ORIGIN, (), lambda name: False, told_to_other_tabs).judge(journey, outcome, frozenset())


FAILED_LOADS = [
    Outcome(view=View(f"{ORIGIN}/", empty=("#root",))),
    error("<script> failed to load /src/main.jsx", "resource"),
    error("Failed to fetch dynamically imported module: /src/Book.jsx"),
]


@pytest.mark.parametrize("first", FAILED_LOADS)
@pytest.mark.parametrize("second", FAILED_LOADS)
def test_a_compile_error_that_only_another_tab_heard_of_explains_two_failed_loads(first, second):
    assert judged(second, NO_IMPORT).confirms(judged(first, {}), frozenset()) == {"no import"}


def test_another_tabs_compile_error_is_no_problem_of_a_page_that_loaded():
    assert judged(Outcome(), NO_IMPORT).problems == {}
    assert list(judged(error("total is not a function"), NO_IMPORT).problems) == ["total is not a function"]
