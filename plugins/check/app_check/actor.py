"""Decides when to check, and answers for the check. It is idle until an agent, a server or a person calls."""

import base64
from collections.abc import Mapping

import trio
from msgspec.structs import replace

from vagus import Actor, Job, Refused, answers, on
from vagus.bus.topics.briefing import BeforeStop, GatherNotes, Note
from vagus.bus.topics.browser import BehaviorsRecorded, PageChanged
from vagus.bus.topics.changes import TreeChanged
from vagus.bus.topics.check import (
    AllowWrites,
    CheckApp,
    CheckFinished,
    CheckSetup,
    DescribeCheck,
    ReadScreenshot,
    ReadVerdict,
    RunCheck,
    SignIn,
    Verdict,
)
from vagus.bus.topics.servers import ServerChanged
from vagus.plugins.check.app_check import store
from vagus.plugins.check.app_check.verdicts import looks_like_a_web_app, notice_of, verdict_of
from vagus.plugins.check.browser_probe import unchecked
from vagus.plugins.check.browser_probe.checker import SESSION, WRITES, Checker, Wish
from vagus.plugins.check.browser_probe.edits import is_code, may_matter
from vagus.plugins.check.browser_probe.programs import can_have_a_sandbox, find_browsers
from vagus.plugins.check.browser_probe.visits import Visit
from vagus.plugins.check.shared.guard.settings import Settings
from vagus.plugins.check.shared.guard.urls import origin_of
from vagus.plugins.toolkit.repository.own_code import is_worth_watching
from vagus.plugins.toolkit.web.origins import is_allowed_origin

VERDICT = "verdict"
#: An agent's edits come in bursts.
SETTLE_SECONDS = 0.15
#: With no word from an agent or a person for this long, changes are left until there is one.
ATTENTION_SECONDS = 1800.0
#: While no server is known, hooks look for one this seldom.
SEARCH_SECONDS = 5.0
#: How many budgets a command waits, and an agent's tool, whose host gives up after a minute. A first check needs them.
COMMAND_BUDGETS, TOOL_BUDGETS = 8, 3
LONGEST_WAIT_SECONDS = 140.0
#: Of a stop's wait, this much is kept for putting the verdict together.
VERDICT_SECONDS = 0.4
#: How long `describe` looks for the server, and then waits for a browser to start.
SEARCH_LIMIT_SECONDS, TRIAL_SECONDS = 5.0, 15.0


