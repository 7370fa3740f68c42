"""The collector's settings: vagus.toml gives the start, and those saved while it runs override it."""

import math
import os
import re
from typing import Annotated, Any

import msgspec

from vagus import Refused, Value
from vagus.bus.topics.sentences import say
from vagus.bus.topics.usage import UsageSettings

PROFILE = r"^[A-Za-z0-9_-]{1,40}$"
MOST_DAYS, MOST_EVENTS = 400, 5_000_000
_RANGES = {
    "sample_rate": (0, 1),
    "max_events_per_day": (1000, MOST_EVENTS),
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
    #: For a thousand searches.
    web_searches: Rate | None = None


class Settings(Value):
    """None is project-safe: the data is the user's, across all projects."""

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
    #: Where `vagus usage update-prices` downloads from, if not from genai-prices' own site.
    prices_url: Annotated[str, msgspec.Meta(pattern="^https?://")] | None = None

    def __post_init__(self) -> None:
        try:
            check_numbers(msgspec.structs.asdict(self))
        except Refused as error:
            raise ValueError(str(error)) from None


def check_numbers(given: dict[str, Any]) -> None:
    """Refuse a number that could only be brought into its range by losing data. The others are clamped."""
    if (days := given.get("retention_days", 0)) and not 1 <= days <= MOST_DAYS:
        raise Refused(
            say(
                "usage.retention_range",
                "retention_days must be 1 to {0}, or 0 to keep everything, not {1}.",
                MOST_DAYS,
                f"{days:g}",
            )
        )
    if not (rate := given.get("sample_rate", 1)) >= 0:
        raise Refused(say("usage.sample_range", "sample_rate must be 0 to 1, not {0}.", f"{rate:g}"))
    if not 1 <= (most := given.get("max_events_per_day", 1)) <= MOST_EVENTS:
        raise Refused(f"max_events_per_day must be 1,000 to {MOST_EVENTS:,}, not {most:g}.")


def check_change(given: dict[str, Any]) -> None:
    """Whoever changes a setting is there to be told, so no number of theirs is clamped."""
    check_numbers(given)
    if (days := given.get("retention_days", 0)) % 1:
        raise Refused(say("usage.retention_whole", "retention_days must be a whole number, not {0}.", f"{days:g}"))
    if (rate := given.get("sample_rate", 1)) > 1:
        raise Refused(say("usage.sample_range", "sample_rate must be 0 to 1, not {0}.", f"{rate:g}"))


def profile_of(settings: Settings) -> tuple[str, str]:
    """The profile's name, and where that comes from."""
    if settings.profile_name:
        return settings.profile_name, "config"
    detected = os.environ.get("DSH_PROFILE", "")
    return (detected, "env") if re.fullmatch(PROFILE, detected) else ("default", "default")


def in_force(settings: Settings, saved: dict[str, Any]) -> UsageSettings:
    values = {name: saved.get(name, getattr(settings, name, False)) for name in UsageSettings.__struct_fields__}
    days = values["retention_days"]
    values["retention_days"] = int(days) if 1 <= days <= MOST_DAYS else 0  # an older version saved any number
    for name, (least, most) in _RANGES.items():
        value = values[name]
        value = min(max(value, least), most) if math.isfinite(value) else most
        values[name] = value if name == "sample_rate" else int(value)
    return UsageSettings(**values)
