"""Runs the parts of a check, several at a time, on the present code or on a copy of the earlier. One turn each."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import trio
from msgspec.structs import replace

from vagus import Actor, Value
from vagus.bus.topics.probes import TrySubject
from vagus.bus.topics.trust import AreTrusted
from vagus.plugins.check.project_checks.agenda import NEAR_EACH, Part
from vagus.plugins.check.project_checks.agents_runs import AgentsRuns
from vagus.plugins.check.project_checks.catalog import Found
from vagus.plugins.check.project_checks.checks import WHOLE, Order, Place, Result
from vagus.plugins.check.project_checks.copies import Copies
from vagus.plugins.check.project_checks.processes import CannotRun, Processes
from vagus.plugins.check.project_checks.results import from_the_root, joined
from vagus.plugins.check.shared.files import suffix_of
from vagus.plugins.check.shared.fingerprints import short_hash
from vagus.plugins.toolkit.repository.own_code import role_of

#: So many files go on one command line. Windows allows 32,000 characters.
MOST_TARGETS = 200
#: With more failing tests than this, a second run takes their files whole.
MOST_NAMED_TESTS = 20


class Ran(Value):
    result: Result
    #: This target's share.
    seconds: float = 0


class Runs:
    def __init__(self, owner: Actor, folder: Path, processes: Processes, copies: Copies, agents: AgentsRuns) -> None:
        self._owner, self._folder = owner, folder
        self._processes, self._copies, self._agents = processes, copies, agents
        self._turns: defaultdict[str | None, trio.Lock] = defaultdict(trio.Lock)
        #: What was run along with another part, until it is asked for.
        self._ready: dict[tuple[str, int, int | None, bool], Ran] = {}
        #: For a part that has failed: its failing tests, and those of the parts after it in the same run.
        self._failed: dict[str, dict[str, tuple[str, ...]]] = {}
        #: A tool that hung or crashed on some code is not started again for each stop.
        self._obstacles: dict[tuple[str, int], str] = {}

    def forget(self) -> None:
        """The code or the surroundings may have changed."""
        self._ready.clear()
        self._obstacles.clear()

    async def run(self, part: Part, following: Sequence[Part], query: TrySubject, *, may_reuse: bool) -> Ran | None:
        """None if an agent's own run has shown that it passes. Raises `CannotRun`."""
        found, key = part.found, (part.id, query.revision, query.earlier, query.again)
        async with self._turns[None if found.runs_code else found.name]:
            while key not in self._ready:
                if reason := self._obstacles.get((found.name, query.revision)):
                    raise CannotRun(reason)
                if found.runs_code:
                    await self._agents.give_way()
                if may_reuse and await self._agents.have_passed(part):
                    return None
                order = await self._order_for(part, following, query)
                if found.runs_code:
                    with self._agents.until_they_test():
                        await self._carry_out(found, order, query)
                else:
                    await self._carry_out(found, order, query)
            return self._ready.pop(key)

    async def _order_for(self, part: Part, following: Sequence[Part], query: TrySubject) -> Order:
        if query.again or query.earlier is not None:
            failed = self._failed.get(part.id, {part.target: ()})
            tests = tuple(test for of_one in failed.values() for test in of_one)
            are_named = all(failed.values()) and all("::" in test for test in tests) and len(tests) <= MOST_NAMED_TESTS
            return Order(tuple(failed), only=tests if are_named else ())
        alike = [one for one in following if WHOLE not in (one.target, part.target)]
        others = [one.target for one in alike if not await self._agents.have_passed(one)]
        return Order((part.target, *others), changed=query.files)

    async def _carry_out(self, found: Found, order: Order, query: TrySubject) -> None:
        if not all(await self._owner.ask(AreTrusted((found.tool.to_trust(found.check),)))):
            raise CannotRun("is no longer trusted. `vagus trust` asks again")
        began, is_first = self._owner.now(), query.earlier is None and not query.again
        try:
            results = await self._results(found, order, query)
        except CannotRun as error:
            if is_first:
                self._obstacles[found.name, query.revision] = str(error)
            raise
        seconds = (self._owner.now() - began) / len(results)
        for target, result in results.items():
            self._ready[Part(found, target).id, query.revision, query.earlier, query.again] = Ran(result, seconds)
        if is_first:
            self._note_failures(found, results)

    def _note_failures(self, found: Found, results: Mapping[str, Result]) -> None:
        failed = [(target, tuple(one.part for one in result.problems)) for target, result in results.items()]
        failed = [(target, tests) for target, tests in failed if tests]
        for index, (target, _) in enumerate(failed):
            self._failed[Part(found, target).id] = dict(failed[index : index + NEAR_EACH])

    async def _results(self, found: Found, order: Order, query: TrySubject) -> dict[str, Result]:
        root, cache = self._owner.project.root, self._folder / short_hash(found.name, found.check.words)
        if query.earlier is None and found.tool.means != "build":  # a build writes, so it gets a copy too
            return await self._at(found, order, Place(root, root, cache))
        async with self._copies.at(query.revision if query.earlier is None else query.earlier) as copy:
            place = Place(root, copy.root, cache.with_suffix(".copy"), copy.differences, cache)
            there = [one for one in order.targets if os.path.exists(copy.root / (one or found.check.folder))]
            sources = _may_have_moved_from(found, order, place)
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


def _may_have_moved_from(found: Found, order: Order, place: Place) -> list[str]:
    """An old failure comes along with its code. So in the earlier state, the files that it may have left count too."""
    if found.tool.unit == "whole" or WHOLE in order.targets:
        return []
    suffixes = set(map(suffix_of, order.targets))
    alike = [path for path in place.differences if suffix_of(path) in suffixes and found.is_affected_by(path)]
    sources = [path for path in alike if path not in order.targets and os.path.exists(place.root / path)]
    if found.tool.unit == "files":
        return sources
    return [path for path in sources if role_of(path) == "test" and not os.path.exists(place.project / path)]
