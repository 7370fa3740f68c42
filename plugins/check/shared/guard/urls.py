"""The parts of a URL that the guard judges by. A page can hold any text as a URL, so nothing here raises. No I/O."""

import re
from urllib.parse import SplitResult, parse_qsl, unquote, urljoin, urlsplit

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")

_DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}
#: Python and a browser disagree on where the host ends if one of these stands near it, as in ``a.com\@localhost``.
_AMBIGUOUS = re.compile(r"[\\\s\x00-\x1f]")
_IDENTIFIER = re.compile(r"[^/?&=#]*\d[^/?&=#]*")
_API_VERSION = re.compile(r"v\d+")
_LAST_PART = re.compile(r"(?<=[^/#]/)[^/?]+/?$|(?<==)[^&]*")
#: Parameters that choose which part of a list or page is shown.
_VIEW_PARAMETER = re.compile(
    r"(?:p|page|pages?[-_]?(?:size|number)|per[-_]?page|limit|offset|skip|cursor|before|after|from|to|sort\w*"
    r"|order(?:ing|[-_]?by)?|dir(?:ection)?|q|s|query|search\w*|keywords?|term|filter\w*|tags?|category|author"
    r"|tab|view|next|redirect\w*|return\w*|_|_rsc|x-sveltekit-\w+|utm_\w+)(?:\[.*\])?",
    re.IGNORECASE,
)


def is_valid(url: str) -> bool:
    """Whether Python can take it apart. It cannot take ``https://[your-domain]/`` or ``http://host:port/``."""
    try:
        _ = urlsplit(url).port
        url.encode()
    except ValueError:
        return False
    return True


def split(url: str) -> SplitResult:
    """All the parts of an invalid URL are empty."""
    return urlsplit(url if is_valid(url) else "")


def join(base: str, reference: str) -> str:
    """Empty if there is no valid URL to be made of them."""
    joined = urljoin(base, reference) if is_valid(base) and is_valid(reference) else ""
    return joined if is_valid(joined) else ""


def endpoint_of(url: str) -> str:
    """``host:port``, with one name for all that end in localhost. Empty for a URL that could be read in two ways."""
    parts = split(url)
    host, port = parts.hostname or "", parts.port or _DEFAULT_PORTS.get(parts.scheme)
    if not host or not port or _AMBIGUOUS.search(url.partition("://")[2].partition("/")[0]):
        return ""
    if host.rstrip(".").rpartition(".")[2] == "localhost":
        return f"localhost:{port}"
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def port_of(url: str) -> int:
    return int(endpoint_of(url).rpartition(":")[2] or 0)


def host_of(url: str) -> str:
    return endpoint_of(url).rpartition(":")[0]


def addresses_of(host: str) -> tuple[str, ...]:
    """Where a browser looks for a host. It tries both loopback addresses, whatever the hosts file says."""
    return ("127.0.0.1", "::1") if host == "localhost" else (host.strip("[]"),)


def origin_of(url: str) -> str:
    """Empty for what is no URL of a server."""
    return f"{split(url).scheme}://{split(url).netloc}" if endpoint_of(url) else ""


def place_of(url: str) -> str:
    """A URL without its origin, so that it holds on whichever port the app is served tomorrow."""
    parts = split(url)
    is_route = parts.fragment.startswith(("/", "!")) and parts.fragment != "/"
    return (parts.path or "/") + (f"?{parts.query}" if parts.query else "") + (f"#{parts.fragment}" if is_route else "")


def target_of(url: str) -> str:
    """What the server is asked for: the path and the query."""
    return place_of(url).partition("#")[0]


def shape_of(place: str) -> str:
    """The same for ``/books/1`` and ``/books/2``."""
    return _IDENTIFIER.sub("*", place)


def family_of(place: str) -> str:
    """The same for the pages that one route may serve, such as ``/tags/red`` and ``/tags/blue``."""
    return _LAST_PART.sub("*", shape_of(place))


def segments_of(url: str) -> list[str]:
    return [unquote(part) for part in split(url).path.split("/") if part]


def parameters_of(url: str) -> list[tuple[str, str]]:
    return parse_qsl(split(url).query, keep_blank_values=True)


def arguments_of(url: str) -> list[tuple[str, str]]:
    """The query's parameters, less those that only choose a view."""
    return [(name, value) for name, value in parameters_of(url) if not is_view_parameter(name)]


def is_view_parameter(name: str) -> bool:
    return _VIEW_PARAMETER.fullmatch(name) is not None


def is_identifier(part: str) -> bool:
    return any(map(str.isdigit, part)) and not _API_VERSION.fullmatch(part)


def names_a_record(url: str) -> bool:
    return any(map(is_identifier, [*segments_of(url), *(value for _, value in arguments_of(url))]))
