"""The one way in which vagus itself, and not its browser, sends the app a request. It blocks."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from vagus.plugins.check.shared.guard import urls
from vagus.plugins.check.shared.guard.rules import Guard, Request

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
    import httpx2  # `vagus run` starts without it

    if guard.against(request):
        return None
    parts, host = urlsplit(request.url), urls.host_of(request.url)
    headers = {"Host": parts.netloc, "Accept": "text/html,*/*" if request.kind == "page" else "*/*"}
    # Dev servers sign their own certificates.
    verify = parts.scheme == "https" and host not in urls.LOOPBACK_HOSTS
    deadline = time.monotonic() + seconds
    with httpx2.Client(verify=verify, trust_env=False, timeout=seconds) as client:
        for address in urls.addresses_of(host):
            try:
                url = httpx2.URL(request.url).copy_with(host=address)
                with client.stream("GET", url, headers=headers) as reply:
                    body = bytearray()
                    for chunk in reply.iter_bytes():
                        body += chunk
                        if len(body) > MAX_BYTES or time.monotonic() > deadline:
                            return Reply(reply.status_code, dict(reply.headers), None)
                    return Reply(reply.status_code, dict(reply.headers), bytes(body))
            except httpx2.ConnectError:
                continue
            except (httpx2.HTTPError, httpx2.InvalidURL):
                break
    return None
