"""The browser and its tabs. A tab is reused, which takes half the time of a new context."""

import asyncio
import contextlib
import os
from urllib.parse import urlsplit

from playwright.async_api import Browser, Error, Playwright

from vagus.plugins.app_check.browser.gate import Gate
from vagus.plugins.app_check.browser.sessions import sign_in
from vagus.plugins.app_check.browser.tab import Tab
from vagus.plugins.app_check.visits import Launch, Outcome, Visit

_LOOPBACK = ("localhost", "*.localhost", "127.0.0.1", "::1")
#: Without these, each load gets a new process or frame, at twice the CPU time. The second line repeats Playwright's
#: own list, which this one replaces.
_NEEDLESS_FEATURES = (
    "RenderDocument,SpareRendererForSitePerProcess,BackForwardCache,ProactivelySwapBrowsingInstance,"
    "HttpsUpgrades,MediaRouter,PaintHolding,OptimizationHints,NetworkTimeServiceQuerying,ThirdPartyStoragePartitioning,"
    "Translate,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton"
)
_LEAN_FLAGS = (
    f"--disable-features={_NEEDLESS_FEATURES}",
    "--disable-site-isolation-trials",
    "--process-per-site",
    "--disable-gpu",
)


class Tabs:
    def __init__(self, playwright: Playwright, launch: Launch) -> None:
        self._playwright, self._launch = playwright, launch
        self._browser: Browser | None = None
        self._gate = Gate(launch)
        self._starting = asyncio.Lock()
        self._idle: list[Tab] = []

    async def visit(self, visit: Visit) -> Outcome:
        if visit.sign_in:
            async with await self._open(headless=False, flags=[]) as window:
                return Outcome(session=await sign_in(window, visit))
        browser = await self._running()
        tab = self._idle.pop() if self._idle else await Tab.open(browser, self._gate, self._launch)
        try:
            return await tab.visit(visit)
        finally:
            if await tab.park():
                self._idle.append(tab)

    async def close(self) -> None:
        if self._browser:
            with contextlib.suppress(Error):
                await self._browser.close()

    async def _running(self) -> Browser:
        async with self._starting:
            if self._browser is None or not self._browser.is_connected():
                self._idle.clear()
                browser = await self._open(headless=True, flags=[*self._confining_flags(), *_LEAN_FLAGS])
                await self._gate.guard(browser)
                self._browser = browser
            return self._browser

    async def _open(self, *, headless: bool, flags: list[str]) -> Browser:
        launch, program = self._playwright.chromium.launch, self._launch.program
        if not (hasattr(os, "geteuid") and os.geteuid() == 0):
            with contextlib.suppress(Error):  # many containers allow no sandbox
                return await launch(executable_path=program, headless=headless, args=flags, chromium_sandbox=True)
        return await launch(executable_path=program, headless=headless, args=flags)

    def _confining_flags(self) -> list[str]:
        """No other host resolves, not even an IP address. That also stops sockets, which no interception sees."""
        named = [urlsplit(f"//{host}").hostname for host in self._launch.guards.host_patterns()]
        excluded = "".join(f", EXCLUDE {host}" for host in (*_LOOPBACK, *named) if host)
        return [
            f"--host-resolver-rules=MAP * ~NOTFOUND{excluded}",
            "--no-proxy-server",
            "--webrtc-ip-handling-policy=disable_non_proxied_udp",
            "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
            "--disable-quic",
        ]
