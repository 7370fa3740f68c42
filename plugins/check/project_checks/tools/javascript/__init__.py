"""The tools of JavaScript and TypeScript."""

from vagus.plugins.check.project_checks.checks import Tool

TOOLS: tuple[Tool, ...] = ()
