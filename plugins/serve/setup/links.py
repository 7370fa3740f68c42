"""Where a file that `vagus init` edits may lead. A repository can hold any link, so only another agent file will do."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from vagus import Refused
from vagus.agents import Agent
from vagus.plugins.serve.setup.wiring import project_settings


class ProjectLinks:
    def __init__(self, root: Path, agents: Iterable[Agent]) -> None:
        self._root = root
        self._purposes: dict[str, set[str]] = {}
        self._instruction_names = {".cursorrules"}
        for agent in agents:
            for setting in project_settings(agent):
                self._purposes.setdefault(setting.file, set()).add(setting.purpose)
            names = (*agent.signs, *self._purposes)
            self._instruction_names |= {PurePosixPath(name).name.lower() for name in names if _is_markdown(name)}

    def check(self, name: str, target: Path) -> None:
        if self._is_agent_file(name, target):
            return
        steps = [*reversed(PurePosixPath(name).parents), PurePosixPath(name)]
        link = next(step for step in steps if Path(os.path.realpath(self._root / step)) != self._root / step)
        if target.is_relative_to(self._root):
            place = f"to {target.relative_to(self._root).as_posix()}, which is not an agent's file of the same kind"
        else:
            place = f"out of the project, to {target}"
        remedy = f"Replace the link {link} with a copy of what it leads to, and run this again."
        if self._purposes.get(name, set()) & {"hooks", "mcp"}:
            remedy += " Or set the agent up for all your projects, with `vagus init --user`."
        raise Refused(f"{name} leads {place}, so nothing was changed. {remedy}")

    def _is_agent_file(self, name: str, target: Path) -> bool:
        if not target.is_relative_to(self._root):
            return False
        relative = target.relative_to(self._root)
        if _is_markdown(name):
            return target.name.lower() in self._instruction_names and ".git" not in map(str.lower, relative.parts)
        shared_purposes = self._purposes.get(name, set()) & self._purposes.get(relative.as_posix(), set())
        return bool(shared_purposes) and target.suffix == PurePosixPath(name).suffix


def check_user_link(name: str, target: Path) -> None:
    """Users link their own settings into a folder of dotfiles, where the names stay, give or take a prefix."""
    if not target.name.endswith(Path(name).name.lstrip(".")):
        raise Refused(
            f"{name} leads to {target}, which has another name, so nothing was changed. "
            "Replace the link with a copy of that file, and run this again."
        )


def _is_markdown(name: str) -> bool:
    return name.endswith((".md", ".mdc"))
