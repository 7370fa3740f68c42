"""The table [project_checks]."""

from typing import Annotated

from msgspec import Meta

from vagus import ProjectSafe, Value


class Settings(Value):
    #: By name. One with the name of a check or a tool that was found replaces that, and an empty one removes it. In a
    #: list, each is its own name. They run only once trusted.
    commands: ProjectSafe[dict[str, str] | tuple[str, ...]] = {}
    #: The longest that one run of a tool may take.
    timeout_seconds: ProjectSafe[Annotated[float, Meta(gt=0, le=3600)]] = 300.0
    #: A tool that is kept warm is ended after this long without a run.
    idle_seconds: ProjectSafe[Annotated[float, Meta(gt=0, le=86_400)]] = 600.0
