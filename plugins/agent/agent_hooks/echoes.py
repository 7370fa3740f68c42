"""One step can arrive twice: through an agent's own hooks and Claude Code's, or a project's and its user's."""

from cachetools import FIFOCache

from vagus.agents import Hook

#: The second comes at most this long after the first was answered.
ECHO_SECONDS = 3.0
KEPT_STEPS = 100


class Echoes:
    def __init__(self) -> None:
        self._seen: FIFOCache[int, tuple[str, float]] = FIFOCache(KEPT_STEPS)

    def is_echo(self, source: str, hook: Hook, now: float) -> bool:
        """`source` says which settings ran the hook. What comes twice by one source has happened twice."""
        first_source, time = self._seen.get(_key(hook), (source, 0.0))
        return first_source != source and now - time < ECHO_SECONDS

    def note(self, source: str, hook: Hook, time: float) -> None:
        self._seen[_key(hook)] = (source, time)


def _key(hook: Hook) -> int:
    call = hook.call and (hook.call.id or (hook.call.name, hook.call.arguments, hook.call.files))
    return hash((hook.conversation, hook.subagent, hook.step, call, hook.prompt, hook.reply))
