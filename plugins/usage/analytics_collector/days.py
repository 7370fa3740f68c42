"""Ranges of days in a time zone, as people type them."""

import re
from datetime import date, datetime, time, timedelta, tzinfo

from vagus import Refused, Value
from vagus.bus.topics.sentences import say
from vagus.plugins.usage.analytics_collector.store import SLOT_MS

FIRST_DAY, LAST_DAY = date(1970, 1, 3), date(2200, 1, 1)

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


def read_span(since: str | None, until: str | None, zone: tzinfo | None, now: float) -> Span:
    today = datetime.fromtimestamp(now, zone).date()
    first, last = _read_day(since, today) if since else FIRST_DAY, _read_day(until, today) if until else LAST_DAY
    if first > last:
        raise Refused(say("usage.backwards", "The range ends ({0}) before it begins ({1}).", str(last), str(first)))
    return Span(first, last, zone)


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
    raise Refused(
        say(
            "usage.not_a_day",
            "{0} is not a day. Use 2026-01-31, today, yesterday, or 7d for the last 7 days.",
            repr(text[:40]),
        )
    )
