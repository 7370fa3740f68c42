"""Mistakes and harmless changes in an app of each stack, with old errors. No person clicks, and there is no tag."""

import os

import pytest

from tests.real_apps.changes import HARMLESS, MISTAKES
from tests.real_apps.rig import open_library

#: How many of each app's mistakes, and of its harmless changes, are tried.
MOST = int(os.environ.get("CHANGES_PER_APP", 100))
WITH_WRITES = ("run", "--writes", "--")
#: How each server is started. The slowest come first, for parallel runs.
STARTS = {
    "next": ("run", "--"),
    "flask": WITH_WRITES,
    "svelte": WITH_WRITES,
    "react": WITH_WRITES,
    "webpack": (),
    "vue": (),
}


@pytest.mark.timeout(900)
@pytest.mark.parametrize("stack", STARTS)
def test_each_mistake_is_held_blamed_located_and_fixed_and_no_harmless_change_is_held(project, stack):
    with open_library(project, stack, *STARTS[stack]) as rig:
        baseline = rig.check()
        assert (baseline["verdict"], bool(baseline["baseline"])) == ("ok", True), baseline

        flaws = {mistake.name: rig.try_mistake(mistake).flaws(mistake) for mistake in MISTAKES[stack][:MOST]}
        alarms = {change.name: rig.try_harmless(change) for change in HARMLESS[stack][:MOST]}
        wrong = [f"{name}: {found}" for name, found in (flaws | alarms).items() if found]
        assert not wrong, "\n\n".join(wrong)

        assert rig.elsewhere.requests == []
        if STARTS[stack] != WITH_WRITES:
            assert {request.split()[0] for request in rig.api.requests} == {"GET"}


def test_there_are_enough_harmless_changes_and_few_mistakes_without_a_line():
    mistakes = [mistake for found in MISTAKES.values() for mistake in found]
    assert sum(map(len, HARMLESS.values())) >= 40
    assert sum(mistake.line is not None for mistake in mistakes) >= 0.8 * len(mistakes)
