"""Which ports are this tree's servers, and what may be sent to each. Looking blocks."""

import contextlib
import ipaddress
import itertools
import socket
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import trio
from msgspec.structs import replace

from vagus import Refused, Value
from vagus.bus.topics.sentences import Wording, say
from vagus.bus.topics.servers import AppServer, DevServer, Permit, ServerFault
from vagus.plugins.check.shared import runtimes
from vagus.plugins.check.shared.guard import urls
from vagus.plugins.check.shared.guard.forwarding import leads_to_a_container
from vagus.plugins.check.shared.guard.ownership import UNPROVEN, Ownership, is_an_app
from vagus.plugins.check.shared.guard.rules import Guard
from vagus.plugins.toolkit.web.listeners import Listener, is_in_tree, is_listening
from vagus.plugins.toolkit.web.socket_table import listening_sockets

#: A server elsewhere that did not have the tree's files is asked for them again after this long.
ASK_AGAIN_SECONDS = 60.0
#: By this long after the daemon's start, each `vagus run` has told it of its server.
RUNS_REPORT_SECONDS = 3.0
POLL_SECONDS = 0.05
KEPT_FAULTS = 64


class OwnPort(Value):
    """One of this tree's servers."""

    #: Its names, as ``host:port``, the usual one first.
    endpoints: tuple[str, ...]
    #: None if it works elsewhere, as in a container.
    listener: Listener | None
    #: The `vagus run` that started it.
    run: DevServer | None
    #: Where it works, from the root.
    folder: str = ""

    @property
    def number(self) -> int:
        return urls.port_of(f"http://{self.endpoints[0]}")

    @property
    def identity(self) -> object:
        """The same after a restart."""
        return self.number, self.folder, self.listener and self.listener.command

    @property
    def announced(self) -> list[str]:
        """It may have printed a name that also leads to another program, or that its address does not answer to."""
        printed = [url for url in (self.run.urls if self.run else ()) if urls.port_of(url) == self.number]
        return [url if urls.endpoint_of(url) in self.endpoints else self.under_its_name(url) for url in printed]

    @property
    def has_a_bundler(self) -> bool:
        return self.listener is not None and runtimes.is_a_bundler(self.listener)

    @property
    def has_crashed(self) -> bool:
        return self.run is not None and self.run.crashed_at > 0

    def shares_a_process(self, other: "OwnPort | None") -> bool:
        return bool(self.listener and other and other.listener and other.listener.pid == self.listener.pid)

    def under_its_name(self, url: str) -> str:
        return urlsplit(url)._replace(netloc=self.endpoints[0]).geturl()


