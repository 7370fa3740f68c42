"""The tools of Go and Rust."""

from vagus.plugins.check.project_checks.checks import Tool

TOOLS: tuple[Tool, ...] = ()
