"""Making usage rows. Logs, hooks and live events share this, so that one call gets one key however it is reported."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from hashlib import blake2b, sha256

import msgspec

from vagus.agents import Response
from vagus.bus.topics.logs import Kind, Origin, SameBy, UsageRow
from vagus.codec import well_formed
from vagus.text import mask_secrets

#: Calls that wait for their result. The oldest is forgotten first.
MAX_PENDING = 2000
TOOL_CHARS, SKILL_CHARS, MODEL_CHARS, PROJECT_CHARS = 120, 160, 80, 500
MAX_MS = 24 * 3600 * 1000
MAX_TOKENS = 10**12
MAX_COST = 10**9
#: The year 2200.
MAX_TIME = 7_258_118_400_000
#: An id this long was issued by a provider, and is the same call in whichever session it turns up.
GLOBAL_ID_CHARS = 16
SKILL_TOOLS = ("skill", "Skill")

_SKILL_NAME = re.compile(r'"(?:name|skill)"\s*:\s*("(?:[^"\\]|\\.){1,400}")')
_NEW_DIGEST = blake2b(digest_size=8).copy
#: Looking up an enum's member takes as long as making a row.
_RESPONSE, _CALL, _RESULT = Kind.RESPONSE.value, Kind.CALL.value, Kind.RESULT.value
_ECHO = SameBy.ECHO

#: A call's key, and its time, tool, skill and model.
Pending = dict[int, tuple[int, str, str, str]]


def key_of(identity: str) -> int:
    """An even number. The result of a call has the odd one after its key."""
    digest = _NEW_DIGEST()
    digest.update(identity.encode("utf-8", "replace"))
    return int.from_bytes(digest.digest(), signed=True) & ~1


def is_our_hold(prompt: str) -> bool:
    """Some agents submit the reason for a held stop as a prompt. It starts no turn."""
    return prompt.startswith("vagus: ")


def session_hash(session: str, salt: str) -> str:
    return sha256(f"{session}:{salt}".encode(errors="replace")).hexdigest()[:16]


def session_number(session: str, salt: str) -> int:
    return int.from_bytes(bytes.fromhex(session_hash(session, salt)), signed=True)


def session_label(number: int) -> str:
    return number.to_bytes(8, signed=True).hex()


@lru_cache(maxsize=64, typed=True)  # a call's result is never far
def entry_key(kind: str, agent: str, session: int, name: object) -> int:
    """The key of a call, response or prompt with an id. Claude Code's forks copy all ids, however short."""
    is_global = agent == "claude" or len(str(name)) >= GLOBAL_ID_CHARS
    return key_of(f"{kind} {name}" if is_global else f"{kind} {session} {name}")


def milliseconds(stamp: object) -> int | None:
    """From ISO 8601 or milliseconds. None if it is neither."""
    try:
        if isinstance(stamp, str):
            moment = datetime.fromisoformat(stamp)
            stamp = round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000)
    except (ValueError, OverflowError):
        return None
    return int(stamp) if isinstance(stamp, int | float) and 0 < stamp < MAX_TIME else None


def label(text: object, limit: int) -> str:
    return (isinstance(text, str) and _storable(text[: 4 * limit], limit)) or "unknown"


def project_label(folder: object) -> str:
    return well_formed(folder[:PROJECT_CHARS]) if isinstance(folder, str) else ""


@lru_cache(maxsize=512)  # names repeat, and masking is slow
def _storable(name: str, limit: int) -> str:
    return mask_secrets(well_formed(name.strip()))[:limit]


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
    return named if isinstance(named, str) else ""


def response_row(key: int, time: int, session: int, response: Response) -> UsageRow:
    for_an_hour, cost = count(response.cache_write_1h), response.cost
    return UsageRow(
        key,
        _RESPONSE,
        time,
        session,
        label(response.model, MODEL_CHARS),
        label(response.tier, MODEL_CHARS) if response.tier else "",
        count(response.input),
        count(response.output),
        max(count(response.cache_write), for_an_hour),
        for_an_hour,
        count(response.cache_read),
        seq=count(response.attempt) or None,
        provider=label(response.provider, MODEL_CHARS) if response.provider else "",
        web_searches=count(response.web_searches),
        cost=cost if isinstance(cost, int | float) and 0 <= cost < MAX_COST else None,
        region=label(response.region, MODEL_CHARS).lower() if response.region else "",
        origin=Origin.LIVE if response.same_by == _ECHO else 0,
        same_by=response.same_by,
    )


def call_row(
    pending: Pending, key: int, time: int, session: int, tool: object, skill: object, model: object
) -> UsageRow:
    name = label(tool, TOOL_CHARS)
    skill = label(skill, SKILL_CHARS) if name in SKILL_TOOLS else ""
    model = label(model, MODEL_CHARS) if model else ""
    pending.setdefault(key, (time, name, skill, model))
    if len(pending) > MAX_PENDING:
        del pending[next(iter(pending))]
    return UsageRow(key, _CALL, time, session, name, skill, model=model)


def result_row(pending: Pending, key: int, time: int, session: int, *, error: bool) -> UsageRow:
    if key not in pending:
        return UsageRow(key + 1, _RESULT, time, session, "unknown", error=bool(error))
    began, tool, skill, model = pending.pop(key)
    ms = min(max(time - began, 0), MAX_MS)
    return UsageRow(key + 1, _RESULT, time, session, tool, skill, ms=ms, error=bool(error), model=model)
