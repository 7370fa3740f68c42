"""Making usage rows. Logs, hooks and live events share this, so that one call gets one key however it is reported."""

import re
from functools import lru_cache
from hashlib import blake2b, sha256

import msgspec

from vagus.bus.topics.logs import Kind, UsageRow
from vagus.plugins.toolkit.formats.outside_json import well_formed

#: Calls that wait for their result. The oldest is forgotten first.
MAX_PENDING = 2000
TOOL_CHARS, SKILL_CHARS, MODEL_CHARS = 120, 160, 80
MAX_MS = 24 * 3600 * 1000
MAX_TOKENS = 10**12
#: The year 2200.
MAX_TIME = 7_258_118_400_000
#: An id this long was issued by a provider, and is the same call in whichever session it turns up.
GLOBAL_ID_CHARS = 16
SKILL_TOOLS = ("skill", "Skill")

_SKILL_NAME = re.compile(r'"(?:name|skill)"\s*:\s*("(?:[^"\\]|\\.){1,400}")')

#: A call's key, and its time, tool and skill.
Pending = dict[int, tuple[int, str, str]]


@lru_cache(maxsize=64)  # a response's next line, or a call's result, is never far
def key_of(identity: str) -> int:
    """An even number. The result of a call has the odd one after its key."""
    return int.from_bytes(blake2b(identity.encode(errors="replace"), digest_size=8).digest(), signed=True) & ~1


def session_hash(session: str, salt: str) -> str:
    return sha256(f"{session}:{salt}".encode(errors="replace")).hexdigest()[:16]


def session_number(session: str, salt: str) -> int:
    return int.from_bytes(bytes.fromhex(session_hash(session, salt)), signed=True)


def session_label(number: int) -> str:
    return number.to_bytes(8, signed=True).hex()


def call_key(agent: str, session: int, call_id: str) -> int:
    is_global = agent == "claude" or len(call_id) >= GLOBAL_ID_CHARS
    return key_of(f"call {call_id}" if is_global else f"call {session} {call_id}")


def label(text: object, limit: int) -> str:
    return well_formed(text.strip()[:limit]) or "unknown" if isinstance(text, str) else "unknown"


def count(value: object) -> int:
    return int(value) if (type(value) is int or type(value) is float) and 0 < value < MAX_TOKENS else 0


def skill_in(arguments: object) -> str:
    if isinstance(arguments, str):
        try:
            arguments = msgspec.json.decode(arguments[:4096])
        except (msgspec.DecodeError, RecursionError, UnicodeError):  # too long, so we have only its start
            found = _SKILL_NAME.search(arguments[:4096])
            arguments = {"name": found[1][1:-1]} if found else {}
    named = arguments.get("skill") or arguments.get("name") if isinstance(arguments, dict) else None
    return label(named, SKILL_CHARS)


def call_row(pending: Pending, key: int, time: int, session: int, tool: object, arguments: object) -> UsageRow:
    name = label(tool, TOOL_CHARS)
    skill = skill_in(arguments) if name in SKILL_TOOLS else ""
    pending.setdefault(key, (time, name, skill))
    if len(pending) > MAX_PENDING:
        del pending[next(iter(pending))]
    return UsageRow(key, Kind.CALL, time, session, name, skill)


def result_row(pending: Pending, key: int, time: int, session: int, *, error: bool) -> UsageRow:
    call = pending.pop(key, None)
    if call is None:
        return UsageRow(key + 1, Kind.RESULT, time, session, "unknown", error=error)
    return UsageRow(
        key + 1, Kind.RESULT, time, session, call[1], call[2], 0, 0, 0, 0, 0, min(max(time - call[0], 0), MAX_MS), error
    )
