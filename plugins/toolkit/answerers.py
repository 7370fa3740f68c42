"""Names the plugins that should have answered a query with many answerers, and did not."""

from collections.abc import Collection
from typing import Any

from vagus import Actor, Query, Value
from vagus.bus.topics.kernel import GetStatus

#: These were never meant to answer.
_OFF = ("disabled", "idle")


class Silent(Value):
    plugin: str
    #: A clause, such as ``the plugin lint failed or did not answer in time``.
    reason: str


async def silent_plugins(asker: Actor, query: Query[Any], answered: Collection[str]) -> list[Silent]:
    """Those that declare the query and are not among `answered`. The manifest must ask `kernel.status`."""
    silent = []
    for plugin in (await asker.ask(GetStatus())).plugins:
        if query.topic not in plugin.answers or plugin.name in answered or plugin.state in _OFF:
            continue
        trouble = "failed or did not answer in time" if plugin.state == "running" else f"is {plugin.state}"
        silent.append(Silent(plugin.name, f"the plugin {plugin.name} {trouble}"))
    return silent
