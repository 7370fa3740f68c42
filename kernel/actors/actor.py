"""The class that a plugin's actors extend, and the decorators that connect their methods."""

import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

from vagus.bus.bus import Selector, check_selector
from vagus.bus.errors import AnswerFailed, NoAnswerer, PluginError, QueryTimeout, Refused
from vagus.bus.mailbox import DEFAULT_CAPACITY, Overflow
from vagus.bus.messages import Event, Query, Reply, topic_of
from vagus.bus.topics.sentences import Wording
from vagus.kernel.hosting.project import Project

if TYPE_CHECKING:
    import sqlite3

    from vagus.kernel.actors.instance import ActorInstance
    from vagus.kernel.hosting.gateway import Gateway
    from vagus.kernel.loading.manifest import Provision
    from vagus.kernel.storage.database import Migration
    from vagus.kernel.storage.store import Store

Method = TypeVar("Method", bound=Callable[..., Any])
Access = Literal["token", "page", "open"]

#: The largest request body, unless a route says otherwise.
MAX_BODY_BYTES = 4 * 1024 * 1024


@dataclass(frozen=True)
class Subscribes:
    selectors: tuple[Selector, ...]


@dataclass(frozen=True)
class Answers:
    query: type[Query[Any]]


@dataclass(frozen=True)
class Serves:
    methods: tuple[str, ...]
    path: str
    access: Access
    max_body: int
    refusal: Callable[[int, str], object] | None
    cut_body: bool = False
    any_user: bool = False


def _mark(mark: object) -> Callable[[Method], Method]:
    def decorate(method: Method) -> Method:
        method.__dict__.setdefault("vagus_marks", []).append(mark)
        return method

    return decorate


def on(*selectors: Selector) -> Callable[[Method], Method]:
    """Call this method, sync or async, for each event of these types, topics or patterns."""
    for selector in selectors or (None,):
        check_selector(selector)
    return _mark(Subscribes(selectors))


def answers(query: type[Query[Any]]) -> Callable[[Method], Method]:
    """Make this method, sync or async, the answerer of a query. Raise `Refused` for bad input."""
    if not (isinstance(query, type) and issubclass(query, Query)):
        raise PluginError(f"@answers takes a Query class, not {query!r}. For events, use @on.")
    topic_of(query)
    return _mark(Answers(query))


def route(
    method: str | Sequence[str],
    path: str,
    *,
    access: Access = "token",
    max_body: int = MAX_BODY_BYTES,
    refusal: Callable[[int, str], object] | None = None,
    cut_body: bool = False,
    any_user: bool = False,
) -> Callable[[Method], Method]:
    """Serve a path on the daemon's port. The method takes a starlette `Request` and returns a `Response`.

    `access` says who may call: holders of the token; pages of allowed origins, with CORS; or the programs of the user
    who runs vagus, without CORS. `any_user` opens the last kind to this machine's other users. `refusal` turns a status
    and a message into the JSON body of the server's own refusals. With `cut_body`, a body over `max_body` is not
    refused: the method gets its start.
    """
    if access not in ("token", "page", "open") or not path.startswith("/"):
        raise PluginError('A route needs a path that starts with "/", and access "token", "page" or "open".')
    methods = (method,) if isinstance(method, str) else tuple(method)
    return _mark(Serves(tuple(name.upper() for name in methods), path, access, max_body, refusal, cut_body, any_user))


class Actor:
    """Has one mailbox, and handles its events one at a time. The kernel makes it, and makes it anew if it dies.

    Annotate `settings` with a `Value` class to get the plugin's table of vagus.toml as an instance of it.
    """

    mailbox_size: ClassVar[int] = DEFAULT_CAPACITY
    overflow: ClassVar[Overflow] = "drop_oldest"
    #: Seconds after which a handler counts as hung, and is cancelled.
    handler_time_limit: ClassVar[float] = 30.0

    project: Project
    log: logging.Logger
    _instance: "ActorInstance"

    async def start(self) -> None:
        """Runs before any message. A `VagusError` from here marks the plugin as failed, with that message."""

    async def stop(self) -> None:
        """Runs after the last message, also when the actor dies. Its stores are still open."""

    def figures(self) -> Mapping[str, float]:
        """A few named numbers for `vagus status` and ``/metrics``."""
        return {}

    def status_warnings(self) -> Sequence[Wording]:
        """What keeps it from working fully just now, and what to do. `vagus status` and `vagus doctor` show these."""
        return ()

    @staticmethod
    def label_dropped(event: Event) -> Hashable:
        """What `take_dropped` counts this event under. It runs on the publisher's thread. If it raises, None."""
        return None

    def take_dropped(self) -> Counter[Hashable]:
        """The events that overflow dropped since the last call, by label. In `stop`, also those left unhandled."""
        return self._instance.supervisor.drop_counts.take()

    @property
    def plugin_name(self) -> str:
        return self._instance.supervisor.plugin

    def now(self) -> float:
        """Seconds since 1970, on a clock that tests can move. Safe from any thread."""
        return self._instance.supervisor.services.now()

    def publish(self, event: Event) -> None:
        """Never blocks. Safe from any thread."""
        self._instance.supervisor.publish(event)

    async def send(self, event: Event) -> None:
        """Publish once every subscriber has room. For jobs and answerers; in a handler it is an error."""
        await self._instance.supervisor.send(event)

    async def ask(self, query: Query[Reply], *, timeout: float | None = None) -> Reply:
        """Raises `Refused`, `NoAnswerer`, `QueryTimeout` or `AnswerFailed`."""
        return await self._instance.supervisor.ask(query, timeout)

    async def try_ask(self, query: Query[Reply], *, timeout: float | None = None) -> Reply | None:
        """Like `ask`, but None if the answerer is off, slow, broken or unwilling."""
        try:
            return await self.ask(query, timeout=timeout)
        except (NoAnswerer, QueryTimeout, AnswerFailed, Refused):
            return None

    async def ask_all(self, query: Query[Reply], *, timeout: float | None = None) -> list[Reply]:
        """The replies that came in time, in the order of the plugins. A slow or broken answerer is left out."""
        return await self._instance.supervisor.ask_all(query, timeout)

    def provided(self, kind: "Provision") -> tuple[Any, ...]:
        """The ``"agents"`` or ``"languages"`` that plugins provide, built-in ones first. Safe from any thread."""
        return self._instance.supervisor.services.provided(kind)

    def spawn(self, task: Callable[..., Awaitable[object]], *arguments: object) -> None:
        """Run a task until shutdown begins. If it raises, the actor restarts. For work that ends, use a `Job`."""
        self._instance.spawn(task, *arguments)

    async def open_store(
        self,
        migrations: "Sequence[Migration]",
        *,
        scope: Literal["project", "user"] = "project",
        name: str | None = None,
        setup: "Callable[[sqlite3.Connection], object] | None" = None,
    ) -> "Store":
        """Open this plugin's SQLite file, migrated to the last version. `setup` runs on each new connection."""
        return await self._instance.open_store(migrations, scope, name, setup)

    @property
    def kernel(self) -> "Gateway":
        """The whole kernel, as a host sees it. Only for a plugin whose manifest says ``gateway = true``."""
        return self._instance.supervisor.gateway()
