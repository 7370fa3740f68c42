"""dsh. It has no hooks of its own, and can run those of Claude Code or Codex."""

from vagus.agents import Agent
from vagus.plugins.agent.agents.dsh import logs

AGENT = Agent("dsh", logs=logs.LOGS)
