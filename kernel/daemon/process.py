"""The headless daemon: one for each root, holding its lock, its port and every plugin."""

import contextlib
import gc
import logging
import logging.handlers
import os
import secrets
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import trio

import vagus
from vagus.bus.errors import Refused
from vagus.bus.topics.kernel import StopDaemon, Stopping
from vagus.kernel.daemon.address import ADDRESS_FILE, LAUNCH_FILE, LOG_FILE, TOKEN_FILE, Address, find_daemon
from vagus.kernel.daemon.already_running import AlreadyRunning
from vagus.kernel.daemon.lock import Lock
from vagus.kernel.daemon.logs import log_to
from vagus.kernel.daemon.memory import Tidier, share_one_heap
from vagus.kernel.daemon.page_port import PagePort
from vagus.kernel.daemon.places import data_home, make_private_folder, state_folder
from vagus.kernel.daemon.port import DEFAULT_PORT
from vagus.kernel.daemon.root_record import record_root
from vagus.kernel.hosting.engine import run_engine
from vagus.kernel.hosting.gateway import Door
from vagus.kernel.hosting.plan import Plan
from vagus.kernel.hosting.project import Project
from vagus.kernel.loading import discovery
from vagus.kernel.loading.selection import enrol
from vagus.kernel.loading.settings import load_settings
from vagus.kernel.storage.files import replace_file

#: A daemon that a hook or a client started leaves after this long without one, or an open page.
IDLE_SECONDS = 30 * 60
#: How often the daemon makes sure that its root is there, and that clients and pages can still find it.
UPKEEP_SECONDS = 2.0
#: A root that is deleted and cloned again is back within this. Otherwise the daemon leaves.
ROOT_GONE_SECONDS = 8.0
#: How long a starting daemon waits for a single command to release the lock.
LOCK_SECONDS = 600.0
#: If shutdown takes longer, some thread or blocked loop will never let it end.
EXIT_SECONDS = 12.0
LOG_BYTES = 2_000_000
#: While a thread indexes, the loop waits this long for the GIL after each of a request's dozens of system calls.
SWITCH_SECONDS = 0.001

log = logging.getLogger("vagus")


@dataclass(frozen=True)
class Launch:
    root: Path
    #: Whether anything marked the root, or it is only the working folder.
    marked: bool
    port: int | None
    #: Started by a hook or a client, not by a person.
    automatic: bool
    #: Has no terminal to log to.
    background: bool


def serve(launch: Launch, on_ready: Callable[[Address], None]) -> None:
    state = Path(state_folder(str(launch.root)))
    lock = _take_lock(state, launch.root)
    record_root(state, launch.root)
    _open_log(state, launch.background)
    if not launch.marked:
        log.warning(
            "No vagus.toml was found, so the root is the working folder, %s. `vagus init` marks it.", launch.root
        )
    settings = load_settings(launch.root)
    entries = enrol(discovery.find_all())
    own = settings.for_project(entry.name for entry in entries)
    listens = any(entry.manifest and entry.manifest.listens and settings.is_enabled(entry.name) for entry in entries)
    page_port = PagePort(launch.root, _wanted_port(launch, own.port)) if listens else None
    sockets = page_port.open(or_spare=launch.automatic) if page_port else []
    port = sockets[0].getsockname()[1] if sockets else None
    manifests = (entry.manifest for entry in entries if entry.manifest)
    shortcuts = {key: value for manifest in manifests for key, value in manifest.shortcut_table().items()}
    address = Address(port or 0, os.getpid(), vagus.__version__, read_token(state), shortcuts)
    daemon = Daemon(state, lock, address, IDLE_SECONDS if launch.automatic else None, page_port, sockets)
    project = Project(launch.root, own, state, Path(data_home()), daemon=True, port=port, _layers=settings)
    plan = Plan(project, settings, entries, door=daemon.door)
    _allow_many_connections()
    share_one_heap()
    sys.setswitchinterval(SWITCH_SECONDS)
    trio.run(daemon.run, plan, on_ready, restrict_keyboard_interrupt_to_checkpoints=True)


