"""The pages that an app's source declares: which of them a place is, and a place for each. No I/O."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from urllib.parse import urlencode

from vagus.bus.topics.routes import Endpoint
from vagus.plugins.check.shared.guard.urls import parameters_of
from vagus.plugins.check.shared.route_paths import VARIABLE, is_one_page, path_of, regex_of

#: With other values for these, a page runs the same code.
_SAME_PAGE = re.compile(
    r"p|page\w*|per[-_]?page|limit|offset|skip|cursor|sort\w*|order(?:ing|[-_]?by)?|o|dir(?:ection)?"
    r"|next|redirect\w*|return\w*|ref|utm_\w+|_",
    re.IGNORECASE,
)
#: Each value of these shows another part of the page.
_PART_OF_A_PAGE = re.compile(r"tab|view|section|step|mode", re.IGNORECASE)
_FOR_STRANGERS = re.compile(
    r"/(?:(?:log|sign)[-_]?(?:in|up)|register|(?:forgot|recover|reset)[-_]?password|password[-_]reset)/?$",
    re.IGNORECASE,
)


class Pages:
    def __init__(self, endpoints: Sequence[Endpoint] = (), folder: str = "") -> None:
        """`folder` is where the server works."""
        self.all, self._folder = endpoints, folder
        self.declared = {one.path: one for one in endpoints if self.is_a_page(one)}
        self._fixed = {path_of(path): path for path in self.declared if not VARIABLE.search(path)}
        self._variable: dict[int, list[Endpoint]] = defaultdict(list)
        for endpoint in sorted(self.declared.values(), key=lambda one: len(one.parameters)):
            if endpoint.parameters and is_one_page(endpoint):
                self._variable[path_of(endpoint.path).count("/")].append(endpoint)
        self._all_fixed = {path_of(one.path) for one in endpoints if not one.parameters}
        self._routes: dict[str, str] = {}

    def is_a_page(self, endpoint: Endpoint) -> bool:
        """Whether it may be one, of this server's."""
        folders = sorted((f"{endpoint.folder}/".lstrip("/"), f"{self._folder}/".lstrip("/")))
        return endpoint.method == "GET" and endpoint.kind != "data" and folders[1].startswith(folders[0])

    def may_name_a_record(self, place: str) -> bool:
        """Not /books/new, nor /api/users/me."""
        return path_of(place) not in self._all_fixed

    def route_of(self, place: str) -> str:
        """As `Endpoint.path`. Empty if none is known."""
        if place not in self._routes:
            path = path_of(place)
            fitting = (
                one.path for one in self._variable[path.count("/")] if re.fullmatch(regex_of(one, one.path), path)
            )
            self._routes[place] = self._fixed.get(path) or next(fitting, "")
        return self._routes[place]

    def key_of(self, place: str) -> str:
        """The same for the places that one journey stands for."""
        query = [
            (name, value) for name, value in parameters_of(place.replace("#", "")) if not _SAME_PAGE.fullmatch(name)
        ]
        route = self.route_of(place)
        if route:
            query = [(name, value if _PART_OF_A_PAGE.fullmatch(name) else "") for name, value in query]
        return f"{route or path_of(place)}?{urlencode(sorted(set(query)))}"


def place_for(endpoint: Endpoint, seen: Iterable[str]) -> str | None:
    """Its path, with values from the first of the `seen` paths that starts as it does. None if there is none."""
    variables = list(VARIABLE.finditer(endpoint.path))
    if not variables:
        return endpoint.path
    if not is_one_page(endpoint):
        return None
    start, rest = endpoint.path[: variables[-1].end()], endpoint.path[variables[-1].end() :]
    # A router in the page often has the same paths as its API, below a prefix.
    prefix = r"(?:/#|/api(?:/v\d+)?)?" if endpoint.in_page else ""
    fragment = "/#" if start.startswith("/#/") else ""
    pattern = re.compile(f"{prefix}({regex_of(endpoint, start.removeprefix(fragment))})(?:/|$)")
    found = [match[1] for path in seen if (match := pattern.match(path_of(path)))]
    # A page such as /books/new may be unknown to the source.
    found.sort(key=lambda one: not any(map(str.isdigit, one)))
    return fragment + found[0] + rest if found else None


def is_for_strangers(endpoint: Endpoint) -> bool:
    """By its name, it is for signing in or up. Most apps send a signed-in visitor away from such a page."""
    return _FOR_STRANGERS.search(endpoint.path) is not None
