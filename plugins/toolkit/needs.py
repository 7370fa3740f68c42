"""Says so when a plugin that another one needs is switched off."""

from collections.abc import Sequence

from vagus import Actor
from vagus.bus.topics.kernel import GetStatus


def warn_without(needed: str, consequence: str) -> type[Actor]:
    """An actor for `vagus_actors`. The manifest must list `needed` under `needs`, and ask `kernel.status`."""

    class NeedWarning(Actor):
        async def start(self) -> None:
            states = {plugin.name: plugin.state for plugin in (await self.ask(GetStatus())).plugins}
            self._warnings: list[str] = []
            if states.get(needed) == "disabled":
                warning = f"Plugin {needed} is switched off, so {consequence}. Set enabled = true under [{needed}]."
                self._warnings.append(warning)
                self.log.warning("%s", warning)

        def status_warnings(self) -> Sequence[str]:
            return self._warnings

    return NeedWarning
