"""The tabs of one browser that are not in use. A tab is reused, which takes half the time of a new context."""

import asyncio
import contextlib

from playwright.async_api import Browser, Error

from vagus.plugins.check.browser_probe.browser.gate import Gate
from vagus.plugins.check.browser_probe.browser.tab import Tab
from vagus.plugins.check.browser_probe.visits import Visit

#: Each tab holds 100 MB or more, so all but one are closed after this long without a visit.
SPARE_SECONDS = 45.0
#: The next visit for a change comes within this long, if there is one.
OPEN_SECONDS = 2.5


class Pool:
    def __init__(self, browser: Browser, gate: Gate, script: str) -> None:
        self._browser, self._gate, self._script = browser, gate, script
        #: Each is being opened or parked, or has been. Nobody's cancellation reaches these tasks.
        self._free: list[asyncio.Task[Tab | None]] = []
        self._trimming: asyncio.Task[None] | None = None
        #: The tabs that were left on their pages, the oldest first, and the timers that park them.
        self._open: dict[Tab, asyncio.TimerHandle] = {}

    def take_open(self, visit: Visit) -> Tab | None:
        """One that was left on the visit's page."""
        tab = next((one for one in reversed(self._open) if one.may_resume(visit)), None)
        if tab:
            self._open.pop(tab).cancel()
        return tab

    async def take(self) -> Tab:
        if self._open and not self._free:
            self._park(next(iter(self._open)))
        while True:
            readying = self._warmest()
            self._free.remove(readying)
            try:
                tab = await asyncio.shield(readying)
            except asyncio.CancelledError:
                self._free.append(readying)
                raise
            if tab:
                return tab

    async def prepare(self) -> None:
        if not self._open:
            await asyncio.wait([self._warmest()])

    def give_back(self, tab: Tab) -> None:
        """The visit's outcome does not wait for the parking."""
        if tab.is_worth_keeping_open:
            self._open[tab] = asyncio.get_running_loop().call_later(OPEN_SECONDS, self._park, tab)
        else:
            self._park(tab)

    def _park(self, tab: Tab) -> None:
        if timer := self._open.pop(tab, None):
            timer.cancel()
        self._free.append(asyncio.create_task(self._parked(tab)))
        if self._trimming:
            self._trimming.cancel()
        self._trimming = asyncio.create_task(self._trim())

    def _warmest(self) -> asyncio.Task[Tab | None]:
        """Of those that are ready, the one that was used last. Waiting for a parking is quicker than opening a tab."""
        if not self._free:
            self._free.append(asyncio.create_task(self._opened()))
        return next((one for one in reversed(self._free) if one.done()), self._free[0])

    async def _opened(self) -> Tab:
        context = await self._browser.new_context(
            accept_downloads=False, no_viewport=True, ignore_https_errors=True, reduced_motion="reduce"
        )
        return await Tab.open(context, self._gate, self._script)

    async def _parked(self, tab: Tab) -> Tab | None:
        return tab if await tab.park() else None

    async def _trim(self) -> None:
        await asyncio.sleep(SPARE_SECONDS)
        while len(self._free) > 1 and self._free[0].done():
            with contextlib.suppress(Error):
                if tab := self._free.pop(0).result():
                    await asyncio.shield(tab.close())
