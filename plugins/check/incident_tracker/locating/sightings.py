"""Locates reports in the source. This is all of the tracker's slow work, so it runs in a thread."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import trio
from cachetools import FIFOCache
from msgspec.structs import replace

from vagus import Value
from vagus.bus.topics.browser import Page
from vagus.bus.topics.findings import Place
from vagus.bus.topics.incidents import Frame, Kind
from vagus.plugins.check.incident_tracker.evidence.reports import COMPILE, CONTROLS, Report
from vagus.plugins.check.incident_tracker.locating.dev_server import Downloads, origin_of
from vagus.plugins.check.incident_tracker.locating.locator import Locator, Traced
from vagus.plugins.check.incident_tracker.locating.markup import MarkupSearch, confirms
from vagus.plugins.check.incident_tracker.locating.scripts import Build
from vagus.plugins.check.incident_tracker.locating.sources import Sources
from vagus.plugins.check.shared import fingerprints
from vagus.plugins.check.shared.evidence import TOOL_KINDS, Fault

#: Reports located in one go. Between two, other work gets a turn.
CHUNK = 200
#: Repeats within this time reuse what the first one found, and read no file.
REUSE_SECONDS = 1.0
KEPT_TRACES = 64
MOST_PLACES = 12


class Sighting(Value):
    """A report, located."""

    report: Report
    traced: Traced
    #: As in `fingerprints`.
    group: str
    thrower: str = ""
    noise: bool = False
    #: Stands for the line that threw, whatever it said. Empty where many messages from one line are no flood.
    origin: str = ""

    @property
    def fault(self) -> Fault:
        traced, report, places = self.traced, self.report, []
        if traced.spot and not traced.spot.location.likely:
            places.append(Place(traced.spot.location.file, traced.spot.location.line, traced.spot.code))
        known = {(place.file, place.line) for place in places}
        own = dict.fromkeys((frame.file, frame.line) for frame in traced.frames if not frame.library)
        places += [Place(file, line) for file, line in own if (file, line) not in known]
        return Fault(report.kind, report.message, tuple(places[:MOST_PLACES]), report.route)


class Sightings:
    """Turns reports into sightings."""

    def __init__(self, sources: Sources, downloads: Downloads) -> None:
        self._sources = sources
        self._locator = Locator(sources, downloads)
        self._locating = trio.Lock()
        self._changes = 0
        self._recent: FIFOCache[object, Traced] = FIFOCache(KEPT_TRACES)
        self._recent_since = 0.0

    def files_changed(self) -> None:
        """What was found so far may no longer hold."""
        self._changes += 1
        self._sources.expect_new_files()

    async def locate(self, reports: Sequence[Report], now: Callable[[], float]) -> list[Sighting]:
        found: list[Sighting] = []
        for start in range(0, len(reports), CHUNK):
            chunk = reports[start : start + CHUNK]
            async with self._locating:
                found += self._repeats(chunk, now()) or await trio.to_thread.run_sync(self._locate, chunk)
        return found

    def _repeats(self, reports: Sequence[Report], now: float) -> list[Sighting] | None:
        """The sightings, at once and without blocking, if every report repeats a recent one."""
        if not 0 <= now - self._recent_since < REUSE_SECONDS:
            self._recent.clear()
            self._recent_since = now
        found = []
        for report in reports:
            if (traced := self._recent.get(self._key(report))) is None:
                return None
            found.append(_sighting(report, traced))
        return found

    def _locate(self, reports: Sequence[Report]) -> list[Sighting]:
        search = MarkupSearch(self._sources)
        found = []
        for report in reports:
            key = self._key(report)
            if key not in self._recent:
                self._recent[key] = self._trace(report, search)
            found.append(_sighting(report, self._recent[key]))
        return found

    def _key(self, report: Report) -> object:
        message = report.message if _is_a_position(report) and not report.frames[0].line else ""
        code_at = report.page and report.page.code_at
        return report.kind, report.frames, message, report.clues, report.cwd, code_at, self._changes

    def _trace(self, report: Report, search: MarkupSearch) -> Traced:
        if report.kind == "display" and report.frames:
            traced = self._locator.trace_source(report.frames[0], report.message, report.cwd)
            spot = traced.spot
            return replace(traced, spot=spot and replace(spot, location=replace(spot.location, likely=True)))
        if _is_a_position(report):
            return self._locator.trace_source(report.frames[0], report.message, report.cwd)
        page = report.page or Page(report.id or "")
        bundles = (*report.scripts, *(frame.file for frame in report.frames if origin_of(frame.file)))
        build = Build(origin_of(page.url), page.code_at, page.id, self._changes, tuple(dict.fromkeys(bundles)))
        traced = self._locator.trace(report.frames, build, report.cwd)
        if not report.clues:
            return traced
        # The stack of an element leads to whatever made it, and that may be a button component that all pages share.
        if spot := traced.spot:
            file = next(file for file in traced.files if file.path == spot.location.file)
            if confirms(file.lines, spot.location.line, report.clues):
                return traced
            traced = replace(traced, spot=replace(spot, location=replace(spot.location, likely=True)))
        searched = search.find(report.clues)
        return replace(traced, spot=searched.spot, files=searched.files + traced.files) if searched.spot else traced


def _is_a_position(report: Report) -> bool:
    """Whether the report has a tool's place in the source, as opposed to a stack."""
    return len(report.frames) == 1 and (report.kind == COMPILE or (report.kind in TOOL_KINDS and bool(report.file)))


def _sighting(report: Report, traced: Traced) -> Sighting:
    if report.kind in CONTROLS:
        return Sighting(
            report, traced, fingerprints.short_hash(report.triggers[-1] if report.triggers else report.message)
        )
    group, thrower, noise = _fingerprint(report.kind, report.message, report.frames)
    if report.kind == "display":  # its likeliest line may be another after each edit
        return Sighting(report, traced, group)
    if report.kind == "finding":  # each source words and clears its own
        group = fingerprints.short_hash(group, report.source)
    return Sighting(report, traced, group, thrower, noise, _origin(report, traced))


def _origin(report: Report, traced: Traced) -> str:
    if report.kind in (COMPILE, *TOOL_KINDS) or not report.frames:
        return ""
    if traced.spot is None:
        first = report.frames[0]
        return fingerprints.short_hash(report.kind, first.file.partition("?")[0], first.line)
    # One line of a helper throws for all of its callers, and each of those may be another bug.
    callers = [(frame.file, frame.function) for frame in traced.frames if not frame.library][1:2]
    return fingerprints.short_hash(report.kind, traced.spot.location.file, traced.spot.code, callers)


@lru_cache(maxsize=KEPT_TRACES)
def _fingerprint(kind: Kind, message: str, frames: tuple[Frame, ...]) -> tuple[str, str, bool]:
    noise = fingerprints.is_noise(kind, message, frames)
    return fingerprints.group_of(kind, message), fingerprints.thrower_of(frames), noise
