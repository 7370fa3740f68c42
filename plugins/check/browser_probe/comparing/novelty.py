"""Whether a fault on a page with no earlier snapshot can only have come with the changes. No I/O of its own."""

import re
from collections.abc import Container, Sequence
from pathlib import PurePosixPath

from vagus.plugins.check.browser_probe.journeys import Journey
from vagus.plugins.check.shared.edits import Edits
from vagus.plugins.check.shared.files import is_a_translation, kind_of
from vagus.plugins.check.shared.guard.urls import is_identifier, segments_of
from vagus.plugins.check.shared.silent_faults import Fault
from vagus.plugins.check.shared.source_search import Search


def is_of_the_changes(
    fault: Fault, journey: Journey, edits: Edits, search: Search, files: Sequence[str], used: Container[str]
) -> bool:
    """`files` are all of the tree's."""
    if fault.rule == "raw_key" and (edits.brought_in(fault.key) or _lost_its_translation(fault.key, edits)):
        return True
    # A page that has only moved to another address brings its old faults along.
    has_new_files = any(one.kind == "added" and kind_of(one.path) == "code" for one in edits.changes)
    has_new_files &= not any(one.kind == "deleted" for one in edits.changes)
    if not (has_new_files or edits.likeliest(fault.clues, "", used)[1]):
        return False
    if journey.steps:
        name = journey.steps[-1].name or ""
        return _is_new(name, edits, search)
    return _is_a_new_page(journey.place, edits, search, files)


def _lost_its_translation(key: str, edits: Edits) -> bool:
    entry = re.compile(rf"""(?:^|["'\s.]){re.escape(re.split("[.:]", key)[-1])}["']?\s*:""")
    added, removed = (
        sum(bool(entry.search(line.text)) for line in side if is_a_translation(line.path))
        for side in (edits.added, edits.removed)
    )
    return removed > added


def _is_a_new_page(place: str, edits: Edits, search: Search, files: Sequence[str]) -> bool:
    names = [PurePosixPath(part).stem for part in segments_of(place.replace("#", "")) if not is_identifier(part)]
    if not names:
        return False
    namesakes = [path for path in files if names[-1] in re.split(r"[/.]", path) and kind_of(path) == "code"]
    added = {change.path for change in edits.changes if change.kind == "added"}
    if namesakes:
        return added.issuperset(namesakes)
    return _is_new(f"/{names[-1]}", edits, search)


def _is_new(text: str, edits: Edits, search: Search) -> bool:
    """The changes wrote it, and the tree has it nowhere else."""
    written = {(line.path, line.number) for line in edits.added}
    return edits.brought_in(text) and all((line.path, line.number) in written for line in search([text]))
