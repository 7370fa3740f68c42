"""The events that a hook stands for. No I/O."""

from collections.abc import Iterator

from vagus import Event
from vagus.agents import Hook, ToolCall
from vagus.bus.topics.agent import AgentReplied, FileEdited, PromptSubmitted, ToolExchanged, ToolFinished, TurnStarted
from vagus.bus.topics.changes import CallEnded, CallStarted
from vagus.bus.topics.usage import ModelResponded
from vagus.plugins.agent.agent_hooks import tool_names
from vagus.plugins.agent.agent_hooks.reading import masked_end
from vagus.plugins.toolkit.usage.rows import SKILL_TOOLS, skill_in


def events_of(agent: str, hook: Hook, now: float) -> Iterator[Event]:
    """All but `outcome_events`, which may have to wait for an exit code."""
    who, call = (agent, hook.conversation), hook.call
    if hook.step == "prompt":
        yield TurnStarted(*who, now)
        yield PromptSubmitted(*who, hook.prompt, now)
    if hook.reply:
        yield AgentReplied(*who, hook.reply, now)
    if tokens := hook.tokens:
        counts = (tokens.input, tokens.output, tokens.cache_write, tokens.cache_read)
        yield ModelResponded(*who, hook.model or "unknown", now, *counts, response_id=tokens.id)
    if call is None:
        return
    if hook.step in ("after_tool", "edited") and not call.failed:
        yield from (FileEdited(*who, file, now) for file in call.files)
    may_write = call.command or (call.may_write and not tool_names.only_reads(call.name))
    if hook.step == "before_tool" and may_write:
        yield CallStarted(*who, call.id, now, call.command, hook.cwd)
    if hook.step == "after_tool" and may_write:
        yield CallEnded(*who, call.id, now, call.command, hook.cwd, call.duration_ms)


def outcome_events(agent: str, hook: Hook, call: ToolCall, now: float) -> Iterator[Event]:
    ended, failed = (agent, hook.conversation, call.id, call.name, now), bool(call.failed)
    skill = skill_in(call.arguments) if call.name in SKILL_TOOLS else None
    yield ToolFinished(*ended, call.duration_ms, failed, skill, hook.model or None)
    yield ToolExchanged(*ended, str(call.arguments), masked_end(call.output), failed)
