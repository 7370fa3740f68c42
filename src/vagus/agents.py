"""Defining a coding agent. A plugin returns `Agent` values from its `vagus_agents` hook."""

from vagus.kernel.loading.agent import Agent, Hook, HookFormat, Obstacle, Purpose, Scope, Setting, Step, ToolCall, TurnTokens, Wiring
from vagus.kernel.loading.log_format import (
    Call,
    Entry,
    Inherited,
    LogFormat,
    OpenLog,
    Reply,
    Response,
    Result,
    Session,
    Turn,
    jsonl_files,
)

__all__ = [
    "Agent",
    "Call",
    "Entry",
    "Hook",
    "HookFormat",
    "Inherited",
    "LogFormat",
    "OpenLog",
    "Reply",
    "Response",
    "Result",
    "Scope",
    "Session",
    "Setting",
    "Step",
    "ToolCall",
    "Turn",
    "Obstacle",
    "Purpose",
    "TurnTokens",
    "Wiring",
    "jsonl_files",
]
