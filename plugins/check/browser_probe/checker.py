"""One check from start to end: find the server, learn what changed, wait until it is served, and run what is due."""

import functools
from dataclasses import dataclass

import trio
from msgspec.structs import replace

from vagus import Actor, NoAnswerer, Refused, Value
from vagus.bus.topics.browser import GetPageScript
from vagus.bus.topics.changes import ListChanges, MarkTree
from vagus.bus.topics.incidents import InspectIncident, ListIncidents
from vagus.plugins.check.app_check.store import Records
from vagus.plugins.check.browser_probe import selection, serving, unchecked
from vagus.plugins.check.browser_probe.book import MOST_OF_A_PERSONS, Book
from vagus.plugins.check.browser_probe.driver import Driver
from vagus.plugins.check.browser_probe.edits import Edit, is_code, list_edits
from vagus.plugins.check.browser_probe.journeys import Journey
from vagus.plugins.check.browser_probe.people import Paths, is_same_app, is_unsafe_to_replay
from vagus.plugins.check.browser_probe.programs import can_have_a_sandbox, find_browsers
from vagus.plugins.check.browser_probe.runs import ServedFiles
from vagus.plugins.check.browser_probe.servers import Permit, Server, Servers
from vagus.plugins.check.browser_probe.touring import Touring
from vagus.plugins.check.browser_probe.visits import Launch, Session
from vagus.plugins.check.shared.guard.rules import Guard
from vagus.plugins.check.shared.guard.settings import Settings
from vagus.plugins.check.shared.guard.source import AppSource
from vagus.plugins.check.shared.guard.urls import endpoint_of
from vagus.plugins.toolkit.repository.project_files import list_files

WRITES, SESSION = "writes allowed", "session"
#: What an agent changed within this long before the first check is not taken for the app as it was.
RECENT_SECONDS = 3600.0
#: A server that was there a moment ago may be restarting.
RESTART_SECONDS = 6.0
JUST_NOW_SECONDS = 120.0


class Wish(Value):
    """What somebody asked for. A check in the background has no wishes."""

    url: str = ""
    is_typed: bool = False
    writes: bool = False
    #: When a person or an agent asked.
    asked_at: float = 0
    is_signed_in_anew: bool = False


@dataclass
class App:
    server: Server
    book: Book
    #: The servers that the last visit could reach, and those of them that it could write to.
    origins: tuple[str, ...] = ()
    writes_to: tuple[str, ...] = ()


