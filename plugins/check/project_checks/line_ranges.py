"""Lines as the fewest ranges."""

from collections.abc import Iterable

from vagus.bus.topics.probes import LineRange


def merged(ranges: Iterable[LineRange]) -> tuple[LineRange, ...]:
    """In order. Those that overlap or touch become one."""
    found: list[LineRange] = []
    for first, last in sorted(ranges):
        if found and first <= found[-1][1] + 1:
            found[-1] = found[-1][0], max(last, found[-1][1])
        else:
            found.append((first, last))
    return tuple(found)
