"""Does the checking in the kernel that `vagus check --base` starts. In any other it refuses."""

import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio
from msgspec.structs import replace

from vagus import Actor, Refused, answers, on
from vagus.bus.topics.agent import FileEdited
from vagus.bus.topics.changes import MarkTree, SetOrigin, TreeChanged
from vagus.bus.topics.check import Verdict
from vagus.bus.topics.incidents import Incident
from vagus.bus.topics.kernel import Progress
from vagus.bus.topics.servers import StopServers
from vagus.bus.topics.sides import EnterSide, LeaveSide, Outcome, TryBase, TryWorkingTree
from vagus.plugins.check.app_check import store, verdicts
from vagus.plugins.check.app_check.base import is_for_one_check
from vagus.plugins.check.app_check.base.plan import SidePlan
from vagus.plugins.check.app_check.base.prerequisites import Prerequisites
from vagus.plugins.check.app_check.examining import SEEN_BY_THE_CHECK, examine
from vagus.plugins.check.app_check.plan import LOOK_SECONDS, Request
from vagus.plugins.check.app_check.schedule import Entry
from vagus.plugins.check.shared.files import COMPILED_STYLES, kind_of
from vagus.plugins.check.shared.phrases import first_few
from vagus.text import plain, quoted

AGENT = "vagus"
PROGRESS_SECONDS = 5.0
NOT_FOR_THIS_KERNEL = "Only `vagus check --base` asks this, of the kernel that it starts."


class SideCheck(Actor):
    async def start(self) -> None:
        self._side_plan: SidePlan | None = None
        self._switches = itertools.count()
        self._entered_at = 0.0
        self._suspects: list[Entry] = []
        self._prerequisites = Prerequisites(self)

    @property
    def _plan(self) -> SidePlan:
        if self._side_plan is None:
            raise Refused(NOT_FOR_THIS_KERNEL)
        return self._side_plan

    @on(TreeChanged)
    def tree_changed(self, event: TreeChanged) -> None:
        """As when a dev server generates code."""
        if self._side_plan and any(kind_of(path) == "code" for path in event.paths):
            self._plan.code_changed(event.revision)

    @answers(LeaveSide)
    async def leave(self, query: LeaveSide) -> None:
        if not is_for_one_check():
            raise Refused(NOT_FOR_THIS_KERNEL)
        if self._side_plan is None:
            self._side_plan = SidePlan(self, await self.open_store(store.MIGRATIONS, name=store.NAME))
        await self.try_ask(StopServers())
        await self.ask(SetOrigin())

    @answers(EnterSide)
    async def enter(self, query: EnterSide) -> None:
        plan = self._plan
        self._entered_at, conversation = self.now(), f"switch {next(self._switches)}"
        await self.ask(MarkTree(), timeout=LOOK_SECONDS)
        for path in query.paths:
            await self.send(FileEdited(AGENT, conversation, path, self._entered_at))
        plan.code_changed(await self.ask(MarkTree(()), timeout=LOOK_SECONDS))

    @answers(TryBase)
    async def try_base(self, query: TryBase) -> str:
        async with self._showing_progress("The base"):
            await self._prerequisites.sign_in_to_the_base(has_just_done_so=query.has_signed_in)
            if self._suspects:
                await self._plan.take_back(self._suspects, Request(query.options))
            else:
                await self._plan.try_base(Request(query.options), is_wide=query.is_wide)
        return await self._prerequisites.note_the_base()

    @answers(TryWorkingTree)
    async def try_working_tree(self, query: TryWorkingTree) -> Outcome:
        async with self._showing_progress("The working tree"):
            await self._prerequisites.sign_in_to_the_working_tree(has_just_done_so=query.has_signed_in)
            unready = await self._prerequisites.new_problems(self._entered_at)
            await self._plan.try_working_tree(Request(query.options), is_wide=query.is_wide, is_broken=bool(unready))
        self._suspects = self._plan.suspects()
        return Outcome(await self._verdict(unready), needs_the_base=bool(self._suspects))

    async def _verdict(self, unready: list[Incident]) -> Verdict:
        """`unready` are the problems that no probe can see."""
        seen = [one for one in (await self.ask(SEEN_BY_THE_CHECK)).incidents if one.last_seen >= self._entered_at]
        doubts = self._doubts_about(seen)
        certain = [one for one in seen if not one.undecided and one.id not in doubts]
        examination = await examine(self, self._plan)
        obstacles = [*await self._prerequisites.obstacles(), *doubts.values(), *examination.obstacles]
        obstacles = [one for one in obstacles if all(str(one) != problem.message for problem in unready)]
        # A test may have met the exception that the server ended with, and has its line.
        known = [quoted(one.message)[1:-1] for one in certain if one.confirmed and not one.baseline]
        unready = [one for one in unready if not any(message in one.message for message in known)]
        examination = replace(examination, obstacles=tuple(obstacles))
        verdict = verdicts.before_incidents(examination, time=self.now(), seconds=0)
        return verdicts.with_incidents(verdict, [*unready, *certain])

    def _doubts_about(self, seen: list[Incident]) -> dict[str, str]:
        """By an incident's id, why it may be no fault of the change."""
        failed = {entry.subject.url for entry in self._plan.schedule.in_the_app() if entry.has_failed}
        undecided = [one for one in seen if one.undecided and one.url not in failed]  # the others may be symptoms
        doubts = {one.id: _why_undecided(one) for one in undecided}
        if unbuilt := self._unbuilt_styles():
            faults = [one for one in seen if one.kind == "display" and one.confirmed and not one.baseline]
            why = f"may come of a stylesheet that is out of date: no dev server builds {first_few(unbuilt)}"
            doubts |= {one.id: f"{quoted(one.message)} {why}" for one in faults}
        return doubts

    def _unbuilt_styles(self) -> list[str]:
        """New markup under the CSS of an earlier build may look broken."""
        assert self._plan.tree
        if any(path.endswith(COMPILED_STYLES) for path in self._plan.schedule.loaded_files()):
            return []
        return [plain(change.path) for change in self._plan.tree.recent if change.path.endswith(COMPILED_STYLES)]

    @asynccontextmanager
    async def _showing_progress(self, side: str) -> AsyncIterator[None]:
        async def report() -> None:
            while True:
                await trio.sleep(PROGRESS_SECONDS)
                runs = [entry.history.last for entry in self._plan.schedule.offered() if entry.history]
                tried = sum(run.started >= self._entered_at for run in runs)
                self.publish(Progress(f"{side}: {tried} tried in {self.now() - self._entered_at:.0f} s"))

        async with trio.open_nursery() as nursery:
            nursery.start_soon(report)
            yield
            nursery.cancel_scope.cancel()


def _why_undecided(incident: Incident) -> str:
    message = quoted(incident.message, 100)
    return incident.pending or f"{message} may be old: the base could not be tried as far as that"
