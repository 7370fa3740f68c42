"""Small messages for the tests of the bus and the kernel."""

from vagus import Event, Query


class Ping(Event):
    topic = "test.ping"

    number: int = 0
    sender: int = 0


class Pong(Event):
    topic = "test.pong"

    number: int = 0


class Whisper(Event):
    topic = "test.whisper"
    private = True

    text: str


class Count(Query[int]):
    topic = "test.count"


class Other(Query[int]):
    topic = "test.other"


def status_of(kernel, name):
    return next(plugin for plugin in kernel.status().plugins if plugin.name == name)
