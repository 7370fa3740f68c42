"""The topics that are meant for hosts and plugin authors. The others are wiring between built-in plugins."""

import msgspec

from vagus import Event, Query
from vagus.bus.messages import reply_type
from vagus.kernel.loading.catalog import built_in_types

PUBLIC_TOPICS = [
    # The manual names or describes them.
    "agent.file_edited",
    "agent.files_read",
    "agent.prompt",
    "agent.reply",
    "agent.tool_exchange",
    "agent.tool_finished",
    "agent.turn_started",
    "alerts.raised",
    "briefing.before_stop",
    "briefing.brief",
    "briefing.notes",
    "briefing.stops",
    "browser.behaviors",
    "browser.errors",
    "browser.page",
    "changes.list",
    "changes.mark",
    "code.hotspots_changed",
    "files.changed",
    "incidents.changed",
    "lessons.accept",
    "lessons.accepted",
    "lessons.collect",
    "lessons.list",
    "lessons.reject",
    "lessons.rejected",
    "lessons.restore",
    "lessons.restored",
    "lessons.staged",
    "probes.abandoned",
    "probes.changed",
    "probes.subjects",
    "probes.try",
    "trust.check",
    "trust.offers",
    "problems.reported",
    "usage.draw",
    "usage.dsh_event",
    "usage.model_responded",
    "usage.report",
    "usage.tracked",
    # MCP tools.
    "check.app",
    "code.boundary",
    "code.complexity",
    "code.hotspots",
    "code.locate",
    "incidents.dismiss",
    "incidents.inspect",
    "incidents.list",
    "index.calls",
    "index.graph",
    "index.manage",
    "index.search",
    "lessons.recall",
    "lessons.record",
    # A command prints the reply as its JSON.
    "check.allow_writes",
    "check.run",
    "check.sign_in",
    "code.check_patterns",
    "code.learn_patterns",
    "dashboard.link",
    "intent.read",
    "kernel.dead_letters",
    "kernel.graph",
    "kernel.status",
    "lessons.learn",
    "telemetry.preview",
    "telemetry.status",
    "usage.delete",
    "usage.export",
    "usage.import",
    "usage.update_prices",
]


def public_messages():
    by_topic = {kind.topic: kind for kind in built_in_types()}
    return [by_topic[topic] for topic in sorted(PUBLIC_TOPICS)]


def structs_used():
    """The public messages, and every struct in their fields and replies, at any depth."""
    messages = public_messages()
    replies = [reply_type(kind) for kind in messages if issubclass(kind, Query)]
    found, waiting = set(), list(msgspec.inspect.multi_type_info([*messages, *replies]))
    while waiting:
        info = waiting.pop()
        if not isinstance(info, msgspec.inspect.StructType):
            waiting += _parts_of(info)
        elif info.cls not in found:
            found.add(info.cls)
            waiting += [field.type for field in info.fields]
    return found


def public_values():
    return {kind for kind in structs_used() if not issubclass(kind, Event | Query)}


def _parts_of(info):
    parts = [getattr(info, name) for name in ("type", "item_type", "key_type", "value_type") if hasattr(info, name)]
    return [*parts, *getattr(info, "types", ()), *getattr(info, "item_types", ())]
