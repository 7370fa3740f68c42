"""Which journeys a change may affect: by the functions that they ran, then by the files that they loaded, then all."""

import re
from collections.abc import Collection, Iterator, Sequence

from vagus.plugins.check.browser_probe.edits import COMPONENTS, SCRIPTS, STYLES, Edit
from vagus.plugins.check.browser_probe.journeys import Journey
from vagus.plugins.check.browser_probe.visits import FileCoverage


def affected(journeys: Collection[Journey], edits: Sequence[Edit], *, renders_on_server: bool) -> list[Journey]:
    chosen = [journey for journey in journeys if journey.failed_step] if edits else []
    known = {edit.path: _by_one(journeys, edit, renders_on_server) for edit in edits}
    for edit in edits:
        # A new module runs only if a file that imports it has changed too.
        is_imported = edit.is_added and edit.suffix in SCRIPTS | COMPONENTS and any(known.values())
        # An app may write its own data, and would then be checked without end.
        is_apps_own = not edit.is_code and not edit.by_agent
        chosen += known[edit.path] or ([] if is_imported or is_apps_own else journeys)
    return chosen


def coverage_of(journey: Journey, path: str) -> Iterator[FileCoverage]:
    return (covered for run in journey.runs for covered in run.coverage if covered.file == path)


def names_run(journey: Journey, path: str) -> set[str]:
    return {name.rpartition(".")[2] for covered in coverage_of(journey, path) for name in covered.ran if name}


def changed_functions(journeys: Collection[Journey], edit: Edit) -> set[str] | None:
    """The innermost functions with a changed line that the browser knows by name. None if a line is in none."""
    covered = [one for journey in journeys for one in coverage_of(journey, edit.path)]
    known = {name.rpartition(".")[2] for one in covered for name in (*one.ran, *one.skipped)}
    found = {next((name for name in around if name in known), "") for around in edit.functions}
    return None if edit.at_top_level or not found or "" in found else found


def requests_to(journey: Journey, edit: Edit) -> bool:
    made = [f"GET {journey.place.partition('?')[0]}", *(route for run in journey.runs for route in run.routes)]
    return any(re.fullmatch(pattern, route) for pattern in edit.routes for route in made)


def _by_one(journeys: Collection[Journey], edit: Edit, renders_on_server: bool) -> list[Journey]:
    """Empty if nothing is known of the file."""
    loading = [journey for journey in journeys if any(coverage_of(journey, edit.path))]
    if edit.suffix in STYLES:  # one load shows whether it compiles
        return (loading or list(journeys))[:1]
    if edit.routes and not edit.is_deleted:
        return [journey for journey in journeys if requests_to(journey, edit)] + loading
    if renders_on_server and edit.suffix in SCRIPTS - {".jsx", ".tsx"}:  # the server may run it too, unseen
        return list(journeys)
    if edit.is_deleted or (edit.at_top_level and edit.suffix not in COMPONENTS):
        return loading
    functions = changed_functions(journeys, edit)
    running = [journey for journey in loading if names_run(journey, edit.path)]
    calling = [journey for journey in running if functions and functions & names_run(journey, edit.path)]
    return calling or running or loading
