"""The tools of Go and Rust."""

from vagus.plugins.check.project_checks.checks import Tool
from vagus.plugins.check.project_checks.tools.compiled.cargo import CargoCheck
from vagus.plugins.check.project_checks.tools.compiled.cargo_test import CargoTest
from vagus.plugins.check.project_checks.tools.compiled.go import GoVet
from vagus.plugins.check.project_checks.tools.compiled.go_test import GoTest

TOOLS: tuple[Tool, ...] = (GoVet(), GoTest(), CargoCheck(), CargoTest())
