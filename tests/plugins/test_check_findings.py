"""When a second visit confirms what the first one found."""

import pytest

from vagus.bus.topics.problems import Problem
from vagus.plugins.app_check.judging import Finding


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
