"""Finds an app's sign-in form, sends it once, and makes sure that the session outlasts the page."""

import asyncio
import contextlib
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace
from playwright.async_api import Browser, Dialog, ElementHandle, Error, Page

from vagus.bus.topics.logins import Session, SignInResult
from vagus.plugins.check.browser_probe.browser.login_gate import IN_URL, LoginGate
from vagus.plugins.check.browser_probe.browser.login_rules import LoginRules
from vagus.plugins.check.browser_probe.browser.login_traffic import ApiCalls, OpenRequests
from vagus.plugins.check.browser_probe.browser.login_verdict import Look, failure_in, has_gained, message_in
from vagus.plugins.check.browser_probe.browser.sessions import session_of
from vagus.plugins.check.browser_probe.visits import Visit
from vagus.plugins.check.shared.guard import urls

SCRIPT = Path(__file__).with_name("script") / "login.js"

#: For all of it. A dev server may compile each page when it is first asked for it.
SIGN_IN_SECONDS = 200.0
#: A page has settled when it has sent nothing and shown nothing new for this long.
QUIET_SECONDS = 0.3
#: How long a page gets, once its code has loaded, if it stays blank, never settles, or does not react to its form.
PATIENCE_SECONDS = 6.0
#: A form that is working on the password, by its request or its disabled button, gets this long.
ANSWER_SECONDS = 30.0
PRESS_SECONDS = 15.0
POLL_SECONDS = 0.1
#: Such as a menu, "Log in", the user's name and "Use a password".
MOST_STEPS = 4
BLANK = "about:blank"
#: A dev server may reload the page at any moment, as Vite does once it has found a new dependency.
MOST_RESTARTS = 2

Form = dict[str, ElementHandle]


async def sign_in_with_password(browser: Browser, visit: Visit) -> SignInResult:
    assert visit.sign_in
    rules = LoginRules(visit.guard, visit.sign_in)
    gate = LoginGate(rules, visit.session.headers)
    await gate.guard(browser)
    # A service worker that takes over often reloads the page, in the middle of the typing.
    context = await browser.new_context(
        accept_downloads=False, ignore_https_errors=True, reduced_motion="reduce", service_workers="block"
    )
    await context.add_init_script(f"(() => {{\n{SCRIPT.read_text('utf-8')}}})();")
    # The gate sees no WebSocket. One that is routed connects to nothing.
    await context.route_web_socket(lambda url: not visit.guard.is_own(url), lambda socket: None)
    page = await context.new_page()
    page.set_default_timeout(PRESS_SECONDS * 1000)
    try:
        async with asyncio.timeout(SIGN_IN_SECONDS):
            return await _LoginPage(page, visit, rules, gate).sign_in()
    except TimeoutError:
        return SignInResult("failed", "the page did not load in time")
    except _Reloaded:
        return SignInResult("failed", "the page keeps reloading before its form is sent")
    except Error as error:  # its further lines quote what was typed
        return SignInResult("failed", error.message.partition("\n")[0])


class _Reloaded(Exception):
    """The page lost what was typed before it was sent."""


