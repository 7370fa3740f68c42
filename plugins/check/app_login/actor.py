"""Keeps the login and its session, hands that to the probes, and renews it."""

from collections.abc import Sequence
from functools import partial

import trio
from msgspec.structs import replace

from vagus import Actor, NoAnswerer, Refused, answers, on
from vagus.bus.topics.changes import TreeChanged
from vagus.bus.topics.check import SignIn
from vagus.bus.topics.logins import (
    DescribeLogin,
    ForgetLogin,
    GetSession,
    KeepRotated,
    LoginChanged,
    LoginStatus,
    RenewSession,
    SaveLogin,
    Session,
    SignInAgain,
    SignInResult,
    SignInWithBrowser,
)
from vagus.bus.topics.sentences import Wording, coded, say, with_its_code
from vagus.plugins.check.app_login import storage_state, tokens, typed
from vagus.plugins.check.app_login.client import AppClient
from vagus.plugins.check.app_login.pacing import MOST_UNCLEAR_ATTEMPTS, Pacing
from vagus.plugins.check.app_login.servers import Address, OwnServers, find_servers
from vagus.plugins.check.app_login.signing_in import Attempt, Login
from vagus.plugins.check.app_login.verifying import Health, health_at
from vagus.plugins.check.shared import records
from vagus.plugins.check.shared.guard.permits import with_permit
from vagus.plugins.check.shared.guard.settings import TABLE, Settings

SESSION, LOGIN = "session", "login"
MIGRATIONS = (records.TABLE, partial(records.take_over, name=SESSION))

_ADVICE = {
    "not_found": " Name the login's URL, or use --state or --header.",
    "throttled": " Wait a while, and try again.",
}


