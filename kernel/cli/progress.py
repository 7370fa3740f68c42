"""Progress on stderr: a bar in a terminal, and now and then a line anywhere else."""

import contextlib
import sys
import threading
import time
from typing import Any, Self

from vagus.bus.errors import VagusError
from vagus.bus.words import harmless
from vagus.kernel.cli import remote
from vagus.kernel.daemon.address import Address

#: Quicker work shows nothing.
QUIET_SECONDS = 0.5
#: The pause between lines, where there is no terminal.
LINE_SECONDS = 3.0


class ProgressDisplay:
    def __init__(self) -> None:
        self._next = time.monotonic() + (QUIET_SECONDS if sys.stderr.isatty() else LINE_SECONDS)
        self._ended = threading.Event()
        self._drawing = threading.Lock()
        self._bar: Any = None
        self._following = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._drawing:
            self._ended.set()
            if self._bar is not None:
                self._bar.stop()

    def follow(self, address: Address) -> None:
        """Show the daemon's progress, if the answer is slow to come."""

        def listen() -> None:
            if not self._ended.wait(QUIET_SECONDS):
                with contextlib.suppress(VagusError, OSError, ValueError):
                    for name, envelope in remote.stream(address, "topic=kernel.progress"):
                        if self._ended.is_set():
                            return
                        if name == "message":
                            self.show(**envelope["data"])

        if not self._following:
            self._following = True
            threading.Thread(target=listen, daemon=True).start()

    def show(self, label: str, done: float, total: float) -> None:
        label = harmless(label)
        with self._drawing:
            if self._ended.is_set() or time.monotonic() < self._next:
                return
            if not sys.stderr.isatty():
                self._next = time.monotonic() + LINE_SECONDS
                print(f"{label}: {done / total:.0%}" if total else f"{label}...", file=sys.stderr)
                return
            if self._bar is None:
                from rich.console import Console
                from rich.progress import Progress

                self._bar = Progress(console=Console(stderr=True), transient=True, refresh_per_second=4)
                self._bar.add_task(label)
                self._bar.start()
            self._bar.update(0, description=label.replace("[", r"\["), completed=done, total=total or None)
