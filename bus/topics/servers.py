"""Dev servers that run under `vagus run`: where they listen, and whether they serve the newest code."""

from typing import Annotated, Literal

import msgspec

from vagus.bus.messages import Event, Query, Value
from vagus.bus.topics.incidents import Frame
from vagus.bus.topics.problems import ProblemsReported

ServerState = Literal["starting", "ready", "reloading", "exited"]
Time = Annotated[float, msgspec.Meta(description="Seconds since 1970", ge=0, le=2**33)]


class ServerFault(Value):
    """An exception or compile error that a server printed. Its text is data from the app."""

    kind: Literal["server", "compile"]
    message: str
    #: When it was last printed.
    time: Time
    #: The innermost first, with paths as they were printed. Relative ones start at the server's `cwd`.
    frames: tuple[Frame, ...] = ()
    #: The request that failed, such as ``GET /cart``, where the output says.
    route: str | None = None
    count: int = 1


class DevServer(Value):
    """One run of `vagus run`, as its output describes it."""

    #: Differs for each run.
    id: Annotated[str, msgspec.Meta(min_length=1, max_length=64)]
    #: The process of `vagus run` itself. The one that listens is among its descendants.
    pid: Annotated[int, msgspec.Meta(gt=0)]
    cwd: str
    #: It was started with ``--writes``.
    writes: bool = False
    #: The loopback URLs that it announced, the first one first. One command may start an app and its API.
    urls: tuple[str, ...] = ()
    state: ServerState = "starting"
    #: When it last said that it had started, compiled (well or not) or reloaded. An earlier edit is being served.
    loaded_at: Time = 0
    #: The files that it named then, as printed, such as Vite's ``page reload FILE``.
    loaded_files: tuple[str, ...] = ()
    #: The errors that it has printed and that nothing has cleared since.
    faults: tuple[ServerFault, ...] = ()
    exit_code: int | None = None


class ServerChanged(Event):
    """A dev server started, named its URL, reloaded, compiled, failed or exited. After a restart, it is said again."""

    topic = "servers.changed"

    server: DevServer


class Servers(Value):
    """The dev servers that are running, the oldest first."""

    servers: tuple[DevServer, ...]


class ListServers(Query[Servers]):
    """List the dev servers that run under `vagus run`."""

    topic = "servers.list"


class ReportDevServer(Query[None]):
    """How `vagus run` tells the daemon all that it knows of its server."""

    topic = "servers.report"
    private = True

    server: DevServer
    #: What failed or passed since the last report.
    news: tuple[ProblemsReported, ...] = ()
