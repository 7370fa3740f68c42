"""Searches for this tree's servers, and waits for those that are on their way."""

import functools
import re
from pathlib import Path

import trio
from cachetools import TTLCache

from vagus import Actor
from vagus.bus.topics.probes import CheckOptions
from vagus.bus.topics.routes import ReadRoutes, RouteMap
from vagus.bus.topics.servers import FindServers
from vagus.plugins.check.app_servers.finding import Finder, Found
from vagus.plugins.check.app_servers.servers import OwnPort, Servers
from vagus.plugins.check.app_servers.serving import STARTING_SECONDS, is_starting_again
from vagus.plugins.check.app_servers.starting.starter import Starter
from vagus.plugins.check.shared.guard.permits import informed
from vagus.plugins.check.shared.guard.settings import Settings
from vagus.plugins.toolkit.repository.own_code import role_of
from vagus.plugins.toolkit.source.files import read_source
from vagus.plugins.toolkit.web.listeners import Listener

POLL_SECONDS = 0.2
#: A server that was there before a change may take this long to start its next process.
RESTART_SECONDS = 6.0
#: The source is read again for a first page after this long.
SOURCE_SECONDS = 60.0

_WEB_PACKAGES = ("vite", "next", "nuxt", "astro", "webpack-dev-server", "react-scripts", "@angular/core", "express")
#: A library has those for its tests or its build.
_PUBLISHED = re.compile(r'"(?:exports|peerDependencies)"\s*:')


class Access:
    def __init__(self, owner: Actor, settings: Settings) -> None:
        self._owner, self._settings = owner, settings
        self.servers = Servers(owner.project.root, settings.guard)
        self.starter = Starter(owner, settings, self.servers)
        self._finder = Finder(self.servers, self._page_in_source)
        self._source_pages: TTLCache[str, str] = TTLCache(16, SOURCE_SECONDS)
        self._chosen = CheckOptions()
        self._searching = trio.Lock()
        self._catching_up = trio.Lock()
        self._searches = 0
        self._last_query: FindServers | None = None
        #: What the last search gave.
        self.found: list[Found] = []
        #: Those that it gave up. One whose `vagus run` goes on may come back after the next change.
        self._gone: list[OwnPort] = []

    async def find(self, query: FindServers) -> list[Found]:
        """Those who ask the same during a search get its result."""
        searches = self._searches
        async with self._searching:
            if (searches, query) != (self._searches - 1, self._last_query):
                self.found = await self._search(query)
                self._searches, self._last_query = self._searches + 1, query
            return self.found

    async def await_search(self) -> None:
        """While one waits for a server to come back, no listener is known, as if nothing ran the server's code."""
        async with self._searching:
            pass

    async def catch_up(self) -> None:
        """Starts vagus's own servers anew if the app would fail on them through no fault of its own."""
        async with self._catching_up:
            if self.starter.has_missed_an_install() or await self.starter.is_wiring_outdated():
                async with self._searching:
                    await self.starter.stop_all()
                    self.found = []
                    self.found = await self._search(FindServers(self._chosen, start=True))

    async def stop_all(self) -> None:
        async with self._searching:
            await self.starter.stop_all()
            self.found = []

    async def restart(self, listener: Listener, changed_at: float) -> bool:
        """Returns once it answers again or has failed, or with False at once if vagus did not start it."""
        async with self._searching:
            if not await self.starter.restart(listener.port, changed_at):
                return False
            self.found = await self._search(FindServers(self._chosen, start=True))
            return True

    async def _search(self, query: FindServers) -> list[Found]:
        crashed = [one for one in self._gone if one.run and not one.run.by_vagus and one.run.id in self.servers.running]
        before = [*crashed, *(one.port for one in self.found if one.port)]
        gone: list[OwnPort] = []
        may_start = query.start and self._owner.project.daemon  # a server is ended by its daemon
        while True:
            # Asked before the look, or a server that opened its port in between would be given up.
            may_come = not gone or await self._may_come_back(gone, query.changed_at)
            found = await self._look(query.options)
            if await self.starter.take_stock(found):
                before = []
                continue
            numbers = {one.number for one in self.servers.own}
            gone = [one for one in before if one.number not in numbers and not _is_replaced(one, found, before)]
            is_loading = any(one.announced or not found for one in self._finder.loading if not one.has_crashed)
            is_coming = is_loading or bool(gone and may_come)
            if may_start and not is_coming:
                await self.starter.start(found, query.changed_at)
                is_coming = may_start = self.starter.awaits_a_rival
            if not (is_coming or (query.start and self.starter.is_starting())):
                self._gone = gone
                return found
            await trio.sleep(POLL_SECONDS)

    async def _may_come_back(self, gone: list[OwnPort], changed_at: float) -> bool:
        crashed_at = self.servers.crashed_at(gone)
        patience = STARTING_SECONDS if self.servers.is_reloading(gone) else RESTART_SECONDS
        if 0 <= self._owner.now() - changed_at < patience and crashed_at < changed_at:
            return True
        return await is_starting_again([one.listener for one in gone if one.listener], crashed_at)

    async def _look(self, options: CheckOptions) -> list[Found]:
        """A URL that somebody named stays the choice for as long as its server runs."""
        for choice in [options] if options.url else dict.fromkeys([self._chosen, CheckOptions()]):
            url, guard = choice.url or self._settings.url, self._settings.guard
            if url.startswith("/"):  # the search requests that page, which only the source can show to be harmless
                guard = informed(guard, await self._owner.ask(ReadRoutes()))
            find = functools.partial(self._finder.find, guard, url, is_typed=choice.by_person)
            if found := await trio.to_thread.run_sync(find, abandon_on_cancel=True):
                self._chosen = CheckOptions(choice.url, choice.by_person)
                return found
        return []

    def _page_in_source(self, folder: str) -> str:
        """Called in the search's thread."""
        if (path := self._source_pages.get(folder)) is None:
            source = trio.from_thread.run(self._owner.try_ask, ReadRoutes()) or RouteMap()
            pages = [one for one in source.endpoints if one.kind == "page" and one.method == "GET"]
            paths = [one.path for one in pages if one.folder == folder and not one.parameters and not one.in_page]
            path = self._source_pages[folder] = min(paths, key=len, default="")
        return path


def _is_replaced(old: OwnPort, found: list[Found], before: list[OwnPort]) -> bool:
    """Whether a server has come in its folder on a new port."""
    taken = {one.number for one in before}
    return any(one.port and one.port.folder == old.folder and one.port.number not in taken for one in found)


def looks_like_a_web_app(root: Path) -> bool:
    """Whether a missing server is worth a word. This blocks."""
    manifests = [read_source(file) or "" for name in ("package.json", "*/package.json") for file in root.glob(name)]
    packages = [text for text in manifests if not _PUBLISHED.search(text)]
    signs = ("index.html", "manage.py", "*/manage.py", "templates/*.html", "*/templates/*.html")
    found = (file.relative_to(root).as_posix() for pattern in signs for file in root.glob(pattern))
    has_pages = any(role_of(path) == "source" for path in found)
    return has_pages or any(f'"{package}":' in text for text in packages for package in _WEB_PACKAGES)
