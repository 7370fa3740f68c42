"""Ranges of days in a time zone, as people type them."""

import re
import zoneinfo
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

from vagus import Refused, Value
from vagus.plugins.analytics_collector.store import SLOT_MS

FIRST_DAY, LAST_DAY = date(1970, 1, 3), date(2200, 1, 1)

_OFFSET = re.compile(r"(?:utc|gmt)?([+-])(\d\d?)(?::?(00|15|30|45))?")
_DATE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(\d{4})(\d\d)(\d\d)")


class Span(Value):
    """Days, both included. No zone means this machine's."""

    first: date
    last: date
    zone: tzinfo | None

    @property
    def slots(self) -> tuple[int, int]:
        """The first slot, and the one after the last."""
        return self.slot_of(self.first) * (self.first != FIRST_DAY), self.slot_of(self.last + timedelta(1))

    def slot_of(self, day: date) -> int:
        return int(datetime.combine(day, time(), self.zone).timestamp() * 1000) // SLOT_MS

    def day_of(self, slot: int) -> date:
        return datetime.fromtimestamp(slot * SLOT_MS / 1000, self.zone).date()


def read_span(since: str | None, until: str | None, zone_name: str | None, now: float) -> Span:
    zone = read_zone(zone_name)
    today = datetime.fromtimestamp(now, zone).date()
    first, last = _read_day(since, today) if since else FIRST_DAY, _read_day(until, today) if until else LAST_DAY
    if first > last:
        raise Refused(f"The range ends ({last}) before it begins ({first}).")
    return Span(first, last, zone)


def read_zone(name: str | None) -> tzinfo | None:
    word = (name or "local").strip().lower()
    if word in ("local", "utc", "z", "gmt"):
        return None if word == "local" else UTC
    if (offset := _OFFSET.fullmatch(word)) and int(offset[2]) <= 14:
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    try:
        return zoneinfo.ZoneInfo((name or "").strip())
    except (LookupError, ValueError, OSError):
        for known in zoneinfo.available_timezones():
            if known.lower() == word.replace(" ", "_"):
                return zoneinfo.ZoneInfo(known)
    raise Refused(f"{name!r} is not a time zone. Use a name such as Asia/Shanghai, or an offset such as +08:00.")


def _read_day(text: str, today: date) -> date:
    word = text.strip().lower()
    try:
        if word in ("today", "yesterday"):
            return today - timedelta(word == "yesterday")
        if back := re.fullmatch(r"([1-9]\d{0,4}) ?d(?:ays?)?", word):
            return max(today - timedelta(int(back[1]) - 1), FIRST_DAY)
        if found := _DATE.fullmatch(word):
            return min(max(date(*map(int, filter(None, found.groups()))), FIRST_DAY), LAST_DAY)
    except ValueError:
        pass
    raise Refused(f"{text[:40]!r} is not a day. Use 2026-01-31, today, yesterday, or 7d for the last 7 days.")
