"""Which lines of a transcript are snapshots of one response.

Each block of a response is a line with its `message.id`, and tools' results may come between them. But some gateways
give all responses one id, so the id alone does not tell.
"""

import re
from typing import Literal

from msgspec import Struct

from vagus.agents import SameBy
from vagus.plugins.agent.agents.claude.records import Block, Line, Message, Usage
from vagus.plugins.toolkit.usage.rows import GLOBAL_ID_CHARS

#: Bedrock's and Vertex's have a word of their own before the number.
_ANTHROPICS_ID = re.compile(r"msg_(?:[a-z]+_)?01[0-9A-Za-z]{22}")


class Snapshot(Struct, gc=False, omit_defaults=True):
    """One line of a response. The latest is what the reader remembers."""

    id: str = ""
    request: str | None = None
    model: str | None = None
    time: str = ""
    prompt: float = 0
    output: float = 0
    stop_reason: str | None = None
    #: Of the whole response: the time of its first line, how often it fell back, and how far its id tells it apart.
    began: str | float | None = None
    attempt: int = 0
    same_by: SameBy = SameBy.PROMPT
    followed_by: Literal["", "result", "prompt"] = ""


class Stream(Struct, omit_defaults=True):
    latest: Snapshot | None = None

    def take(self, name: str, line: Line, time: str | float | None, message: Message, usage: Usage) -> Snapshot:
        cached = (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)
        prompt, output = (usage.input_tokens or 0) + cached, usage.output_tokens or 0
        now = Snapshot(name, line.request_id, message.model, str(time), prompt, output, message.stop_reason, time)
        before, self.latest = self.latest, now
        if before is None or before.id != name:
            if not (line.forked_from or _ANTHROPICS_ID.fullmatch(name)):
                now.same_by = SameBy.SESSION
        elif _is_another_response(before, now, message):
            now.same_by = SameBy.TIME
        else:
            now.began, now.same_by = before.began, before.same_by
            now.attempt = before.attempt + (now.model != before.model)
        return now


def _is_another_response(before: Snapshot, now: Snapshot, message: Message) -> bool:
    if str(before.began) <= now.time <= before.time:  # it is written a second time
        return False
    # Some gateways learn the length of the prompt only at the end, and say 0 until then.
    has_other_prompt = before.prompt not in (0, now.prompt)
    if before.followed_by == "prompt" and (has_other_prompt or before.stop_reason):
        return True
    has_same_request = now.request is not None and now.request == before.request
    has_fallen_back = now.model != before.model
    if (has_same_request or before.same_by == SameBy.PROMPT) and (has_fallen_back or not has_other_prompt):
        return False
    has_other_request = bool(now.request and before.request) and not has_same_request
    if before.followed_by == "result":
        return has_other_request or _begins_after_a_result(before, now, message)
    if before.followed_by == "prompt":
        return True
    return has_other_prompt and (has_other_request or bool(before.stop_reason)) and not has_fallen_back


def _begins_after_a_result(before: Snapshot, now: Snapshot, message: Message) -> bool:
    if before.stop_reason:  # its figures were final
        return (now.prompt, now.output, now.stop_reason) != (before.prompt, before.output, before.stop_reason)
    if not before.prompt:
        return now.output < before.output
    # The last of several calls may correct a gateway's estimate of the prompt.
    has_own_id = before.same_by != SameBy.TIME and len(now.id) >= GLOBAL_ID_CHARS
    calls_a_tool = any(isinstance(block, Block) and block.type == "tool_use" for block in message.content or ())
    return now.prompt != before.prompt and not (has_own_id and calls_a_tool and now.stop_reason)
