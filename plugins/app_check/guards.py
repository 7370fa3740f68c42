"""What the check may ask for and press. No I/O."""

import re
from fnmatch import fnmatchcase
from typing import Literal
from urllib.parse import SplitResult, unquote, urlsplit

from vagus import Value
from vagus.plugins.toolkit.web.origins import is_loopback_host

#: Why something was left alone: it writes, is on another host, signs out or deletes, or matches `skip`.
Guard = Literal["writes", "hosts", "harmful", "skip"]

READING_METHODS = ("GET", "HEAD", "OPTIONS")

_HARMFUL = re.compile(
    r"(?<![a-z])(?:(?:log|sign)[ _-]?(?:me )?(?:out|off)|delete|del|remove|destroy|erase|trash|purge|wipe|drop all"
    r"|deactivate|revoke|unsubscribe|(?:close|cancel) (?:my |your )?account|reset (?:all|data|database|everything)"
    r"|abmelden|löschen|entfernen|déconnexion|déconnecter|supprimer|cerrar sesión|eliminar|borrar|excluir)(?![a-z])"
    r"|删除|刪除|移除|清空|退出|注销|登出|削除|ログアウト|삭제|로그아웃|удалить|выйти|🗑"
)
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


class Guards(Value):
    """The user's settings that widen or narrow the check."""

    hosts: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()

    def allows_host(self, url: str) -> bool:
        parts = urlsplit(url)
        return is_loopback_host(parts.netloc.rpartition("@")[2]) or self.names_host(parts)

    def names_host(self, parts: SplitResult) -> bool:
        names = (parts.hostname or "", parts.netloc.lower())
        return any(fnmatchcase(name, host) for host in self.host_patterns() for name in names)

    def host_patterns(self) -> list[str]:
        """People also write a whole URL where a host is asked for."""
        return [host.strip().lower().split("://")[-1].partition("/")[0] for host in self.hosts]

    def against_request(self, method: str, url: str, *, writes: bool) -> Guard | None:
        if not self.allows_host(url):
            return "hosts"
        return self.against_link(url) or (None if writes or method in READING_METHODS else "writes")

    def against_link(self, url: str) -> Guard | None:
        place = unquote(place_of(url))
        return self.against_words(place, place.removeprefix("/#"), url.partition("://")[0] + "://" + _host(url) + place)

    def against_words(self, *texts: str) -> Guard | None:
        """For a control's label, selector and the like. A pattern without wildcards matches any part of a text."""
        patterns = [pattern.strip().lower() for pattern in self.skip if pattern.strip()]
        lowered = [text.lower() for text in texts]
        if any(_matches(pattern, text) for pattern in patterns for text in lowered):
            return "skip"
        spaced = [*lowered, *(_CAMEL_HUMP.sub(" ", text).lower() for text in texts)]
        return "harmful" if any(map(_HARMFUL.search, spaced)) else None


def place_of(url: str) -> str:
    """A URL without its origin, so that it holds on whichever port the app is served tomorrow."""
    parts = urlsplit(url)
    is_route = parts.fragment.startswith(("/", "!")) and parts.fragment != "/"
    return (parts.path or "/") + (f"?{parts.query}" if parts.query else "") + (f"#{parts.fragment}" if is_route else "")


def origin_of(url: str) -> str:
    return f"{urlsplit(url).scheme}://{_host(url)}"


def _host(url: str) -> str:
    return urlsplit(url).netloc


def _matches(pattern: str, text: str) -> bool:
    return fnmatchcase(text, pattern) or pattern in text