class AppLogin(Actor):
    async def start(self) -> None:
        self._guard = self.project.settings_of(TABLE, Settings).guard
        self._records = records.Records(await self.open_store(MIGRATIONS))
        self._session = await self._records.get(SESSION, Session) or Session()
        self._login = await self._records.get(LOGIN, Login)
        self._pacing = Pacing()
        #: Held by whatever may replace the session, so that those who ask at once share one renewal.
        self._turn = trio.StrictFIFOLock()
        #: How many sessions there have been, and how many looks at one's health have begun.
        self._sign_ins = self._looks = 0
        #: Why the last renewal failed.
        self._failure = ""

    def status_warnings(self) -> Sequence[Wording]:
        status = self._status()
        if not status.obstacle:
            return []
        sentence = say("login.warning", "{0}.", with_its_code(status.obstacle, status.coded))
        return [replace(sentence, text=sentence.text[0].upper() + sentence.text[1:])]

    @on(TreeChanged)
    def tree_changed(self, event: TreeChanged) -> None:
        self._pacing.after_failure.reset()  # the edit may have mended the login

    @answers(KeepRotated)
    async def keep_rotated(self, query: KeepRotated) -> None:
        await self._keep_rotated(query.given, query.left)

    @answers(DescribeLogin)
    def describe(self, query: DescribeLogin) -> LoginStatus:
        return self._status()

    @answers(GetSession)
    async def session(self, query: GetSession) -> Session:
        if self._is_about_to_expire():
            async with self._turn:
                if self._is_about_to_expire() and self._may_sign_in() and (own := await self._running_servers()):
                    await self._sign_in_again(own)
        return self._session

    @answers(RenewSession)
    async def renew(self, query: RenewSession) -> Session | None:
        sign_ins, looks = self._sign_ins, self._looks
        async with self._turn:
            # A look that began after this refusal answers for it too.
            if (sign_ins, looks) == (self._sign_ins, self._looks) and self._may_sign_in():
                self._looks += 1
                await self._renew_if_ended()
        return None if self._session in (query.refused, Session()) else self._session

    @answers(SignInAgain)
    async def sign_in_again(self, query: SignInAgain) -> SignInResult:
        async with self._turn:
            if self._login is None or self._login.rejection:
                return SignInResult("rejected", "there is no password that the app has not turned down")
            result = await self._sign_in_again(await find_servers(self))
        return SignInResult(result.result, result.reason)

    @answers(SaveLogin)
    async def save(self, query: SaveLogin) -> LoginStatus:
        typed.check(query)
        async with self._turn:
            if query.user:
                await self._sign_in_first(query)
            else:
                session = await self._read_state(query.state) if query.state else Session()
                await self._replace(replace(session, headers=query.headers), None)
        self.publish(LoginChanged())
        return self._status()

    @answers(SignIn)
    async def sign_in_at_a_window(self, query: SignIn) -> int:
        url = typed.url_or_path(query.url)
        own = await find_servers(self, url, start=True)
        server = own.at(url) or own.servers[0]
        address = _address_of(url, own)
        page = server.origin + (address.place if address else server.entry)
        result = await self.ask(SignInWithBrowser(page, permit=own.permit))
        if result.result != "signed_in":
            raise Refused(
                f"No window could be opened ({result.reason}). With no display, use --user NAME --password-stdin."
            )
        session = tokens.with_csrf_headers(result.session)
        async with self._turn:
            await self._replace(session, None)
        self.publish(LoginChanged())
        return sum(map(len, (session.cookies, session.local_storage, session.session_storage, session.indexed_db)))

    @answers(ForgetLogin)
    async def forget(self, query: ForgetLogin) -> LoginStatus:
        async with self._turn:
            self._session, self._login, self._failure = Session(), None, ""
            self.publish(LoginChanged())
            await self._records.erase(SESSION, LOGIN)
        return self._status()

    def _status(self) -> LoginStatus:
        if login := self._login:
            obstacle = (
                say("login.failed", "the check could not sign in again: {0}", self._failure) if self._failure else ""
            )
            if login.rejection:
                obstacle = say(
                    "login.stopped",
                    "the check has stopped signing in, so as not to lock the account: {0}. "
                    "`vagus check login --user NAME --password-stdin` starts it again",
                    login.rejection,
                )
            place = login.address.place if login.address else ""
            return LoginStatus("password", login.user, place, str(obstacle), coded(obstacle))
        if replace(self._session, headers={}) != Session():
            return LoginStatus("session")
        return LoginStatus("headers" if self._session.headers else "none")

    async def _read_state(self, text: str) -> Session:
        own = await self._running_servers()
        session = storage_state.session_in(text, own.permit.own if own else (), self.now())
        return tokens.with_csrf_headers(tokens.with_stored_token(session))

    async def _sign_in_first(self, query: SaveLogin) -> None:
        url = typed.url_or_path(query.url)
        own = await find_servers(self, url, start=True)
        result = await self._attempt(own, Login(query.user, query.password, query.headers, _address_of(url, own)))
        if result.result != "signed_in":
            advice = _ADVICE.get(result.result, "")
            if result.result == "rejected" and query.password != query.password.strip():
                advice = " The password starts or ends with a space, as `echo` on Windows leaves one."
            raise Refused(f"The check could not sign in: {result.reason}.{advice}")
        self._pacing.after_guess.reset()

    async def _renew_if_ended(self) -> None:
        own = await self._running_servers()
        if own is None:
            return
        health = await self._health(own)
        if health == "ended":
            await self._sign_in_again(own)
        elif health == "unknown" and self._pacing.allows(self.now(), is_a_guess=True):
            await self._sign_in_again(own)
            self._pacing.after_guess.extend(self.now())

    async def _health(self, own: OwnServers) -> Health:
        assert self._login
        url = self._login.protected and own.url_of(self._login.protected)
        if not url:
            return "unknown"
        given = self._session
        client = AppClient(with_permit(self._guard, own.permit), given, self.now)
        health = await trio.to_thread.run_sync(health_at, client, url, abandon_on_cancel=True)
        if health != "good":
            return health
        await self._keep_rotated(given, client.session)
        is_for_a_page = self._login.route is None
        return "unknown" if is_for_a_page and tokens.is_token_only_in_memory(given) else "good"

    async def _sign_in_again(self, own: OwnServers) -> SignInResult:
        login = self._login
        assert login
        result = await self._attempt(own, login)
        if result.result == "signed_in":
            return result
        self.log.warning("The check could not sign in again: %s.", result.reason)
        self._failure = result.reason
        if result.result == "unclear":
            login = replace(login, unclear_attempts=login.unclear_attempts + 1)
            self._pacing.after_failure.hold()
        elif result.result in ("failed", "not_found"):
            self._pacing.after_failure.extend(self.now())
        if result.result == "rejected" or login.unclear_attempts >= MOST_UNCLEAR_ATTEMPTS:
            login = replace(login, rejection=result.reason)
        self._login = login
        await self._records.put(LOGIN, login)
        return result

    async def _attempt(self, own: OwnServers, login: Login) -> SignInResult:
        attempt = Attempt(self, self._guard, own, login)
        try:
            result = await attempt.make()
        finally:
            self._pacing.note_attempt(self.now())
        if result.result == "signed_in":
            await self._replace(result.session, attempt.login)
        elif result.result == "throttled":
            self._pacing.note_throttled(self.now(), result.retry_after)
        return result

    async def _replace(self, session: Session, login: Login | None) -> None:
        self._session, self._login, self._failure = session, login, ""
        self._sign_ins += 1
        self._pacing.after_failure.reset()
        await self._records.put(LOGIN, login)
        await self._records.put(SESSION, self._session)

    async def _keep_rotated(self, given: Session, left: Session) -> None:
        session = tokens.rotated(self._session, given, left)
        if session != self._session:
            self._session = session
            await self._records.put(SESSION, session)

    def _is_about_to_expire(self) -> bool:
        renew_at = self._login.renew_at if self._login else None
        return renew_at is not None and self.now() >= renew_at

    def _may_sign_in(self) -> bool:
        if self._login is None or self._login.rejection:
            return False
        return self._pacing.allows(self.now(), is_a_guess=False)

    async def _running_servers(self) -> OwnServers | None:
        try:
            return await find_servers(self)
        except (Refused, NoAnswerer):
            return None


def _address_of(url: str, own: OwnServers) -> Address | None:
    return Address(own.servers[0].name, url) if url.startswith("/") else own.address_of(url)
