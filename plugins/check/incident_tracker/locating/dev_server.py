"""Fetches scripts and maps from the app's own server. A page chose the URL, so the guard judges each one."""

from msgspec.structs import replace

from vagus import Project, Refused, Value
from vagus.plugins.check.shared.guard import client, urls
from vagus.plugins.check.shared.guard.ownership import Ownership
from vagus.plugins.check.shared.guard.rules import Request
from vagus.plugins.check.shared.guard.settings import TABLE, Settings
from vagus.plugins.check.shared.guard.source import AppSource
from vagus.plugins.toolkit.repository.project_files import list_files
from vagus.plugins.toolkit.web.origins import is_allowed_origin

#: For one download. A dev server that is compiling may take a moment; one that hangs must not hold up the rest.
TIME_LIMIT_SECONDS = 3.0


class Download(Value):
    """A reply's body, and the map that its headers name."""

    body: bytes
    map_url: str | None = None


def origin_of(url: str) -> str:
    """``scheme://host:port`` of an HTTP URL; empty for anything else."""
    origin = urls.origin_of(url)
    return origin if origin.startswith("http") and "@" not in origin else ""


class Downloads:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._guard = project.settings_of(TABLE, Settings).guard
        self._ownership = Ownership(project.root, self._guard)
        self._source = AppSource(project.root)

    def allows(self, origin: str) -> bool:
        """Whether an origin's pages may post here. It does not block."""
        is_ours = self._project.port is not None and origin.endswith(f":{self._project.port}")
        return not is_ours and is_allowed_origin(origin, self._project.settings.allowed_origins)

    def get(self, url: str, *, is_page: bool = False) -> Download | None:
        """None unless the reply is a whole 200. The incident is still worth having, without its line."""
        origin = origin_of(url)
        if not origin or not self.allows(origin):
            return None
        if urls.host_of(url) in urls.LOOPBACK_HOSTS and self._ownership.objection_to(url):
            return None
        guard = replace(self._guard, readable=frozenset([urls.endpoint_of(url)]))
        try:
            # A script may stand in a page, and a person may have loaded one that acts.
            guard = self._source.inform(guard, list_files(self._project.root)) if is_page else guard
        except Refused:
            return None
        request = Request(url, kind="page" if is_page else "file", cause="replay")
        reply = client.get(guard, request, TIME_LIMIT_SECONDS)
        if reply is None or reply.status != 200 or reply.body is None:
            return None
        return Download(reply.body, reply.headers.get("sourcemap") or reply.headers.get("x-sourcemap"))
