"""Waits until a page has loaded, or has done what a step set off."""

import asyncio
import time

from vagus.plugins.check.browser_probe.browser.asking import Asker
from vagus.plugins.check.browser_probe.browser.popups import Popups
from vagus.plugins.check.browser_probe.browser.traffic import Traffic

#: A dev server may compile a page when it is first asked for it.
LOAD_SECONDS = 45.0
#: A page has settled when no request has been in flight, and its DOM has not changed, for this long.
QUIET_SECONDS = 0.1
PATIENT_QUIET_SECONDS = 0.3
#: A page that polls or animates never settles. It is left this long after its code has loaded.
RESTLESS_SECONDS = 1.5
BUSY_SECONDS = 6.0
#: One look at a page takes no longer than this, unless the page is kept from running. The excess does not count
#: towards the two limits above, or a busy machine would cut a page short.
LOOK_SECONDS = 0.5
#: A page in an endless loop does not finish its loads. After this long without progress, it is asked if it is alive.
STALLED_SECONDS = 2.0
POLL_SECONDS = 0.03


class Throttled(Exception):
    """A server has answered 429."""


class Outdated(Exception):
    """The dev server has replaced the code that the page was loading."""


class KeepsReloading(Exception):
    pass


class Settling:
    def __init__(self, asker: Asker, popups: Popups, traffic: Traffic, *, is_patient: bool) -> None:
        self._asker, self._popups, self._traffic = asker, popups, traffic
        self._quiet = PATIENT_QUIET_SECONDS if is_patient else QUIET_SECONDS

    async def wait(self) -> None:
        traffic = self._traffic
        began = looked = time.monotonic()
        since_code_loaded = 0.0
        while True:
            await asyncio.sleep(POLL_SECONDS)
            self.raise_if_futile()
            now = time.monotonic()
            if now - began > LOAD_SECONDS:
                raise TimeoutError
            since_code_loaded += min(now - looked, LOOK_SECONDS)
            looked = now
            if traffic.is_loading_code() or self._popups.is_opening():
                since_code_loaded = 0.0
                if now - traffic.stirred > STALLED_SECONDS and not traffic.is_navigating():
                    await self._asker.ask("changesHere")
            elif await self._has_waited_enough(since_code_loaded):
                return

    async def wait_after_resize(self) -> None:
        """Most pages adapt by their styles alone, and need no wait."""
        requests = self._traffic.count
        if await self._asker.ask("reactsToResize") or self._traffic.count != requests:
            await self.wait()

    def raise_if_futile(self) -> None:
        if self._traffic.is_throttled:
            raise Throttled
        if self._traffic.is_outdated:
            raise Outdated
        if self._traffic.keeps_reloading():
            raise KeepsReloading

    async def _has_waited_enough(self, waited: float) -> bool:
        """If that is so before the page has its data, some request is pending, and the outcome will name it."""
        traffic, quiet = self._traffic, self._quiet
        is_busy = traffic.is_busy()
        if is_busy or time.monotonic() - traffic.stirred < quiet / 2:
            if traffic.is_endless():
                return waited > RESTLESS_SECONDS
            return is_busy and waited > BUSY_SECONDS
        question = "settled", quiet * 1000, waited > RESTLESS_SECONDS
        state = await self._asker.ask(*question)
        if state == "settled" and await self._popups.all_answer("settled", *question):
            return not traffic.is_busy() and time.monotonic() - traffic.stirred >= quiet
        return state != "starting" and waited > BUSY_SECONDS and not traffic.is_loading_code()
