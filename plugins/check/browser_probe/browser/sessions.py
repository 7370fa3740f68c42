"""Gets a session out of the browser, and puts one in."""

import asyncio
import contextlib
import json
from typing import Any, cast

from msgspec.structs import replace
from playwright.async_api import Browser, BrowserContext, Error, Page

from vagus.plugins.check.browser_probe.visits import Session, Visit
from vagus.plugins.check.shared.guard.urls import origin_of

READ_STORAGE = "[{ ...localStorage }, { ...sessionStorage }]"
#: A closed window cannot be asked, so its storage is read this often while it is open.
SIGN_IN_POLL_SECONDS = 0.3


async def session_of(page: Page) -> Session:
    local, session = await page.evaluate(READ_STORAGE)
    return Session(await _cookies_of(page.context), local, session)


async def set_cookies(context: BrowserContext, session: Session) -> None:
    await context.clear_cookies()
    if session.cookies:
        await context.add_cookies(cast(Any, session.cookies))


def storage_script(url: str, session: Session) -> str:
    """Run before a visit's first page, it replaces what the tab's last visit left."""
    return f"""if (window === top && location.origin === {json.dumps(origin_of(url))}) {{
      window.name = "";
      sessionStorage.clear();
      Object.assign(localStorage, {json.dumps(session.local_storage)});
      Object.assign(sessionStorage, {json.dumps(session.session_storage)});
    }}"""


async def sign_in(browser: Browser, visit: Visit) -> Session:
    """The session that a person leaves in a window that shows the app."""
    context = await browser.new_context(no_viewport=True, ignore_https_errors=visit.url.startswith("https://localhost"))
    page, session = await context.new_page(), Session()
    await page.goto(visit.url, wait_until="commit")
    while browser.is_connected() and not page.is_closed():
        with contextlib.suppress(Error):  # between two pages
            if origin_of(page.url) == origin_of(visit.url):
                session = await session_of(page)
        await asyncio.sleep(SIGN_IN_POLL_SECONDS)
    with contextlib.suppress(Error):  # the browser went with its window
        return replace(session, cookies=await _cookies_of(context))
    return session


async def _cookies_of(context: BrowserContext) -> tuple[dict[str, Any], ...]:
    return tuple(dict(cookie) for cookie in await context.cookies())
