"""The three timer actors. Each sends its owner a message, so its action runs in turn with the owner's handlers.

Use them on the loop, not from a thread. `seconds` may be changed, and counts from the next wait.
"""

import zlib
from collections.abc import Callable

import trio

from vagus.bus.errors import PluginError
from vagus.bus.mailbox import Call
from vagus.kernel.actors.actor import Actor


class Timer:
    def __init__(self, owner: Actor, seconds: float, action: Callable[[], object]) -> None:
        if not seconds > 0:
            raise PluginError(f"A {type(self).__name__} needs a positive number of seconds, not {seconds!r}.")
        self.seconds = seconds
        self._instance = owner._instance
        self._action = action
        self._label = f"{type(self).__name__} {getattr(action, '__name__', 'action')}"
        #: The action is owed. It is `_posted` once its message is in the mailbox.
        self._wanted = False
        self._posted = False
        self._waiting = False
        self._instance.timers.append(self)

    @property
    def pending(self) -> bool:
        """Whether the action is still to come."""
        return self._wanted

    def cancel(self) -> None:
        """Forget the action that is still to come, if any."""
        self._wanted = False

    def fire_early(self) -> bool:
        """Send a pending action now, as shutdown does. True if there was one."""
        if self._wanted and not self._posted:
            self._posted = True
            self._instance.supervisor.mailbox.post(Call(self._label, self._run))
        return self._wanted

    def _run(self) -> object:
        self._posted = False
        if not self._wanted or self._instance.ended:
            return None
        self._wanted = False
        self._on_run()
        return self._action()

    def _on_run(self) -> None:
        pass

    def _wait(self) -> None:
        if not self._waiting:
            self._waiting = True
            self._instance.spawn(self._sleep_until, trio.current_time() + self.seconds)

    async def _sleep_until(self, deadline: float) -> None:
        await trio.sleep_until(deadline)
        self._waiting = False
        self.fire_early()


class Cooldown(Timer):
    """Acts at once on the first trigger, then at most once a period; triggers within a period act when it ends."""

    def trigger(self) -> None:
        self._wanted = True
        if not self._waiting:
            self.fire_early()

    def _on_run(self) -> None:
        self._wait()


class Flusher(Timer):
    """Acts one period after the first touch, however many follow, and at shutdown."""

    def touch(self) -> None:
        self._wanted = True
        if not self._posted:
            self._wait()


class Sampler(Timer):
    """Acts once every period, starting one period from now. A slow action skips beats; they do not pile up."""

    def __init__(self, owner: Actor, seconds: float, action: Callable[[], object]) -> None:
        super().__init__(owner, seconds, action)
        self._cancelled = False
        self._instance.spawn(self._beat, trio.current_time())

    def cancel(self) -> None:
        """Stop for good."""
        super().cancel()
        self._cancelled = True

    async def _beat(self, last: float) -> None:
        while True:
            await trio.sleep_until(last + self.seconds)
            if self._cancelled:
                return
            last = trio.current_time()
            self._wanted = True
            self.fire_early()

    @staticmethod
    def admits(key: str, rate: float) -> bool:
        """True for about `rate` of all keys, and always the same ones, so related events stay or go together."""
        # CRC alone keeps the pattern of counted ids; Fibonacci hashing scatters it.
        scattered = zlib.crc32(key.encode("utf-8", "replace")) * 0x9E3779B97F4A7C15 % 2**64
        return scattered < rate * 2**64
