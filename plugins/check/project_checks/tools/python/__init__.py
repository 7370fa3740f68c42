"""The tools of Python."""

from vagus.plugins.check.project_checks.checks import Tool

TOOLS: tuple[Tool, ...] = ()
