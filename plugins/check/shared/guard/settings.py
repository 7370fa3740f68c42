"""The table [app_check]. Its `skip` and `hosts` hold for every plugin's requests, even with the check switched off."""

from typing import Annotated

from msgspec import Meta

from vagus import ProjectSafe, Value
from vagus.plugins.check.shared.guard.rules import Guard
from vagus.plugins.check.shared.silent_faults import RuleName

TABLE = "app_check"


class Settings(Value):
    #: The longest that a stop waits for the check.
    budget_seconds: ProjectSafe[Annotated[float, Meta(ge=0, le=300)]] = 15.0
    #: URLs and controls to leave alone.
    skip: ProjectSafe[tuple[str, ...]] = ()
    #: The page to start at: a path, or a URL of this project's server.
    url: ProjectSafe[str] = ""
    #: How long the check may keep taking baselines while nothing else is due.
    idle_seconds: ProjectSafe[Annotated[float, Meta(ge=0, le=3600)]] = 60.0
    #: How long it may go on after a stop, with the further tests that the changes may affect.
    late_seconds: ProjectSafe[Annotated[float, Meta(ge=0, le=3600)]] = 180.0
    #: What starts the dev server, or each of them. ``{port}`` stands for a spare port. It runs only once trusted.
    dev_command: ProjectSafe[str | tuple[str, ...]] = ""
    #: A server that vagus started is ended after this long without a check.
    server_idle_seconds: ProjectSafe[Annotated[float, Meta(gt=0, le=86_400)]] = 600.0
    #: The rules for faults that throw nothing, which are never to hold or tell.
    mute: ProjectSafe[tuple[RuleName, ...]] = ()
    writes: bool = False
    #: Servers besides this tree's that the app may read from.
    hosts: tuple[str, ...] = ()
    browser: str | None = None
    sandbox: bool = True

    @property
    def guard(self) -> Guard:
        """It knows no server yet, and so allows nothing but the listed hosts."""
        return Guard(self.hosts, self.skip)
