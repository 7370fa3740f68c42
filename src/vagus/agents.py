"""Defining a coding agent. A plugin returns `Agent` values from its `vagus_agents` hook."""

from vagus.kernel.loading.agent import Agent, Hook, HookFormat, Scope, Setting, Step, ToolCall, Wiring

__all__ = ["Agent", "Hook", "HookFormat", "Scope", "Setting", "Step", "ToolCall", "Wiring"]
