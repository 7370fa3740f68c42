"""Divides each conversation into turns: from a prompt to the stop that goes through."""

import secrets
from collections.abc import Iterable

from msgspec.structs import replace

from vagus import Value
from vagus.bus.topics.briefing import Stop
from vagus.bus.topics.turns import Turn
from vagus.plugins.agent.briefing.stops import KEPT_FILES, safe
from vagus.plugins.toolkit.usage.rows import key_of


class TurnRecord(Value):
    turn: Turn
    #: The conversation's whole id, as the change tracker has it.
    conversation: str
    #: Its changes are those after this time. With no prompt, its first edit comes before its first hook.
    changes_after: float = 0
    #: When its last stop ended.
    stopped_at: float = 0

    @property
    def has_ended(self) -> bool:
        return bool(self.turn.outcomes) and self.turn.outcomes[-1] not in ("held", "woken")


def short_id(conversation: str) -> str:
    return f"{key_of(conversation) % 2**32:08x}"


def after(last: TurnRecord | None, agent: str, conversation: str, now: float, *, is_prompted: bool) -> TurnRecord:
    turn = Turn(secrets.token_hex(6), agent, short_id(conversation), last.turn.number + 1 if last else 1, now)
    if is_prompted:
        return TurnRecord(turn, conversation, now)
    return TurnRecord(turn, conversation, last.stopped_at if last else 0)


def with_files(record: TurnRecord, paths: Iterable[str]) -> TurnRecord:
    files = tuple(dict.fromkeys([*record.turn.files, *safe(paths)]))[:KEPT_FILES]
    return replace(record, turn=replace(record.turn, files=files))


def with_stop(record: TurnRecord, stop: Stop, now: float) -> TurnRecord:
    turn = replace(record.turn, outcomes=(*record.turn.outcomes, stop.outcome), verdict=stop.verdict)
    return replace(record, turn=turn, stopped_at=now)
