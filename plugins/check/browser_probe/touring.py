"""Runs the due journeys in a few tabs, looks at each new problem twice, and reports every run."""

import functools
import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import trio
from msgspec.structs import replace

from vagus import Actor, Store
from vagus.bus.topics import problems as reports
from vagus.bus.topics.problems import Problem, ProblemsReported
from vagus.bus.topics.servers import ServerFault
from vagus.plugins.check.app_check import store
from vagus.plugins.check.browser_probe import server_code
from vagus.plugins.check.browser_probe.book import Book
from vagus.plugins.check.browser_probe.driver import Driver
from vagus.plugins.check.browser_probe.journeys import CUT_SHORT, Journey, Limit, Run, name_of_step
from vagus.plugins.check.browser_probe.judging import Finding, Judge, seems_dead
from vagus.plugins.check.browser_probe.runs import ServedFiles, acts_in, run_of
from vagus.plugins.check.browser_probe.servers import Permit, Server, Servers
from vagus.plugins.check.browser_probe.visits import Launch, Outcome, Session, Visit
from vagus.plugins.check.shared.guard.rules import Guard, key_of
from vagus.plugins.check.shared.guard.urls import shape_of

SOURCE = "app_check"
#: A tab mostly waits, but each holds some 80 MB, and the dev server needs a core too.
TABS = min(4, max(2, (os.cpu_count() or 2) // 2 + 1))
#: A server's traceback reaches the daemon a moment after its 5xx reaches the browser.
FAULT_SECONDS = 0.6

_SERVER_RENDERING = re.compile(r"/_next/|/\.svelte-kit/|/_nuxt/|/astro/|entry[.-]client")


@dataclass
class Touring:
    """One pass over an app, at one revision of the tree."""

    owner: Actor
    store: Store
    driver: Driver
    launch: Launch
    servers: Servers
    server: Server
    book: Book
    files: ServedFiles
    revision: int
    #: Asked before each visit, since a server may go and another take its port.
    permit: Callable[[], Awaitable[Permit]]
    #: The session that a person left with `vagus check login`.
    session: Session
    #: Looks at the disk, and says whether the app's code has changed since `revision`.
    is_outdated: Callable[[], Awaitable[bool]]
    #: Set when the code is known to have changed. No more journeys are started.
    is_overtaken: bool = False
    #: For each file, the path of the script that holds it, and that script's ETag.
    etags: dict[str, tuple[str, str]] = field(default_factory=dict)
    _guard: Guard = field(default_factory=Guard)
    _running: set[str] = field(default_factory=set)
    _ran: set[str] = field(default_factory=set)
    _confirmed: set[str] = field(default_factory=set)
    _compile_errors: dict[str, Problem] = field(default_factory=dict)
    _progress: trio.Event = field(default_factory=trio.Event)
    _baseline_wrote: bool = False
    _has_signed_up_again: bool = False

    @property
    def writes(self) -> bool:
        return bool(self._guard.writable)

    async def run(self) -> None:
        await self._run_due()
        if self._baseline_wrote and not self.is_overtaken:
            # What its forms stored may show on any page, and what that sets off is no fault of a later change.
            pages = [one for one in self.book.journeys.values() if one.id in self._ran and not one.steps]
            self.book.retake_baselines(page for page in pages if page.took_baseline)
            await self._run_due()

    async def _run_due(self) -> None:
        self._discover()
        async with trio.open_nursery() as nursery:
            for _ in range(TABS):
                nursery.start_soon(self._work)

    async def _work(self) -> None:
        while not self.is_overtaken:
            journey = self.book.next_due(self._running)
            if journey is None and not self._running:
                return
            if journey is None:
                await self._progress.wait()
            else:
                await self._take(journey)

    async def _take(self, journey: Journey) -> None:
        self._running.add(journey.id)
        try:
            await self._try(journey)
            self._discover()
        finally:
            self._running.remove(journey.id)
            self._progress.set()
            self._progress = trio.Event()

    async def _try(self, journey: Journey) -> None:
        started = self.owner.now()
        known = journey.known if journey.last else self.book.known_anywhere()
        for patient in (False, True):  # a visit that failed showed nothing, so it is not one of the two looks
            outcome, finding = await self._visit(journey, known, patient=patient)
            if self._has_acted(journey, outcome):
                return
            if not outcome.failure:
                break
        suspects = set(finding.problems) - known
        # A blank page and a dead control are judged by waiting, so each gets its own second look.
        if not outcome.failure and (suspects - self._confirmed or seems_dead(journey, outcome)):
            was_dead, first = seems_dead(journey, outcome), finding
            outcome, finding = await self._visit(journey, known, patient=True)
            suspects |= finding.confirms(first, known)
            suspects |= {key for key, one in finding.problems.items() if was_dead and one.kind == "dead_click"}
        if outcome.failure:
            self._give_up(journey, outcome.failure)
            return
        new = {key for key in finding.problems if key not in known and key in suspects | self._confirmed}
        if new and not await self._is_still_offered(journey):
            return
        if (new or journey.failed_step or not journey.known <= set(finding.problems)) and await self.is_outdated():
            self.is_overtaken = True  # it may have run a mix of old and new code
            return
        self._confirmed |= {key for key in new if finding.problems[key].kind != "render"}
        seen = {key: problem for key, problem in finding.problems.items() if key in known or key in new}
        run = run_of(outcome, Finding(seen, finding.limits), self.server.origin, self._guard, self.files)
        if self._has_lost_session(journey, run):
            await self._sign_up_again()
            return
        self._report(
            journey,
            run,
            outcome,
            [replace(one, old=key in known, confirmed=True) for key, one in seen.items()],
            started,
        )
        failure = None if journey.takes_baseline else next((seen[key] for key in seen if key in new), None)
        if journey.takes_baseline:
            journey.known |= suspects | set(finding.problems)
        journey.known |= known & set(seen)
        await self._record(journey, run, outcome, failure)

    async def _visit(self, journey: Journey, known: frozenset[str], *, patient: bool) -> tuple[Outcome, Finding]:
        session = self.book.session if journey.signed_up and self.book.session else self.session
        session = session if self.server.is_own else Session()
        url, permit = self.server.origin + journey.place, await self.permit()
        self._guard = replace(permit.guard, followed=self.book.followed, acted=self.book.acted)
        guard = replace(self._guard, is_signed_in=session != Session())
        visit = Visit(url, journey.steps, session, guard, permit.lasts_with, journey.is_a_persons, patient)
        started = self.owner.now()
        if guard.reaches(url):
            outcome = await self.driver.visit(self.launch, visit)
        else:
            outcome = Outcome(failure="its server has gone")
        failed = {f"{one.method} {urlsplit(one.url).path}" for one in outcome.replies if one.status >= 500}
        is_news = failed and not any(key.startswith("5xx") for key in known)
        with trio.move_on_after(FAULT_SECONDS if is_news and self.servers.running else 0):
            while not failed & {fault.route for fault in self._faults_since(started)}:
                await self.servers.heard_of.wait()
        judge = Judge(
            self.server.origin,
            self._faults_since(started),
            functools.partial(server_code.declares, self.owner.project.root),
            dict(self._compile_errors),
        )
        finding = await trio.to_thread.run_sync(judge.judge, journey, outcome, known)
        if not journey.takes_baseline:
            self._compile_errors |= finding.compile_errors(known)
        return outcome, finding

    def _has_acted(self, journey: Journey, outcome: Outcome) -> bool:
        """Remember the requests that turned out to act. If the journey's own link did, the journey ends here."""
        parent = self.book.journeys.get(journey.parent or "") if journey.origin == "link" else None
        is_new_link = parent is not None and journey.last is None
        acts = acts_in(outcome, self._guard, is_new_link=is_new_link)
        self.book.acted |= acts
        if not (is_new_link and key_of(journey.place) in acts):
            return False
        journey.due = False
        journey.last = Run(limits=(Limit("acts", f"GET {shape_of(journey.place)}"),), is_judged=True)
        return True

    def _faults_since(self, moment: float) -> list[ServerFault]:
        return [fault for server in self.servers.running.values() for fault in server.faults if fault.time >= moment]

    async def _is_still_offered(self, journey: Journey) -> bool:
        """A page that was removed along with its link is no problem. If in doubt, the linking page runs first."""
        parent = self.book.journeys.get(journey.parent or "")
        if parent and not journey.steps and parent.id not in self._running | self._ran:
            await self._take(parent)
        while parent and parent.id in self._running and parent.parent != journey.id:
            await self._progress.wait()
        return journey.id in self.book.journeys

    def _report(self, journey: Journey, run: Run, outcome: Outcome, problems: list[Problem], started: float) -> None:
        # A blocked write may hide a problem, unless the problem was seen with that write blocked.
        was_seen_so = bool(journey.last and journey.last.problems and not journey.last.writes_allowed)
        was_blocked = run.is_limited_by(*CUT_SHORT) or any(one.method == "DELETE" for one in outcome.blocked)
        is_cut_short = run.is_limited_by("sign_in", "outage") or (was_blocked and not was_seen_so)
        is_cut_short |= not run.place and run.is_limited_by("acts", "skip", "harmful")  # its page was never loaded
        made = reports.Journey(
            self.server.origin + journey.place,
            outcome.steps,
            started,
            self.owner.now(),
            self.revision,
            journey.revision,
            journey.takes_baseline,
            run.coverage,
            run.routes,
        )
        self.owner.publish(ProblemsReported(SOURCE, tuple(problems), (), journey.id, not is_cut_short, journey=made))

    async def _record(self, journey: Journey, run: Run, outcome: Outcome, failure: Problem | None) -> None:
        had_screenshot = journey.has_screenshot
        self._baseline_wrote |= journey.takes_baseline and run.wrote
        journey.previous, journey.revision = journey.revision, self.revision
        journey.took_baseline, journey.takes_baseline, journey.due = journey.takes_baseline, False, False
        journey.last, journey.failed_step = run, _failed_step(journey, failure) if failure else None
        if not failure and not run.is_limited_by("outage"):
            journey.good = run
        journey.has_written |= self.writes
        journey.ran_at = self.owner.now()
        self._ran.add(journey.id)
        self._note_scripts(outcome)
        self._adopt_session(journey, run, outcome)
        picture = outcome.screenshot if failure else b""
        journey.has_screenshot = bool(picture)
        if picture or had_screenshot:
            await self.store.write(lambda db: store.save_screenshot(db, journey.id, picture))

    def _give_up(self, journey: Journey, cause: str) -> None:
        journey.due = False
        journey.last = replace(journey.last or Run(is_judged=True), limits=(Limit("failure", cause),))

    def _note_scripts(self, outcome: Outcome) -> None:
        self.book.renders_on_server |= any(_SERVER_RENDERING.search(one.file) for one in outcome.coverage)
        bundles = [(path, etag) for path, etag in outcome.etags.items() if self.files.find(path) is None]
        for served in outcome.coverage:
            if file := self.files.find(served.file):
                if served.file in outcome.etags:
                    self.etags[file] = served.file, outcome.etags[served.file]
                elif len(bundles) == 1 and served.file.startswith("."):
                    self.etags[file] = bundles[0]

    def _adopt_session(self, journey: Journey, run: Run, outcome: Outcome) -> None:
        """A form with a password that led to a page without one, and left something in the browser, has signed in."""
        parent = self.book.journeys.get(journey.parent or "")
        was_asked = journey.steps and parent and parent.last and parent.last.asks_password
        has_signed_in = was_asked and run.wrote and not run.asks_password and outcome.session != Session()
        if (
            has_signed_in
            and self.session == Session()
            and not journey.signed_up
            and self.book.signs_up not in self.book.journeys
        ):
            self.book.session, self.book.signs_up = outcome.session, journey.id
            self.book.enter_at(run.place, journey.previous if journey.took_baseline else self.revision, signed_up=True)

    def _has_lost_session(self, journey: Journey, run: Run) -> bool:
        got_in_before = journey.good is not None and not journey.good.is_limited_by("sign_in")
        can_sign_up = self.writes and not self._has_signed_up_again
        return journey.signed_up and got_in_before and run.is_limited_by("sign_in") and can_sign_up

    async def _sign_up_again(self) -> None:
        self._has_signed_up_again = True
        if journey := self.book.journeys.get(self.book.signs_up):
            outcome, _ = await self._visit(journey, journey.known, patient=False)
            self.book.session = outcome.session

    def _discover(self) -> None:
        for journey in self.book.discover():
            if journey.last and journey.last.problems:  # they are no longer seen, which proves no fix
                now = self.owner.now()
                gone = reports.Journey(
                    self.server.origin + journey.place, (), now, now, self.revision, journey.revision
                )
                self.owner.publish(ProblemsReported(SOURCE, (), (), journey.id, journey=gone))


def _failed_step(journey: Journey, problem: Problem) -> str:
    step = next((step for step in journey.steps if step.key == problem.step), None)
    return name_of_step(step) if step else journey.name_of_last_step
