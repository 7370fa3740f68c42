"""Gathers the operations of the tree's servers, from the source and from each app's description."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import trio

from vagus.bus.topics.routes import Endpoint, RouteMap
from vagus.bus.topics.servers import AppServer
from vagus.plugins.check.request_probe import descriptions
from vagus.plugins.check.request_probe.catalog import Catalog, server_for
from vagus.plugins.check.request_probe.descriptions import ServedDescription
from vagus.plugins.check.request_probe.operations import METHODS, Operation
from vagus.plugins.check.request_probe.sending import Sender, Unavailable
from vagus.plugins.check.shared.guard.client import Unanswered

#: A library's samples are no app that somebody has forgotten to start.
_SAMPLE = re.compile(r"(?:^|/)_?(?:examples?|samples?|demos?|docs?(?:_src)?|benchmarks?|fixtures|scripts|tools)/")


def endpoints_in(source: RouteMap, *, with_pages: bool) -> list[Endpoint]:
    served = [one for one in source.endpoints if not one.in_page and one.method in METHODS]
    return [one for one in served if with_pages or one.kind != "page"]


def has_an_api(source: RouteMap) -> bool:
    return any(not _SAMPLE.search(one.file) for one in endpoints_in(source, with_pages=False))


def may_have_an_api(source: RouteMap) -> bool:
    """The guard knows routes in more languages than their whole paths are known in. A description would give those."""
    if endpoints_in(source, with_pages=True):
        return True
    return bool(source.routes and not source.endpoints) or bool(descriptions.files_among(source.files))


class Survey:
    """A stop often comes after a change that has left every route as it was, so each finding is kept while it holds."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.catalog = Catalog({}, {})
        self._source = RouteMap()
        self._declared: dict[AppServer, list[Endpoint]] = {}
        self._served: dict[AppServer, ServedDescription] = {}
        self._described: dict[AppServer, Sequence[Operation]] = {}
        #: The servers whose description has been read since their code last changed.
        self._current: set[AppServer] = set()
        self._basis: object = None

    def note_change(self, path: str) -> None:
        self._current -= {server_for(path, list(self._served))}

    async def update(
        self, source: RouteMap, senders: Mapping[AppServer, Sender], *, has_a_browser: bool, may_ask: bool
    ) -> None:
        """Unless `may_ask`, each server's description stays as it was."""
        servers = list(senders)
        self._served = {server: self._served.get(server) or ServedDescription() for server in servers}
        self._current &= set(servers)
        described, basis = dict(self._described), (source.endpoints, servers, has_a_browser)
        self._source = source
        if basis != self._basis:
            self._declared = {server: self._endpoints_of(server, has_a_browser=has_a_browser) for server in servers}
        for server in [one for one in servers if may_ask and one not in self._current]:
            self._described[server] = await self._description_of(senders[server])
        if basis != self._basis or described != self._described:
            self.catalog = await trio.to_thread.run_sync(Catalog, self._declared, self._described)
            self._basis = basis

    def _endpoints_of(self, server: AppServer, *, has_a_browser: bool) -> list[Endpoint]:
        endpoints = endpoints_in(self._source, with_pages=not (has_a_browser and server.has_pages))
        own = {file for file in {one.file for one in endpoints} if server_for(file, list(self._served)) == server}
        return [one for one in endpoints if one.file in own]

    async def _description_of(self, sender: Sender) -> Sequence[Operation]:
        server, served, servers = sender.server, self._served[sender.server], list(self._served)
        if server.has_pages and not self._declared[server]:  # a front end, which may well name its API's description
            return ()
        files = [path for path in descriptions.telling_files(self._source.files) if server_for(path, servers) == server]
        signs = await trio.to_thread.run_sync(descriptions.signs_in, self._root, files, self._declared[server])
        with contextlib.suppress(Unavailable, Unanswered):
            if signs.is_likely:
                await served.refresh(sender.fetch_file, signs)
            self._current.add(server)
        if served.operations is not None:
            return served.operations
        return await trio.to_thread.run_sync(descriptions.read_files, self._root, descriptions.files_among(files))
