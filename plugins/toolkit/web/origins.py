"""Which hosts and origins count as this machine."""

import functools
import re
from collections.abc import Iterable

_LOOPBACK = r"(?:(?:[a-z0-9_-]{1,63}\.){0,20}localhost\.?|127\.0\.0\.1|\[::1\])(?::\d{1,5})?"
_HOST = re.compile(_LOOPBACK)
_ORIGIN = re.compile(f"https?://{_LOOPBACK}")


def is_loopback_host(host: str) -> bool:
    """Whether a ``Host`` header names this machine. Any other name may be a site that re-pointed its DNS at us."""
    return _HOST.fullmatch(host.lower()) is not None


def is_allowed_origin(origin: str, listed: Iterable[str] = ()) -> bool:
    return _ORIGIN.fullmatch(origin.lower()) is not None or _plain(origin) in map(_plain, listed)


@functools.lru_cache(maxsize=64)
def _plain(origin: str) -> str:
    origin = origin.strip().lower().rstrip("/")
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")
