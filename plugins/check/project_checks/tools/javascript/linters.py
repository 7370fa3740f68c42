"""What ESLint and Biome share: how they are found, and which package lints a file."""

import posixpath
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar

from vagus.bus.topics.sentences import say
from vagus.plugins.check.project_checks.checks import Check
from vagus.plugins.check.project_checks.tools.javascript import installed, workspace
from vagus.plugins.check.project_checks.tools.javascript.file_tool import FileTool
from vagus.plugins.check.project_checks.tools.javascript.scripts import Options, Use, uses_in, values_of
from vagus.plugins.check.project_checks.tools.tree_paths import is_inside, joined
from vagus.plugins.check.shared.packages import Packages, upward

SYNTAX_ERROR = say("tool.syntax_stops_rules", "a syntax error kept it from applying its rules")


class Linter(FileTool):
    means = "lint"
    unit = "files"

    package: ClassVar[str]
    #: After ``npx``.
    command: ClassVar[tuple[str, ...]]
    config_names: ClassVar[tuple[str, ...]]
    endings: ClassVar[tuple[str, ...]]
    options: ClassVar[Options]

    @abstractmethod
    def is_linting(self, use: Use) -> bool: ...

    def has_settings(self, packages: Packages, folder: str) -> bool:
        return bool(workspace.file_named(packages, folder, self.config_names))

    def find(self, packages: Packages) -> Iterable[Check]:
        for folder, use in self._uses(packages).items():
            yield Check(
                tool=self.name,
                folder=folder,
                words=("npx", *self.command, *self.options.split(use.arguments)[0]),
                variables={name: value for name, value in use.variables.items() if "$" not in value},
                obstacle=installed.obstacle_to(packages.root / folder, self.package),
            )

    def is_affected_by(self, check: Check, path: str) -> bool:
        folder, name = posixpath.split(path)
        is_setting = name in self.config_names or name == f".{self.name}ignore"
        if is_setting and folder in upward(check.folder):
            return True
        return is_inside(path, check.folder) and (is_setting or path.endswith(self.endings))

    def targets(self, check: Check, packages: Packages) -> Sequence[str]:
        """Those that the script names, and that no package further in lints itself."""
        uses = self._uses(packages)
        use = uses.get(check.folder, Use())
        operands = [one for one in self.options.split(use.arguments)[1] if one not in ("lint", "check", "ci")]
        patterns = [joined(check.folder, one) for one in operands if "$" not in one] or [check.folder]
        listed = ",".join(values_of(use.arguments, "--ext"))
        endings = tuple(f".{one.lstrip('.')}" for one in listed.split(",")) if listed else self.endings
        files = (path for path in workspace.own_files(packages, check.folder) if path.endswith(endings))
        named = (path for path in files if workspace.is_matched(path, patterns))
        return [path for path in named if workspace.nearest(path, uses) == check.folder]

    def _uses(self, packages: Packages) -> dict[str, Use]:
        found = {}
        for folder in workspace.own_folders(packages):
            uses = list(filter(self.is_linting, uses_in(packages, folder, self.command[:1], "^lint")))
            if uses or self.has_settings(packages, folder):
                found[folder] = uses[0] if uses else Use()
        return found