class Checker:
    def __init__(self, owner: Actor, settings: Settings, records: Records) -> None:
        self._owner, self._settings, self._records = owner, settings, records
        self._source = AppSource(owner.project.root)
        self.servers = Servers(owner.project.root, settings.guard)
        self.driver = Driver(owner)
        self.paths = Paths()
        #: What is being checked, or last was. If there is nothing, `obstacle` says why.
        self.app: App | None = None
        self.obstacle = unchecked.NO_SERVER
        self._touring: Touring | None = None
        self._etags: dict[str, tuple[str, str]] = {}
        self._informed: tuple[int, Guard] | None = None
        self._chosen = Wish()
        self._changed_at = 0.0

    def code_changed(self) -> None:
        self._changed_at = self._owner.now()
        if self._touring:
            self._touring.is_overtaken = True

    async def check(self, wish: Wish) -> None:
        try:
            server = await self.find_server(wish)
            launch = await self.launch() if server else None
            if server is None or launch is None:
                raise Refused(unchecked.NO_BROWSER if server else unchecked.no_server(self.servers.left_alone))
            await self._check(server, launch, wish)
        except (Refused, NoAnswerer) as error:
            self.app, self.obstacle = None, str(error).rstrip(".")
        finally:
            self._touring = None

    async def find_server(self, wish: Wish) -> Server | None:
        """A URL that somebody named stays the choice for as long as its server runs."""
        for choice in [wish] if wish.url else dict.fromkeys([self._chosen, Wish()]):
            find = functools.partial(self._find, choice.url or self._settings.url, is_typed=choice.is_typed)
            server = await trio.to_thread.run_sync(find, abandon_on_cancel=True)
            while server is None and self.app and self._owner.now() - self._changed_at < RESTART_SECONDS:
                await trio.sleep(0.2)
                server = await trio.to_thread.run_sync(find, abandon_on_cancel=True)
            if server:
                self._chosen = Wish(choice.url, choice.is_typed)
                return server
        return None

    def _find(self, url: str, *, is_typed: bool) -> Server | None:
        """The search requests the page to start at, which only the source can show to be harmless. This blocks."""
        return self.servers.find(self._informed_guard() if url else self._settings.guard, url, is_typed=is_typed)

    def _informed_guard(self) -> Guard:
        return self._source.inform(self._settings.guard, list_files(self._owner.project.root))

    async def _guard_at(self, revision: int) -> Guard:
        """Listing the tree takes a while, and a stop often comes when nothing has changed."""
        if self._informed is None or self._informed[0] != revision:
            self._informed = revision, await trio.to_thread.run_sync(self._informed_guard)
        return self._informed[1]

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
        return bool((await self._permit(self._settings.guard, server, Wish())).guard.writable)

    async def _may_always_write(self) -> bool:
        return self._settings.writes or bool(await self._records.get(WRITES, bool))

    async def _permit(self, guard: Guard, server: Server, wish: Wish) -> Permit:
        writes = wish.writes or await self._may_always_write()
        permit = await trio.to_thread.run_sync(functools.partial(self.servers.permit, guard, server, writes=writes))
        if self.app and self.app.server == server:
            others = [one.endpoints for one in self.servers.own if endpoint_of(server.origin) not in one.endpoints]
            self.app.origins = (server.origin, *(f"http://{endpoints[0]}" for endpoints in others))
            self.app.writes_to = tuple(one for one in self.app.origins if endpoint_of(one) in permit.guard.writable)
        return permit

    async def _check(self, server: Server, launch: Launch, wish: Wish) -> None:
        owner, name = self._owner, f"book {server.folder}"
        session = await self._records.get(SESSION, Session) or Session()
        revision = await owner.ask(MarkTree())
        book = await self._records.get(name, Book)
        if (
            book is None or book.revision > revision
        ):  # the record of changes was lost, and with it what the baseline was
            book = Book(await self._revision_before_agents(revision), revision, revision)
        self.app = App(server, book)
        book.enter_at(server.entry, revision if book.journeys else book.since)
        guard = (await self._permit(await self._guard_at(revision), server, wish)).guard
        book.prepare(guard.reaches, writes=bool(guard.writable))
        if wish.is_signed_in_anew:
            book.sign_in_anew()
        if wish.asked_at and not await self._follows_a_change(book, revision):
            book.make_due(one for one in book.journeys.values() if one.ran_at < wish.asked_at)
        # A person's journey may be dropped for lack of room, and adding it back each time round would never end.
        offered: set[str] = set()
        while True:
            known = replace(guard, followed=book.followed, acted=book.acted)
            book.drop_peoples_journeys(functools.partial(is_unsafe_to_replay, known, server.origin))
            for journey in await self._peoples_journeys(known, server, book, revision):
                if journey.id not in offered:
                    offered.add(journey.id)
                    book.add_root(journey)
            await self._catch_up(guard, server, book, revision)
            if not any(book.waiting()):
                break
            listed = await trio.to_thread.run_sync(list_files, owner.project.root)
            guard = await trio.to_thread.run_sync(self._source.inform, guard, listed)
            files = ServedFiles((one.path for one in listed), server.folder)
            permit = functools.partial(self._permit, guard, server, wish)
            is_outdated = functools.partial(self._has_changed_since, revision)
            place = self.servers, server, book, files, revision, permit, session
            self._touring = Touring(
                owner, self._records.store, self.driver, launch, *place, is_outdated, etags=self._etags
            )
            try:
                await self._touring.run()
            finally:
                with trio.CancelScope(shield=True):
                    await self._records.put(name, book)
            revision = await owner.ask(MarkTree())

    async def _catch_up(self, guard: Guard, server: Server, book: Book, revision: int) -> None:
        """Make the journeys due that the changes up to a revision may affect, once those are served."""
        edits = await list_edits(self._owner, ListChanges(book.revision, revision, detail=True))
        if book.unserved:
            waiting = await list_edits(self._owner, ListChanges(book.since, revision, paths=book.unserved, detail=True))
            edits += [edit for edit in waiting if edit.path not in {other.path for other in edits}]
        journeys = [journey for journey in book.journeys.values() if journey.last]
        unseen = [edit for edit in edits if not _is_loaded(book, edit)]
        await serving.await_scripts(guard, server.origin, edits, self._etags)
        book.unserved = tuple(await serving.await_restarts(guard, unseen, self.servers.listeners))
        served = [edit for edit in edits if edit.path not in book.unserved]
        book.make_due(selection.affected(journeys, served, renders_on_server=book.renders_on_server))
        book.revision = revision

    async def _follows_a_change(self, book: Book, revision: int) -> bool:
        """A check that is asked for just after a change is about that change. Any other runs every journey."""
        since, book.asked_about = book.asked_about, revision
        recent = await self._owner.ask(ListChanges(since, revision, after=self._owner.now() - JUST_NOW_SECONDS))
        return any(is_code(change.path) for change in recent.changes)

    async def _has_changed_since(self, revision: int) -> bool:
        if await self._owner.ask(MarkTree()) == revision:
            return False
        changes = (await self._owner.ask(ListChanges(revision))).changes
        return any(is_code(one.path) for one in changes)

    async def _revision_before_agents(self, revision: int) -> int:
        recent = await self._owner.ask(ListChanges(after=self._owner.now() - RECENT_SECONDS))
        return min((one.revision - 1 for one in recent.changes if one.conversation), default=revision)

    async def _peoples_journeys(self, guard: Guard, server: Server, book: Book, revision: int) -> list[Journey]:
        journeys = self.paths.journeys(guard, server.origin)
        for journey in journeys:
            journey.takes_baseline, journey.since, journey.revision = True, revision, book.revision
        listed = await self._owner.ask(ListIncidents(limit=200))
        met = [one for one in listed.incidents if one.confirmed is None and not one.noise and one.url]
        for incident in [one for one in met if is_same_app(one.url or "", server.origin)][:MOST_OF_A_PERSONS]:
            detail = await self._owner.ask(InspectIncident(incident.id, wait=0))
            if behind := self.paths.behind(detail, guard, server.origin):
                behind.takes_baseline, behind.since, behind.revision = revision == book.since, book.since, book.revision
                journeys.append(behind)
        return journeys


def _is_loaded(book: Book, edit: Edit) -> bool:
    return any(any(selection.coverage_of(journey, edit.path)) for journey in book.journeys.values())
