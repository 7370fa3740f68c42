"""Time zones, as people type them and as the variable TZ gives them."""

import io
import os
import re
import struct
import zoneinfo
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from vagus import Refused
from vagus.bus.topics.sentences import say
from vagus.plugins.toolkit.source.files import read_bytes

SYSTEM_ZONE = "/etc/localtime"

MAX_ZONE_BYTES = 100_000

#: zoneinfo reads a POSIX rule only as the last line of a zone file (RFC 8536). This is one with no transitions.
_EMPTY_ZONE_FILE = 2 * struct.pack(">5s15x6l6x4s", b"TZif2", 0, 0, 0, 0, 1, 4, b"UTC")
_OFFSET = re.compile(r"(?:utc|gmt)?([+-])(\d\d?)(?::?(00|15|30|45))?")


def read_zone(name: str | None, caller_tz: str | None = None) -> tzinfo | None:
    """The named zone, else the caller's, else this process's. None is a local zone that has no name."""
    word = (name or "local").strip().lower()
    if word == "local":
        variable = os.environ.get("TZ", "") if caller_tz is None else caller_tz
        return _zone_in_variable(variable.strip().removeprefix(":"))
    if word in ("utc", "z", "gmt"):
        return UTC
    if (offset := _OFFSET.fullmatch(word)) and int(offset[2]) <= 14:
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    if zone := _named_zone((name or "").strip()):
        return zone
    raise Refused(f"{name!r} is not a time zone. Use a name such as Asia/Shanghai, or an offset such as +08:00.")


def own_zone() -> tzinfo | None:
    """This process's, for work that must go on even if TZ names none. Reports say that it does not."""
    try:
        return read_zone(None)
    except Refused:
        return None


def local_day(seconds: float) -> date:
    """The C library would take a zone that the system lacks for UTC."""
    return datetime.fromtimestamp(seconds, own_zone()).date()


def name_of(zone: tzinfo | None, now: float) -> str:
    if isinstance(zone, zoneinfo.ZoneInfo) and zone.key:
        return "UTC" if zone.key == "Etc/UTC" else zone.key
    offset = datetime.fromtimestamp(now, UTC).astimezone(zone).strftime("%z")
    return "UTC" if offset == "+0000" else f"UTC{offset[:3]}:{offset[3:5]}"


def _zone_in_variable(given: str) -> tzinfo | None:
    """TZ holds a name, a file, or a rule such as CST-8."""
    if given in ("", SYSTEM_ZONE):
        return _zone_at(SYSTEM_ZONE)  # Windows has no such file
    if zone := _zone_at(given) if given.startswith("/") else _named_zone(given) or _zone_by_rule(given):
        return zone
    raise Refused(
        say(
            "usage.unknown_zone",
            "Your time zone (TZ) is {0}, which is not known. Use a name such as Asia/Shanghai.",
            repr(given[:80]),
        )
    )


def _zone_at(path: str) -> tzinfo | None:
    """A link into the system's zones gives the name, even if its file is gone."""
    _, is_named, name = os.path.realpath(path).rpartition("/zoneinfo/")
    return (is_named and _named_zone(name)) or _zone_in_file(path)


@lru_cache(maxsize=16)
def _zone_in_file(path: str) -> tzinfo | None:
    try:
        return zoneinfo.ZoneInfo.from_file(io.BytesIO(read_bytes(path, MAX_ZONE_BYTES) or b""))
    except (OSError, ValueError, Refused, struct.error):
        return None


@lru_cache(maxsize=16)
def _zone_by_rule(rule: str) -> tzinfo | None:
    if not re.search(r"\d", rule):  # zoneinfo may take any word for a rule with no offset
        return None
    try:
        return zoneinfo.ZoneInfo.from_file(io.BytesIO(_EMPTY_ZONE_FILE + f"\n{rule}\n".encode()))
    except ValueError:
        return None


@lru_cache(maxsize=16)
def _named_zone(name: str) -> tzinfo | None:
    """In any letter case."""
    try:
        return zoneinfo.ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        spelt = {known.lower(): known for known in zoneinfo.available_timezones()}.get(name.lower().replace(" ", "_"))
        return zoneinfo.ZoneInfo(spelt) if spelt else None
