"""Who talks to whom, read from the manifests."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from vagus.bus.messages import Message, matches
from vagus.bus.topics.kernel import Link, TopicGraph
from vagus.kernel.loading.manifest import Manifest


def draw_graph(manifests: Sequence[Manifest], types: Mapping[str, type[Message]]) -> TopicGraph:
    return TopicGraph(tuple(manifest.name for manifest in manifests), tuple(_links(manifests, types)))


def _links(manifests: Sequence[Manifest], types: Mapping[str, type[Message]]) -> Iterator[Link]:
    def declaring(verb: str, topic: str) -> list[str | None]:
        private = topic in types and types[topic].private
        names: list[str | None] = [
            manifest.name
            for manifest in manifests
            if any(matches(entry, topic, private=private) for entry in getattr(manifest, verb))
        ]
        return names or [None]

    declared = {topic for manifest in manifests for topic in (*manifest.publishes, *manifest.subscribes)}
    whole = {topic for topic in declared if "*" not in topic}
    unmet = {pattern for pattern in declared - whole if not any(matches(pattern, topic) for topic in whole)}
    for topic in sorted(whole | unmet):
        for source in declaring("publishes", topic):
            for target in declaring("subscribes", topic):
                yield Link(source, target, topic, "event")
    for manifest in manifests:
        for topic in manifest.answers:
            for source in declaring("asks", topic):
                yield Link(source, manifest.name, topic, "query")


def as_mermaid(graph: TopicGraph) -> str:
    """Solid arrows are events and dotted ones queries. Queries that only the outside world asks are left out."""
    arrows: dict[tuple[str | None, str, str | None], list[str]] = defaultdict(list)
    askers_of = {link.target for link in graph.links if link.source} | {link.source for link in graph.links}
    for link in graph.links:
        if link.kind == "event" or link.source is not None or link.target not in askers_of:
            arrows[link.source, "-->" if link.kind == "event" else "-.->", link.target].append(link.topic)

    def node(name: str | None) -> str:
        return f"p_{name}" if name else "outside"  # a bare `end` or `graph` would be a keyword

    lines = ["flowchart LR", "  outside((outside))", *(f"  {node(name)}[{name}]" for name in graph.plugins)]
    for (source, arrow, target), topics in arrows.items():
        label = "<br>".join(topics) if len(topics) <= 4 else "<br>".join([*topics[:3], f"and {len(topics) - 3} more"])
        lines.append(f'  {node(source)} {arrow}|"{label}"| {node(target)}')
    return "\n".join(lines)
