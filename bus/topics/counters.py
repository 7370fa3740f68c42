"""Named counters that plugins and hosts add to, shown in the usage reports."""

from typing import Annotated, Protocol

import msgspec

from vagus.bus.messages import Event


class Tracked(Event):
    """Add to a named counter. The name must be on the `track_names` list in the user's settings."""

    topic = "usage.tracked"

    name: Annotated[str, msgspec.Meta(min_length=1, max_length=80)]
    count: Annotated[int, msgspec.Meta(ge=1, le=10**9)] = 1
    caller: Annotated[str, msgspec.Meta(description="Each caller has its own rate limit", max_length=80)] = "host"


class _Publisher(Protocol):
    def publish(self, event: Event, /) -> object: ...


def track(source: _Publisher, name: str, count: int = 1, *, caller: str | None = None) -> None:
    """Add to a counter in the usage reports, without waiting. ``source`` is an actor (``self``) or a kernel."""
    source.publish(Tracked(name, count, caller or str(getattr(source, "plugin_name", "host"))))
