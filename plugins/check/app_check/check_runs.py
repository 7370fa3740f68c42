"""Takes one subject of the project's own checks to its judgement: on the present code, on the earlier, and again."""

from collections.abc import Sequence

import trio

from vagus import Actor
from vagus.bus.topics.changes import Change, ListChanges, MarkTree
from vagus.bus.topics.probes import Means, TrySubject
from vagus.plugins.check.app_check.changes import TreeAt
from vagus.plugins.check.app_check.compare import Compared, Obstructed, TryAgain
from vagus.plugins.check.app_check.compare_checks import Circumstances, ToolTry, TryEarlier, compare_check
from vagus.plugins.check.app_check.probes import Probes
from vagus.plugins.check.app_check.schedule import Entry
from vagus.plugins.check.shared.files import outdates_checks


class CheckRuns:
    def __init__(self, owner: Actor, probes: Probes) -> None:
        self._owner, self._probes = owner, probes
        self._news = trio.Event()

    def code_changed(self) -> None:
        self._news.set()
        self._news = trio.Event()

    async def judge(
        self, entry: Entry, means: Means, following: Sequence[Entry], tree: TreeAt, environment_changed_at: float
    ) -> Compared | Obstructed | None:
        """None if a newer edit has outdated it."""
        query = TrySubject(
            entry.probe,
            entry.subject.id,
            tree.revision,
            files=tuple(change.path for change in tree.recent if change.kind != "deleted"),
            following=tuple(one.subject.id for one in following),
        )
        judged, later = None, list[Change]()

        async def cancel_once_outdated(news: trio.Event) -> None:
            while not later:
                await news.wait()
                news = self._news
                later.extend(await self._changes_after(tree))
            nursery.cancel_scope.cancel()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(cancel_once_outdated, self._news)
            judged = await self._try_until_judged(
                entry, query, await _circumstances(entry, means, tree, environment_changed_at)
            )
            nursery.cancel_scope.cancel()
        if isinstance(judged, Compared) and judged.findings:  # the watcher reports a save some time after it
            await self._owner.ask(MarkTree(_likeliest_files(judged, query)))
            later = await self._changes_after(tree)
        return None if later else judged

    async def _try_until_judged(
        self, entry: Entry, query: TrySubject, circumstances: Circumstances
    ) -> Compared | Obstructed:
        tries = [await self._probes.try_check(entry, query)]
        earlier: dict[int, ToolTry] = {}
        while True:
            match compare_check(entry.history, tries, earlier, circumstances):
                case TryAgain():
                    tries.append(await self._probes.try_check(entry, query, again=True))
                case TryEarlier(revision):
                    earlier[revision] = await self._probes.try_check(entry, query, earlier=revision)
                case judged:
                    return judged

    async def _changes_after(self, tree: TreeAt) -> list[Change]:
        """Tools add files of their own while they run, as Vite does beside its settings."""
        later = (await self._owner.ask(ListChanges(tree.revision))).changes
        return [one for one in later if outdates_checks(one) and (one.conversations or one.kind != "added")]


async def _circumstances(entry: Entry, means: Means, tree: TreeAt, environment_changed_at: float) -> Circumstances:
    last = entry.history.last if entry.history else None
    has_changed = last is None or last.started < environment_changed_at or bool(await tree.since(last.revision))
    bases = {revision: await tree.since(revision) for revision in await tree.bases()}
    return Circumstances(means, bases, has_changed, environment_changed_at)


def _likeliest_files(judged: Compared, query: TrySubject) -> tuple[str, ...]:
    problems = judged.problems.values()
    in_stacks = [frame.file for problem in problems for frame in problem.frames if not frame.library]
    return tuple({*query.files, *in_stacks, *(problem.file for problem in problems if problem.file)})
