"""Each tool that vagus finds in a project and runs."""

from vagus.plugins.check.project_checks.checks import Tool
from vagus.plugins.check.project_checks.tools import compiled, javascript, python

TOOLS: tuple[Tool, ...] = (*python.TOOLS, *javascript.TOOLS, *compiled.TOOLS)
