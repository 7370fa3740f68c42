"""Finds the checks, and answers as a probe."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import trio

from vagus import Actor, Flusher, answers, on
from vagus.bus.topics.agent import TurnStarted
from vagus.bus.topics.briefing import BeforeStop
from vagus.bus.topics.changes import CallEnded, CallStarted, Change
from vagus.bus.topics.check import ListChecks
from vagus.bus.topics.probes import (
    ListSubjects,
    Observation,
    Subjects,
    SubjectsChanged,
    ToolCheck,
    TryAbandoned,
    TrySubject,
)
from vagus.bus.topics.problems import ProblemsReported
from vagus.bus.topics.sentences import say, words_of_error
from vagus.bus.topics.trust import AreTrusted, Command, OfferCommands, TrustChanged
from vagus.plugins.check.project_checks import results
from vagus.plugins.check.project_checks.agenda import NEAR_EACH, Agenda, Part
from vagus.plugins.check.project_checks.agents_runs import AgentsRuns
from vagus.plugins.check.project_checks.catalog import Found, find_checks
from vagus.plugins.check.project_checks.processes import CannotRun, Processes
from vagus.plugins.check.project_checks.runs import Runs
from vagus.plugins.check.project_checks.selection import Selector
from vagus.plugins.check.project_checks.settings import Settings
from vagus.plugins.check.shared.files import kind_of
from vagus.plugins.check.shared.missing import APPLYING_COMMAND, INSTALLING_COMMAND
from vagus.plugins.toolkit.repository.project_files import is_under

NOT_TRUSTED = say("tool.untrusted", "not trusted yet, which `vagus trust` asks for")
#: A tool may be installed with no change to the tree, so what was found is good for this long.
FOUND_SECONDS = 120.0
#: A linter or a type check runs beside the tests.
AT_ONCE = 2
#: Of the tests that no verdict waits for, so many files share one start of their runner.
LATE_BATCH = 12


class ProjectChecks(Actor):
    settings: Settings

    async def start(self) -> None:
        state = self.project.state
        self._folder = state / "checks" if state else Path(tempfile.mkdtemp(prefix="vagus-checks-"))
        self._processes = Processes(self.settings.timeout_seconds)
        self._agents = AgentsRuns(self)
        self._runs = Runs(self, self._folder, self._processes, self._agents)
        self._selector = Selector(self)
        self._agenda = Agenda(self.plugin_name)
        self._found: list[Found] = []
        self._found_at = float("-inf")
        self._checks: tuple[ToolCheck, ...] = ()
        self._runnable: list[Found] = []
        #: What the leads were found for.
        self._leads_of: tuple[int, frozenset[str]] | None = None
        self._failing: frozenset[str] = frozenset()
        self._near: set[str] = set()
        self._trying: dict[trio.CancelScope, str] = {}
        self._ran_at = 0.0
        self._tidying = Flusher(self, self.settings.idle_seconds / 4, self._end_what_is_idle)

    async def stop(self) -> None:
        await self._processes.aclose()
        if self.project.daemon:
            await self._runs.remove_copies()
        if self.project.state is None:
            shutil.rmtree(self._folder, ignore_errors=True)

    def figures(self) -> Mapping[str, float]:
        return {"checks": len(self._runnable), "warm_tools": self._processes.warm_count}

    @on(TrustChanged)
    async def trust_changed(self, event: TrustChanged) -> None:
        self._found_at = float("-inf")
        self._runs.forget()
        if not all(await self._are_trusted(self._runnable)):
            for scope in self._trying:
                scope.cancel()
            await self._processes.end_idle()
        self.publish(SubjectsChanged(self.plugin_name))

    @on(TryAbandoned)
    def try_abandoned(self, event: TryAbandoned) -> None:
        for scope, subject in self._trying.items():
            if (self.plugin_name, subject) == (event.probe, event.subject):
                scope.cancel()

    @on(CallStarted)
    async def call_started(self, event: CallStarted) -> None:
        await self._agents.started(event)

    @on(CallEnded)
    def call_ended(self, event: CallEnded) -> None:
        self._agents.ended(event)
        if INSTALLING_COMMAND.search(event.command) or APPLYING_COMMAND.search(event.command):
            self._found_at = float("-inf")
            self._runs.forget()

    @on(ProblemsReported)
    def problems_reported(self, event: ProblemsReported) -> None:
        self._agents.reported(event)

    @on(TurnStarted)
    def turn_started(self, event: TurnStarted) -> None:
        self._agents.turn_over(event.conversation)

    @answers(BeforeStop)
    def before_stop(self, query: BeforeStop) -> bool:
        self._agents.turn_over(query.conversation)
        return True

    @answers(OfferCommands)
    async def offer_commands(self, query: OfferCommands) -> tuple[Command, ...]:
        return tuple(one.tool.to_trust(one.check) for one in await self._find() if not one.check.obstacle)

    @answers(ListChecks)
    async def list_checks(self, query: ListChecks) -> tuple[ToolCheck, ...]:
        return await self._describe(await self._find())

    @answers(ListSubjects)
    async def list_subjects(self, query: ListSubjects) -> Subjects:
        self._agenda.take(query)
        self._failing = query.failing
        is_asked_for = query.first_round and query.options.is_asked_for
        if query.changes or is_asked_for:
            self._runs.forget()
        if query.first_round or query.changes:
            await self._look_again(query.changes, insists=is_asked_for)
        await self._find_leads(query)
        subjects = self._agenda.subjects(self._runnable, query)
        self._near = {one.id for one in subjects if one.when == "verdict"}
        return Subjects(
            probe=self.plugin_name,
            subjects=subjects,
            noun="test",
            applies=bool(self._runnable),
            parallel=AT_ONCE,
            checks=self._checks,
        )

    @answers(TrySubject)
    async def try_subject(self, query: TrySubject) -> Observation | None:
        if query.probe != self.plugin_name:
            return None
        if (part := self._agenda.parts.get(query.subject)) is None:
            return Observation(obstacle=say("tool.restarted", "the plugin of the project's checks was restarted"))
        observation, scope = (
            Observation(obstacle=say("tool.ended", "{0} was ended", part.found.name)),
            trio.CancelScope(),
        )
        self._trying[scope] = query.subject
        try:
            with scope:
                observation = await self._observe(part, query)
        except CannotRun as error:
            observation = Observation(obstacle=say("tool.named", "{0} {1}", part.found.name, words_of_error(error)))
        finally:
            del self._trying[scope]
            self._ran_at = self.now()
            self._tidying.touch()
        return observation

    async def _observe(self, part: Part, query: TrySubject) -> Observation:
        self._agenda.warmed.add(part.found.name)
        # Only a run of our own lists the tests that pass, and so proves a fix.
        may_reuse = not query.again and query.earlier is None and f"{self.plugin_name}/{part.id}" not in self._failing
        # The agent's may have run an old build of another package of the workspace.
        may_reuse &= not any(is_under(path, folder) for path in query.files for folder in part.found.check.depends_on)
        following = [self._agenda.parts[id_] for id_ in query.following if id_ in self._agenda.parts]
        alike = [one for one in following if one.found.name == part.found.name]
        ran = await self._runs.run(part, alike, self._batch_size(part), query, may_reuse=may_reuse)
        if ran is None:
            return results.as_passed(part, query.files, self._agenda.leads)
        return results.observation_of(part, ran.result, ran.seconds, self._agenda.leads)

    def _batch_size(self, part: Part) -> int:
        if part.found.tool.unit != "tests":
            return len(self._agenda.parts)
        return NEAR_EACH if part.id in self._near else LATE_BATCH

    async def _look_again(self, changes: Sequence[Change], *, insists: bool) -> None:
        """An edit inside a source file adds no check and no target."""
        is_reshaped = any(one.kind != "changed" or kind_of(one.path) != "code" for one in changes)
        if insists or is_reshaped or self.now() - self._found_at > FOUND_SECONDS:
            self._found, self._found_at = await self._find(), self.now()
        self._checks = await self._describe(self._found)
        self._runnable = [found for found, check in zip(self._found, self._checks, strict=True) if not check.obstacle]

    async def _find_leads(self, query: ListSubjects) -> None:
        tests = frozenset(target for one in self._runnable if one.tool.unit == "tests" for target in one.targets)
        if self._leads_of != (query.revision, tests):
            changes = list({change.path: change for change in (*query.changes, *query.recent)}.values())
            leads = await self._selector.leads(changes, tests, query.revision) if tests and changes else {}
            self._agenda.leads = {change.path: leads.get(change.path, ()) for change in changes}
            self._leads_of = query.revision, tests

    async def _find(self) -> list[Found]:
        given = self.settings.commands
        commands = given if isinstance(given, dict) else {text: text for text in given}
        return await trio.to_thread.run_sync(find_checks, self.project.root, commands)

    async def _describe(self, found: Sequence[Found]) -> tuple[ToolCheck, ...]:
        checks = []
        for one, is_trusted in zip(found, await self._are_trusted(found), strict=True):
            obstacle = one.check.obstacle or ("" if is_trusted else NOT_TRUSTED)
            checks.append(ToolCheck(one.name, one.command_for(), one.tool.means, obstacle))
        return tuple(checks)

    async def _are_trusted(self, found: Sequence[Found]) -> Sequence[bool]:
        """Without the plugin that keeps trust, none is."""
        commands = tuple(one.tool.to_trust(one.check) for one in found)
        trusted = await self.try_ask(AreTrusted(commands)) if commands else None
        return trusted or [False] * len(commands)

    async def _end_what_is_idle(self) -> None:
        await self._processes.end_idle(self.settings.idle_seconds)
        if self._trying or self.now() - self._ran_at < self.settings.idle_seconds:
            self._tidying.touch()
        else:
            await self._runs.remove_copies()
