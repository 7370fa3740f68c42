"""What a command works with: a way to ask, wherever the answerer runs, and a way to show the answer."""

import contextlib
import functools
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
import msgspec

import vagus
from vagus.bus import codec
from vagus.bus.errors import AnswerFailed, Refused, VagusError
from vagus.bus.messages import Query, Reply
from vagus.bus.topics.sentences import json_without_codes
from vagus.bus.words import harmless_json
from vagus.kernel.cli import remote
from vagus.kernel.cli.progress import ProgressDisplay
from vagus.kernel.daemon.address import (
    ADDRESS_FILE,
    LOG_FILE,
    STARTUP_FILE,
    Address,
    find_daemon,
    is_older,
    launch_daemon,
)
from vagus.kernel.daemon.lock import Lock
from vagus.kernel.daemon.places import find_root, make_private_folder, state_folder
from vagus.kernel.loading import discovery

if TYPE_CHECKING:
    from vagus.kernel.cli.terminal import Terminal
    from vagus.kernel.loading.manifest import Provision
    from vagus.kernel.loading.settings import ProjectSettings, S

T = TypeVar("T")

START_SECONDS = 60.0
STOP_SECONDS = 15.0
#: A daemon that was just killed may seem to run for a moment. One that is out of reach for longer is so for good.
UNREACHABLE_SECONDS = 0.5


class Client:
    def __init__(self, root: str | None = None, output_format: str = "text") -> None:
        found, self.marked = find_root(root)
        if not os.path.isdir(found):
            raise Refused(f"The project root {found} is not a folder.")
        self.root = Path(found)
        self.state = state_folder(found)
        self.format = output_format

    def ask(self, query: Query[Reply]) -> Reply:
        """Ask the daemon if it runs. Otherwise take the lock, and start just the plugins that this needs.

        The answer of a query with `many` answerers is the list of their replies.
        """
        query = codec.decode(codec.encode(query), type(query))  # typed by a person, so from outside
        lock = Lock(self.state)
        began = time.monotonic()
        give_up_at = None
        told = False
        with ProgressDisplay() as progress:
            while True:
                if address := self.daemon():
                    try:
                        progress.follow(address)
                        return remote.ask(address, query)
                    except remote.DaemonGone:
                        give_up_at = give_up_at or time.monotonic() + UNREACHABLE_SECONDS
                        if time.monotonic() > give_up_at:
                            if type(query).side_effects != "none":
                                raise
                            return self._ask_here(query, progress, snapshot=True)
                elif self._take(lock):
                    try:
                        return self._ask_here(query, progress, snapshot=False)
                    finally:
                        lock.release()
                elif not told and time.monotonic() - began > 2:
                    told = True
                    click.echo("Waiting for another vagus command in this project...", err=True)
                time.sleep(0.03)

    def _ask_here(self, query: Query[Reply], progress: ProgressDisplay, *, snapshot: bool) -> Reply:
        from vagus.kernel.cli.one_shot import ask_once
        from vagus.kernel.cli.sandbox import waking_as_through_a_pipe
        from vagus.kernel.hosting.plan import plan_command

        with waking_as_through_a_pipe() if snapshot and sys.platform == "linux" else contextlib.nullcontext():
            return ask_once(plan_command(self.root, Path(self.state), snapshot=snapshot), query, progress.show)

    def provided(self, kind: "Provision") -> tuple[Any, ...]:
        """The ``"agents"`` or ``"languages"`` that plugins provide, built-in ones first."""
        from vagus.kernel.loading.providers import collect_provided
        from vagus.kernel.loading.settings import load_settings

        return collect_provided(kind, [found.manifest for found in discovery.find_all()], load_settings(self.root))

    def settings(self) -> "ProjectSettings":
        """The keys at the top of vagus.toml, with the user's own and the environment's. Raises `Refused`."""
        from vagus.kernel.loading.settings import load_settings

        return load_settings(self.root).for_project(found.name for found in discovery.find_all())

    def settings_of(self, plugin: str, kind: "type[S]") -> "S":
        """A plugin's table, whether or not that plugin is on. Raises `Refused`."""
        from vagus.kernel.loading.settings import load_settings

        return load_settings(self.root).for_plugin(plugin, kind)

    def show(self, answer: T, as_text: "Callable[[Terminal, T], object]") -> None:
        """Print the answer as JSON, or through `as_text`, as ``--format`` says."""
        if self.format == "json":
            self.print_json(answer)
        else:
            as_text(self.terminal, answer)

    def print_json(self, value: object) -> None:
        click.echo(harmless_json(msgspec.json.format(json_without_codes(codec.encode(value)), indent=2)))

    @functools.cached_property
    def terminal(self) -> "Terminal":
        from vagus.kernel.cli.terminal import Terminal

        return Terminal()

    def path(self, typed: str) -> str:
        """A path as typed, as the plugins want it: from the root, with forward slashes."""
        here = Path(os.path.abspath(os.path.expanduser(typed)))
        here = Path(os.path.realpath(here.parent), here.name) if not here.is_dir() else here.resolve()
        if here.is_relative_to(self.root) and (here.exists() or not (self.root / typed).exists()):
            return here.relative_to(self.root).as_posix()
        return typed.replace(os.sep, "/")

    def daemon(self) -> Address | None:
        """The running daemon. One of an older version is restarted first."""
        address = find_daemon(self.state)
        if address is None or not is_older(address.version, vagus.__version__):
            return address
        flags = ["--automatic"] if _is_automatic(address) else ["--port", str(address.port)]
        try:
            self.stop_daemon()
        except remote.DaemonGone:  # from a sandbox it can be neither stopped nor replaced
            return address
        click.echo(f"Restarting the daemon, which was version {address.version}...", err=True)
        return self.start_daemon(*flags)

    def running_daemon(self) -> Address | None:
        """The running daemon, whatever its version. For a program that lasts, and must start and print nothing."""
        return find_daemon(self.state)

    def ask_daemon(self, address: Address, query: Query[Reply]) -> Reply:
        """Ask that daemon and no one else. Raises a `VagusError` if it has gone."""
        return remote.ask(address, query)

    def need_daemon(self) -> Address:
        """The running daemon, started if need be. One started so leaves when it has been idle for long."""
        return self.daemon() or self.start_daemon("--automatic")

    def start_daemon(self, *flags: str) -> Address:
        try:
            process = launch_daemon(str(self.root), self.state, *flags)
        except OSError as error:
            raise Refused(f"The daemon cannot be started: {error}. VAGUS_HOME can name another data folder.") from None
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            ended = process.poll() is not None
            if address := find_daemon(self.state):
                return address
            if ended:
                said = Path(self.state, STARTUP_FILE).read_text("utf-8", "replace").strip().removeprefix("vagus: ")
                raise Refused(said or f"The daemon ended at once. See {Path(self.state, LOG_FILE)}.")
            time.sleep(0.01)
        raise AnswerFailed(f"The daemon has not started within a minute. See {Path(self.state, LOG_FILE)}.")

    def stop_daemon(self) -> Address | None:
        """Stop the daemon and wait until it has gone. Returns the one that ran."""
        return stop_daemon_of(self.state)

    def _take(self, lock: Lock) -> bool:
        from vagus.kernel.daemon.root_record import record_root

        try:
            make_private_folder(self.state)
            if not lock.acquire():
                return False
            Path(self.state, ADDRESS_FILE).unlink(missing_ok=True)  # left by a daemon that was killed
            record_root(Path(self.state), self.root)
        except OSError:
            pass  # nothing can be written there, so there is no writer to keep out
        return True


