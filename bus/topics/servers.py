"""This tree's dev servers: where they listen, what may be sent to them, and whether they serve the newest code."""

from typing import Annotated, Literal

import msgspec

from vagus.bus.messages import Event, Query, Value
from vagus.bus.topics.changes import Change
from vagus.bus.topics.incidents import Frame
from vagus.bus.topics.probes import CheckOptions
from vagus.bus.topics.problems import ProblemsReported
from vagus.bus.topics.sentences import Wording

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
    #: When its last start began, if that failed.
    crashed_at: Time = 0
    #: vagus started it, and not a person or an agent.
    by_vagus: bool = False
    #: The last few errors, one for each time that it printed one. A handler's bare message has no frames.
    printed: tuple[ServerFault, ...] = ()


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


class AppServer(Value):
    """A server that the probes may try."""

    origin: str
    #: The page to start at.
    entry: str = "/"
    #: Where it works, from the root.
    folder: str = ""
    #: If not, only a person's word stands for it, and it gets no write and no saved login.
    is_own: bool = True
    #: If not, it is an API.
    has_pages: bool = True
    #: Tells it from the tree's other servers, whichever port it has tomorrow. Empty for a lone app at the root.
    name: str = ""


class AppServers(Value):
    #: The likeliest to be the app comes first.
    servers: tuple[AppServer, ...] = ()
    #: Why there is none, or why one of several is missing, and what would help.
    obstacle: Wording = ""
    #: False if the project shows no sign of a web app.
    applies: bool = True
    #: Somebody runs one under `vagus run`, and so wants each change checked.
    is_watched: bool = False
    #: One is neither a bundler nor Python, and so may run any script.
    has_script_server: bool = False
    #: Of all the tree's servers, whatever they speak.
    origins: tuple[str, ...] = ()
    #: For each that vagus started and that does not answer, how it failed. `obstacle` has these too.
    crashes: tuple[Wording, ...] = ()


class FindServers(Query[AppServers]):
    """Find this tree's servers. It refuses a URL that is not one of them."""

    topic = "servers.find"
    private = True
    time_limit = 110.0

    options: CheckOptions = CheckOptions()
    changed_at: Annotated[float, msgspec.Meta(description="The last change, for which one may be restarting")] = 0
    start: Annotated[bool, msgspec.Meta(description="Start the trusted command if none runs")] = False


class StopServers(Query[None]):
    """End those that vagus has started. The next search may start them anew."""

    topic = "servers.stop"
    private = True
    time_limit = 150.0


class Permit(Value):
    """Where requests may go just now, each as ``host:port``."""

    own: frozenset[str] = frozenset()
    writable: frozenset[str] = frozenset()
    readable: frozenset[str] = frozenset()
    #: The processes that the leave to write ends with.
    lasts_with: tuple[int, ...] = ()
    #: The server has asked for a pause, and is to be sent nothing before this time.
    paused_until: float = 0
    #: The app's servers would have these, had vagus not started them on spare ones.
    vacated_ports: frozenset[int] = frozenset()


class Throttled(Event):
    """A server answered a probe with 429."""

    topic = "servers.throttled"
    private = True

    origin: str
    #: Its ``Retry-After`` or ``RateLimit-Reset`` header, if it gave one.
    retry_after: str = ""


class GetPermit(Query[Permit]):
    """Asked before each try, since a server may go and another take its port."""

    topic = "servers.permit"
    private = True

    server: AppServer
    writes: Annotated[bool, msgspec.Meta(description="This one check has leave to write")] = False


class AwaitServed(Query[tuple[str, ...]]):
    """Wait for the servers that load code only as they start. Gives the files that are not shown to be served."""

    topic = "servers.await_served"
    private = True
    time_limit = 110.0

    changes: tuple[Change, ...]


class ListFaults(Query[tuple[ServerFault, ...]]):
    """List the errors that the servers have printed since some time."""

    topic = "servers.faults"
    private = True

    since: Time
    awaited: Annotated[
        frozenset[str], msgspec.Meta(description="Requests that failed. Their errors are given a moment to arrive")
    ] = frozenset()


class SetWrites(Query[None]):
    """Keep the leave to write to this tree's servers, or take it back."""

    topic = "servers.set_writes"
    private = True

    allowed: bool


class MayWrite(Query[bool]):
    """Learn whether a check may write to a server, or with none, to whichever is found."""

    topic = "servers.may_write"
    private = True

    server: AppServer | None = None
