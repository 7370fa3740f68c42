"""The project's checks: those that its files show, with the changes that the settings make. It blocks."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from vagus import Value
from vagus.plugins.check.project_checks.checks import WHOLE, Check, Tool
from vagus.plugins.check.shared.packages import Packages


class Found(Value):
    name: str
    tool: Tool
    check: Check
    targets: frozenset[str]

    @property
    def runs_code(self) -> bool:
        """It may then use a database or a port, and so takes turns with all others that do."""
        return self.tool.means in ("test", "build")

    def is_affected_by(self, path: str) -> bool:
        return self.tool.is_affected_by(self.check, path)

    def command_for(self, target: str = WHOLE) -> str:
        """As it is typed at the root."""
        variables = "".join(f"{name}={shlex.quote(value)} " for name, value in self.check.variables.items())
        command = variables + self.tool.command_for(self.check, target)
        return f"cd {shlex.quote(self.check.folder)} && {command}" if self.check.folder else command


def find_checks(root: Path, commands: Mapping[str, str]) -> list[Found]:
    # They are many, and a daemon need not load them as it starts.
    from vagus.plugins.check.project_checks.tools import TOOLS
    from vagus.plugins.check.project_checks.tools.custom import Custom, check_for

    packages, replaced = Packages(root), {name.strip().casefold() for name in commands}
    found = [
        Found(check.name, tool, check, frozenset(tool.targets(check, packages)))
        for tool in TOOLS
        for check in tool.find(packages)
        if replaced.isdisjoint((check.name.casefold(), check.tool.casefold()))
    ]
    given = {name.strip(): text for name, text in commands.items() if text.strip()}
    added = [Found(name, Custom(), check_for(name, text), frozenset([WHOLE])) for name, text in given.items()]
    return [one for one in (*found, *added) if one.targets]
