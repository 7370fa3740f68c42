"""The one way in which vagus itself, and not its browser, sends the app a request. It blocks."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from vagus.plugins.check.shared.guard import urls
from vagus.plugins.check.shared.guard.rules import Guard, Request
from vagus.plugins.toolkit.web import http_client

MAX_BYTES = 64 * 1024 * 1024


@dataclass(frozen=True)
class Reply:
    status: int
    #: By their names in lower case.
    headers: Mapping[str, str]
    #: None if it was too long or too slow.
    body: bytes | None


def get(guard: Guard, request: Request, seconds: float) -> Reply | None:
    """GET with no proxy and no redirect. None if the guard forbids it, or there is no answer."""
    if guard.against(request):
        return None
    parts, host = urlsplit(request.url), urls.host_of(request.url)
    headers = {"Host": parts.netloc, "Accept": "text/html,*/*" if request.kind == "page" else "*/*"}
    verify = host not in urls.LOOPBACK_HOSTS  # dev servers sign their own certificates
    for address in urls.addresses_of(host):
        try:
            reply = http_client.send(
                "GET",
                request.url,
                seconds=seconds,
                max_bytes=MAX_BYTES,
                headers=headers,
                address=address,
                verify=verify,
            )
        except http_client.NotConnected:
            continue
        except http_client.NoReply:
            return None
        return Reply(reply.status, reply.headers, reply.body if reply.is_whole else None)
    return None
