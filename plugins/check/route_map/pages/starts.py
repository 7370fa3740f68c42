"""Where a walk begins: at some changed lines, or at the places that send a request to an endpoint."""

import re
from collections.abc import Collection, Iterator, Sequence

from vagus.bus.topics.routes import Endpoint
from vagus.plugins.check.route_map.pages.addresses import Address, distance
from vagus.plugins.check.route_map.pages.sources import STYLES, Source, Sources
from vagus.plugins.check.route_map.pages.walk import Step
from vagus.plugins.check.route_map.pages.words import function_at
from vagus.plugins.check.route_map.reach.endpoints import Endpoints
from vagus.plugins.check.shared.files import is_a_translation
from vagus.plugins.check.shared.selectors import selectors_at

#: Of many changed lines, or many places that name something, so many are followed.
MOST_STARTS = 12

#: What an address costs: by the method that it is sent with, and if it is the whole path of another route.
_UNKNOWN_METHOD, _OTHER_METHOD, _ANOTHERS = 2, 20, 10
_KEY = re.compile(r"""(\s*)["']?([^"':\n]+)["']?\s*:""")


def at_lines(source: Source, lines: Sequence[int]) -> Iterator[Step]:
    """One for each declaration that the lines are in. An import's line stands for the code that uses its names."""
    by_unit = {source.unit_at(line): line for line in reversed(lines)}
    for unit, line in list(by_unit.items())[::-1]:
        imported = [own for one in source.references if one.line == line for _, own in one.names]
        users = [user for name in imported for user in source.units_using(name)] if unit is source.whole else []
        yield from (Step(source, user) for user in users)
        if not users:
            yield _at(source, line)


def at_uses(source: Source, lines: Sequence[int], words: Sequence[str], sources: Sources) -> Iterator[Step]:
    """The code that has a stylesheet's classes, a translation's keys, or the elements that `words` select."""
    written = source.text.split("\n")
    if source.path.endswith(STYLES):
        wanted = [name[1:] for line in lines for name in selectors_at(written, line)[:1]]
    elif source.path.endswith(".po"):
        wanted = [_message_at(written, line) for line in lines[:MOST_STARTS]]
    elif source.path.endswith((".json", ".yml", ".yaml")) or is_a_translation(source.path):
        keys = [_key_at(written, line) for line in lines[:MOST_STARTS]]
        # Nothing uses a key that has just been renamed, but the code that has the old one uses its neighbours.
        wanted = [key if any(sources.holding(key)) else key.rpartition(".")[0] for key in keys]
    else:
        wanted = re.findall(r"""customElements\.define\(\s*["']([\w-]+)""", source.text)
        wanted += [selector[1] for word in words if (selector := re.match(r"[#.\[]([\w-]{3,})", word))]
    for name in list(dict.fromkeys(filter(None, wanted)))[:MOST_STARTS]:
        whole = re.compile(rf"""["'`\s.#<]{re.escape(name)}(?![\w-])""")
        users = (user for user in sources.holding(name) if user is not source and not user.path.endswith(STYLES))
        found = [(user, use) for user in users if (use := whole.search(user.text))]
        for user, use in found[:MOST_STARTS]:
            line = user.text.count("\n", 0, use.end()) + 1
            yield Step(user, user.unit_at(line), len(found), Step(source, source.whole), line)


def at_requests(endpoint: Endpoint, server: Endpoints, sources: Sources, cost: int) -> list[Step]:
    segments, names = endpoint.path.strip("/").split("/"), server.names_of(endpoint)
    literals = [one for one in segments if "{" not in one]
    found = []
    for source in dict.fromkeys(
        one for needle in filter(None, [*names, *literals[-1:]]) for one in sources.holding(needle)
    ):
        for address in source.addresses:
            looseness = distance(address, segments) if address.segments else _by_name(address, endpoint, names)
            if looseness is not None:
                is_anothers = len(address.segments) < len(segments) and address.segments in server.shapes
                price = looseness + _for_the_method(address, endpoint) + (_ANOTHERS if is_anothers else 0)
                found.append((price, source, address))
    found.sort(key=lambda one: one[0])
    best = [one for one in found if one[0] < found[0][0] + _ANOTHERS][:MOST_STARTS]
    return [_at(source, address.line, cost + price, address.written) for price, source, address in best]


def _at(source: Source, line: int, cost: int = 0, name: str = "") -> Step:
    unit, function = source.unit_at(line), function_at(source, line)
    is_a_member = function and re.match(r"[^(]*(?:\bclass\b|=\s*\{|default \{|Store\(|create\w*[(<])", unit.text)
    return Step(source, unit, cost, None, line, name, function if is_a_member and function not in unit.names else "")


def _by_name(address: Address, endpoint: Endpoint, names: Collection[str]) -> int | None:
    """Two blueprints or apps may each have a route by one name. Its namespace is most often in its path or file."""
    *namespaces, name = re.split(r"[:.]", address.written)
    if address.written.rpartition(":")[2] in names and "." in address.written:
        return 0
    if name not in names:
        return None
    return 0 if all(one in endpoint.file or one in endpoint.path for one in namespaces) else 8


def _for_the_method(address: Address, endpoint: Endpoint) -> int:
    if not address.method:
        return _UNKNOWN_METHOD
    return 0 if address.method == endpoint.method else _OTHER_METHOD


def _key_at(lines: Sequence[str], line: int) -> str:
    """Such as ``notes.title``, going by the indents."""
    keys: list[str] = []
    depth = None
    for found in filter(None, map(_KEY.match, reversed(lines[:line]))):
        if depth is None or len(found[1]) < depth:
            keys.append(found[2].strip())
            depth = len(found[1])
    return ".".join(reversed(keys))


def _message_at(lines: Sequence[str], line: int) -> str:
    """The text in the source that a line of a gettext catalogue translates."""
    ids = (re.match(r'msgid "(.*)"', one) for one in reversed(lines[:line]))
    return next((found[1] for found in ids if found), "")
