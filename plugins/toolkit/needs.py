"""Says so when a plugin that another one needs is switched off."""

from collections.abc import Sequence

from vagus import Actor
from vagus.bus.topics.kernel import GetStatus
from vagus.bus.topics.sentences import Wording, say


def warn_without(needed: str, consequence: Wording) -> type[Actor]:
    """An actor for `vagus_actors`. The manifest must list `needed` under `needs`, and ask `kernel.status`."""

    class NeedWarning(Actor):
        async def start(self) -> None:
            states = {plugin.name: plugin.state for plugin in (await self.ask(GetStatus())).plugins}
            self._warnings: list[Wording] = []
            if states.get(needed) == "disabled":
                warning = say(
                    "plugin.needed",
                    "Plugin {0} is switched off, so {1}. Set enabled = true under [{0}].",
                    needed,
                    consequence,
                )
                self._warnings.append(warning)
                self.log.warning("%s", warning)

        def status_warnings(self) -> Sequence[Wording]:
            return self._warnings

    return NeedWarning
