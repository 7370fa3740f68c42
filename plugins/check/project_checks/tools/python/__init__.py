"""The tools of Python."""

from vagus.plugins.check.project_checks.checks import Tool
from vagus.plugins.check.project_checks.tools.python.mypy import Mypy
from vagus.plugins.check.project_checks.tools.python.pytest import Pytest
from vagus.plugins.check.project_checks.tools.python.ruff import Ruff

TOOLS: tuple[Tool, ...] = (Ruff(), Mypy(), Pytest())
