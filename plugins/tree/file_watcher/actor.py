from collections.abc import Mapping, Sequence

import trio

from vagus import Actor
from vagus.bus.topics.files import FilesChanged
from vagus.bus.topics.sentences import Wording, say
from vagus.files import is_home_folder
from vagus.plugins.tree.file_watcher.polling import POLL_SECONDS
from vagus.plugins.tree.file_watcher.watching import MOST_FOLDERS, Watch


class FileWatcher(Actor):
    _watch: Watch | None = None

    async def start(self) -> None:
        if not is_home_folder(self.project.root):
            self.spawn(self._follow)

    def figures(self) -> Mapping[str, float]:
        return {"folders": len(self._watch.folders) if self._watch else 0}

    def status_warnings(self) -> Sequence[Wording]:
        watch = self._watch
        if is_home_folder(self.project.root):
            return [
                say(
                    "watch.home",
                    "The root is your home folder or above it, so no file is watched. Run vagus in a project.",
                )
            ]
        if watch is None:
            return []
        if not watch.has_root:
            return [say("watch.no_root", "{0} was renamed or deleted, so no file is watched.", str(self.project.root))]
        if watch.polling:
            return [
                say(
                    "watch.polling",
                    "The system has no more file watches, so changes are noticed up to {0} s late. "
                    "On Linux, raise fs.inotify.max_user_watches and fs.inotify.max_user_instances.",
                    f"{POLL_SECONDS:g}",
                )
            ]
        if len(watch.folders) >= MOST_FOLDERS:
            return [
                say(
                    "watch.too_many",
                    "There are over {0} folders, and the deepest are not watched. Have git ignore some.",
                    f"{MOST_FOLDERS:,}",
                )
            ]
        return []

    async def _follow(self) -> None:
        self._watch = watch = await trio.to_thread.run_sync(Watch, self.project.root, abandon_on_cancel=True)
        for warning in self.status_warnings():
            self.log.warning("%s", warning)
        self.publish(FilesChanged(at=self.now(), rescan=True))  # whatever changed before the watch began
        try:
            await trio.to_thread.run_sync(self._relay, watch, abandon_on_cancel=True)
        finally:
            watch.stopped.set()

    def _relay(self, watch: Watch) -> None:
        try:
            while not watch.stopped.is_set():
                changes, rescan = watch.wait()
                if changes or rescan:
                    self.publish(FilesChanged(changes, self.now(), rescan))
        finally:
            watch.close()
