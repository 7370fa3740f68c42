"""Which parts of the checks the changes lead to, and how soon each is run. No I/O."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import zip_longest

from vagus import Value
from vagus.bus.topics.probes import ListSubjects, Subject, When
from vagus.plugins.check.project_checks.catalog import Found
from vagus.plugins.check.project_checks.checks import WHOLE
from vagus.plugins.check.project_checks.selection import Lead
from vagus.plugins.toolkit.repository.project_files import is_under

#: The verdict waits for so many of each changed file's tests, and of all. The others run after the stop.
NEAR_EACH, NEAR_IN_ALL = 3, 12
#: A project with more type checks than this has each warmed up only when an agent reads one of its files.
MOST_WARMED = 3


class Part(Value):
    """One target of one check."""

    found: Found
    target: str

    @property
    def id(self) -> str:
        return f"{self.found.name} {self.target}" if self.target else self.found.name


class Agenda:
    def __init__(self, probe: str) -> None:
        self._probe = probe
        self.parts: dict[str, Part] = {}
        #: For each changed file, the tests that it may affect, the nearest first.
        self.leads: Mapping[str, Sequence[Lead]] = {}
        #: The checks that have run since the daemon started.
        self.warmed: set[str] = set()
        self._revision = -1
        #: The files of the last edit, whose nearest tests the verdict waits for.
        self._latest: Collection[str] = ()
        #: What stays on offer until the next edit: those that had failed, and everything once a check is asked for.
        self._failed: set[str] = set()
        self._offers_all = False

    def take(self, query: ListSubjects) -> None:
        if query.changes or self._revision < 0:
            self._latest = [change.path for change in query.changes or query.recent]
            self._failed, self._offers_all = set(), False
        self._revision = query.revision
        prefix = f"{self._probe}/"
        self._failed |= {key.removeprefix(prefix) for key in query.failing if key.startswith(prefix)}
        self._offers_all |= query.options.is_asked_for

    def subjects(self, checks: Sequence[Found], query: ListSubjects) -> tuple[Subject, ...]:
        """The cheapest first: linters, the changed packages' types, the tests, and then what only depends on them."""
        recent, changed = [one.path for one in query.recent], [one.path for one in query.changes]
        checks = sorted(checks, key=lambda one: one.tool.seconds)
        wholes = [one for one in checks if one.tool.unit == "whole"]
        own = [one for one in wholes if not one.runs_code and any(is_under(path, one.check.folder) for path in recent)]
        listed = [
            *(part for one in checks if one.tool.unit == "files" for part in self._files(one, recent, changed)),
            *(self._whole(one, query, len(wholes)) for one in own),
            *self._tests([one for one in checks if one.tool.unit == "tests"], recent, changed),
            *(self._whole(one, query, len(wholes)) for one in wholes if one not in own),
        ]
        self.parts = {part.id: part for part, _, _ in listed}
        return tuple(self._subject(part, when, touched, has_changes=bool(changed)) for part, when, touched in listed)

    def _subject(self, part: Part, when: When, touched: bool, *, has_changes: bool) -> Subject:
        touched |= has_changes and part.id in self._failed  # any file may mend it
        command = part.found.command_for(part.target)
        return Subject(part.id, touched=touched, when=when, check=part.found.name, command=command)

    def _whole(self, found: Found, query: ListSubjects, count: int) -> tuple[Part, When, bool]:
        """A run before the first edit warms the tool up, and shows the old errors."""
        part, is_touched = Part(found, WHOLE), any(found.is_affected_by(one.path) for one in query.changes)
        if any(found.is_affected_by(change.path) for change in query.recent):
            return part, "verdict", is_touched
        if found.runs_code:
            return part, "asked", is_touched
        if any(map(found.is_affected_by, query.reading)):
            return part, "soon", is_touched or found.name not in self.warmed
        return part, "idle" if count <= MOST_WARMED else "asked", is_touched

    def _files(self, found: Found, recent: Sequence[str], changed: Sequence[str]) -> Iterator[tuple[Part, When, bool]]:
        has_new_settings = any(found.is_affected_by(path) for path in changed if path not in found.targets)
        due = [path for path in recent if path in found.targets]
        for path in due:
            yield Part(found, path), "verdict", path in changed or has_new_settings
        for part in self._failed_of(found):
            if part.target not in due:
                yield part, "asked", False
        if self._offers_all and not due:
            yield Part(found, WHOLE), "asked", bool(changed)

    def _tests(
        self, checks: Sequence[Found], recent: Sequence[str], changed: Sequence[str]
    ) -> Iterator[tuple[Part, When, bool]]:
        parts = {target: Part(found, target) for found in checks for target in found.targets}
        touched = set(self._nearest_first(changed))
        near = self._nearest_first([path for path in self._latest if path in recent], NEAR_EACH)[:NEAR_IN_ALL]
        whens: dict[str, When] = dict.fromkeys(near, "verdict")
        others = [part.target for found in checks for part in self._failed_of(found)]
        for test in self._nearest_first(recent):
            whens.setdefault(test, "late")
        for test in sorted(parts) if self._offers_all else others:
            whens.setdefault(test, "asked")
        yield from ((parts[test], when, test in touched) for test, when in whens.items() if test in parts)

    def _nearest_first(self, paths: Collection[str], most_each: int | None = None) -> list[str]:
        """Each file's nearest test, then each one's next."""
        of_each = [self.leads.get(path, ())[:most_each] for path in paths]
        ranks = (sorted(filter(None, rank), key=lambda lead: lead.distance) for rank in zip_longest(*of_each))
        return list(dict.fromkeys(lead.test for rank in ranks for lead in rank))

    def _failed_of(self, found: Found) -> list[Part]:
        targets = [id_.removeprefix(f"{found.name} ") for id_ in self._failed if id_.startswith(f"{found.name} ")]
        return [Part(found, target) for target in sorted(targets) if target in found.targets]