class Daemon:
    def __init__(
        self,
        state: Path,
        lock: Lock,
        address: Address,
        idle_limit: float | None,
        page_port: PagePort | None = None,
        sockets: Sequence[socket.socket] = (),
    ) -> None:
        self._page_port = page_port
        self._sockets = list(sockets)
        self.door = Door(
            self._sockets, address.token, self.keep_awake, page_port.problem if page_port else lambda: None
        )
        self._state = state
        self._lock = lock
        self._address = address
        self._idle_limit = idle_limit
        self._last_used = 0.0
        self._leave = trio.CancelScope()

    def keep_awake(self) -> None:
        self._last_used = trio.current_time()

    async def run(self, plan: Plan, on_ready: Callable[[Address], None]) -> None:
        self._catch_signals()
        try:
            async with run_engine(plan) as engine:
                engine.connect("the kernel", StopDaemon, self._stop_soon)
                self._announce()
                log.info("vagus %s serves %s on port %s.", vagus.__version__, plan.project.root, plan.project.port)
                on_ready(self._address)
                with self._leave:
                    await engine.all_started.wait()
                    for warning in engine.status().warnings:
                        log.warning("%s", warning)
                    gc.freeze()  # the modules stay for good, so no later collection need look at them
                    await self._keep_up(plan.project, Tidier(engine.stores))
                _exit_at_the_latest()
                self._withdraw()
        finally:
            log.info("Stopped.")

    async def _keep_up(self, project: Project, tidier: Tidier) -> None:
        """Returns when the daemon should leave."""
        self.keep_awake()
        root_seen = trio.current_time()
        while self._idle_limit is None or trio.current_time() - self._last_used < self._idle_limit:
            await trio.sleep(UPKEEP_SECONDS)
            tidier.tidy_if_quiet()
            if project.root.is_dir():
                root_seen = trio.current_time()
                _leave_deleted_folder(project.root)
                self._take_port_back(project)
            elif trio.current_time() - root_seen > ROOT_GONE_SECONDS:
                log.warning("%s was renamed or deleted.", project.root)
                return
            if not self._keep_address():
                log.error("The data folder was removed, and another daemon has taken over this root.")
                return
        log.info("Nobody has used this daemon for %d minutes.", self._idle_limit // 60)

    def _take_port_back(self, project: Project) -> None:
        if self._page_port and (sockets := self._page_port.take_back()):
            self._sockets += sockets
            self.door.port_returned.set()
            project.port = self._address.port = self._page_port.wanted
            self._announce()
            log.info("Port %d has come free, and is ours again.", project.port)

    def _keep_address(self) -> bool:
        """Write the address again if the data folder was removed. False if another daemon has got there first."""
        if self._lock.is_intact() and (self._state / ADDRESS_FILE).exists():
            return True
        with contextlib.suppress(OSError):  # such as a full disk
            make_private_folder(str(self._state))
            if not (self._lock.is_intact() or self._lock.acquire()):
                return find_daemon(str(self._state)) is None
            self._announce()
        return True

    def _announce(self) -> None:
        try:
            replace_file(self._state / TOKEN_FILE, self._address.token.encode(), 0o600)
            replace_file(self._state / ADDRESS_FILE, self._address.as_text().encode(), 0o600)
            (self._state / LAUNCH_FILE).unlink(missing_ok=True)
        except OSError as error:
            log.warning(
                "Commands and hooks cannot find this daemon, because %s cannot be written: %s", self._state, error
            )

    def _withdraw(self) -> None:
        if self._lock.is_intact():
            with contextlib.suppress(OSError):
                (self._state / ADDRESS_FILE).unlink()

    def _stop_soon(self, query: StopDaemon) -> Stopping:
        self._leave.deadline = trio.current_time() + 0.05  # time for this reply to go out
        return Stopping(os.getpid())

    def _catch_signals(self) -> None:
        token = trio.lowlevel.current_trio_token()

        def leave(number: int, frame: object) -> None:
            _exit_at_the_latest()
            with contextlib.suppress(trio.RunFinishedError):
                token.run_sync_soon(self._leave.cancel)

        if threading.current_thread() is threading.main_thread():
            for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
                number = getattr(signal, name, None)
                if number is not None and (name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN):  # nohup
                    signal.signal(number, leave)


def read_token(state: Path) -> str:
    """The project's token. It is made once, so that it can be written into clients' settings."""
    with contextlib.suppress(OSError, UnicodeDecodeError):
        stored = (state / TOKEN_FILE).read_text("ascii").strip()
        if len(stored) >= 32 and stored.isalnum():
            return stored
    token = secrets.token_hex(24)
    with contextlib.suppress(OSError):
        make_private_folder(str(state))
        replace_file(state / TOKEN_FILE, token.encode(), 0o600)
    return token


def _take_lock(state: Path, root: Path) -> Lock:
    lock = Lock(str(state))
    deadline = time.monotonic() + LOCK_SECONDS
    try:
        make_private_folder(str(state))
        if not lock.is_held():  # once it is, clients would take a killed daemon's address for ours
            (state / ADDRESS_FILE).unlink(missing_ok=True)
        while not lock.acquire():
            if running := find_daemon(str(state)):
                raise AlreadyRunning(root, running)
            if time.monotonic() > deadline:
                raise Refused(f"Another vagus command has held {root} for ten minutes. End it, and try again.")
            time.sleep(0.05)
        (state / ADDRESS_FILE).unlink(missing_ok=True)
    except OSError as error:
        log.warning("%s cannot be written (%s), so state is kept in memory. VAGUS_HOME can name another.", state, error)
    return lock


def _wanted_port(launch: Launch, setting: int | None) -> int:
    port = launch.port if launch.port is not None else setting
    if port is None and not launch.automatic and (named := os.environ.get("PORT", "").strip()):
        if not (named.isdecimal() and int(named) < 65536):
            raise Refused(f"PORT must be a number up to 65535, not {named!r}.")
        port = int(named)
    return DEFAULT_PORT if port is None else port


def _open_log(state: Path, background: bool) -> None:
    handlers: list[logging.Handler] = [] if background else [logging.StreamHandler()]
    with contextlib.suppress(OSError):
        handlers.append(logging.handlers.RotatingFileHandler(state / LOG_FILE, "a", LOG_BYTES, 1, "utf-8"))
    logging.raiseExceptions = False  # a full disk must not turn each line into a traceback
    log_to(handlers, "%(asctime)s %(levelname)s %(name)s: %(message)s")
    log.setLevel(logging.INFO)


def _allow_many_connections() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 8192 if hard < 0 else min(8192, hard)), hard))


def _leave_deleted_folder(root: Path) -> None:
    """If the root was deleted and cloned again, we and our child processes would still work in the deleted one."""
    try:
        os.getcwd()
    except OSError:
        with contextlib.suppress(OSError):
            os.chdir(root)


def _exit_at_the_latest() -> None:
    timer = threading.Timer(EXIT_SECONDS, os._exit, [1])
    timer.daemon = True
    timer.start()
