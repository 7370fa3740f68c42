"""Stops the requests that the guards forbid. It sits on the whole browser, so workers and pop-ups pass it too.

A script's forbidden request is never answered. Failing it would make the app throw, in words that cannot be told from
a real fault.
"""

import contextlib
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Browser, Error

from vagus.plugins.app_check.guards import Guard
from vagus.plugins.app_check.visits import Launch
from vagus.plugins.toolkit.web.origins import is_loopback_host

#: The kinds of request that can have a method other than GET. Intercepting scripts too would cost a third more time.
GUARDED_KINDS = ("Document", "XHR", "Fetch", "Ping", "CSPViolationReport", "Other")


class Gate:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        #: Whether each visit under way may write. A worker's request does not say whose it is, so all must agree.
        self._visits: list[bool] = []
        self._held: list[str] = []

    async def guard(self, browser: Browser) -> None:
        self._session = await browser.new_browser_cdp_session()
        self._session.on("Fetch.requestPaused", self._decide)
        await self._session.send("Fetch.enable", {"patterns": [{"resourceType": kind} for kind in GUARDED_KINDS]})

    def enter(self, *, writes: bool) -> None:
        self._visits.append(writes)

    async def leave(self, *, writes: bool) -> None:
        self._visits.remove(writes)
        while self._held and not self._visits:
            await self._send("Fetch.failRequest", requestId=self._held.pop(), errorReason="Aborted")

    def against(self, method: str, url: str) -> Guard | None:
        if not url.startswith("http"):
            return None
        return self._launch.guards.against_request(method, url, writes=bool(self._visits) and all(self._visits))

    def is_for_daemon(self, url: str) -> bool:
        parts = urlsplit(url)
        return is_loopback_host(parts.netloc) and parts.netloc.endswith(f":{self._launch.daemon_port}")

    async def _decide(self, paused: dict[str, Any]) -> None:
        id_, method, url = paused["requestId"], paused["request"]["method"], paused["request"]["url"]
        if not self.against(method, url) and not self.is_for_daemon(url):
            await self._send("Fetch.continueRequest", requestId=id_)
        elif paused["resourceType"] == "Document":  # given no content, the browser stays on the page that it has
            await self._send("Fetch.fulfillRequest", requestId=id_, responseCode=204)
        else:
            self._held.append(id_)

    async def _send(self, command: str, **parameters: object) -> None:
        with contextlib.suppress(Error):  # its page has gone
            await self._session.send(command, parameters)
