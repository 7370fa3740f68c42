"""Runs the parts of a check, several at a time, on the present code or on the earlier.

Tests and builds write files, and may be ended halfway. So they always run in a copy, and the project stays as it is.
"""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path

import trio
from msgspec.structs import replace

from vagus import Actor, Value
from vagus.bus.topics.probes import TrySubject
from vagus.bus.topics.sentences import Wording, say, words_of_error
from vagus.bus.topics.trust import AreTrusted
from vagus.plugins.check.project_checks.agenda import NEAR_EACH, Part
from vagus.plugins.check.project_checks.agents_runs import AgentsRuns
from vagus.plugins.check.project_checks.catalog import Found
from vagus.plugins.check.project_checks.checks import WHOLE, Order, Place, Result
from vagus.plugins.check.project_checks.copies import Copies
from vagus.plugins.check.project_checks.processes import CannotRun, Processes, TooSlow
from vagus.plugins.check.project_checks.results import from_the_root, joined
from vagus.plugins.check.shared.files import suffix_of
from vagus.plugins.check.shared.fingerprints import short_hash
from vagus.plugins.check.shared.output.readers.reading import own_name
from vagus.plugins.toolkit.repository.own_code import role_of
from vagus.plugins.toolkit.source.files import read_source

#: So many files go on one command line. Windows allows 32,000 characters.
MOST_TARGETS = 200
#: With more failing tests than this, a second run takes their files whole.
MOST_NAMED_TESTS = 20
_ASSERTION = re.compile(r"(?i)assert|Failed: ")


class Ran(Value):
    result: Result
    #: This target's share.
    seconds: float = 0


