"""The project's recent edits, and which of them an incident followed."""

from collections.abc import Collection

from vagus.bus.topics.incidents import Edit

KEPT_EDITS = 500
#: An older edit is not worth naming as the possible cause.
CAUSE_SECONDS = 3600.0
#: Saving empties a file and then fills it. A dev server announces the first step and serves the second, so a page
#: may have heard of an edit this long before the file's own time.
SAVING_SECONDS = 0.1


class Edits:
    """The last edit of each recently changed file."""

    def __init__(self) -> None:
        self._last: dict[str, Edit] = {}

    def add(self, edit: Edit) -> None:
        """Note an edit. The watcher sees an agent's edit too, and must not take its name off it."""
        before = self._last.get(edit.path)
        if before and edit.agent is None and edit.time <= before.time:
            return
        self._last.pop(edit.path, None)
        self._last[edit.path] = edit
        if len(self._last) > KEPT_EDITS:
            del self._last[next(iter(self._last))]

    def latest(self, after: float = 0, until: float = float("inf"), path: str | None = None) -> float | None:
        """The time of the last edit in a span, of one file or of any."""
        edits = (edit for edit in self._last.values() if path in (None, edit.path))
        return max((edit.time for edit in edits if after < edit.time <= until), default=None)

    def before(self, time: float, paths: Collection[str]) -> Edit | None:
        """The last edit to one of ``paths``; or the agent's last, if there is none or only a person's earlier one."""
        recent = [edit for edit in self._last.values() if time - CAUSE_SECONDS < edit.time <= time]
        recent.sort(key=lambda edit: edit.time, reverse=True)
        in_stack = next((edit for edit in recent if edit.path in paths), None)
        if in_stack and in_stack.agent:
            return in_stack
        return next((edit for edit in recent if edit.agent or edit is in_stack), None)