class _LoginPage:
    def __init__(self, page: Page, visit: Visit, rules: LoginRules, gate: LoginGate) -> None:
        self._page, self._visit, self._rules, self._gate = page, visit, rules, gate
        self._credentials = rules.credentials
        self._open, self._calls = OpenRequests(), ApiCalls(visit.guard)
        self._alerts: list[str] = []
        #: What the page said to the user's name, if that led to no password.
        self._dead_end = ""
        self._loads = 0
        page.on("domcontentloaded", self._note_load)
        page.on("request", self._open.started)
        page.on("request", self._calls.note)
        page.on("requestfinished", self._open.ended)
        page.on("requestfailed", self._open.ended)
        page.on("dialog", self._note_alert)

    async def sign_in(self) -> SignInResult:
        for _ in range(MOST_RESTARTS):
            try:
                return await self._search_and_send()
            except (Error, _Reloaded):
                if self._gate.submission:
                    raise
                self._rules.stage = "looking"
        return await self._search_and_send()

    async def _search_and_send(self) -> SignInResult:
        starts = (self._visit.url, *self._credentials.other_urls)
        for start in starts:
            await self._load(start)
            if form_url := await self._reach_form():
                return replace(await self._send_form(form_url, start), url=form_url)
            if self._dead_end:
                return SignInResult("failed", self._dead_end)
        places = ", ".join(map(urls.place_of, starts))
        objection = f" ({self._gate.objection})" if self._gate.objection else ""
        return SignInResult("not_found", f"no form for a password was found from {places}{objection}")

    async def _reach_form(self) -> str | None:
        """Gives the URL to start at next time."""
        pressed: list[str] = []
        first_step, before = None, Look()
        for _ in range(MOST_STEPS + 1):
            if not self._visit.guard.is_own(self._page.url):
                break
            if await self._find("passwordForm"):
                return first_step or self._page.url
            if await self._press_opener(pressed, for_password=True):
                continue
            if first_step is None and (form := await self._find("userForm")):
                first_step, before = self._page.url, await self._look()
                await self._send_user(form)
            elif first_step or not await self._press_opener(pressed, for_password=False):
                break
        if first_step:
            message = self._gate.objection or f'it says "{message_in(await self._look(), before)}"'
            self._dead_end = f"the page asked for no password after the user's name: {message}"
        return None

    async def _press_opener(self, pressed: list[str], *, for_password: bool) -> bool:
        wanted = {"forPassword": for_password, "pressed": pressed}
        opener = await self._find("opener", wanted)
        if not opener:
            return False
        pressed.append(await self._page.evaluate("(wanted) => window.__vagusLogin.opener(wanted)?.label", wanted))
        await self._press(opener["button"])
        await self._settle()
        return True

    async def _send_user(self, form: Form) -> None:
        self._rules.stage = "user"
        await form["user"].fill(self._credentials.user)
        await self._press(form["button"])
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                while not (await self._settle()).asks_password:
                    pass
        await self._settle()

    async def _send_form(self, form_url: str, start: str) -> SignInResult:
        before, stranger, loads = await self._look(), await self._session(), self._loads
        after = await self._submit(before)
        if self._gate.objection == IN_URL and not self._gate.submission:
            await asyncio.sleep(PATIENCE_SECONDS)  # a form that a server rendered does so until its script takes over
            after = await self._submit(before)
        self._rules.stage = "done"
        if self._loads > loads and after.asks_password and not self._gate.submission:
            raise _Reloaded
        if self._gate.objection and after.asks_password:
            return SignInResult("failed", self._gate.objection)
        gained = has_gained(stranger, await self._session())
        if failure := failure_in(before, after, self._gate.submission, gained=gained):
            return failure
        return await self._confirm(form_url, start, is_evident=gained or after.offers_sign_out)

    async def _submit(self, before: Look) -> Look:
        form = await self._find("passwordForm")
        if not form:
            return await self._look()
        self._rules.stage, self._gate.objection = "password", ""
        if "user" in form:
            await form["user"].fill(self._credentials.user)
        await form["password"].fill(self._credentials.password)
        if "button" in form:
            await self._press(form["button"])
        else:
            await form["password"].press("Enter")
        began = time.monotonic()
        while True:
            look, sent = await self._settle(), self._gate.submission
            waited = time.monotonic() - began
            if sent and sent.status is None:
                is_over = waited > ANSWER_SECONDS
            elif not look.asks_password or self._gate.objection:
                is_over = True
            elif look.is_busy:
                is_over = waited > (PATIENCE_SECONDS if sent is None else ANSWER_SECONDS)
            else:
                is_refused = sent is not None and (sent.is_page or (sent.status or 500) >= 400)
                is_over = is_refused or waited > PATIENCE_SECONDS
            if is_over:
                return await self._settle() if sent else look

    async def _confirm(self, form_url: str, start: str, *, is_evident: bool) -> SignInResult:
        """Load a page anew, as each visit will. Its requests show what the API wants."""
        landing = self._page.url
        was_walled_off = not _is_same_page(start, form_url) and _is_same_page(start, landing)
        if _is_same_page(landing, form_url) and urls.split(form_url).path != "/":
            others = [url for url in (start, *self._credentials.other_urls[:1]) if not _is_same_page(url, form_url)]
            landing = others[0] if others else urls.origin_of(form_url) + "/"
        look, session = await self._look(), await self._session()
        self._calls.reads.clear()
        await self._load(landing)
        if self._page.url != BLANK:  # the guard stops a page that may write, and then its first load must do
            look, session = await self._look(), await self._session()
        if look.asks_password and not look.offers_sign_out:
            return SignInResult("unclear", f"the form was sent, but {urls.place_of(landing)} asks for it again")
        if session == Session() or not (is_evident or was_walled_off or look.offers_sign_out):
            says = f': it says "{look.lines[0]}"' if look.lines else ""
            return SignInResult("unclear", f"the form was sent, but the page has no new cookie or token{says}")
        csrf = {"X-Csrf-Token": look.csrf_token} if look.csrf_token else {}
        session = replace(session, api_headers=self._calls.headers | csrf)
        return SignInResult(
            "signed_in",
            session=session,
            reads=tuple(one for one in (*self._calls.reads, self._page.url) if one != BLANK),
        )

    async def _load(self, url: str) -> None:
        with contextlib.suppress(Error):  # stopped by the gate, or an error with no body
            await self._page.goto(BLANK)  # or a URL that differs only in its fragment would not load
            self._open.forget()
            await self._page.goto(url, wait_until="commit", timeout=SIGN_IN_SECONDS * 1000)
            await self._settle()

    async def _settle(self) -> Look:
        last = Look()
        changed = code_loaded = time.monotonic()
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if self._open.is_loading_code():
                code_loaded = time.monotonic()
                continue
            look, now = await self._look(), time.monotonic()
            if look != last or look.is_loading or self._open.is_waiting() or not (look.lines or look.asks_password):
                last, changed = look, now
            if now - max(changed, self._open.stirred) >= QUIET_SECONDS or now - code_loaded > PATIENCE_SECONDS:
                return look

    async def _look(self) -> Look:
        try:
            look = msgspec.convert(await self._page.evaluate("window.__vagusLogin.look()"), Look)
        except Error:  # between two pages
            return Look()
        look.notices += self._alerts
        return look

    async def _find(self, name: str, argument: object = None) -> Form:
        """The elements that the script's function of that name gives. Empty if it finds none."""
        found = await self._page.evaluate_handle(f"(given) => window.__vagusLogin?.{name}(given) ?? {{}}", argument)
        elements = {key: value.as_element() for key, value in (await found.get_properties()).items()}
        return {key: element for key, element in elements.items() if element}

    async def _press(self, button: ElementHandle) -> None:
        """Not with the mouse, which a cookie banner would catch."""
        with contextlib.suppress(Error):
            await button.wait_for_element_state("enabled", timeout=PATIENCE_SECONDS * 1000)
        await button.evaluate(
            """(button) => {
              button.dispatchEvent(new MouseEvent("mousedown", { bubbles: true }));
              button.focus();
              setTimeout(() => button.click());
            }"""
        )

    async def _session(self) -> Session:
        try:
            return await session_of(self._page, with_databases=True)
        except Error:  # an error page has no storage
            return Session()

    def _note_load(self, page: Page) -> None:
        self._loads += 1

    async def _note_alert(self, dialog: Dialog) -> None:
        self._alerts.append(dialog.message)
        await dialog.dismiss()


def _is_same_page(one: str, other: str) -> bool:
    return urls.place_of(one).partition("?")[0] == urls.place_of(other).partition("?")[0]
