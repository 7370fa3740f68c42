"""``/metrics``: the kernel's status in Prometheus' text format."""

from collections.abc import Iterable, Iterator

from starlette.requests import Request
from starlette.responses import Response

from vagus import Actor, route
from vagus.bus.topics.kernel import Status

#: For each metric of a plugin: its type, the field of its status, and its help.
_OF_PLUGINS = {
    "vagus_plugin_mailbox_depth": ("gauge", "mailbox", "Messages waiting in the plugin's mailboxes."),
    "vagus_plugin_handled_total": ("counter", "handled", "Events that the plugin has handled."),
    "vagus_plugin_dropped_total": ("counter", "dropped", "Events that the plugin lost to overflow."),
    "vagus_plugin_failed_total": ("counter", "failed", "Handlers, answers and jobs that raised."),
    "vagus_plugin_restarts_total": ("counter", "restarts", "Restarts of the plugin's actors."),
    "vagus_plugin_published_total": ("counter", "published", "Events that the plugin has published."),
    "vagus_plugin_answered_total": ("counter", "answered", "Queries and requests that the plugin has answered."),
    "vagus_plugin_handler_seconds_total": ("counter", "handler_seconds", "Time spent in the plugin's handlers."),
}

Sample = tuple[dict[str, str], float]


class Metrics(Actor):
    @route("GET", "/metrics", access="open", any_user=True)
    def expose(self, request: Request) -> Response:
        return Response("".join(_families(self.kernel.status())), media_type="text/plain; version=0.0.4")


def _families(status: Status) -> Iterator[str]:
    plugins = status.plugins
    yield _family("vagus_info", "gauge", "The version of vagus.", [({"version": status.version}, 1)])
    yield _family("vagus_uptime_seconds", "gauge", "Time since the daemon started.", [({}, status.uptime_seconds)])
    yield _family("vagus_durable", "gauge", "0 while a store is held in memory.", [({}, status.durable)])
    published = sum(one.published for one in plugins)
    yield _family("vagus_bus_published_total", "counter", "Events that all plugins have published.", [({}, published)])
    running = [({"plugin": one.name}, one.state == "running") for one in plugins if one.state != "disabled"]
    yield _family("vagus_plugin_up", "gauge", "1 while the plugin runs.", running)
    for name, (kind, field, summary) in _OF_PLUGINS.items():
        yield _family(name, kind, summary, [({"plugin": one.name}, getattr(one, field)) for one in plugins])
    figures = [({"plugin": one.name, "name": name}, value) for one in plugins for name, value in one.figures.items()]
    taken = [
        ({**labels, "name": labels["name"][9:]}, value)
        for labels, value in figures
        if labels["name"][:9] == "ingested_"
    ]
    yield _family("vagus_ingested_total", "counter", "Records taken in since the plugin started.", taken)
    yield _family("vagus_plugin_figure", "gauge", "The figures that plugins report of themselves.", figures)


def _family(name: str, kind: str, summary: str, samples: Iterable[Sample]) -> str:
    lines = [f"# HELP {name} {summary}", f"# TYPE {name} {kind}"]
    for labels, value in samples:
        inside = ",".join(f'{label}="{_escape(text)}"' for label, text in labels.items())
        lines.append(f"{name}{{{inside}}} {value:.15g}" if inside else f"{name} {value:.15g}")
    return "\n".join(lines) + "\n"


def _escape(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
