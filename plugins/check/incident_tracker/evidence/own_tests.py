"""A test that an agent has just written, has seen fail and has left so is its own business. No I/O."""

from collections.abc import Iterable, Sequence

from vagus.bus.topics.changes import Change
from vagus.bus.topics.findings import Place
from vagus.plugins.check.incident_tracker.cases import Case
from vagus.plugins.check.shared.diff_words import sides_of, words_in
from vagus.plugins.check.shared.evidence import is_within
from vagus.plugins.check.shared.output.readers import TEST_RUNNERS
from vagus.plugins.check.shared.output.readers.reading import own_name
from vagus.plugins.toolkit.repository.own_code import role_of

_RUNNERS = frozenset(tool.name for tool in TEST_RUNNERS)


def has_seen(case: Case, conversation: str, cases: Iterable[Case]) -> bool:
    """A test of something that does not exist yet fails the type check too, which the agent need not have run."""
    if _failed_in_tests_of(case, conversation):
        return True
    is_static = all(not failure.is_test for failure in case.shown_failures)
    if not (case.shown_failures and is_static and case.file and role_of(case.file) == "test"):
        return False
    return any(_failed_in_tests_of(one, conversation) and case.file in one.files for one in cases if one.is_active)


def are_written_by(changes: Sequence[Change], case: Case) -> bool:
    """Whether the changes wrote every test that fails with it."""
    if not case.findings:
        places = case.fault.places if len(case.parts) == 1 else ()
        return all(_is_written(part, places, changes) for part in case.parts)
    failures = case.shown_failures
    return bool(failures) and all(_is_written(one.part, one.places, changes) for one in failures)


def _failed_in_tests_of(case: Case, conversation: str) -> bool:
    is_a_tests = any(source in _RUNNERS for source, _ in case.parts.values())
    return is_a_tests and conversation in case.failed_in


def _is_written(part: str, places: Sequence[Place], changes: Sequence[Change]) -> bool:
    file, is_one_test, _ = part.partition("::")
    in_tests = [place for place in places if role_of(place.file) == "test"]
    has_removed_tests = any(one.kind == "deleted" and role_of(one.path) == "test" for one in changes)
    for change in changes:
        own = [place for place in in_tests[-1:] if place.file == change.path]
        if change.kind == "added" and (change.path == file or own):
            return not has_removed_tests  # or the file may only have been renamed
        if any(_has_changed_around(place, change) for place in own):
            return True
        if is_one_test and (own or change.path == file or not in_tests) and _adds_the_name(own_name(part), change):
            return True
    return False


def _has_changed_around(place: Place, change: Change) -> bool:
    lines = [(place.first_line or place.line, place.last_line or place.line)]
    return any(is_within(line, lines) for line in change.lines)


def _adds_the_name(name: str, change: Change) -> bool:
    removed, added = ("\n".join(side) for side in sides_of(change))
    if name.isidentifier():
        return name in words_in(added) - words_in(removed)
    return name in added and name not in removed
