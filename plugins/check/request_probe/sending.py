"""Sends one server the probe's requests: past the guard, signed in, and no faster than the server allows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import trio
from msgspec.structs import replace

from vagus import Actor
from vagus.bus.topics.logins import GetSession, KeepRotated, RenewSession, Session
from vagus.bus.topics.sentences import Sentence, say
from vagus.bus.topics.servers import AppServer, Throttled
from vagus.plugins.check.request_probe import safety
from vagus.plugins.check.request_probe.credentials import Credentials
from vagus.plugins.check.shared.guard import client, urls
from vagus.plugins.check.shared.guard.client import Reply
from vagus.plugins.check.shared.guard.permits import permitted
from vagus.plugins.check.shared.guard.rules import Guard, Refusal, Request

#: A dev server may compile a route when it is first asked for. A long poll gives no answer at all.
ANSWER_SECONDS = 10.0
#: A pause that ends this soon is waited out.
SHORT_PAUSE_SECONDS = 2.0

#: With no ``*/*``, to which a bundler would answer with its page.
_ACCEPT = "application/json, application/*;q=0.9, text/*;q=0.8, image/*;q=0.5"


class Forbidden(Exception):
    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal


class Unavailable(Exception):
    """The server cannot be asked just now. The message says why."""


@dataclass
class Sender:
    owner: Actor
    server: AppServer
    #: With the settings and the source, and no server.
    base_guard: Guard = field(default_factory=Guard)
    #: This check has leave to write.
    writes: bool = False
    #: Signing in may be limited to a few times a minute, so a check does it once at most.
    may_renew: bool = True
    #: As of the last `refresh`.
    guard: Guard = field(default_factory=Guard)
    paused_until: float = 0
    credentials: Credentials = field(default_factory=lambda: Credentials(Session()))
    #: The operations that a fresh session did not get into either.
    _closed: set[str] = field(default_factory=set)

    @property
    def is_paused(self) -> bool:
        return self.paused_until > self.owner.now() + SHORT_PAUSE_SECONDS

    async def refresh(self) -> None:
        """A server may go and another take its port, so this comes before each request."""
        permit = await permitted(self.owner, self.base_guard, self.server, writes=self.writes)
        session = await self.owner.try_ask(GetSession()) if permit.guard.is_own(self.server.origin) else None
        self._adopt(session or Session())
        self.guard = replace(permit.guard, is_signed_in=self.credentials.is_signed_in)
        self.paused_until = permit.paused_until

    async def fetch_file(self, path: str) -> Reply | None:
        """For a description or its page, which a library serves and so no handler in the source vouches for."""
        try:
            return await self._send(Request(self.server.origin + path), {}, Guard.against)
        except Forbidden:
            return None

    async def send(self, request: Request, headers: Mapping[str, str], operation: str) -> Reply:
        """Raises `Forbidden`, `Unavailable` or `client.Unanswered`."""
        reply = await self._send(request, headers, safety.against)
        if _only_moves_the_slash(request, reply):
            request = replace(request, url=urls.join(request.url, reply.headers["location"]))
            reply = await self._send(request, headers, safety.against)
        if reply.asks_to_sign_in and operation not in self._closed and await self._has_renewed():
            reply = await self._send(request, headers, safety.against)
            self._closed |= {operation} if reply.asks_to_sign_in else set()
        return reply

    async def _send(
        self, request: Request, headers: Mapping[str, str], against: Callable[[Guard, Request], Refusal | None]
    ) -> Reply:
        await self.refresh()
        if self.is_paused:
            raise Unavailable(self._why_paused())
        await trio.sleep(max(0, self.paused_until - self.owner.now()))
        if not self.guard.reaches(self.server.origin):
            raise Unavailable(say("request.gone", "the server at {0} has gone", self.server.origin))
        if refusal := against(self.guard, request):
            raise Forbidden(refusal)
        headers = {"Accept": _ACCEPT, **headers, **self.credentials.headers_for(request.url, request.method)}
        reply = await client.send(self.guard, request, headers, ANSWER_SECONDS)
        if reply is None:
            raise Unavailable(say("request.no_answer", "the server at {0} gave no answer", self.server.origin))
        if reply.status == 429:
            wait = reply.headers.get("retry-after") or reply.headers.get("ratelimit-reset", "")
            self.owner.publish(Throttled(self.server.origin, wait))
            raise Unavailable(self._why_paused())
        self.credentials.note(reply)
        given = self.credentials.session
        left = tuple(one | {"value": reply.cookies.get(one["name"], one["value"])} for one in given.cookies)
        if left != given.cookies:
            await self.owner.try_ask(KeepRotated(given, replace(given, cookies=left)))
        return reply

    async def _has_renewed(self) -> bool:
        if not (self.may_renew and self.credentials.is_signed_in):
            return False
        self.may_renew = False
        return await self.owner.try_ask(RenewSession(self.credentials.session)) is not None

    def _adopt(self, session: Session) -> None:
        if session != self.credentials.session:
            self.credentials = Credentials(session)

    def _why_paused(self) -> Sentence:
        return say("request.paused", "the server at {0} has asked for a pause, with status 429", self.server.origin)


def _only_moves_the_slash(request: Request, reply: Reply) -> bool:
    """After any other status, a client would not send a write again."""
    statuses = (301, 307, 308) if request.method == "GET" else (307, 308)
    location = urls.join(request.url, reply.headers.get("location", ""))
    if reply.status not in statuses or location == request.url:
        return False
    return location.partition("?")[0].rstrip("/") == request.url.partition("?")[0].rstrip("/")
