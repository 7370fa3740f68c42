"""Whether an address fits a route of the source. No I/O."""

import re

from vagus.bus.topics.routes import Endpoint

VARIABLE = re.compile(r"\{[^{}/]*\}")


def path_of(place: str) -> str:
    """With the fragment of a router, and without any query or last slash."""
    return re.sub(r"\?[^#]*", "", place).rstrip("/") or "/"


def regex_of(endpoint: Endpoint, path: str) -> str:
    """For the endpoint's `path`, or a part of it."""
    given = {f"{{{one.name}}}": one.regex for one in endpoint.parameters}
    parts = re.split(f"({VARIABLE.pattern})", path_of(path))
    return "".join(
        f"(?:{given.get(part, '[^/]+')})" if number % 2 else re.escape(part) for number, part in enumerate(parts)
    )


def is_one_page(endpoint: Endpoint) -> bool:
    """Not a route that takes whatever is left, and hands it to another router."""
    takes_a_rest = any(re.fullmatch(one.regex, "a/b") for one in endpoint.parameters)
    has_a_name = bool(VARIABLE.sub("", endpoint.path).strip("/#"))
    return not takes_a_rest and (has_a_name or not endpoint.parameters)