class AppCheck(Actor):
    settings: Settings

    async def start(self) -> None:
        self._records = store.Records(await self.open_store(store.MIGRATIONS))
        self._checker = Checker(self, self.settings, self._records)
        self._job = Job(self, self._check)
        self._wishes: list[Wish] = []
        self._wanted_at = self._searched_at = self._changed_at = float("-inf")
        self._latest = Verdict("unchecked")
        self._at_stop: tuple[Verdict, bool] | None = None

    def figures(self) -> Mapping[str, float]:
        journeys = len(self._checker.app.book.journeys) if self._checker.app else 0
        return {"journeys": journeys, "browsers": int(self._checker.driver.is_running)}

    @on(TreeChanged)
    def tree_changed(self, event: TreeChanged) -> None:
        if not any(map(may_matter, event.paths)):
            return
        self._changed_at = self.now()
        if any(map(is_code, event.paths)):
            self._checker.code_changed()
        if self._checker.app and (self._checker.servers.running or self.now() - self._wanted_at < ATTENTION_SECONDS):
            self._check_in_background()

    @on(ServerChanged)
    def server_changed(self, event: ServerChanged) -> None:
        server, before = event.server, self._checker.servers.running.get(event.server.id)
        self._checker.servers.note_running(server)
        has_come_up = server.urls and (before is None or before.urls != server.urls)
        if has_come_up or (self._checker.app and self._checker.app.book.unserved and server.state == "ready"):
            self._check_in_background()

    @on(PageChanged)
    def page_changed(self, event: PageChanged) -> None:
        if event.type == "load":
            self._checker.paths.loaded(event.page.id, event.page.url)
        if is_allowed_origin(origin := origin_of(event.page.url)):
            self._checker.servers.note_reporting(origin)

    @on(BehaviorsRecorded)
    def behaviors_recorded(self, event: BehaviorsRecorded) -> None:
        for behavior in () if event.imported else event.behaviors[-100:]:
            self._checker.paths.add(behavior)

    @answers(GatherNotes)
    def notes(self, query: GatherNotes) -> tuple[Note, ...]:
        """Every hook shows that an agent is at work, and the baseline should be there before its first edit."""
        self._wanted_at = self.now()
        if query.moment == "stop":
            notice = self._at_stop and notice_of(self._at_stop[0], query, is_blind=self._at_stop[1])
            return (notice,) if notice and any(map(is_code, query.edited)) else ()
        is_search_due = self._checker.app is None and self.now() - self._searched_at > SEARCH_SECONDS
        if query.moment in ("start", "prompt") or is_search_due:
            self._check_in_background()
        return ()

    @answers(BeforeStop)
    async def before_stop(self, query: BeforeStop) -> bool:
        self._at_stop = None
        # A fix that undoes the mistake leaves the conversation with no edit.
        if (query.last_edit is None and not self._latest.problems) or not is_worth_watching(self):
            return True
        budget = min(query.wait - VERDICT_SECONDS, self.settings.budget_seconds)
        if budget <= 0:
            self._job.request()
            return self._checker.app is None
        verdict, app = await self._verdict_within(budget), self._checker.app
        if app is not None or await trio.to_thread.run_sync(looks_like_a_web_app, self.project.root):
            self._at_stop = verdict, verdict.verdict == "unchecked" and not any(one.file for one in verdict.unchecked)
        return not self._job.running

    @answers(CheckApp)
    async def check_app(self, query: CheckApp) -> Verdict:
        verdict = await self._check_now(Wish(query.url), TOOL_BUDGETS)
        return replace(verdict, journeys=tuple(one for one in verdict.journeys if one.result == "failed"))

    @answers(RunCheck)
    async def run_check(self, query: RunCheck) -> Verdict:
        return await self._check_now(Wish(query.url, is_typed=True, writes=query.writes), COMMAND_BUDGETS)

    @answers(ReadVerdict)
    async def read_verdict(self, query: ReadVerdict) -> Verdict | None:
        verdict = await self._records.get(VERDICT, Verdict)
        return verdict and replace(verdict, stale=self._changed_at > verdict.time)

    @answers(ReadScreenshot)
    async def read_screenshot(self, query: ReadScreenshot) -> str:
        jpeg = await self._records.store.read(lambda db: store.screenshot_of(db, query.journey))
        if jpeg is None:
            raise Refused("That journey has no picture of a failed step.")
        return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"

    @answers(DescribeCheck)
    async def describe(self, query: DescribeCheck) -> CheckSetup:
        programs, server = await trio.to_thread.run_sync(find_browsers, self.settings.browser), None
        browser, missing = next(iter(programs), None), [] if programs else [unchecked.NO_BROWSER]
        with trio.move_on_after(SEARCH_LIMIT_SECONDS if query.search else 0):
            try:
                server = await self._checker.find_server(Wish())
                missing += [] if server else [unchecked.no_server(self._checker.servers.left_alone)]
            except Refused as error:
                missing.append(str(error).rstrip("."))
        if server and (launch := await self._checker.launch()):
            with trio.move_on_after(TRIAL_SECONDS):
                trial = await self._checker.driver.visit(launch, Visit(""))
                browser = trial.program or None
                missing += [f"no browser starts: {trial.failure}"] if trial.failure else []
        return CheckSetup(
            browser=browser,
            server=server.origin if server else None,
            missing=tuple(f"{text[0].upper()}{text[1:]}." for text in missing),
            writes=await self._checker.may_write(server),
            budget_seconds=self.settings.budget_seconds,
            sandbox=self.settings.sandbox and can_have_a_sandbox(),
        )

    @answers(AllowWrites)
    async def allow_writes(self, query: AllowWrites) -> CheckSetup:
        await self._records.put(WRITES, query.allowed)
        return await self.describe(DescribeCheck(search=False))

    @answers(SignIn)
    async def sign_in(self, query: SignIn) -> int:
        server = await self._checker.find_server(Wish(query.url, is_typed=True))
        launch = await self._checker.launch()
        if server is None or launch is None:
            raise Refused(f"There is nothing to sign in to: {unchecked.NO_BROWSER if server else unchecked.NO_SERVER}.")
        if not server.is_own:
            raise Refused(f"A login is kept only for this tree's own servers, and {server.origin} is not known as one.")
        outcome = await self._checker.driver.visit(launch, Visit(server.origin + server.entry, sign_in=True))
        if outcome.failure:
            raise Refused(f"No window could be opened. Does the daemon have a display? ({outcome.failure})")
        session = outcome.session
        await self._records.put(SESSION, session)
        self._wishes.append(Wish(is_signed_in_anew=True))
        self._job.request()
        return len(session.cookies) + len(session.local_storage) + len(session.session_storage)

    def _check_in_background(self) -> None:
        if is_worth_watching(self):
            self._searched_at = self.now()
            self._job.request()

    async def _check_now(self, wish: Wish, budgets: int) -> Verdict:
        self._wishes.append(replace(wish, asked_at=self.now()))
        self._wanted_at = self.now()
        return await self._verdict_within(min(budgets * self.settings.budget_seconds, LONGEST_WAIT_SECONDS))

    async def _verdict_within(self, seconds: float) -> Verdict:
        began = self.now()
        self._job.request()
        with trio.move_on_after(seconds):
            await self._job.wait()
            return replace(self._latest, seconds=round(self.now() - began, 2))
        return await self._conclude(began, spent=seconds)

    async def _check(self) -> None:
        await trio.sleep(max(0, min(SETTLE_SECONDS, self._changed_at + SETTLE_SECONDS - self.now())))
        began, wishes, self._wishes = self.now(), self._wishes or [Wish()], []
        for wish in wishes:
            await self._checker.check(wish)
        self._latest = await self._conclude(began, is_asked_for=any(wish.asked_at for wish in wishes))

    async def _conclude(self, began: float, spent: float | None = None, *, is_asked_for: bool = True) -> Verdict:
        verdict = await verdict_of(self, self._checker, began, spent)
        last = await self._records.get(VERDICT, Verdict)
        # A project that never had an app to check has no verdict.
        if self._checker.app or is_asked_for or last:
            await self._records.put(VERDICT, verdict)
            self.publish(CheckFinished(verdict))
        return verdict
