"""What Claude Code tells a status line, and the line's words."""

from collections import Counter
from typing import Any

from vagus import Value
from vagus.bus.topics.check import Verdict
from vagus.bus.topics.usage import Spending
from vagus.plugins.toolkit.formats.outside_json import number_in, object_in, text_in
from vagus.plugins.toolkit.usage.raw_json import object_of
from vagus.plugins.usage.shared.dollars import dollars
from vagus.text import counted, plain

#: The bar is one line, and a monorepo has dozens of checks.
MOST_NAMED, NAME_CHARACTERS = 4, 24

_IN_CONTEXT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class Status(Value):
    """Any of it may be missing, as it is before the first response."""

    conversation: str
    log: str
    cost_usd: float | None
    context_percent: float | None


def read_status(text: str) -> Status:
    given = object_of(text.lstrip("\ufeff"))
    cost = number_in(object_in(given, "cost"), "total_cost_usd")
    return Status(
        text_in(given, "session_id"),
        text_in(given, "transcript_path"),
        cost if cost > 0 else None,
        _percent_used(object_in(given, "context_window")),
    )


def _percent_used(window: dict[str, Any]) -> float | None:
    if isinstance(window.get("used_percentage"), int | float):
        return number_in(window, "used_percentage")
    usage, size = object_in(window, "current_usage"), number_in(window, "context_window_size")
    return 100 * sum(number_in(usage, name) for name in _IN_CONTEXT) / size if usage and size > 0 else None


def draw(status: Status, spending: Spending | None, verdict: Verdict | None) -> str:
    parts = []
    if status.cost_usd is not None and not (spending and spending.session_is_local):
        parts.append(f"session {_dollars(status.cost_usd)}")
    elif spending and status.conversation:
        parts.append(
            f"session {_dollars(spending.session_usd, spending.session_unpriced, spending.session_incomplete)}"
        )
    if spending:
        parts.append(f"today {_dollars(spending.today_usd, spending.today_unpriced, spending.today_incomplete)}")
    if status.context_percent is not None:
        parts.append(f"context {status.context_percent:.0f}%")
    return " | ".join([*parts, *_verdict(verdict)])


def _dollars(amount: float, unpriced: tuple[str, ...] = (), incomplete: bool = False) -> str:
    lacks = ["incomplete"] if incomplete else []
    if unpriced:
        lacks.append(f"{counted(len(unpriced), 'model')} unpriced")
    return dollars(amount) + (f"+ ({', '.join(lacks)})" if lacks else "")


def _verdict(verdict: Verdict | None) -> list[str]:
    if verdict is None:
        return ["app unchecked"]
    is_a_library = verdict.checks and not (verdict.journeys or verdict.origins)
    whole = f"{'project' if is_a_library else 'app'} {verdict.verdict}"
    if verdict.problems:
        whole += f" ({counted(len(verdict.problems), 'problem')})"
    if verdict.stale:
        whole += ", changed since"
    return [whole, _checks(verdict)] if verdict.checks else [whole]


def _checks(verdict: Verdict) -> str:
    """Only a failure outlasts a change: the verdict has already made each earlier pass `unchecked`."""
    words = {"broken": "was broken" if verdict.stale else "broken", "ok": "ok", "unchecked": "unchecked"}
    checks = [one for state in words for one in verdict.checks if one.verdict == state]
    named = [f"{plain(one.name, NAME_CHARACTERS)} {words[one.verdict]}" for one in checks[:MOST_NAMED]]
    others = Counter(one.verdict for one in checks[MOST_NAMED:])
    return ", ".join([*named, *(f"+{count} {words[state]}" for state, count in others.items())])
