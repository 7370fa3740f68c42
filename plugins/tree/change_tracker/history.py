"""The versions of files, and the net changes that they add up to."""

from collections.abc import Iterable
from enum import IntEnum

import msgspec

from vagus.bus.topics.changes import Attribution, Change, ListChanges

#: A file's time stamp comes from a clock that lags the real one by up to a tick.
TICK_SECONDS = 0.01
#: The digest of a file that does not exist, and of one whose contents we never saw.
ABSENT, UNKNOWN = "", "?"


class Claim(IntEnum):
    """Why a version is taken to be a call's work. The stronger claim wins."""

    NONE = 0
    #: Written while a call ran that may have written it.
    MEANWHILE = 1
    #: Written while a command ran that says it writes the file.
    NAMED = 2
    #: An editing tool reported it.
    REPORTED = 3


_ATTRIBUTIONS: dict[Claim, Attribution] = {Claim.NAMED: "named", Claim.REPORTED: "reported"}


class Version(msgspec.Struct, array_like=True):
    revision: int
    path: str
    time: float
    before: str
    after: str
    agent: str | None = None
    conversation: str | None = None
    claim: Claim = Claim.NONE

    @property
    def attribution(self) -> Attribution | None:
        if self.claim == Claim.MEANWHILE:
            return "timing" if self.conversation else "overlap"
        return _ATTRIBUTIONS.get(self.claim)


class Span(msgspec.Struct, frozen=True):
    """One file's versions, oldest first: those that were asked about, and all from the first of those on."""

    asked: tuple[Version, ...]
    all: tuple[Version, ...]

    @property
    def path(self) -> str:
        return self.all[0].path

    @property
    def before(self) -> str:
        return self.all[0].before

    @property
    def after(self) -> str:
        return self.all[-1].after

    @property
    def is_shared(self) -> bool:
        """Others changed the file too, so only its text can tell what is left of the versions asked about."""
        return len(self.asked) < len(self.all)

    @property
    def is_undone(self) -> bool:
        return self.before == self.after

    @property
    def undoer(self) -> str | None:
        """The conversation that undid it, unless that had begun it too."""
        first, last = self.all[0].conversation, self.all[-1].conversation
        return last if self.is_undone and last != first else None

    @property
    def steps(self) -> tuple[tuple[str, str], ...]:
        """The digests before and after each unbroken run of the versions asked about."""
        steps: list[tuple[str, str]] = []
        for one in self.asked:
            is_continued = bool(steps) and steps[-1][1] == one.before
            before = steps.pop()[0] if is_continued else one.before
            steps.append((before, one.after))
        return tuple(steps)

    def as_change(self) -> Change:
        first, last = self.asked[0], self.asked[-1]
        conversations = tuple(dict.fromkeys(one.conversation for one in self.asked if one.conversation))
        return Change(
            path=last.path,
            kind="added" if self.before == ABSENT else "deleted" if self.after == ABSENT else "changed",
            time=last.time,
            revision=last.revision,
            agent=last.agent,
            conversation=last.conversation,
            first_time=first.time,
            conversations=conversations,
            attribution=last.attribution,
            mixed=len({one.conversation for one in self.asked}) > 1,
            first_revision=first.revision,
        )


def spans(versions: Iterable[Version], query: ListChanges) -> list[Span]:
    """The span of each file that the query selects, the latest first."""
    by_path: dict[str, list[Version]] = {}
    paths = frozenset(query.paths)
    for version in versions:
        if paths and version.path not in paths:
            continue
        matters = version.path in by_path or query.conversation in (None, version.conversation)
        if matters and _is_in_range(version, query):
            by_path.setdefault(version.path, []).append(version)
    found = []
    for of_file in by_path.values():
        counted = _without_detours(of_file, query.conversation)
        found.append(Span(tuple(one for one in counted if query.conversation in (None, one.conversation)), counted))
    return sorted(found, key=lambda span: -span.asked[-1].revision)


def digests_at(versions: Iterable[Version], revision: int) -> dict[str, str]:
    """The digest at that revision of each file that has another now."""
    then: dict[str, str] = {}
    now: dict[str, str] = {}
    for version in versions:
        if version.revision > revision:
            then.setdefault(version.path, version.before)
            now[version.path] = version.after
    return {path: digest for path, digest in then.items() if digest != now[path]}


def editors_of(versions: Iterable[Version]) -> dict[str, set[str]]:
    """The conversations that have changed each file."""
    editors: dict[str, set[str]] = {}
    for version in versions:
        if version.conversation:
            editors.setdefault(version.path, set()).add(version.conversation)
    return editors


def _is_in_range(version: Version, query: ListChanges) -> bool:
    return (
        version.revision > query.since
        and version.time > query.after
        and (query.until is None or version.revision <= query.until)
        and (query.before is None or version.time <= query.before)
    )


def _without_detours(versions: list[Version], conversation: str | None) -> tuple[Version, ...]:
    """Leave out each run of versions that led back to where it began. If nothing is left, that run is the span."""
    kept: list[Version] = []
    detour = versions
    place_of: dict[str, int] = {}  # of the first kept version that starts from each digest
    for version in versions:
        place_of.setdefault(version.before, len(kept))
        kept.append(version)
        start = place_of.get(version.after)
        if start is None:
            continue
        if any(conversation in (None, one.conversation) for one in kept[start:]):
            detour = kept[start:]
        while len(kept) > start:
            digest = kept.pop().before
            if place_of[digest] == len(kept):
                del place_of[digest]
    first_asked = next((at for at, one in enumerate(kept) if conversation in (None, one.conversation)), None)
    return tuple(detour if first_asked is None else kept[first_asked:])
