"""Which lines of a transcript are snapshots of one response.

Each block of a response is a line with its `message.id`, and tools' results may come between them. But some gateways
give all responses one id, so the id alone does not tell.
"""

from typing import Literal

from msgspec import Struct

from vagus.agents import SameBy
from vagus.plugins.agent.agents.claude.records import Block, Message, Usage
from vagus.plugins.toolkit.usage.rows import GLOBAL_ID_CHARS


class Snapshot(Struct, gc=False, omit_defaults=True):
    """One line of a response. The latest is what the reader remembers."""

    id: str = ""
    request: str | None = None
    model: str | None = None
    time: str = ""
    prompt: float = 0
    output: float = 0
    has_ended: bool = False
    #: Of the whole response: the time of its first line, how often it fell back, and how far its id tells it apart.
    began: str | float | None = None
    attempt: int = 0
    same_by: SameBy = SameBy.PROMPT
    followed_by: Literal["", "result", "prompt"] = ""


class Stream(Struct, omit_defaults=True):
    latest: Snapshot | None = None

    def take(
        self, name: str, request: str | None, time: str | float | None, message: Message, usage: Usage
    ) -> Snapshot:
        prompt = (
            (usage.input_tokens or 0) + (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)
        )
        line = Snapshot(
            name,
            request,
            message.model,
            str(time),
            prompt,
            usage.output_tokens or 0,
            bool(message.stop_reason),
            began=time,
        )
        before, self.latest = self.latest, line
        if before is None or before.id != name:
            if not request and len(name) < GLOBAL_ID_CHARS:
                line.same_by = SameBy.SESSION
        elif _is_another_response(before, line, message):
            line.same_by = SameBy.TIME
        else:
            line.began, line.same_by = before.began, before.same_by
            line.attempt = before.attempt + (line.model != before.model)
        return line


def _is_another_response(before: Snapshot, line: Snapshot, message: Message) -> bool:
    if str(before.began) <= line.time <= before.time:  # it is written a second time
        return False
    # Some gateways learn the length of the prompt only at the end, and say 0 until then.
    has_other_prompt = before.prompt not in (0, line.prompt)
    has_fallen_back = line.model != before.model
    if line.request and line.request == before.request and (has_fallen_back or not has_other_prompt):
        return False
    if before.followed_by == "prompt":
        return True
    if before.followed_by == "result":
        is_last_call = line.has_ended and not before.has_ended and _calls_a_tool(message)
        return (has_other_prompt or line.output < before.output) and not is_last_call
    return has_other_prompt and before.has_ended and not has_fallen_back


def _calls_a_tool(message: Message) -> bool:
    return any(isinstance(block, Block) and block.type == "tool_use" for block in message.content or ())
