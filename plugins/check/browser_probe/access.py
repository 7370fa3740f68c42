"""What a visit needs before it can start: a server of this tree, a browser, and the guard's leave."""

import functools
from collections.abc import Callable
from pathlib import Path

import trio

from vagus import Actor
from vagus.bus.topics.browser import GetPageScript
from vagus.bus.topics.probes import CheckOptions
from vagus.plugins.check.browser_probe.programs import can_have_a_sandbox, find_browsers
from vagus.plugins.check.browser_probe.servers import Permit, Server, Servers
from vagus.plugins.check.browser_probe.serving import is_starting_again
from vagus.plugins.check.browser_probe.store import WRITES, Records
from vagus.plugins.check.browser_probe.visits import Launch
from vagus.plugins.check.shared.guard.rules import Guard
from vagus.plugins.check.shared.guard.settings import Settings
from vagus.plugins.check.shared.guard.source import AppSource
from vagus.plugins.toolkit.repository.project_files import list_files
from vagus.plugins.toolkit.source.files import read_source

POLL_SECONDS = 0.2

_WEB_PACKAGES = ("vite", "next", "nuxt", "astro", "webpack-dev-server", "react-scripts", "@angular/core", "express")


class Access:
    def __init__(self, owner: Actor, settings: Settings, records: Records) -> None:
        self._owner, self._settings, self._records = owner, settings, records
        self.source = AppSource(owner.project.root)
        self.servers = Servers(owner.project.root, settings.guard)
        self._chosen = CheckOptions()

    async def find_server(self, options: CheckOptions, *, wait_until: float = 0) -> Server | None:
        """A URL that somebody named stays the choice for as long as its server runs."""
        for choice in [options] if options.url else dict.fromkeys([self._chosen, CheckOptions()]):
            find = functools.partial(self._find, choice.url or self._settings.url, is_typed=choice.by_person)
            if server := await self._search(find, wait_until):
                self._chosen = CheckOptions(choice.url, choice.by_person)
                return server
        return None

    async def launch(self) -> Launch | None:
        programs = await trio.to_thread.run_sync(find_browsers, self._settings.browser)
        if not programs:
            return None
        return Launch(
            programs,
            sandbox=self._settings.sandbox and can_have_a_sandbox(),
            page_script=await self._owner.ask(GetPageScript()),
            hosts=tuple(self._settings.guard.host_patterns()),
            daemon_port=self._owner.project.port,
        )

    async def may_write(self, server: Server | None) -> bool:
        if server is None:
            return await self._may_always_write()
        return bool((await self.permit(self._settings.guard, server, writes=False)).guard.writable)

    async def permit(self, guard: Guard, server: Server, *, writes: bool) -> Permit:
        """`writes` is the leave for this one check."""
        writes = writes or await self._may_always_write()
        return await trio.to_thread.run_sync(functools.partial(self.servers.permit, guard, server, writes=writes))

    async def _search(self, find: Callable[[], Server | None], wait_until: float) -> Server | None:
        known = self.servers.listeners
        while True:
            may_come = self._owner.now() < wait_until or await is_starting_again(known, self.servers.failed_at)
            server = await trio.to_thread.run_sync(find, abandon_on_cancel=True)
            if server or not may_come:
                return server
            await trio.sleep(POLL_SECONDS)

    async def _may_always_write(self) -> bool:
        return self._settings.writes or bool(await self._records.get(WRITES, bool))

    def _find(self, url: str, *, is_typed: bool) -> Server | None:
        """The search requests the page to start at, which only the source can show to be harmless. This blocks."""
        guard = self._settings.guard
        if url:
            guard = self.source.inform(guard, list_files(self._owner.project.root))
        return self.servers.find(guard, url, is_typed=is_typed)


def looks_like_a_web_app(root: Path) -> bool:
    """Whether a missing server is worth a word. This blocks."""
    packages = [read_source(file) or "" for name in ("package.json", "*/package.json") for file in root.glob(name)]
    signs = ("index.html", "manage.py", "*/manage.py", "templates/*.html", "*/templates/*.html")
    has_pages = any(any(root.glob(pattern)) for pattern in signs)
    return has_pages or any(f'"{package}":' in text for text in packages for package in _WEB_PACKAGES)
