"""What every actor knows of its surroundings."""

from dataclasses import dataclass, field
from pathlib import Path

from vagus.kernel.daemon.address import find_daemon
from vagus.kernel.daemon.places import in_main_work_tree, state_folder
from vagus.kernel.loading.settings import ProjectSettings, S, Settings


@dataclass(eq=False)
class Project:
    #: The project's root, as a real path.
    root: Path
    settings: ProjectSettings
    #: The folder for this project's state, and the one shared by all the user's projects. None: keep it in memory.
    state: Path | None = None
    user_state: Path | None = None
    #: True in `vagus serve`: the place for watching, following and warming up. A single command should only answer.
    daemon: bool = False
    #: The port that the daemon really listens on. It changes if the daemon gets back a port that was taken.
    port: int | None = None
    #: A command in a sandbox cannot reach the daemon, and answers from copies of its stores. Nothing is kept.
    snapshot: bool = False
    _layers: Settings = field(default_factory=lambda: Settings([]))

    def settings_of(self, plugin: str, kind: type[S]) -> S:
        """Another plugin's table, whether or not that plugin is on. Raises `Refused`."""
        return self._layers.for_plugin(plugin, kind)

    @property
    def name(self) -> str:
        """What its pages give as ``?project=``. All its work trees have the same."""
        return self.settings.name or self.main_root.name

    def daemon_elsewhere(self) -> bool:
        """Whether a daemon serves this root, and this kernel is not it. The project's files are then the daemon's."""
        return not self.daemon and find_daemon(state_folder(str(self.root))) is not None

    @property
    def main_root(self) -> Path:
        """In a linked git work tree, the same folder of the main one: the place for what all trees share."""
        return Path(in_main_work_tree(str(self.root)))
