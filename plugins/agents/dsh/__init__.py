"""dsh. It has no hooks of its own, and can run those of Claude Code or Codex."""

from vagus import Agent

AGENT = Agent("dsh")
