"""What the project's files and the other plugins add to an incident. A plugin that is off or slow adds nothing."""

from collections.abc import Sequence
from typing import Any

import trio
from msgspec.structs import replace

from vagus import Actor
from vagus.bus.topics.code import DescribeFile, MeasureComplexity
from vagus.bus.topics.findings import Place
from vagus.bus.topics.incidents import Commit, Excerpt, Frame, HotspotRank, Incident, Location, RelatedLesson
from vagus.bus.topics.lessons import RecallLessons
from vagus.bus.topics.syntax import ParseFiles
from vagus.plugins.check.incident_tracker.cases import Case, Stack
from vagus.plugins.check.incident_tracker.locating.sources import Sources, follow_line
from vagus.text import mask_secrets

#: Lines shown on each side of an incident's own, and how much of each.
EXCERPT_LINES = 6
EXCERPT_WIDTH = 300
PARSE_SECONDS = 5.0


async def gather_parts(asker: Actor, sources: Sources, case: Case, wait: float) -> dict[str, Any]:
    """The optional fields of an `IncidentDetail`."""
    parts: dict[str, Any] = {}

    async def add_file_facts(place: Location) -> None:
        facts = await asker.try_ask(DescribeFile(place.file, place.line), timeout=wait)
        if facts and facts.rank:
            parts["hotspot"] = HotspotRank(facts.rank, facts.ranked, tuple(other.file for other in facts.coupled))
        if facts and (last := facts.last_commit):
            parts["commit"] = Commit(last.id, mask_secrets(last.subject), mask_secrets(last.author), last.time)

    async with trio.open_nursery() as nursery:
        if place := case.incident.location:
            nursery.start_soon(add_file_facts, place)
            parts["excerpt"] = await trio.to_thread.run_sync(_excerpt, sources, case, place)
        parts["lesson"] = await lesson_for(asker, case.incident, wait)
    return parts


async def lesson_for(asker: Actor, incident: Incident, wait: float) -> RelatedLesson | None:
    files = (incident.location.file,) if incident.location else ()
    query = RecallLessons(files=files, error=incident.message, limit=1, unasked=True, patience=0)
    recalled = await asker.try_ask(query, timeout=wait)
    return (
        next((RelatedLesson(one.id, mask_secrets(one.decision), one.file) for one in recalled.lessons), None)
        if recalled
        else None
    )


async def function_around(asker: Actor, place: Location) -> str | None:
    """The name of the innermost named function at a place, which a minified stack does not give."""
    measured = await asker.try_ask(MeasureComplexity(place.file), timeout=PARSE_SECONDS)
    around = [one for one in measured.functions if one.line <= place.line <= one.end_line] if measured else []
    return next((one.name for one in reversed(around) if not one.name.startswith(("<", "("))), None)


async def with_functions(asker: Actor, places: Sequence[Place]) -> tuple[Place, ...]:
    """Each place with the innermost function around it."""
    paths = tuple(dict.fromkeys(place.file for place in places))
    parsed = await asker.try_ask(ParseFiles(paths, "outline"), timeout=PARSE_SECONDS) if paths else None
    found = []
    for place in places:
        outline = parsed[place.file].outline if parsed and place.file in parsed else None
        around = [one for one in outline.functions if one.line <= place.line <= one.end_line] if outline else []
        if function := max(around, key=lambda one: one.line, default=None):
            name = "" if function.name.startswith(("<", "(")) else function.name.rpartition(".")[2]
            place = replace(place, function=name, first_line=function.line, last_line=function.end_line)
        found.append(place)
    return tuple(found)


def frames_now(sources: Sources, case: Case, evidence: Stack) -> tuple[tuple[Frame, ...], tuple[int, ...]]:
    """The stack with its own lines where they are now, and the places of the frames whose line is gone."""
    frames, changed = list(evidence.frames), []
    for at, (code, ordinal) in (evidence.anchors or _anchor_of_location(case, evidence)).items():
        if not code:
            continue
        frame = frames[at]
        file = sources.read(frame.file)
        if file and (line := _line_now(file.lines, code, ordinal)):
            frames[at] = replace(frame, line=line)
        else:
            changed.append(at)
    return tuple(frames), tuple(changed)


def _anchor_of_location(case: Case, evidence: Stack) -> dict[int, tuple[str, int]]:
    """Version 1 stored no anchors, so of its stacks only the incident's own line can be followed."""
    place, code = case.incident.location, case.incident.code
    own = [at for at, frame in enumerate(evidence.frames) if place and not place.likely and frame.file == place.file]
    return {own[0]: (code, case.ordinal)} if own and code else {}


def _line_now(lines: Sequence[str], code: str, ordinal: int) -> int | None:
    """What is kept of a line that holds a secret is masked, so it equals the file's only once that is masked too."""
    return follow_line(lines, code, ordinal) or follow_line([_masked(line) for line in lines], code, ordinal)


def _masked(line: str) -> str:
    return mask_secrets(line[: 8 * EXCERPT_WIDTH])


def _excerpt(sources: Sources, case: Case, place: Location) -> Excerpt | None:
    file = sources.read(place.file)
    if file is None:
        return None
    code = case.incident.code or ""
    marked = _line_now(file.lines, code, case.ordinal)
    if not code and case.changed_at is None and place.line <= len(file.lines):
        marked = place.line  # a blank line cannot be followed
    middle = min(marked or place.line, len(file.lines))
    first = max(1, middle - EXCERPT_LINES)
    lines = map(_masked, file.lines[first - 1 : middle + EXCERPT_LINES])
    return Excerpt(first, tuple(line[:EXCERPT_WIDTH] for line in lines), marked)
