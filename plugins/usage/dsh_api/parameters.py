"""The dsh API's errors, and reading its parameters."""

import contextlib
import math
import re
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

MAX_DAYS, MAX_RETENTION_DAYS = 366, 400
STATUS = {
    "E_ORIGIN": 403,
    "E_CONSENT": 403,
    "E_METHOD": 405,
    "E_PAYLOAD": 413,
    "E_RANGE": 422,
    "E_RATE": 429,
    "E_CONFIRM": 400,
    "E_INTERNAL": 500,
    "E_STORAGE": 503,
}

Params = Mapping[str, Any]


class ApiError(Exception):
    def __init__(self, code: str, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.status = status or STATUS[code]

    def body(self) -> dict[str, Any]:
        retry = {"retryable": True} if self.code in ("E_RATE", "E_STORAGE") else {}
        return {"ok": False, "error": {"code": self.code, "message": str(self), **retry}}


class Window(NamedTuple):
    first: date
    last: date

    @property
    def days(self) -> list[str]:
        return [(self.first + timedelta(count)).isoformat() for count in range((self.last - self.first).days + 1)]


def window(given: object, default: int, today: date, most: int = MAX_DAYS) -> Window:
    """From a number, ``"7d"``, ``"30"``, ``{days}`` or ``{from, to}``."""
    found = None
    if isinstance(given, dict) and ("from" in given or "to" in given):
        with contextlib.suppress(TypeError, ValueError):
            found = Window(
                date.fromisoformat(given.get("from", "")), date.fromisoformat(given.get("to", today.isoformat()))
            )
    else:
        days: Any = given.get("days") if isinstance(given, dict) else given
        if isinstance(days, str) and (digits := re.fullmatch(r"\s*(\d{1,6})[dD]?\s*", days)):
            days = int(digits[1])
        days = default if days in (None, "") else days
        if is_number(days) and 1 <= days < most + 1:
            found = Window(today - timedelta(int(days) - 1), today)
    if found is None or not 0 <= (found.last - found.first).days < most:
        raise ApiError("E_RANGE", f'range must be 1 to {most} days: a number, "7d", {{days}} or {{from, to}}')
    return found


def is_number(value: object) -> bool:
    return (
        isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300 and math.isfinite(value)
    )


def clamped(value: Any, default: int, least: int, most: int) -> int:
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            value = float(value)
    return int(min(max(value, least), most)) if is_number(value) else default


def one_of(params: Params, name: str, choices: Sequence[str]) -> str:
    """The first choice is the default."""
    value = params.get(name) or choices[0]
    if value not in choices:
        raise ApiError("E_RANGE", f"{name} must be one of {', '.join(choices)}")
    return str(value)


def settings_patch(patch: object) -> dict[str, Any]:
    """The usable part of a patch, by our names. Unknown keys and wrong types are dropped."""
    given = patch if isinstance(patch, dict) else {}
    usable = {
        "mode": given.get("mode") if given.get("mode") in ("local", "remote", "opt-in") else None,
        **{
            ours: float(given[theirs])
            for theirs, ours in (("retentionDays", "retention_days"), ("sampleRate", "sample_rate"))
            if is_number(given.get(theirs))
        },
        **{
            ours: given[theirs]
            for theirs, ours in (
                ("collect", "collect"),
                ("panelEnabled", "panel_enabled"),
                ("selfExclude", "self_exclude"),
            )
            if isinstance(given.get(theirs), bool)
        },
    }
    changes: dict[str, Any] = {name: value for name, value in usable.items() if value is not None}
    if not changes:
        raise ApiError("E_PAYLOAD", "the patch holds no setting that can be changed")
    # This API refuses no number. A time that cannot be kept keeps everything, so that it deletes nothing.
    if "retention_days" in changes:
        days = changes["retention_days"]
        changes["retention_days"] = math.floor(days) if 1 <= days <= MAX_RETENTION_DAYS else 0
    if "sample_rate" in changes:
        changes["sample_rate"] = min(max(changes["sample_rate"], 0), 1)
    return changes
