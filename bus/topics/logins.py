"""How the check gets past an app's login."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from vagus.bus.messages import Event, Query, Value
from vagus.bus.topics.check import Url
from vagus.bus.topics.sentences import Sentence
from vagus.bus.topics.servers import Permit


class Session(Value):
    """What keeps a browser, or a client of an API, signed in."""

    cookies: tuple[dict[str, Any], ...] = ()
    local_storage: dict[str, str] = {}
    session_storage: dict[str, str] = {}
    #: The browser sends them with each request to this tree's servers.
    headers: dict[str, str] = {}
    #: What a request with no browser needs besides, such as the token that the page's own scripts send.
    api_headers: dict[str, str] = {}
    #: The databases, as in Playwright's storage state.
    indexed_db: tuple[dict[str, Any], ...] = ()


class GetSession(Query[Session]):
    """Get the session for this tree's servers. It is empty if nobody has signed in."""

    topic = "logins.session"
    private = True
    time_limit = 120.0


class RenewSession(Query[Session | None]):
    """A session was turned down. Gives a newer one, or null if there is none to be had."""

    topic = "logins.renew"
    private = True
    time_limit = 120.0

    refused: Session


class LoginChanged(Event):
    """A person signed in for the check, or took that back. A renewal is no change."""

    topic = "logins.changed"


class KeepRotated(Query[None]):
    """Keep the tokens that the app replaced while a probe used a session. As a query, it reaches no stream."""

    topic = "logins.keep_rotated"
    private = True

    given: Session
    left: Session


class LoginStatus(Value):
    """The saved login, without its secrets."""

    kind: Literal["none", "password", "session", "headers"] = "none"
    #: For a password: whose it is, and the form or route that took it.
    user: str = ""
    place: str = ""
    #: Why the session is not being renewed, and what would help. It may quote the app.
    obstacle: str = ""
    coded: tuple[Sentence, ...] = ()


class SaveLogin(Query[LoginStatus]):
    """Sign in with no display, in place of any earlier login. If that fails, the earlier one stays."""

    topic = "logins.save"
    private = True
    time_limit = 300.0

    url: Url = ""
    user: str = ""
    password: str = ""
    state: Annotated[str, Meta(description="The text of a file with Playwright's storage state")] = ""
    headers: dict[str, str] = {}


class ForgetLogin(Query[LoginStatus]):
    """Erase the saved password, session and headers."""

    topic = "logins.forget"
    private = True
    time_limit = 150.0


class DescribeLogin(Query[LoginStatus]):
    """Learn what kind of login is saved, and what keeps it from working."""

    topic = "logins.describe"
    private = True
    side_effects = "none"


class SignInResult(Value):
    """How one attempt to sign in went."""

    #: `not_found`: there was no form or route to try. `rejected`: the app turned the password down, so another attempt
    #: could lock the account. `unclear`: it did not let the user in, and did not say why. `throttled`: it answered 429.
    #: `failed`: anything else, such as a 500.
    result: Literal["signed_in", "not_found", "rejected", "unclear", "throttled", "failed"]
    #: Why not, as a clause. It may quote the app.
    reason: str = ""
    session: Session = Session()
    #: The URL of the form or route.
    url: str = ""
    #: URLs that may answer only those who are signed in, such as the page that the form led to and its requests.
    reads: tuple[str, ...] = ()
    #: The server's ``Retry-After`` header, and the lifetime in seconds that it gave a token.
    retry_after: str = ""
    expires_in: float | None = None


class SignInAgain(Query[SignInResult]):
    """Sign in with the saved password, though the session may be good. If that fails, the session stays."""

    topic = "logins.sign_in_again"
    private = True
    time_limit = 300.0


class SignInWithBrowser(Query[SignInResult]):
    """Have the check's browser sign in, and give the session that it is left with."""

    topic = "logins.browser"
    private = True
    time_limit = 900.0

    url: str
    user: Annotated[str, Meta(description="With none, a window opens for a person")] = ""
    password: str = ""
    other_urls: Annotated[tuple[str, ...], Meta(description="Where else the form may be")] = ()
    headers: dict[str, str] = {}
    permit: Permit = Permit()
