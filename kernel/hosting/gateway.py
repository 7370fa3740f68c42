"""The wider view of the kernel that a plugin gets if it acts for the outside world."""

import socket
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import trio

from vagus.bus.messages import Message, Query, has_many_answerers
from vagus.bus.topics.sentences import Wording
from vagus.kernel.actors.actor import Serves
from vagus.kernel.hosting.trio_kernel import Kernel


@dataclass(frozen=True)
class Door:
    """What the daemon hands to the plugin that listens."""

    sockets: Sequence[socket.socket]
    token: str
    #: Say that somebody is using the daemon, so that it does not leave for being idle.
    keep_awake: Callable[[], None]
    #: Why pages cannot reach the daemon at the project's port, if they cannot.
    problem: Callable[[], Wording | None] = lambda: None
    #: Set when the daemon has got that port back, and `sockets` has grown.
    port_returned: trio.Event = field(default_factory=trio.Event)


@dataclass(frozen=True)
class Route:
    plugin: str
    serves: Serves
    handle: Callable[[Any], Awaitable[Any]]


class Gateway(Kernel):
    """`Actor.kernel`, for plugins that pass messages to and from the outside world."""

    @property
    def door(self) -> Door | None:
        """None outside the daemon."""
        return self._engine.plan.door

    @property
    def all_started(self) -> trio.Event:
        """Until it is set, the daemon has only the plugins that start first, with their routes and queries."""
        return self._engine.all_started

    async def pass_on(self, query: Query[Any], *, timeout: float | None = None) -> Any:
        """Ask any query for the outside world. The answer of one with `many` answerers is the list of replies."""
        return await (self.ask_all if has_many_answerers(type(query)) else self.ask)(query, timeout=timeout)

    def types(self) -> Mapping[str, type[Message]]:
        """Every message type that this kernel knows, by topic."""
        return self._engine.catalog.types()

    def queries(self) -> list[type[Query[Any]]]:
        """The queries that have an answerer now."""
        known = self.types().values()
        return [kind for kind in known if issubclass(kind, Query) and self._engine.switchboard.answers(kind.topic)]

    def routes(self) -> Iterator[Route]:
        for supervisor in self._engine.registry.supervisors:
            for serves, method in supervisor.wiring.routes:
                yield Route(supervisor.plugin, serves, partial(supervisor.serve, method))
