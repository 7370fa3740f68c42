"""Where a project's tools are installed. It blocks, and runs nothing."""

import os
import shutil
import sys
from pathlib import Path

from vagus import Value
from vagus.bus.topics.sentences import Wording, say
from vagus.plugins.check.project_checks.tools.python.projects import Project
from vagus.plugins.check.project_checks.tools.tree_paths import joined, relative
from vagus.plugins.check.shared.managed_environments import managed_environments
from vagus.plugins.check.shared.packages import upward

_BIN = "Scripts" if sys.platform == "win32" else "bin"
_USUAL_NAMES = (".venv", "venv", "env", ".env")


class Environment(Value):
    """A virtual environment."""

    path: Path
    #: As the person knows it, such as ``.venv``.
    name: str
    #: What a person types before a program's name in the project's folder: ``../.venv/bin/``, or ``poetry run``.
    prefix: str = ""
    launcher: tuple[str, ...] = ()

    @property
    def programs(self) -> Path:
        return self.path / _BIN

    def find(self, program: str) -> str | None:
        return shutil.which(program, path=self.programs)

    def words_for(self, program: str) -> tuple[str, ...]:
        return (*self.launcher, self.prefix + program)


def environment_of(root: Path, folder: str) -> Environment | None:
    """The nearest: a workspace's members share the one above them."""
    for above in upward(folder):
        for name in (joined(above, one) for one in _USUAL_NAMES):
            if _is_environment(root / name):
                return Environment(root / name, name, prefix=f"{relative(name, folder)}/{_BIN}/")
        for manager, path in managed_environments(root / above):
            if _is_environment(path):
                return Environment(path, f"{manager}'s environment", launcher=(manager, "run"))
    if activated := os.environ.get("VIRTUAL_ENV"):
        return Environment(Path(activated), "the activated environment") if _is_environment(Path(activated)) else None
    return None


def _is_environment(path: Path) -> bool:
    return os.path.isfile(path / "pyvenv.cfg") or shutil.which("python", path=path / _BIN) is not None


def on_path(program: str) -> str | None:
    """Not in vagus's own environment, which `uvx` and `pipx run` put on the PATH."""
    own = Path(sys.prefix, _BIN) if sys.prefix != sys.base_prefix else None
    return shutil.which(program, path=os.pathsep.join(one for one in os.get_exec_path() if Path(one) != own))


class Program(Value):
    words: tuple[str, ...]
    obstacle: Wording = ""


def checker_of(project: Project, tool: str) -> Program | None:
    """A linter or a type checker, which may be installed anywhere. None if the project does not use it."""
    environment = environment_of(project.packages.root, project.folder)
    is_set_up = project.is_set_up_for(tool)
    if environment and environment.find(tool):
        return Program(environment.words_for(tool)) if is_set_up or project.declares(tool) else None
    if not is_set_up:
        return None
    return Program((tool,), "" if on_path(tool) else not_installed(tool, environment))


def not_installed(package: str, environment: Environment | None) -> Wording:
    if environment:
        return say("tool.not_installed", "{0} is not installed in {1}", package, environment.name)
    return say(
        "tool.no_environment",
        "{0} is not installed: the project has no virtual environment, and it is not on the PATH",
        package,
    )
