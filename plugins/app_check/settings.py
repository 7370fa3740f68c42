"""The table [app_check]."""

from typing import Annotated

from msgspec import Meta

from vagus import ProjectSafe, Value


class Settings(Value):
    #: The longest that a stop waits for the check.
    budget_seconds: ProjectSafe[Annotated[float, Meta(ge=0, le=300)]] = 15.0
    #: URLs and controls to leave alone.
    skip: ProjectSafe[tuple[str, ...]] = ()
    #: The page to start at: a path, or a URL of this project's server.
    url: ProjectSafe[str] = ""
    writes: bool = False
    #: Hosts besides loopback that the app may contact.
    hosts: tuple[str, ...] = ()
    browser: str | None = None
