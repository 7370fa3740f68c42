"""What a server's output may not say, and can be found out by looking at its ports or by a GET."""

import contextlib
import http.client
import re
from urllib.parse import quote, urlsplit

import psutil

PROBE_SECONDS = 3.0

#: SvelteKit breaks the page if one of these is requested as a module.
_SERVER_ONLY = re.compile(r"[.+/]server[./]")
_CHANGES_SOMETHING = re.compile(r"(?i)(?:log|sign).?(?:out|off)|delete|remove|destroy")
_HOSTS = {"0.0.0.0": "127.0.0.1", "127.0.0.1": "127.0.0.1", "::": "localhost", "::1": "localhost"}


def urls_of_descendants() -> list[str]:
    """The ports that the command listens on, where this machine can reach them."""
    found: dict[int, str] = {}
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            listening = (one.laddr for one in process.net_connections("tcp") if one.status == psutil.CONN_LISTEN)
            found |= {address.port: _HOSTS[address.ip] for address in listening if address.ip in _HOSTS}
    return [f"http://{host}:{port}" for port, host in sorted(found.items())]


def vite_compiles(url: str, file: str) -> bool:
    """Whether Vite serves a file as a module."""
    if not file or _SERVER_ONLY.search(file):
        return False
    path = f"/@fs{file}" if file.startswith("/") else f"/{file}"
    return "javascript" in (_content_type(url, urlsplit(url).path + quote(path, safe="/+@")) or "")


def page_loads(url: str, route: str) -> bool:
    """Whether a request that only reads now succeeds. A redirect, as to a login page, proves nothing."""
    method, _, path = route.partition(" ")
    return method == "GET" and not _CHANGES_SOMETHING.search(path) and _content_type(url, path) is not None


def _content_type(url: str, path: str) -> str | None:
    """None unless a GET is answered with 200."""
    address = urlsplit(url)
    if address.scheme != "http":
        return None
    with contextlib.closing(http.client.HTTPConnection(address.netloc, timeout=PROBE_SECONDS)) as connection:
        try:
            connection.request("GET", path)
            response = connection.getresponse()
        except (OSError, ValueError, http.client.HTTPException):
            return None
        return response.getheader("content-type", "") if response.status == 200 else None
