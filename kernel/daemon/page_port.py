"""The port that the project's script tag names, and what the daemon does while something else has it."""

import contextlib
import os
import socket
from pathlib import Path

from vagus.bus.errors import VagusError
from vagus.bus.topics.kernel import GetStatus
from vagus.bus.topics.sentences import Sentence, say
from vagus.kernel.cli import remote
from vagus.kernel.cli.client import stop_daemon_of
from vagus.kernel.daemon.address import find_daemon
from vagus.kernel.daemon.lock import Lock
from vagus.kernel.daemon.places import data_home, state_folder, work_tree_roots
from vagus.kernel.daemon.port import PortTaken, claims_of_others, listen


class PagePort:
    """The work trees of one repository share it: the daemon that holds it passes on the other trees' posts."""

    def __init__(self, root: Path, wanted: int) -> None:
        self._root = root
        self.wanted = wanted
        self.held = False

    def open(self, *, or_spare: bool) -> list[socket.socket]:
        """Listen on it. If it is taken, listen on a spare port, provided that is allowed or another tree has it."""
        with contextlib.suppress(PortTaken):
            return self._take()
        _stop_orphan_on(self.wanted)
        try:
            return self._take()
        except PortTaken:
            if not (or_spare or self._is_with_other_tree()):
                raise
        return listen(0)

    def take_back(self) -> list[socket.socket]:
        """The new sockets, if the port has come free and `vagus init` did not give it to another project."""
        if self.held:
            return []
        ours = work_tree_roots(str(self._root))
        claimants = [folder for folder, port in claims_of_others(self._root).items() if port == self.wanted]
        if all(folder in ours for folder in claimants):
            with contextlib.suppress(PortTaken):
                return self._take()
        return []

    def problem(self) -> Sentence | None:
        """Why pages cannot reach this daemon, if they cannot."""
        if self.held or self._is_with_other_tree():
            return None
        return say(
            "daemon.port_taken",
            "Port {0} is in use by another program, so pages cannot report their errors to vagus. "
            "vagus takes it back once it is free. Stop that program, or set another port in vagus.toml.",
            self.wanted,
        )

    def _take(self) -> list[socket.socket]:
        sockets = listen(self.wanted)
        self.wanted, self.held = sockets[0].getsockname()[1], True
        return sockets

    def _is_with_other_tree(self) -> bool:
        for root in set(work_tree_roots(str(self._root))) - {str(self._root)}:
            state = state_folder(root)
            address = find_daemon(state)
            is_starting = address is None and Lock(state).is_held()
            if is_starting or (address and address.port == self.wanted):
                return True
        return False


def _stop_orphan_on(port: int) -> None:
    """After a project is renamed, the daemon of the old folder may still have its port."""
    for state in map(str, Path(data_home(), "projects").glob("*")):
        address = find_daemon(state)
        if address and address.port == port:
            with contextlib.suppress(VagusError):
                if not os.path.isdir(remote.ask(address, GetStatus()).root):
                    stop_daemon_of(state)
