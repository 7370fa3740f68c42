"""The collector's settings: vagus.toml gives the start, and those saved while it runs override it."""

import math
import os
import re
from typing import Annotated, Any, Literal

import msgspec

from vagus import Value
from vagus.bus.topics.usage import UsageSettings

PROFILE = r"^[A-Za-z0-9_-]{1,40}$"
_RANGES = {
    "retention_days": (0, 400),
    "sample_rate": (0, 1),
    "max_events_per_day": (1000, 5_000_000),
    "flush_interval_ms": (2000, 300_000),
}

Rate = Annotated[float, msgspec.Meta(ge=0)]


class Price(Value, forbid_unknown_fields=True):
    """Dollars for a million tokens. A cache rate that is not given is the input rate."""

    input: Rate
    output: Rate
    cache_write: Rate | None = None
    cache_write_1h: Rate | None = None
    cache_read: Rate | None = None


class Settings(Value):
    """None is project-safe: the data is the user's, across all projects."""

    mode: Literal["local", "remote", "opt-in"] = "local"
    retention_days: float = 0
    sample_rate: float = 1
    collect: bool = True
    panel_enabled: bool = True
    self_exclude: bool = False
    max_events_per_day: float = 200_000
    flush_interval_ms: float = 10_000
    profile_name: Annotated[str, msgspec.Meta(pattern=PROFILE)] | None = None
    #: By model; ``*`` stands for any text.
    prices: dict[str, Price] = {}
    #: The names that `track` may count; ``*`` stands for any text.
    track_names: tuple[str, ...] = ()


def profile_of(settings: Settings) -> tuple[str, str]:
    """The profile's name, and where that comes from."""
    if settings.profile_name:
        return settings.profile_name, "config"
    detected = os.environ.get("DSH_PROFILE", "")
    return (detected, "env") if re.fullmatch(PROFILE, detected) else ("default", "default")


def in_force(settings: Settings, saved: dict[str, Any]) -> UsageSettings:
    values = {name: saved.get(name, getattr(settings, name, False)) for name in UsageSettings.__struct_fields__}
    for name, (least, most) in _RANGES.items():
        value = values[name]
        if name == "retention_days" and value:  # only 0 itself means for ever
            least = 1
        value = min(max(value, least), most) if math.isfinite(value) else most
        values[name] = value if name == "sample_rate" else int(value)
    return UsageSettings(**values)
