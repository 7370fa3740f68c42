"""One tab, which makes one visit after another, each from a clean slate or from where the last has left its page."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, Self

import msgspec
from cachetools import TTLCache
from msgspec.structs import replace
from playwright.async_api import BrowserContext, CDPSession, Error, Page, WebSocket

from vagus.plugins.check.browser_probe.browser.asking import Asker
from vagus.plugins.check.browser_probe.browser.debugger import Debugger
from vagus.plugins.check.browser_probe.browser.gate import Gate, Visiting
from vagus.plugins.check.browser_probe.browser.popups import Popups
from vagus.plugins.check.browser_probe.browser.profiler import Profiler
from vagus.plugins.check.browser_probe.browser.records import Records
from vagus.plugins.check.browser_probe.browser.sessions import seeded, session_of
from vagus.plugins.check.browser_probe.browser.settling import (
    LOAD_SECONDS,
    KeepsReloading,
    Settling,
    Throttled,
)
from vagus.plugins.check.browser_probe.browser.snapshotting import Window
from vagus.plugins.check.browser_probe.browser.stepping import Stepping
from vagus.plugins.check.browser_probe.browser.traffic import Traffic
from vagus.plugins.check.browser_probe.browser.watchdog import Hung, Watchdog
from vagus.plugins.check.browser_probe.comparing.snapshots import DESKTOP
from vagus.plugins.check.browser_probe.visits import Looking, Outcome, View, Visit
from vagus.plugins.check.shared.guard.rules import READING_METHODS
from vagus.plugins.check.shared.guard.urls import place_of, split

#: On a busy machine, giving up early would cost a new tab with an empty cache.
PARKING_SECONDS = 10.0
#: A path that was taken for a stream is given another chance after this long, and by each patient visit.
STREAM_SECONDS = 60.0
MOST_STREAMS = 256
#: Time for a click's late response, before the page script is asked whether the control is dead.
RESPONSE_SECONDS = 1.0
#: Playwright keeps each request of a page until the page is closed, at some 15 KB.
MOST_REQUESTS = 2500
#: On a machine with memory to spare, V8 lets the pages that were left pile up.
MOST_HEAP_BYTES = 30_000_000


class State(NamedTuple):
    """Enough of a page to tell that it is as it was."""

    url: str = ""
    controls: tuple[str, ...] = ()
    #: How many errors and blocked requests it has had.
    faults: int = 0


class Tab:
    """Each has a context of its own, whose cache outlasts its page."""

    _asker: Asker
    _main_frame: str
    _profiler: Profiler
    _watchdog: Watchdog

    def __init__(self, context: BrowserContext, gate: Gate) -> None:
        self._context, self._gate = context, gate
        self._streams: TTLCache[str, None] = TTLCache(MOST_STREAMS, STREAM_SECONDS)
        #: The revision at which the cache got something that the browser would use again without asking.
        self._stale_after: int | None = None
        self._is_opening = False

    @classmethod
    async def open(cls, context: BrowserContext, gate: Gate, script: str) -> Self:
        tab = cls(context, gate)
        await context.expose_function("__vagusRecord", lambda route, text: tab._records.add(route, text))
        await context.add_init_script(script)
        await tab._open_page()
        context.on("page", tab._popped_up)
        context.on("dialog", lambda dialog: tab._stepping.answer(dialog))
        context.on("request", lambda request: tab._traffic.started(request))
        context.on("response", lambda response: tab._traffic.answered(response))
        context.on("requestfinished", lambda request: tab._traffic.finished(request))
        context.on("requestfailed", lambda request: tab._traffic.failed(request))
        return tab

    def _begin(self, visit: Visit) -> None:
        self._visit, self._records = visit, Records()
        self._outcome, self._after_the_load, self._has_ended_well = Outcome(), State(), False
        self._traffic = Traffic(self._gate.is_for_daemon, self._streams)
        self._visiting = Visiting(visit, self._traffic, self._main_frame)
        self._popups = Popups(self._visiting, self._profiler)
        self._settling = Settling(self._asker, self._popups, self._traffic, is_patient=visit.patient)
        self._stepping = Stepping(self._asker, self._watchdog, self._profiler, self._settling, self._visiting)

    async def _open_page(self) -> None:
        self._is_opening = True
        self._page = page = await self._context.new_page()
        self._is_opening = False
        self._cdp: CDPSession = await self._context.new_cdp_session(page)
        cdp = self._cdp
        self._main_frame = (await cdp.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        self._watchdog, self._debugger = Watchdog(cdp), Debugger(cdp)
        self._profiler = Profiler(page, cdp, self._debugger, self._watchdog)
        self._asker = Asker(page, cdp, self._watchdog)
        self._window = Window(cdp, self._watchdog, self._asker)
        self._requests, self._is_stuck = 0, False
        page.on("websocket", self._socket_opened)
        page.on("worker", lambda _: setattr(self._records, "has_workers", True))
        page.on("pageerror", lambda error: self._records.add_uncaught(error, self._traffic.step))
        cdp.on("Page.frameNavigated", self._navigated)
        cdp.on("Page.navigatedWithinDocument", self._routed)
        cdp.on("Page.frameAttached", lambda event: self._visiting.frames.add(event["frameId"]))
        cdp.on("Page.windowOpen", lambda event: self._popups.announced(event["url"]))
        await asyncio.gather(cdp.send("Page.enable"), self._watchdog.enable(), self._hide_the_tab_strip())

    async def _hide_the_tab_strip(self) -> None:
        """Even with no display, the browser draws its toolbar, and a spinner for as long as a page loads."""
        with contextlib.suppress(Error):
            window = (await self._cdp.send("Browser.getWindowForTarget"))["windowId"]
            await self._cdp.send(
                "Browser.setWindowBounds", {"windowId": window, "bounds": {"windowState": "fullscreen"}}
            )

    async def visit(self, visit: Visit) -> Outcome:
        """Raises `Outdated` if it has to be made again. Whatever becomes of it, `park` comes next."""
        if visit.patient:
            self._streams.clear()
        self._begin(visit)
        self._gate.enter(self._visiting)
        return await self._carry_out(self._load)

    def may_resume(self, visit: Visit) -> bool:
        """Whether the page that it was left on is the one that a visit would load."""
        last = self._visit
        is_the_same = (visit.url, visit.revision, visit.session) == (last.url, last.revision, last.session)
        is_fit = visit.accepts_a_used_page or (self._goes_on(visit) and not self._outcome.is_page_used)
        return is_the_same and is_fit and bool(visit.steps) and visit.lines_of.items() <= last.lines_of.items()

    def _goes_on(self, visit: Visit) -> bool:
        done = self._outcome.steps
        return len(done) < len(visit.steps) and visit.steps[: len(done)] == done

    async def resume(self, visit: Visit) -> Outcome | None:
        """Make a visit without a load, which in a large app costs as much as ten steps. None if that cannot be done."""
        self._visit = self._visiting.visit = replace(visit, lines_of=self._visit.lines_of)
        self._has_ended_well = False
        # A control that was refused has left no mark on the page.
        self._traffic.blocked[:] = [one for one in self._traffic.blocked if one.kind != "control"]
        if not await self._is_ready_for(visit) and not self._traffic.is_throttled:
            return None
        outcome = await self._carry_out(self._settling.wait, is_resumed=True)
        if outcome.throttled:
            return outcome
        if not self._has_ended_well:
            return None
        keys = {"", *(step.key for step in visit.steps)}
        return replace(outcome, replies=tuple(reply for reply in outcome.replies if reply.step in keys))

    @property
    def is_worth_keeping_open(self) -> bool:
        return self._visit.shares_its_page and self._has_ended_well and not self._records.errors_in_resizing

    async def _is_ready_for(self, visit: Visit) -> bool:
        try:
            with self._records.resizing():
                if await self._window.resize(DESKTOP):
                    await self._settling.wait_after_resize()
            return not self._records.errors_in_resizing and (self._goes_on(visit) or await self._has_gone_back())
        except (Throttled, KeepsReloading, Hung, TimeoutError):
            return False

    async def _has_gone_back(self) -> bool:
        """Close what the steps have opened. False unless that leaves the page as it was after its load."""
        has_written = any(reply.method not in READING_METHODS and reply.step for reply in self._outcome.replies)
        if has_written or self._state_of(self._outcome.view).faults != self._after_the_load.faults:
            return False
        for _ in self._outcome.steps:
            await self._watchdog.answer(self._page.keyboard.press("Escape"))
            await self._settling.wait()
        if self._state_of(await self._view()) != self._after_the_load:
            return False
        await self._profiler.keep_only_the_first_count()
        self._outcome = Outcome(is_page_used=True)
        return True

    def _state_of(self, view: View) -> State:
        faults = len(self._records.errors()) + len(self._traffic.blocked)
        return State(view.url, tuple(control.action.key for control in view.controls), faults)

    async def _load(self) -> None:
        # A visit that is cancelled must not leave its session half set up, for the next to find.
        self._loading = asyncio.create_task(self._start_loading())
        await asyncio.shield(self._loading)
        await self._settling.wait()
        if self._visit.shares_its_page and self._visit.steps:
            self._after_the_load = self._state_of(await self._view())
            await self._profiler.count()

    async def _carry_out(self, get_ready: Callable[[], Awaitable[None]], *, is_resumed: bool = False) -> Outcome:
        visit, outcome = self._visit, Outcome(steps=self._outcome.steps, is_page_used=self._outcome.is_page_used)
        self._has_ended_well = False
        try:
            await get_ready()
            for step in visit.steps[len(outcome.steps) :]:
                responded = await self._stepping.take(step)
                if responded is not None:
                    outcome = replace(outcome, steps=(*outcome.steps, step), responded=responded)
            outcome = await self._look(outcome)
            self._settling.raise_if_futile()
            if visit.looking and outcome.steps == visit.steps:
                with self._records.resizing():
                    looked = await self._window.look(visit.looking, self._settling, is_resumed=is_resumed)
                outcome = replace(outcome, looked=looked)
            was_refused = any(one.kind == "control" for one in self._traffic.blocked)
            self._has_ended_well = outcome.steps == visit.steps or was_refused
            if not visit.steps:
                self._after_the_load = self._state_of(outcome.view)
        except Throttled:
            pass
        except KeepsReloading:
            outcome = replace(outcome, keeps_reloading=True)
        except Hung:
            self._is_stuck = True
            outcome = replace(outcome, hang=await self._debugger.stack() if visit.patient else "")
        except TimeoutError as error:
            self._is_stuck = True
            failure = str(error) or "the page did not load in time"
            outcome = replace(outcome, failure=failure, unanswered=tuple(dict.fromkeys(self._traffic.pending())))
        self._outcome = replace(
            outcome,
            errors=self._records.errors(),
            replies=await self._traffic.replies.read(is_page_stuck=self._is_stuck),
            blocked=tuple(dict.fromkeys(self._traffic.blocked)),
            etags=self._traffic.etags,
            stylesheets=self._traffic.stylesheets,
        )
        return self._outcome

    async def park(self) -> bool:
        """Leave the app, or its page would run each hot update. False if the tab is of no more use."""
        try:
            with contextlib.suppress(Error, TimeoutError, Hung):
                if not self._is_stuck:
                    await self._leave_the_app()
                    return True
            await self.close()
            return False
        finally:
            if self._traffic.may_go_stale:
                self._stale_after = self._visit.revision
            await self._gate.leave(self._visiting)

    async def close(self) -> None:
        with contextlib.suppress(Error):
            await self._context.close()

    async def _start_loading(self) -> None:
        visit = self._visit
        if self._stale_after not in (None, visit.revision):
            await self._clear_caches()
        if visit.patient or visit.lines_of:
            await self._watchdog.answer(self._debugger.enable())
        looking = visit.looking or Looking()
        await self._window.resize(looking.width)
        await self._window.watch(looking.watched)
        await self._watchdog.answer(self._profiler.start(visit))
        try:
            async with seeded(self._page, self._cdp, self._watchdog, visit):
                await self._page.goto(visit.url, wait_until="commit", timeout=LOAD_SECONDS * 1000)
        except Error as error:
            # Without a body, an error status fails the navigation, and so does a file to download.
            was_answered = any(
                sign in error.message for sign in ("ERR_HTTP_RESPONSE_CODE_FAILURE", "Download is starting")
            )
            if not (was_answered or self._traffic.blocked):  # a redirect to another host is blocked
                raise

    async def _clear_caches(self) -> None:
        await self._cdp.send("Network.clearBrowserCache")
        for is_disabled in (True, False):  # this empties the renderer's own cache
            await self._cdp.send("Network.setCacheDisabled", {"cacheDisabled": is_disabled})
        self._stale_after = None

    async def _look(self, outcome: Outcome) -> Outcome:
        seems_dead = bool(outcome.steps) and not outcome.responded
        if seems_dead and self._visit.patient and not self._records.has_an_error_after(outcome.steps[-1].key):
            await asyncio.sleep(RESPONSE_SECONDS)
            await self._settling.wait()
        # An answer that comes while the page is being read is too late to be in the view.
        pending, unanswered = self._traffic.pending(), self._traffic.unanswered()
        view = await self._view()
        missing = pending + self._traffic.pending() if view.empty else unanswered
        dead = self._records.ends_with_a_dead_click() and not outcome.responded
        coverage = await self._profiler.take(self._traffic)
        outcome = replace(outcome, dead=dead, view=view, unanswered=tuple(dict.fromkeys(missing)), coverage=coverage)
        with contextlib.suppress(Error):  # an error page has no storage
            outcome = replace(
                outcome,
                session=await self._watchdog.answer(
                    session_of(self._page, with_databases=bool(self._visit.session.indexed_db))
                ),
            )
        if self._visit.patient:
            outcome = replace(outcome, screenshot=await self._window.picture())
        return outcome

    async def _view(self) -> View:
        view = await self._asker.ask("view")
        if view is None:  # another page has just taken its place
            await self._settling.wait()
            view = await self._asker.ask("view")
        return msgspec.convert(view or {}, View)

    async def _leave_the_app(self) -> None:
        self._requests += self._traffic.count
        async with asyncio.timeout(PARKING_SECONDS):
            while not self._loading.done():
                with contextlib.suppress(Error):  # between two pages
                    await self._cdp.send("Page.stopLoading")
                await asyncio.wait([self._loading], timeout=0.1)
            self._loading.exception()  # whoever wanted it has had it
            for popup in self._context.pages:
                if popup is not self._page:
                    await popup.close()
            is_worn = self._requests > MOST_REQUESTS or self._traffic.keeps_reloading()
            if not is_worn:
                await self._page.goto("about:blank", wait_until="commit")
                await asyncio.gather(self._debugger.disable(), self._profiler.stop())
        if is_worn:
            await self._page.close()
            await self._open_page()
        else:
            await self._watchdog.answer(self._free_memory())

    async def _free_memory(self) -> None:
        if (await self._cdp.send("Runtime.getHeapUsage"))["totalSize"] > MOST_HEAP_BYTES:
            await self._cdp.send("HeapProfiler.collectGarbage")

    async def _popped_up(self, page: Page) -> None:
        if not self._is_opening and page is not self._page:
            await self._popups.adopt(page)

    def _socket_opened(self, socket: WebSocket) -> None:
        traffic = self._traffic
        self._visiting.sockets.add(split(socket.url).path)
        socket.on("framereceived", lambda message: traffic.heard(message))

    def _navigated(self, event: dict[str, Any]) -> None:
        if event["frame"]["id"] == self._main_frame:
            self._traffic.page_left(event["frame"]["url"])
            self._visiting.cause, self._visiting.has_agreed = "load", False

    def _routed(self, event: dict[str, Any]) -> None:
        """A press has led a router to another page, and what that asks for is its load."""
        here, before = (place_of(url).partition("?")[0] for url in (event["url"], self._stepping.pressed_at))
        if event["frameId"] == self._main_frame and here != before:
            self._visiting.cause = "load"