class Servers:
    def __init__(self, root: Path, guard: Guard) -> None:
        self._root, self._settings_guard = root, guard
        self._ownership = Ownership(root, guard)
        self.lock = threading.RLock()
        #: The origins of the pages that have reported here, the latest last.
        self.reporting: list[str] = []
        #: The servers under `vagus run`, and an event for the next news of one.
        self.running: dict[str, DevServer] = {}
        self.heard_of = trio.Event()
        #: What they have printed, also those that have ended since.
        self.faults: list[ServerFault] = []
        #: As of the last survey.
        self.own: list[OwnPort] = []
        self._listeners: list[Listener] = []
        #: The machine's listening sockets and the runs then. While they stay, so do the listeners.
        self._sockets: dict[int, int] | None = None
        self._runners: set[int] = set()
        #: Names of the user's for the tree's servers.
        self._aliases: set[str] = set()
        self._disproved_at: dict[str, float] = {}
        self._runs_due_at = time.monotonic() + RUNS_REPORT_SECONDS

    @property
    def apps(self) -> list[OwnPort]:
        """Those that may be sent a request to learn what they serve. The announced ones come first, as printed."""
        printed = [urls.port_of(url) for run in self.running.values() for url in run.urls]
        apps = [one for one in self.own if one.announced or not one.listener or is_an_app(one.listener)]
        return sorted(apps, key=lambda one: [*printed, one.number].index(one.number))

    @property
    def listeners(self) -> list[Listener]:
        return [one.listener for one in self.own if one.listener and is_an_app(one.listener)]

    @property
    def endpoints(self) -> frozenset[str]:
        return frozenset(endpoint for one in self.own for endpoint in one.endpoints)

    @property
    def left_alone(self) -> dict[int, Wording]:
        """The ports that are open in the tree's folder and are not its servers, and why."""
        return self._ownership.left_alone

    def crashed_at(self, ports: Iterable[OwnPort]) -> float:
        """When the last start of one of these began, if it failed. A run that has ended starts nothing more."""
        runs = [self.running.get(one.run.id) for one in ports if one.run]
        return max((run.crashed_at if run else time.time() for run in runs), default=0)

    def is_reloading(self, ports: Iterable[OwnPort]) -> bool:
        """Whether one of these has said that it restarts, and not yet how that went."""
        runs = [self.running.get(one.run.id) for one in ports if one.run]
        return any(run and run.state != "ready" and not run.crashed_at for run in runs)

    def note_running(self, server: DevServer) -> None:
        others = {id_: other for id_, other in self.running.items() if id_ != server.id}
        self.running = others if server.state == "exited" else {**self.running, server.id: server}
        known = {(one.time, one.message): one for one in (*self.faults, *server.faults, *server.printed)}
        self.faults = sorted(known.values(), key=lambda one: one.time)[-KEPT_FAULTS:]
        self.heard_of.set()
        self.heard_of = trio.Event()

    def note_reporting(self, origin: str) -> None:
        self.reporting = [*(other for other in self.reporting[-5:] if other != origin), origin]

    def permit(self, server: AppServer, *, writes: bool) -> Permit:
        """`writes` is the leave for all of the tree's servers. One under `vagus run --writes` has its own."""
        if self._may_have_changed():
            self.survey()
        own = self.own
        runs = {one: one.run for one in own if one.run and one.run.writes and _is_alive(one.run, one.listener)}
        writable = [one for one in own if writes or one in runs] if server.is_own else []
        pids = [one.listener.pid for one in writable if one.listener]
        pids += [] if writes else [run.pid for run in runs.values()]
        return Permit(
            own=frozenset(endpoint for one in own for endpoint in one.endpoints),
            writable=frozenset(endpoint for one in writable for endpoint in one.endpoints),
            readable=frozenset(() if server.is_own else [urls.endpoint_of(server.origin)]),
            lasts_with=tuple(pids),
        )

    def _may_have_changed(self) -> bool:
        if (sockets := listening_sockets()) is None:
            return not all(one.listener.is_listening() for one in self.own if one.listener)
        return sockets != self._sockets or not all(psutil.pid_exists(one.pid) for one in self._listeners)

    def survey(self, *named: str) -> None:
        """`named` are URLs that a person gave, which may lead into a container."""
        with self.lock:
            self._await_runs()
            runs = [run for run in self.running.values() if _is_alive(run, None)]
            sockets, runners = listening_sockets(), {run.pid for run in runs}
            if sockets is None or runners != self._runners or self._ownership.is_unsure or self._may_have_changed():
                self._listeners = self._ownership.survey(runners)
            own = [port for one in self._listeners if (port := self._port_of(one, runs)).endpoints]
            self.own = [self._with_aliases(one) for one in (*own, *self._in_containers(named, runs, own))]
            self._sockets, self._runners = sockets, runners

    def _port_of(self, listener: Listener, runs: Sequence[DevServer]) -> OwnPort:
        run = next((run for run in runs if listener.descends_from(run.pid)), None)
        is_inside = listener.folder.is_relative_to(self._root)
        folder = "/".join(listener.folder.relative_to(self._root).parts) if is_inside else ""
        return OwnPort(tuple(self._ownership.endpoints_of(listener, self._listeners)), listener, run, folder)

    def _in_containers(self, named: Sequence[str], runs: Sequence[DevServer], own: Sequence[OwnPort]) -> list[OwnPort]:
        """A dev server prints other servers' URLs too, so one is asked only if a container may be behind it."""
        printed = {url: run for run in runs for url in run.urls if self._may_be_a_container(url)}
        shown_before = [f"http://{one.endpoints[0]}" for one in self.own if one.listener is None]
        found: list[OwnPort] = []
        for url in dict.fromkeys([*named, *printed, *reversed(self.reporting), *shown_before]):
            is_known = urls.port_of(url) in (one.number for one in (*own, *found))
            if not is_known and self._serves_our_files(url):
                found.append(OwnPort((urls.endpoint_of(url),), None, printed.get(url)))
        return found

    def _with_aliases(self, port: OwnPort) -> OwnPort:
        aliases = [urls.endpoint_of(url) for url in self._aliases if f"localhost:{urls.port_of(url)}" in port.endpoints]
        return replace(port, endpoints=(*port.endpoints, *aliases))

    def _await_runs(self) -> None:
        """A `vagus run` needs a moment to notice a daemon that has just started, as one does for a first check."""
        if time.monotonic() > self._runs_due_at:
            return
        awaited = set(_runs_in(self._root))
        while awaited - {run.pid for run in self.running.values()} and time.monotonic() < self._runs_due_at:
            time.sleep(POLL_SECONDS)

    def _may_be_a_container(self, url: str) -> bool:
        listener = self._ownership.listener_at(url)
        return listener is None or leads_to_a_container(listener)

    def _serves_our_files(self, url: str) -> bool:
        now = time.monotonic()
        self._disproved_at = {one: at for one, at in self._disproved_at.items() if now - at < ASK_AGAIN_SECONDS}
        is_judged = urls.port_of(url) in self.left_alone and not self._may_be_a_container(url)
        if is_judged or urls.endpoint_of(url) in self._disproved_at or not _is_listening(url):
            return False
        if self._ownership.serves_our_files(url):
            return True
        self._disproved_at[urls.endpoint_of(url)] = now
        return False

    def port_at(self, url: str) -> OwnPort | None:
        return next((one for one in self.own if urls.endpoint_of(url) in one.endpoints), None)

    def admit(self, url: str, *, is_typed: bool) -> bool:
        """Whether a server that somebody named listens. Raises `Refused` if it may not be checked."""
        origin = urls.origin_of(url)
        if not origin.startswith("http") or "@" in origin:
            raise Refused(
                say("server.bad_url", "{0} is not a plain URL, such as http://localhost:3000/shop.", f"{url!r}")
            )
        is_listed, is_local = self._settings_guard.lists_host(url), urls.host_of(url) in urls.LOOPBACK_HOSTS
        if not (is_local or is_listed):
            raise Refused(
                say(
                    "server.remote",
                    "{0} is not on this machine. Your own settings can list it in [app_check] hosts.",
                    origin,
                )
            )
        self._aliases.discard(origin)
        if not is_local and _resolves_to_loopback(url):
            self._aliases.add(origin)
        self.survey(*([url] if is_local and (is_typed or is_listed) else []))
        if not _is_listening(url):
            return False
        if self.port_at(url) or is_listed:
            return True
        objection = self._ownership.objection_to(url)
        if objection or not is_typed:
            raise Refused(
                say(
                    "server.foreign",
                    "{0} is not known as this project's server: {1}. "
                    "Start yours with `vagus run`, or list it in [app_check] hosts in your own settings.",
                    origin,
                    objection or UNPROVEN,
                )
            )
        return True


def _is_listening(url: str) -> bool:
    return any(is_listening(address, urls.port_of(url)) for address in urls.addresses_of(urls.host_of(url)))


def _runs_in(root: Path) -> Iterator[int]:
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            words = [Path(word).stem for word in process.cmdline()[:5]]
            if ("vagus", "run") in itertools.pairwise(words) and is_in_tree(Path(process.cwd()), root):
                yield process.pid


def _is_alive(run: DevServer, listener: Listener | None) -> bool:
    """A `vagus run` that is killed cannot say so."""
    with contextlib.suppress(psutil.Error):
        is_running = psutil.Process(run.pid).status() != psutil.STATUS_ZOMBIE
        return is_running and (listener is None or listener.descends_from(run.pid))
    return False


def _resolves_to_loopback(url: str) -> bool:
    with contextlib.suppress(OSError):
        found = socket.getaddrinfo(urls.host_of(url).strip("[]"), None)
        return all(ipaddress.ip_address(one[4][0]).compressed in ("127.0.0.1", "::1") for one in found)
    return False