def stop_daemon_of(state: str) -> Address | None:
    address = find_daemon(state)
    if address is None:
        return None
    try:
        with remote.request(address, "POST", "/api/kernel.stop", b"{}", timeout=2):
            pass
    except remote.DaemonGone:  # in a sandbox, its process id may be another process's
        if find_daemon(state):
            raise
    except VagusError:
        _signal(address.pid, signal.SIGTERM)
    lock = Lock(state)
    deadline = time.monotonic() + STOP_SECONDS
    while lock.is_held() and time.monotonic() < deadline:
        if (now := find_daemon(state)) and now.pid != address.pid:
            break
        time.sleep(0.02)
    if (now := find_daemon(state)) and now.pid == address.pid:
        _signal(address.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    return address


def _is_automatic(address: Address) -> bool:
    """Whether a hook or a client started it. One that a person started keeps its port, and does not leave."""
    import psutil

    try:
        return "--automatic" in psutil.Process(address.pid).cmdline()
    except psutil.Error:
        return False


def _signal(pid: int, number: int) -> None:
    with contextlib.suppress(OSError):
        os.kill(pid, number)


def pass_client(
    command: Callable[..., object] | None = None, *, formats: Sequence[str] = ("text", "json")
) -> Callable[..., Any]:
    """Give a click command ``--project-root`` and ``--format``, and a `Client` as its first argument."""
    if command is None:
        return functools.partial(pass_client, formats=formats)

    @functools.wraps(command)
    def run(*arguments: object, project_root: str | None, output_format: str | None = None, **options: Any) -> object:
        context: click.Context | None = click.get_current_context()
        while context is not None:  # they may also stand before the subcommand
            project_root = project_root or context.params.get("project_root")
            output_format = output_format or context.params.get("output_format")
            context = context.parent
        chosen = output_format if output_format in formats else next(iter(formats), "text")
        return command(Client(project_root, chosen or "text"), *arguments, **options)

    if formats:
        choice = click.Choice(formats, case_sensitive=False)
        click.option("--format", "output_format", type=choice, help=f"[default: {formats[0]}]")(run)
    return project_root_option(run)


project_root_option = click.option(
    "--project-root", metavar="FOLDER", help="[default: the nearest folder upward with a vagus.toml]"
)


def read_input(name: str, limit: int) -> bytes:
    """A file that a person named, or standard input for ``-``."""
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise Refused(f"{name} cannot be read: {error.strerror}.") from None
    if len(data) > limit:
        raise Refused(f"{'The input' if name == '-' else name} is over the limit of {limit // 2**20} MB.")
    return data
