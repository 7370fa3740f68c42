"""Which of the routes in the source the probes' last runs have reached. No I/O."""

import re
from collections.abc import Iterable, Iterator, Sequence

from vagus import Value
from vagus.bus.topics.check import Reach, RouteResult
from vagus.bus.topics.routes import Endpoint
from vagus.plugins.check.app_check.schedule import Entry
from vagus.plugins.check.shared.guard.urls import place_of, shape_of
from vagus.plugins.check.shared.route_paths import is_one_page, path_of, regex_of

#: Of several requests to one route, the last of these counts.
_PRECEDENCE: tuple[Reach, ...] = ("not_reached", "earlier", "reached", "failed")
_REQUEST = re.compile(r"([A-Z]+) (?:\w+://[^/]+)?(/\S*)")


class Request(Value):
    method: str
    path: str
    reach: Reach
    #: The browser showed it as a page, which a router in the page may have served.
    is_shown: bool = False


def requests_of(entry: Entry, *, is_current: bool) -> Iterator[Request]:
    assert entry.history
    seen, url = entry.history.last.observation, entry.subject.url
    reach: Reach = "reached" if is_current else "earlier"
    made = [Request(found[1], found[2], reach) for found in map(_REQUEST.fullmatch, seen.routes) if found]
    if url:
        made.append(Request("GET", place_of(url), reach, is_shown=True))
    if entry.has_failed and url:
        made += [Request("GET", place_of(url), "failed", is_shown) for is_shown in (True, False)]
    elif entry.has_failed and (own := _REQUEST.fullmatch(entry.name)):
        made.append(Request(own[1], own[2], "failed"))
    # One that led to the sign-in page was answered, but not by its handler.
    kept_from = {shape_of(path_of(limit.removeprefix("GET "))) for limit in seen.limits}
    return (one for one in made if one.method != "GET" or shape_of(path_of(one.path)) not in kept_from)


def results_of(endpoints: Sequence[Endpoint], requests: Iterable[Request]) -> tuple[RouteResult, ...]:
    patterns = {one: re.compile(regex_of(one, one.path)) for one in endpoints}
    # A request goes to the most particular route that fits it.
    in_order = sorted(patterns, key=lambda one: (not is_one_page(one), len(one.parameters)))
    reaches: dict[tuple[str, str], Reach] = {(one.method, one.path): "not_reached" for one in endpoints}
    for request in set(requests):
        path = path_of(request.path)
        possible = (one for one in in_order if one.method == request.method and one.in_page == request.is_shown)
        if found := next((one for one in possible if one.path == request.path or patterns[one].fullmatch(path)), None):
            key = found.method, found.path
            reaches[key] = max(reaches[key], request.reach, key=_PRECEDENCE.index)
    by_path = sorted(reaches.items(), key=lambda pair: pair[0][::-1])
    return tuple(RouteResult(method, path, reach) for (method, path), reach in by_path)
