"""Lets trio run where the calls that set up a socket or send on it are refused, as in Codex's sandbox."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

_make_pair = socket.socketpair


class _PipeEnd(socket.socket):
    """One end of the pair through which trio's threads wake its loop, used only as a pipe would be."""

    def setsockopt(self, *_: object) -> None:
        pass

    def send(self, data: bytes, flags: int = 0, /) -> int:  # type: ignore[override]
        return os.write(self.fileno(), data)


def _pipe_pair() -> tuple[socket.socket, socket.socket]:
    one, other = (_PipeEnd(end.family, end.type, end.proto, end.detach()) for end in _make_pair())
    return one, other


@contextmanager
def waking_as_through_a_pipe() -> Iterator[None]:
    """It affects every thread, so it is only for a command. trio has no setting for this."""
    socket.socketpair = _pipe_pair  # type: ignore[assignment]
    try:
        yield
    finally:
        socket.socketpair = _make_pair
