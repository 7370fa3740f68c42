"""Whether a connection comes from the user who runs the daemon. Loopback is open to all users of a machine."""

import contextlib
import sys
from collections.abc import Iterator

import psutil
import trio

from vagus.plugins.toolkit.web.socket_table import End, user_of_tcp_socket


class Peer:
    """The client of one connection. It is looked up once, and only if a request depends on it."""

    def __init__(self, client: End, server: End, searches: trio.CapacityLimiter) -> None:
        self._client, self._server = client, server
        self._searches = searches
        self._is_our_user: bool | None = None

    async def is_our_user(self) -> bool:
        """False also if that cannot be told."""
        if self._is_our_user is None:
            self._is_our_user = await self._look_up()
        return self._is_our_user

    async def _look_up(self) -> bool:
        if sys.platform == "linux":
            with contextlib.suppress(OSError):  # some sandboxes lack the table
                # root can read the token anyway, and under WSL it relays the user's own Windows programs.
                return user_of_tcp_socket(self._client, self._server) in (psutil.Process().uids().effective, 0)
        return await trio.to_thread.run_sync(self._is_held_by_our_user, limiter=self._searches, abandon_on_cancel=True)

    def _is_held_by_our_user(self) -> bool:
        user = psutil.Process().username()
        for process in self._candidates():
            with contextlib.suppress(psutil.Error, OSError):
                if process.username() != user:
                    continue
                if any(self._is_its_socket(one.laddr, one.raddr) for one in process.net_connections("tcp")):
                    return True
        return False

    def _candidates(self) -> Iterator[psutil.Process]:
        """The newest first, since a script's `curl` has only just started."""
        try:
            pids = [one.pid for one in psutil.net_connections("tcp") if self._is_its_socket(one.laddr, one.raddr)]
        except (psutil.Error, OSError):  # macOS shows the whole table only to root
            pids = list(reversed(psutil.pids()))
        for pid in filter(None, pids):
            with contextlib.suppress(psutil.Error):
                yield psutil.Process(pid)

    def _is_its_socket(self, near: End | tuple[()], far: End | tuple[()]) -> bool:
        if not near or not far:
            return False
        return (_unmapped(near), _unmapped(far)) == (self._client, self._server)


def _unmapped(end: End) -> End:
    """A JVM reaches 127.0.0.1 through an IPv6 socket."""
    address, port = end
    return address.removeprefix("::ffff:"), port
