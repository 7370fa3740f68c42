"""One check from start to end: find the server, learn what changed, wait until it is served, and run what is due."""

import functools
from dataclasses import dataclass

import trio

from vagus import Actor, NoAnswerer, Refused, Value
from vagus.bus.topics.browser import GetPageScript
from vagus.bus.topics.changes import ListChanges, MarkTree
from vagus.bus.topics.incidents import InspectIncident, ListIncidents
from vagus.plugins.app_check import selection, serving, unchecked
from vagus.plugins.app_check.book import MOST_OF_A_PERSONS, Book
from vagus.plugins.app_check.driver import Driver, find_browser
from vagus.plugins.app_check.edits import Edit, is_code, list_edits
from vagus.plugins.app_check.guards import Guards, origin_of
from vagus.plugins.app_check.people import Paths
from vagus.plugins.app_check.runs import ServedFiles
from vagus.plugins.app_check.servers import Server, Servers
from vagus.plugins.app_check.settings import Settings
from vagus.plugins.app_check.store import Records
from vagus.plugins.app_check.touring import Touring
from vagus.plugins.app_check.visits import Launch, Session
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


class Checker:
    def __init__(self, owner: Actor, settings: Settings, records: Records) -> None:
        self._owner, self._settings, self._records = owner, settings, records
        self._guards = Guards(settings.hosts, settings.skip)
        self.servers = Servers(owner.project.root, self._guards)
        self.driver = Driver(owner)
        self.paths = Paths()
        #: What is being checked, or last was. If there is nothing, `obstacle` says why.
        self.app: App | None = None
        self.obstacle = unchecked.NO_SERVER
        self._touring: Touring | None = None
        self._etags: dict[str, tuple[str, str]] = {}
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
                raise Refused(unchecked.NO_BROWSER if server else unchecked.NO_SERVER)
            await self._check(server, launch, wish)
        except (Refused, NoAnswerer) as error:
            self.app, self.obstacle = None, str(error).rstrip(".")
        finally:
            self._touring = None

    async def find_server(self, wish: Wish) -> Server | None:
        """A URL that somebody named stays the choice for as long as its server runs."""
        for choice in [wish] if wish.url else dict.fromkeys([self._chosen, Wish()]):
            find = functools.partial(self.servers.find, choice.url or self._settings.url, is_typed=choice.is_typed)
            server = await trio.to_thread.run_sync(find, abandon_on_cancel=True)
            while server is None and self.app and self._owner.now() - self._changed_at < RESTART_SECONDS:
                await trio.sleep(0.2)
                server = await trio.to_thread.run_sync(find, abandon_on_cancel=True)
            if server:
                self._chosen = Wish(choice.url, choice.is_typed)
                return server
        return None

    async def launch(self) -> Launch | None:
        program = await trio.to_thread.run_sync(find_browser, self._settings.browser)
        if program is None:
            return None
        return Launch(program, await self._owner.ask(GetPageScript()), self._guards, self._owner.project.port)

    async def may_write(self, server: Server | None) -> bool:
        is_lasting = self._settings.writes or bool(await self._records.get(WRITES, bool))
        return is_lasting if server is None else server.writes or (is_lasting and not server.is_vouched_for)

    async def _check(self, server: Server, launch: Launch, wish: Wish) -> None:
        owner, name = self._owner, f"book {server.folder}"
        writes = wish.writes or await self.may_write(server)
        session = await self._records.get(SESSION, Session) or Session()
        revision = await owner.ask(MarkTree())
        book = await self._records.get(name, Book)
        if (
            book is None or book.revision > revision
        ):  # the record of changes was lost, and with it what the baseline was
            book = Book(await self._revision_before_agents(revision), revision, revision)
        self.app = App(server, book)
        book.enter_at(server.entry, revision if book.journeys else book.since)
        book.prepare(writes=writes)
        if wish.is_signed_in_anew:
            book.sign_in_anew()
        if wish.asked_at and not await self._follows_a_change(book, revision):
            book.make_due(one for one in book.journeys.values() if one.ran_at < wish.asked_at)
        while True:
            await self._add_peoples_journeys(server, book, revision)
            await self._catch_up(server, book, revision)
            if not any(book.waiting()):
                break
            files = ServedFiles(
                (one.path for one in await trio.to_thread.run_sync(list_files, owner.project.root)), server.folder
            )
            is_outdated = functools.partial(self._has_changed_since, revision)
            place = self.servers, server, book, files, revision, writes, session
            self._touring = Touring(
                owner, self._records.store, self.driver, launch, *place, is_outdated, etags=self._etags
            )
            try:
                await self._touring.run()
            finally:
                with trio.CancelScope(shield=True):
                    await self._records.put(name, book)
            revision = await owner.ask(MarkTree())

    async def _catch_up(self, server: Server, book: Book, revision: int) -> None:
        """Make the journeys due that the changes up to a revision may affect, once those are served."""
        edits = await list_edits(self._owner, ListChanges(book.revision, revision, detail=True))
        if book.unserved:
            waiting = await list_edits(self._owner, ListChanges(book.since, revision, paths=book.unserved, detail=True))
            edits += [edit for edit in waiting if edit.path not in {other.path for other in edits}]
        journeys = [journey for journey in book.journeys.values() if journey.last]
        unseen = [edit for edit in edits if not _is_loaded(book, edit)]
        await serving.await_scripts(server.origin, edits, self._etags)
        book.unserved = tuple(await serving.await_restarts(unseen, self.servers.listeners))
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

    async def _add_peoples_journeys(self, server: Server, book: Book, revision: int) -> None:
        for journey in self.paths.journeys(self._guards):
            journey.takes_baseline, journey.since, journey.revision = True, revision, book.revision
            book.add_root(journey)
        listed = await self._owner.ask(ListIncidents(limit=200))
        met = [one for one in listed.incidents if one.confirmed is None and not one.noise and one.url]
        for incident in [one for one in met if _is_same_app(one.url or "", server)][:MOST_OF_A_PERSONS]:
            detail = await self._owner.ask(InspectIncident(incident.id, wait=0))
            if behind := self.paths.behind(detail, self._guards):
                behind.takes_baseline, behind.since, behind.revision = revision == book.since, book.since, book.revision
                book.add_root(behind)


def _is_loaded(book: Book, edit: Edit) -> bool:
    return any(any(selection.coverage_of(journey, edit.path)) for journey in book.journeys.values())


def _is_same_app(url: str, server: Server) -> bool:
    """By the port, since one server has several names."""
    return origin_of(url).rpartition(":")[2] == server.origin.rpartition(":")[2]