class Runs:
    def __init__(self, owner: Actor, folder: Path, processes: Processes, agents: AgentsRuns) -> None:
        self._owner, self._folder, self._processes, self._agents = owner, folder, processes, agents
        #: By `Found.runs_code`, so that a type check of the earlier code need not wait for the tests.
        self._copies = {True: Copies(owner, folder / "copy"), False: Copies(owner, folder / "earlier")}
        self._turns: defaultdict[str | None, trio.Lock] = defaultdict(trio.Lock)
        #: What was run along with another part, until it is asked for.
        self._ready: dict[tuple[str, int, int | None, bool], Ran] = {}
        #: The revision of each part's last run, so that it is not run along with another again.
        self._ran_at: dict[str, int] = {}
        #: For a part that has failed: the failing tests of it, and of the parts after it in the same run.
        self._failed: dict[str, dict[str, tuple[str, ...]]] = {}
        #: The parts with a test that fails only after the others of its file.
        self._need_their_file: set[str] = set()
        #: The parts whose last run had an exception, and those that then passed once the other test files were loaded.
        self._have_thrown: set[str] = set()
        self._need_the_others: set[str] = set()
        #: What has crashed or hung on the present code is not started again for each stop. By a check's or a part's id.
        self._obstacles: dict[str, Wording] = {}
        #: The parts that were in a run that hung. Each is run alone, so that it hides no other's result.
        self._alone: set[str] = set()

    def forget(self) -> None:
        """The code or the surroundings may have changed."""
        self._ready.clear()
        self._ran_at.clear()
        self._obstacles.clear()

    async def remove_copies(self) -> None:
        for copies in self._copies.values():
            await copies.remove()

    async def run(
        self, part: Part, following: Sequence[Part], most: int, query: TrySubject, *, may_reuse: bool
    ) -> Ran | None:
        """None if an agent's own run has shown that it passes. Up to `most` parts share a run. Raises `CannotRun`."""
        found, key = part.found, (part.id, query.revision, query.earlier, query.again)
        async with self._turns[None if found.runs_code else found.name]:
            while key not in self._ready:
                if reason := self._obstacles.get(found.name) or self._obstacles.get(part.id):
                    raise CannotRun(reason)
                async with self._agents.between_their_tests() if found.runs_code else nullcontext():
                    if may_reuse and await self._agents.have_passed(part):
                        return None
                    if query.again or query.earlier is not None:
                        await self._run_what_failed(part, query)
                    else:
                        waiting = [one for one in following if self._ran_at.get(one.id) != query.revision]
                        await self._run_first(part, waiting[: most - 1], query)
            return self._ready.pop(key)

    async def _run_first(self, part: Part, following: Sequence[Part], query: TrySubject) -> None:
        found, batch = part.found, [part]
        if part.target != WHOLE and part.id not in self._alone:
            alike = [one for one in following if one.target != WHOLE and one.id not in self._alone]
            batch += [one for one in alike if not await self._agents.have_passed(one)]
        ids = {one.id for one in batch}
        others = _other_files(found, ids, self._need_the_others)
        order = Order(tuple(one.target for one in batch), changed=query.files, also_load=others)
        try:
            results = await self._carry_out(found, order, query)
        except TooSlow as error:
            self._alone |= ids
            if len(batch) == 1:
                why = words_of_error(error)
                self._obstacles[part.id] = say("tool.named", "{0} {1}", part.target, why) if part.target else why
        except CannotRun as error:
            self._obstacles[found.name] = words_of_error(error)
        else:
            self._ran_at |= dict.fromkeys(ids, query.revision)
            self._need_their_file -= ids
            self._have_thrown -= ids
            self._have_thrown |= {Part(found, target).id for target, result in results.items() if _has_thrown(result)}
            failed = [(target, _tests_in(result)) for target, result in results.items() if result.problems]
            for index, (target, _) in enumerate(failed):
                self._failed[Part(found, target).id] = dict(failed[index : index + NEAR_EACH])

    async def _run_what_failed(self, part: Part, query: TrySubject) -> None:
        """The failing tests alone are quicker. But a test may depend on those before it, so that can only confirm."""
        failed = self._failed.get(part.id, {part.target: ()})
        ids, tests = {Part(part.found, one).id for one in failed}, tuple(chain(*failed.values()))
        are_named = all(failed.values()) and all("::" in test for test in tests) and len(tests) <= MOST_NAMED_TESTS
        order = Order(tuple(failed), also_load=_other_files(part.found, ids, self._have_thrown | self._need_the_others))
        if part.found.tool.narrows and are_named and ids.isdisjoint(self._need_their_file):
            results = await self._carry_out(part.found, replace(order, only=tests), query)
            failing = {test for result in results.values() for test in _tests_in(result)}
            is_confirmed = failing >= set(tests) if query.again else not failing
            if is_confirmed:
                return
            self._need_their_file |= ids
            for id_ in ids:
                del self._ready[id_, query.revision, query.earlier, query.again]
        results = await self._carry_out(part.found, order, query)
        if query.again:
            mended = {Part(part.found, target).id for target, result in results.items() if not _has_thrown(result)}
            self._need_the_others |= mended & self._have_thrown

    async def _carry_out(self, found: Found, order: Order, query: TrySubject) -> dict[str, Result]:
        if not all(await self._owner.ask(AreTrusted((found.tool.to_trust(found.check),)))):
            raise CannotRun(say("tool.no_longer_trusted", "is no longer trusted. `vagus trust` asks again"))
        began = self._owner.now()
        results = await self._results(found, order, query)
        seconds = (self._owner.now() - began) / len(results)
        for target, result in results.items():
            self._ready[Part(found, target).id, query.revision, query.earlier, query.again] = Ran(result, seconds)
        return results

    async def _results(self, found: Found, order: Order, query: TrySubject) -> dict[str, Result]:
        root, cache = self._owner.project.root, self._folder / short_hash(found.name, found.check.words)
        if query.earlier is None and not found.runs_code:
            return await self._at(found, order, Place(root, root, cache))
        copies = self._copies[found.runs_code]
        if query.earlier is None:
            async with copies.at(query.revision) as copy:
                return await self._at(found, order, Place(root, copy.root, cache))
        async with copies.at(query.earlier) as copy:
            place = Place(root, copy.root, cache.with_suffix(".earlier"), copy.differences, cache)
            there = [one for one in order.targets if os.path.exists(copy.root / (one or found.check.folder))]
            failed = self._failed.get(Part(found, order.targets[0]).id, {})
            sources = await trio.to_thread.run_sync(
                _may_have_moved_from, found, order, place, [*chain(*failed.values())]
            )
            order_there = replace(order, targets=(*there, *sources), only=() if sources else order.only)
            results = await self._at(found, order_there, place) if order_there.targets else {}
        elsewhere = tuple(problem for source in sources for problem in results[source].problems)
        own = {target: results.get(target, Result()) for target in order.targets}
        return {target: replace(one, problems=one.problems + elsewhere) for target, one in own.items()}

    async def _at(self, found: Found, order: Order, place: Place) -> dict[str, Result]:
        place.cache.mkdir(parents=True, exist_ok=True)
        is_every_file = found.tool.unit == "files" and order.targets == (WHOLE,)
        targets = order.targets
        if is_every_file:
            targets = tuple(one for one in sorted(found.targets) if os.path.exists(place.root / one))
        results: dict[str, Result] = {}
        for start in range(0, len(targets), MOST_TARGETS):
            some = replace(order, targets=targets[start : start + MOST_TARGETS])
            ran = await found.tool.run(found.check, some, place, self._processes)
            results |= {target: ran.get(target, Result()) for target in some.targets}
        results = await trio.to_thread.run_sync(from_the_root, results, place)
        return {WHOLE: joined(results.values())} if is_every_file else results


def _tests_in(result: Result) -> tuple[str, ...]:
    return tuple(problem.part for problem in result.problems)


def _has_thrown(result: Result) -> bool:
    return not all(_ASSERTION.match(problem.message) for problem in result.problems)


def _other_files(found: Found, ids: set[str], in_need: set[str]) -> tuple[str, ...]:
    """A test may rely on what another file imports, such as a submodule or a model, and so throw only when alone."""
    return () if ids.isdisjoint(in_need) else tuple(sorted(found.targets))


def _may_have_moved_from(found: Found, order: Order, place: Place, failing: Sequence[str]) -> list[str]:
    """An old failure comes along with its code. So in the earlier state, the files that it may have left count too."""
    if found.tool.unit == "whole" or WHOLE in order.targets:
        return []
    suffixes = set(map(suffix_of, order.targets))
    alike = [path for path in place.differences if suffix_of(path) in suffixes and found.is_affected_by(path)]
    sources = [path for path in alike if path not in order.targets and os.path.exists(place.root / path)]
    if found.tool.unit == "files":
        return sources
    names = {own_name(test).partition("/")[0] for test in failing}  # Go's subtests follow a slash
    return [path for path in sources if role_of(path) == "test" and _has_lost(names, path, place)]


def _has_lost(names: set[str], path: str, place: Place) -> bool:
    before, now = read_source(place.root / path) or "", read_source(place.project / path)
    return now is None or any(before.count(name) > now.count(name) for name in names)
