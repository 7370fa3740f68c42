"""Time zones, as people type them and as the variable TZ gives them."""

import io
import os
import re
import struct
import zoneinfo
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from vagus import Refused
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
        return _local_zone(os.environ.get("TZ", "") if caller_tz is None else caller_tz)
    if word in ("utc", "z", "gmt"):
        return UTC
    if (offset := _OFFSET.fullmatch(word)) and int(offset[2]) <= 14:
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    if zone := _named_zone((name or "").strip()):
        return zone
    for known in zoneinfo.available_timezones():
        if known.lower() == word.replace(" ", "_"):
            return zoneinfo.ZoneInfo(known)
    raise Refused(f"{name!r} is not a time zone. Use a name such as Asia/Shanghai, or an offset such as +08:00.")


def name_of(zone: tzinfo | None, now: float) -> str:
    if isinstance(zone, zoneinfo.ZoneInfo) and zone.key:
        return "UTC" if zone.key == "Etc/UTC" else zone.key
    offset = datetime.fromtimestamp(now, UTC).astimezone(zone).strftime("%z")
    return "UTC" if offset == "+0000" else f"UTC{offset[:3]}:{offset[3:5]}"


def _local_zone(variable: str) -> tzinfo | None:
    """TZ holds a name, a file, or a rule such as CST-8. Without it, the system's link names the zone."""
    given = variable.removeprefix(":") or SYSTEM_ZONE
    name = os.path.realpath(given).rpartition("/zoneinfo/")[2] if given.startswith("/") else given
    return _named_zone(name) or _unnamed_zone(given)


@lru_cache(maxsize=16)
def _unnamed_zone(given: str) -> tzinfo | None:
    try:
        if given.startswith("/"):
            return zoneinfo.ZoneInfo.from_file(io.BytesIO(read_bytes(given, MAX_ZONE_BYTES) or b""))
        return zoneinfo.ZoneInfo.from_file(io.BytesIO(_EMPTY_ZONE_FILE + f"\n{given}\n".encode()))
    except (OSError, ValueError, Refused, struct.error):
        return None if given == SYSTEM_ZONE else UTC  # Windows has no such file; for a bad TZ, the C library uses UTC


def _named_zone(name: str) -> tzinfo | None:
    try:
        return zoneinfo.ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        return None
