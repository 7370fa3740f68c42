"""The tools of Python."""

from vagus.plugins.check.project_checks.checks import Tool
from vagus.plugins.check.project_checks.tools.python.mypy import Mypy
from vagus.plugins.check.project_checks.tools.python.pyright import Pyright
from vagus.plugins.check.project_checks.tools.python.pytest import Pytest
from vagus.plugins.check.project_checks.tools.python.ruff import Ruff
from vagus.plugins.check.project_checks.tools.python.unittest import Django, Unittest

TOOLS: tuple[Tool, ...] = (Ruff(), Mypy(), Pyright(), Pytest(), Django(), Unittest())
