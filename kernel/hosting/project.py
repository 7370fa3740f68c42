"""What every actor knows of its surroundings."""

from dataclasses import dataclass
from pathlib import Path

from vagus.kernel.daemon.places import in_main_work_tree
from vagus.kernel.loading.settings import ProjectSettings


@dataclass(frozen=True)
class Project:
    #: The project's root, as a real path.
    root: Path
    settings: ProjectSettings
    #: The folder for this project's state, and the one shared by all the user's projects. None: keep it in memory.
    state: Path | None = None
    user_state: Path | None = None
    #: True in `vagus serve`: the place for watching, following and warming up. A single command should only answer.
    daemon: bool = False
    #: The port that the daemon really listens on.
    port: int | None = None

    @property
    def main_root(self) -> Path:
        """In a linked git work tree, the same folder of the main one: the place for what all trees share."""
        return Path(in_main_work_tree(str(self.root)))
