"""The refusal of a second daemon. It stands apart so that `vagus serve --detach` need not import the daemon."""

from pathlib import Path

from vagus.bus.errors import Refused
from vagus.kernel.daemon.address import Address


class AlreadyRunning(Refused):
    def __init__(self, root: Path, running: Address) -> None:
        super().__init__(
            f"vagus is already running for {root} (port {running.port}, process {running.pid}). "
            "Use that one, or end it with `vagus stop`."
        )
