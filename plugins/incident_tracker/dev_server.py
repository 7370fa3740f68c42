"""Fetches scripts and maps from the app's own server. A page chose the URL, so nothing else is ever contacted."""

import http.client
import time
from collections.abc import Callable
from urllib.parse import quote, urlsplit

from vagus import Value

#: For one download. A dev server that is compiling may take a moment; one that hangs must not hold up the rest.
TIME_LIMIT_SECONDS = 3.0
MAX_BYTES = 64 * 1024 * 1024
_CHUNK = 1024 * 1024


class Download(Value):
    """A reply's body, and the map that its headers name."""

    body: bytes
    map_url: str | None = None


def origin_of(url: str) -> str:
    """``scheme://host:port`` of an HTTP URL; empty for anything else."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return f"{parts.scheme}://{parts.netloc}" if parts.scheme in ("http", "https") and "@" not in parts.netloc else ""


def download(url: str, allows: Callable[[str], bool], *, accept: str = "*/*") -> Download | None:
    """GET ``url`` if its origin is allowed, with no proxy and no redirect. None unless the reply is a whole 200."""
    origin = origin_of(url)
    if not origin or not allows(origin):
        return None
    deadline = time.monotonic() + TIME_LIMIT_SECONDS
    parts = urlsplit(url)
    target = quote(f"{parts.path or '/'}{'?' if parts.query else ''}{parts.query}", safe="%/?&=:@+,;$!*'()[]~")
    try:
        connection = _connect(parts.scheme, parts.hostname or "", parts.port)
        try:
            connection.request("GET", target, headers={"Host": parts.netloc, "Accept": accept})
            with connection.getresponse() as reply:
                body = bytearray()
                while reply.status == 200 and len(body) <= MAX_BYTES and time.monotonic() < deadline:
                    if not (chunk := reply.read1(_CHUNK)):
                        return Download(bytes(body), reply.getheader("SourceMap") or reply.getheader("X-SourceMap"))
                    body += chunk
        finally:
            connection.close()
    except (OSError, ValueError, http.client.HTTPException):
        pass  # the incident is still worth having, without its line
    return None


def _connect(scheme: str, host: str, port: int | None) -> http.client.HTTPConnection:
    # Browsers take *.localhost for this machine without asking DNS, which might say otherwise.
    host = "localhost" if host.endswith(".localhost") else host
    if scheme == "http":
        return http.client.HTTPConnection(host, port or 80, timeout=TIME_LIMIT_SECONDS)
    import ssl

    context = ssl.create_default_context()
    if host in ("localhost", "127.0.0.1", "::1"):  # dev servers sign their own certificates
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return http.client.HTTPSConnection(host, port or 443, timeout=TIME_LIMIT_SECONDS, context=context)
