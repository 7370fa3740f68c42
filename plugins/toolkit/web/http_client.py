"""Sending one HTTP request, with a limit on its time and on the size of the reply. It blocks, so use a thread."""

import ipaddress
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import vagus
from vagus.plugins.toolkit.web.origins import is_loopback_host

if TYPE_CHECKING:
    import httpx2


class NoReply(Exception):
    """The request could not be made, or the reply broke off. The message says why."""


class NotConnected(NoReply):
    """Nothing was sent, so another address may be tried."""


@dataclass(frozen=True)
class HttpReply:
    status: int
    reason: str
    #: By their names in lower case.
    headers: Mapping[str, str]
    body: bytes
    #: False if the body was too long or too slow, and this is only its start.
    is_whole: bool

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300


def send(
    method: str,
    url: str,
    *,
    seconds: float,
    max_bytes: int,
    headers: Mapping[str, str] | Sequence[tuple[bytes, bytes]] = (),
    body: bytes | None = None,
    address: str | None = None,
    target: bytes | None = None,
    use_proxy: bool = False,
    follow_redirects: bool = False,
    verify: bool = True,
) -> HttpReply:
    """Raises `NoReply`. Credentials in the URL are sent as Basic authentication.

    `address` is connected to in place of the URL's host, and `target` is sent as it is in place of its path and query.
    With `use_proxy`, the environment's proxy is used for any host but this machine.
    """
    import httpx2  # slow to import, and most processes never send a request

    deadline = time.monotonic() + seconds
    try:
        given = httpx2.URL(url)
        credentials = (given.username, given.password) if given.userinfo else None
        place = given.copy_with(userinfo=b"", host=address or given.host)  # httpx2 logs the URL
        extensions = {"target": target} if target else {}
        request = httpx2.Request(method, place, headers=headers, content=body, extensions=extensions)
        request.headers.setdefault("User-Agent", f"vagus/{vagus.__version__}")
        may_use_tls = place.scheme == "https" or follow_redirects
        # A client that ignores the environment's proxies would ignore its SSL_CERT_FILE too.
        certificates = httpx2.create_ssl_context(verify=verify and may_use_tls)
        proxy = _proxy_for(place) if use_proxy else None
        with httpx2.Client(verify=certificates, proxy=proxy, trust_env=False, timeout=seconds) as client:
            response = client.send(request, stream=True, auth=credentials, follow_redirects=follow_redirects)
            return _read(response, max_bytes, deadline)
    except httpx2.ConnectError as error:
        raise NotConnected(str(error)) from error
    except httpx2.LocalProtocolError:
        raise NoReply("a header of the request is not valid") from None  # httpx2 quotes it, and it may hold a key
    # ImportError: a SOCKS proxy needs a package that may not be installed.
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, ImportError) as error:
        raise NoReply(str(error) or type(error).__name__) from error


def _read(response: "httpx2.Response", max_bytes: int, deadline: float) -> HttpReply:
    body, is_whole = bytearray(), True
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > max_bytes or time.monotonic() > deadline:
            is_whole = False
            break
    del body[max_bytes:]
    return HttpReply(response.status_code, response.reason_phrase, dict(response.headers), bytes(body), is_whole)


def _proxy_for(url: "httpx2.URL") -> str | None:
    """Left to itself, httpx2 sends loopback through the proxy too, and fails if an unused ALL_PROXY is SOCKS."""
    from urllib.request import getproxies, proxy_bypass

    proxy = getproxies().get(url.scheme)
    if not proxy or _is_this_machine(url.host) or proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _is_this_machine(host: str) -> bool:
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        return is_loopback_host(host)
    return number.is_loopback or number.is_unspecified
