"""Decides when to check and for how long, and answers for the check. It is idle until somebody calls."""

import base64
from collections.abc import Mapping
from functools import partial

import trio
from msgspec.structs import replace

from vagus import Actor, Flusher, Job, Refused, VagusError, answers, codec, on
from vagus.bus.topics.agent import FilesRead
from vagus.bus.topics.briefing import BeforeStop, GatherNotes, Note, Readiness
from vagus.bus.topics.changes import CallEnded, ListChanges, MarkTree, TreeChanged
from vagus.bus.topics.check import (
    AwaitCheck,
    CheckApp,
    CheckFinished,
    GetBudget,
    ListReached,
    ReadScreenshot,
    ReadVerdict,
    RouteResult,
    RunCheck,
    Verdict,
)
from vagus.bus.topics.incidents import Incident
from vagus.bus.topics.probes import CheckOptions, SubjectsChanged, When
from vagus.bus.topics.routes import ReadRoutes
from vagus.bus.topics.sentences import edited, say, words_of_error
from vagus.files import is_home_folder
from vagus.plugins.check.app_check import reached, store, verdicts
from vagus.plugins.check.app_check.allowance import Allowance
from vagus.plugins.check.app_check.base import is_for_one_check
from vagus.plugins.check.app_check.examining import SEEN_BY_THE_CHECK, examine, examine_so_far
from vagus.plugins.check.app_check.plan import Plan, Request
from vagus.plugins.check.app_check.schedule import Schedule
from vagus.plugins.check.app_check.verdicts import Examination
from vagus.plugins.check.shared.files import is_tooling_code, kind_of, outdates_checks, outdates_results
from vagus.plugins.check.shared.guard.settings import Settings
from vagus.plugins.check.shared.missing import APPLYING_COMMAND, INSTALLING_COMMAND
from vagus.plugins.toolkit.repository.own_code import is_worth_watching

#: An agent's edits come in bursts.
DEBOUNCE_SECONDS = 0.15
#: With no word from an agent or a person for this long, changes are left until there is one.
ATTENTION_SECONDS = 1800.0
#: While no probe has anything to try, hooks ask again this seldom.
SEARCH_SECONDS = 5.0
#: How many budgets a command waits, and an agent's tool, whose host gives up after a minute. A first check needs them.
COMMAND_BUDGETS, TOOL_BUDGETS = 8, 3
LONGEST_WAIT_SECONDS = 140.0
#: Of those, how many may go on subjects that no change points at.
COMMAND_SPARE_BUDGETS, TOOL_SPARE_BUDGETS = 3, 1
LONGEST_SPARE_SECONDS = 120.0
#: Of the files that agents read, the probes hear of the latest this many.
MOST_READ = 5
#: Of a stop's wait, this much is kept for putting the verdict together.
VERDICT_SECONDS = 0.4


