"""Which journeys a change may affect: by the functions that they ran, then by the files that they loaded."""

import re
from collections.abc import Collection, Iterator, Sequence

from vagus import Value
from vagus.bus.topics.changes import Change
from vagus.bus.topics.routes import ServerCode
from vagus.bus.topics.syntax import Outline
from vagus.plugins.check.browser_probe.journeys import Journey
from vagus.plugins.check.browser_probe.visits import FileCoverage
from vagus.plugins.check.shared.diff_words import has_whole_diff, sides_of
from vagus.plugins.check.shared.files import COMPONENTS, SCRIPTS, TEMPLATES, is_others_data, kind_of, suffix_of
from vagus.plugins.check.shared.server_code import is_requested

_IMPORT_OR_BLANK = re.compile(r"\s*(?:import\b.*|//.*|/?\*.*)?")


class Edit(Value):
    """A change, with where it is in the code."""

    change: Change
    #: For each changed line that is in a function, the names of the functions around it, the innermost first.
    functions: frozenset[tuple[str, ...]] = frozenset()
    #: It changes what a module does as it loads, such as a constant. Any page that loads it may be affected.
    at_top_level: bool = True
    #: Empty unless the requests that lead to its lines are all that it can affect.
    on_server: tuple[ServerCode, ...] = ()
    may_remove_a_route: bool = False


def edit_of(change: Change, outline: Outline | None, text: str, on_server: Sequence[ServerCode]) -> Edit:
    lines = text.split("\n")
    may_remove_a_route = _may_remove_a_route(change, outline or Outline(), lines, on_server)
    on_server = () if may_remove_a_route else on_server
    if outline is None or not change.lines:
        return Edit(change, on_server=tuple(on_server), may_remove_a_route=may_remove_a_route)
    functions: set[tuple[str, ...]] = set()
    outside: list[str] = []
    for number in change.lines:
        around = [one for one in outline.functions if one.line <= number <= one.end_line]
        if around:
            functions.add(tuple(one.name.rpartition(".")[2] for one in sorted(around, key=lambda one: -one.line)))
        else:
            outside += lines[number - 1 : number]
    at_top_level = not functions or not all(map(_IMPORT_OR_BLANK.fullmatch, outside))
    return Edit(change, frozenset(functions), at_top_level, tuple(on_server), may_remove_a_route)


def coverage_of(journey: Journey, path: str) -> Iterator[FileCoverage]:
    return (covered for run in journey.runs for covered in run.coverage if covered.file == path)


def _may_remove_a_route(
    change: Change, outline: Outline, lines: Sequence[str], on_server: Sequence[ServerCode]
) -> bool:
    """The new text shows nothing of what led to a route or function that is gone, or has another name now.

    So all that was removed must have been in the body of a function that is still there.
    """
    places = [hunk.new_start for hunk in change.hunks if hunk.old_count]
    if not places or suffix_of(change.path) in COMPONENTS | TEMPLATES:
        return False
    if not has_whole_diff(change) or any(code.declares_a_route for code in on_server):
        return True
    removed = [line for line in sides_of(change)[0] if line.strip()]
    for place in places:
        first = max((one.line for one in outline.functions if one.line <= place <= one.end_line), default=None)
        if first is None or first > len(lines):
            return True
        if any(_indent_of(line) <= _indent_of(lines[first - 1]) for line in removed):
            return True
    return False


def _indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def may_reach_any_page(change: Change) -> bool:
    """For a file of which nothing is known."""
    return kind_of(change.path) in ("code", "style", "data") and not is_others_data(change)


def affected(journeys: Collection[Journey], edit: Edit, *, renders_on_server: bool) -> list[Journey] | None:
    """None if nothing is known of the file."""
    path, suffix = edit.change.path, suffix_of(edit.change.path)
    loading = [journey for journey in journeys if any(coverage_of(journey, path))]
    if kind_of(path) == "style":
        return [journey for journey in loading if not journey.steps] or loading or None
    if edit.change.kind == "changed" and edit.on_server and all(code.requests for code in edit.on_server):
        asking = [one for one in journeys if any(is_requested(code, one.requests) for code in edit.on_server)]
        return asking + loading or None
    if renders_on_server and suffix in SCRIPTS - {".jsx", ".tsx"}:  # the server may run it too, unseen
        return list(journeys) if loading else None
    if edit.change.kind == "deleted" or (edit.at_top_level and suffix not in COMPONENTS):
        return loading or None
    functions = _changed_functions(journeys, edit)
    running = [journey for journey in loading if _names_run(journey, path)]
    calling = [journey for journey in running if functions & _names_run(journey, path)]
    has_a_journey_each = all(any(name in _names_run(one, path) for one in calling) for name in functions)
    return (calling if has_a_journey_each else []) or running or loading or None


def _names_run(journey: Journey, path: str) -> set[str]:
    return {name.rpartition(".")[2] for covered in coverage_of(journey, path) for name in covered.ran}


def _changed_functions(journeys: Collection[Journey], edit: Edit) -> set[str]:
    """The innermost functions with a changed line that the browser knows by name. Empty if a line is in none."""
    covered = [one for journey in journeys for one in coverage_of(journey, edit.change.path)]
    known = {name.rpartition(".")[2] for one in covered for name in (*one.ran, *one.skipped)}
    found = {next((name for name in around if name in known), "") for around in edit.functions}
    return set() if edit.at_top_level or "" in found else found
