"""One step can arrive twice: through an agent's own hooks and Claude Code's, or a project's and its user's."""

from collections import OrderedDict

from vagus.agents import Hook

#: The second comes at most this long after the first was answered.
ECHO_SECONDS = 3.0
KEPT_STEPS = 100


class Echoes:
    def __init__(self) -> None:
        self._seen: OrderedDict[int, tuple[str, float]] = OrderedDict()

    def is_echo(self, source: str, hook: Hook, now: float) -> bool:
        """`source` says which settings ran the hook. What comes twice by one source has happened twice."""
        first_source, time = self._seen.get(_key(hook), (source, 0.0))
        return first_source != source and now - time < ECHO_SECONDS

    def note(self, source: str, hook: Hook, time: float) -> None:
        key = _key(hook)
        self._seen[key] = (source, time)
        self._seen.move_to_end(key)
        if len(self._seen) > KEPT_STEPS:
            self._seen.popitem(last=False)


def _key(hook: Hook) -> int:
    call = hook.call and (hook.call.id or (hook.call.name, hook.call.arguments, hook.call.files))
    return hash((hook.conversation, hook.subagent, hook.step, call, hook.prompt, hook.reply))