class AppCheck(Actor):
    settings: Settings

    async def start(self) -> None:
        self._store = await self.open_store(store.MIGRATIONS, name=store.NAME)
        entries, position, self._verdict = await self._store.read(store.load)
        self._plan = Plan(
            self, self._store, Schedule(entries), position, await self._store.read(store.load_differences)
        )
        self._differences_saver = Flusher(self, 1, self._save_differences)
        self._job = Job(self, self._check)
        self._following_up, self._exploring = Job(self, self._follow_up), Job(self, self._explore)
        #: The three jobs take turns. This says which of the latter two has the turn.
        self._turn = trio.Lock()
        self._in_background: When | None = None
        self._allowance = Allowance(self.settings.idle_seconds, self.now())
        self._has_read = False
        #: What is left of the time for runs after the last stop.
        self._late_seconds = 0.0
        self._requests: list[Request] = []
        self._examination = Examination()
        self._wanted_at = self._searched_at = self._changed_at = float("-inf")

    def figures(self) -> Mapping[str, float]:
        return {"subjects": sum(1 for _ in self._plan.schedule.offered())}

    @on(TreeChanged)
    def tree_changed(self, event: TreeChanged) -> None:
        loaded = self._plan.schedule.loaded_files()
        kinds = {kind_of(path, loaded) for path in event.paths}
        if self._plan.runs_checks and any(map(is_tooling_code, event.paths)):
            kinds.add("code")
        if kinds.isdisjoint(("code", "style")):  # the app itself may have written the rest, so they wait for a stop
            return
        self._changed_at, self._late_seconds = self.now(), 0.0
        if "code" in kinds:
            self._plan.code_changed(event.revision)
        is_wanted = self.now() - self._wanted_at < ATTENTION_SECONDS
        listings = self._plan.listings
        is_first_check = self._job.running and not listings
        if is_first_check or any(listing.can_try and (listing.eager or is_wanted) for listing in listings):
            self._check_in_background()

    @on(SubjectsChanged)
    def subjects_changed(self, event: SubjectsChanged) -> None:
        self._check_in_background()

    @on(CallEnded)
    def call_ended(self, event: CallEnded) -> None:
        if INSTALLING_COMMAND.search(event.command) or APPLYING_COMMAND.search(event.command):
            self._plan.schedule.environment_changed(self.now())

    @on(FilesRead)
    def files_read(self, event: FilesRead) -> None:
        """An agent reads a file before it edits it, so this is the time for a run to compare with."""
        plan, paths = self._plan, [path for path in event.paths if kind_of(path) in ("code", "style")]
        reading = tuple(dict.fromkeys([*paths, *plan.reading]))[:MOST_READ]
        if reading != plan.reading:
            plan.reading, self._has_read = reading, True
            if self._in_background == "idle":
                plan.interrupt()
            self._following_up.request()

    @answers(GatherNotes)
    def gather_notes(self, query: GatherNotes) -> tuple[Note, ...]:
        self._notice_an_agent(query)
        differences, position = self._plan.differences, self._plan.position
        if query.moment == "before_edit" or position is None:
            return ()
        standing = self._plan.standing_losses()
        if not (standing or differences.told):
            return ()
        self._differences_saver.touch()
        return tuple(differences.notes(standing, query, position.revision))

    async def _save_differences(self) -> None:
        await self._store.write(partial(store.save_differences, json=codec.encode(self._plan.differences)))

    def _notice_an_agent(self, query: GatherNotes) -> None:
        """Every hook shows that an agent is at work, and the baseline should be there before its first edit."""
        self._wanted_at = self.now()
        listings = self._plan.listings
        is_searching = not listings or not all(listing.can_try for listing in listings)
        is_search_due = is_searching and self.now() - self._searched_at > SEARCH_SECONDS
        if self._in_background:
            return
        if query.moment in ("start", "prompt") or (is_search_due and query.moment != "stop"):
            self._check_in_background()
        elif not self._exploring.running:
            self._exploring.request()

    @answers(BeforeStop)
    async def before_stop(self, query: BeforeStop) -> Readiness:
        loaded = self._plan.schedule.loaded_files()
        has_only_documents = bool(query.edited) and all(kind_of(path, loaded) == "inert" for path in query.edited)
        # A fix that undoes the mistake leaves the conversation with no edit.
        if (query.last_edit is None or has_only_documents) and not self._plan.schedule.failing():
            return Readiness(self.plugin_name)
        if is_home_folder(self.project.root):
            return Readiness(self.plugin_name)
        budget = max(0, min(query.wait - VERDICT_SECONDS, self.settings.budget_seconds))
        self._plan.interrupt()
        self._late_seconds = self.settings.late_seconds
        examination, incidents = await self._examine_within(budget), await self._incidents()
        ready = verdicts.readiness(self.plugin_name, examination, incidents, self._that_matter(query))
        schedule = self._plan.schedule
        has_late_runs = bool(self._late_seconds) and schedule.has_due("late") and not self._plan.is_broken
        may_learn_more = bool(ready.unchecked) and (self._job.running or schedule.has_due("soon"))
        return replace(ready, goes_on=may_learn_more or (has_late_runs and bool(ready.examined)))

    def _that_matter(self, query: BeforeStop) -> list[str]:
        loaded = self._plan.schedule.loaded_files()
        kinds = ("code", "style", "data", "tooling") if self._plan.runs_checks else ("code", "style", "data")
        return [path for path in query.edited if path in loaded or kind_of(path) in kinds]

    @answers(CheckApp)
    async def check_app(self, query: CheckApp) -> Verdict:
        verdict = await self._check_now(CheckOptions(query.url, is_asked_for=True), TOOL_BUDGETS, TOOL_SPARE_BUDGETS)
        self._plan.differences.read.update(one.id for one in self._plan.standing_losses())
        return replace(verdict, journeys=tuple(one for one in verdict.journeys if one.result == "failed"))

    @answers(RunCheck)
    async def run_check(self, query: RunCheck) -> Verdict:
        options = CheckOptions(query.url, by_person=True, writes=query.writes, is_asked_for=True)
        return await self._check_now(options, COMMAND_BUDGETS, COMMAND_SPARE_BUDGETS)

    @answers(AwaitCheck)
    async def await_check(self, query: AwaitCheck) -> None:
        while self._job.running or self._following_up.running:
            await self._job.wait()
            await self._following_up.wait()

    @answers(GetBudget)
    def budget(self, query: GetBudget) -> float:
        return self.settings.budget_seconds

    @answers(ReadVerdict)
    async def read_verdict(self, query: ReadVerdict) -> Verdict | None:
        if (verdict := self._verdict) is None:
            return None
        if await self._has_changed_since(verdict.revision):
            verdict = verdicts.outdated(verdict)
        return verdicts.with_incidents(verdict, (await self.ask(SEEN_BY_THE_CHECK)).incidents)

    @answers(ListReached)
    async def list_reached(self, query: ListReached) -> tuple[RouteResult, ...]:
        verdict, position = self._verdict, self._plan.position
        endpoints = (await self.ask(ReadRoutes(position.revision if position else None))).endpoints
        if verdict is None or position is None:
            return reached.results_of(endpoints, ())
        is_outdated = await self._has_changed_since(verdict.revision)
        requests: list[reached.Request] = []
        for entry in (one for one in self._plan.schedule.in_the_app() if one.history):
            has_run = verdicts.result_of(entry, position).result != "not_run"
            requests += reached.requests_of(entry, is_current=has_run and not is_outdated)
        return await trio.to_thread.run_sync(reached.results_of, endpoints, requests)

    @answers(ReadScreenshot)
    async def read_screenshot(self, query: ReadScreenshot) -> str:
        jpeg = await self._store.read(partial(store.picture_of, subject=query.journey))
        if jpeg is None:
            raise Refused(say("check.no_picture", "That journey has no picture of a failed step."))
        return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"

    def _check_in_background(self) -> None:
        if is_worth_watching(self) and not is_for_one_check():
            self._searched_at = self.now()
            self._request_a_check()

    def _request_a_check(self) -> None:
        self._job.request()
        if self._in_background:
            self._plan.interrupt()

    async def _check_now(self, options: CheckOptions, budgets: int, spare_budgets: int) -> Verdict:
        began = self._wanted_at = self.now()
        spare_seconds = min(spare_budgets * self.settings.budget_seconds, LONGEST_SPARE_SECONDS)
        self._requests.append(Request(options, began, spare_seconds))
        examination = await self._examine_within(min(budgets * self.settings.budget_seconds, LONGEST_WAIT_SECONDS))
        verdict = verdicts.before_incidents(examination, time=self.now(), seconds=self.now() - began)
        self._plan.differences.told.update(one.id for one in self._plan.standing_losses())
        return verdicts.with_incidents(verdict, await self._incidents())

    async def _examine_within(self, seconds: float) -> Examination:
        began = self.now()
        self._request_a_check()
        obstacle = verdicts.spent_budget(seconds)
        with trio.move_on_after(seconds):
            try:
                await self._job.wait()
                return self._examination
            except VagusError as error:
                obstacle = say(
                    "check.failed",
                    "the check failed: {0}",
                    edited(words_of_error(error), lambda text: text.rstrip(".")),
                )
        examination = examine_so_far(self._plan, obstacle)
        await self._announce(examination, began)
        return examination

    async def _check(self) -> None:
        await trio.sleep(max(0, min(DEBOUNCE_SECONDS, self._changed_at + DEBOUNCE_SECONDS - self.now())))
        async with self._turn:
            began, requests, self._requests = self.now(), self._requests or [Request()], []
            for request in requests:
                await self._plan.check(request)
            await self._conclude(began, was_asked_for=any(request.asked_at for request in requests))
        self._following_up.request()

    async def _follow_up(self) -> None:
        await self._go_on("late")
        await self._go_on("soon")
        self._exploring.request()

    async def _explore(self) -> None:
        await self._go_on("idle")

    async def _go_on(self, when: When) -> None:
        plan = self._plan
        async with self._turn:
            began = self.now()
            seconds = self._late_seconds if when == "late" else self._allowance.left_for(when, began)
            if not (seconds and self._has_background_work(when)):
                return
            self._in_background, self._has_read = when, False
            try:
                has_tried = await plan.go_on(when, seconds)
            finally:
                self._in_background = None
                self._spend(when, self.now() - began)
            if has_tried and not (self._job.running or plan.is_behind):
                await self._conclude(began, was_asked_for=False)

    def _spend(self, when: When, seconds: float) -> None:
        if when == "late":
            self._late_seconds = max(0, self._late_seconds - seconds)
        else:
            self._allowance.spend(seconds, self.now())

    def _has_background_work(self, when: When) -> bool:
        plan = self._plan
        must_give_way = self._job.running or (when == "idle" and self._following_up.running)
        if must_give_way or not is_worth_watching(self) or plan.is_behind or plan.is_broken:
            return False
        if not any(listing.can_try for listing in plan.listings):
            return False
        return plan.schedule.has_due(when) or (when == "soon" and self._has_read)

    async def _conclude(self, began: float, *, was_asked_for: bool) -> None:
        await self.ask(SEEN_BY_THE_CHECK)  # without the incidents there is no verdict
        plan = self._plan
        self._examination = examination = await examine(self, plan)
        if plan.differences.found or plan.differences.accepted:
            self._differences_saver.touch()
        # A project that never had anything to try has no verdict.
        if any(one.history or one.obstacle for one in plan.schedule.offered()) or self._verdict or was_asked_for:
            await self._announce(examination, began)

    async def _announce(self, examination: Examination, began: float) -> None:
        self._verdict = verdicts.before_incidents(examination, time=self.now(), seconds=self.now() - began)
        self.publish(CheckFinished(verdicts.with_incidents(self._verdict, await self._incidents())))
        await self._store.write(partial(store.save_verdict, verdict=self._verdict))

    async def _incidents(self) -> tuple[Incident, ...]:
        """If the tracker does not answer, the check has failed for that, and says so."""
        listed = await self.try_ask(SEEN_BY_THE_CHECK)
        return listed.incidents if listed else ()

    async def _has_changed_since(self, revision: int) -> bool:
        """Files may have changed while no daemon ran. If that cannot be told, they may have too."""
        if not self._plan.has_seen_the_disk and await self.try_ask(MarkTree()) is None:
            return True
        self._plan.has_seen_the_disk = True
        later = await self.try_ask(ListChanges(revision, detail=True))
        if later is None or later.revision < revision:
            return True
        loaded = self._plan.schedule.loaded_files() if later.changes else set()
        has_checks = self._verdict is not None and any(one.verdict != "unchecked" for one in self._verdict.checks)
        return any(outdates_results(one, loaded) or (has_checks and outdates_checks(one)) for one in later.changes)
