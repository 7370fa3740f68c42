"""The app that is being checked: what it offers to try, and what each change touches."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from vagus import Actor
from vagus.bus.topics.changes import Change
from vagus.bus.topics.probes import ListSubjects, Subjects
from vagus.bus.topics.routes import MapLines, Reached, ReadRoutes, ServerCode
from vagus.bus.topics.sentences import Wording, as_clauses
from vagus.bus.topics.servers import AppServer, AppServers, AwaitServed
from vagus.bus.topics.tracing import TracedFile
from vagus.plugins.check.browser_probe import limits, rebuilds
from vagus.plugins.check.browser_probe.agenda import Agenda
from vagus.plugins.check.browser_probe.pages import Pages
from vagus.plugins.check.browser_probe.people import Paths, is_unsafe_to_replay
from vagus.plugins.check.browser_probe.runs import ServedFiles
from vagus.plugins.check.browser_probe.sides import Sides
from vagus.plugins.check.browser_probe.site_map import SiteMap
from vagus.plugins.check.browser_probe.store import StoredSite
from vagus.plugins.check.browser_probe.targets import targets_of
from vagus.plugins.check.browser_probe.terrain import Terrain
from vagus.plugins.check.browser_probe.trees import TreeState
from vagus.plugins.check.shared import server_code
from vagus.plugins.check.shared.diff_words import is_a_bundle
from vagus.plugins.check.shared.files import kind_of
from vagus.plugins.check.shared.guard.permits import Permitted, informed, permitted
from vagus.plugins.check.shared.guard.rules import Guard
from vagus.plugins.check.shared.guard.urls import endpoint_of


@dataclass
class App:
    owner: Actor
    paths: Paths
    server: AppServer
    site: SiteMap
    stored: StoredSite
    #: With the settings' `skip` and `hosts`, and nothing more.
    base_guard: Guard
    agenda: Agenda
    #: This check has leave to write.
    writes: bool = False
    #: For each file, the path of the script that holds it, and that script's ETag.
    etags: dict[str, tuple[str, str]] = field(default_factory=dict)
    #: As in `Outcome`, of all visits.
    stylesheets: dict[str, str] = field(default_factory=dict)
    tree: TreeState | None = None
    pages: Pages = field(default_factory=Pages)
    #: A person has left the check a session.
    has_a_login: bool = False
    #: How the files that agents have read are reached.
    _reading: dict[str, Reached] = field(default_factory=dict)
    found: AppServers = field(default_factory=AppServers)
    _sides: Sides = field(default_factory=Sides)
    #: The people's journeys that this check has added. One may be dropped for lack of room, and must then stay out.
    _added: set[str] = field(default_factory=set)

    @property
    def prefix(self) -> str:
        return f"{self.server.name}:" if self.server.name else ""

    async def permit(self) -> Permitted:
        """Asked before each visit, since a server may go and another take its port."""
        assert self.tree
        permit = await permitted(self.owner, self.tree.guard, self.server, writes=self.writes)
        return replace(permit, guard=replace(permit.guard, followed=self.site.followed, acted=self.site.acted))

    def forget_compile_errors(self) -> None:
        """A new server may compile the same files, as after an install."""
        if self.tree:
            self.tree.compile_errors.clear()

    async def list_subjects(self, query: ListSubjects) -> Subjects:
        site, name = self.site, self.owner.plugin_name
        site.note_failing(lambda journey: f"{name}/{self.prefix}{journey.id}" in query.failing)
        tree = await self._tree_for(query)
        guard = (await self.permit()).guard
        changes: list[Change] = []
        if query.first_round:
            self._begin_check(guard, query)
        if query.changes or query.first_round:
            changes = await self._await_serving(guard, query)
        targets = await targets_of(self.owner, changes, query.revision, self.stored.baselines) if changes else []
        await self._map_what_is_read(query)
        self._add_peoples_journeys(guard)
        site.discover(self.pages)
        self._allow_for_stored_data(tree)
        terrain = Terrain(
            site=site,
            pages=self.pages,
            guard=guard,
            origin=self.server.origin,
            obstructed=tree.obstructed,
            has_a_login=self.has_a_login,
            now=self.owner.now(),
            stands_alone=query.options.stands_alone,
        )
        if targets:
            self.agenda.aim_at(targets, terrain)
        self.agenda.forget_all_but((change.path for change in query.recent), terrain)
        slots = self.agenda.slots(
            terrain, query.unrun, tree.ran, self._reading.values(), is_asked_for=query.options.is_asked_for
        )
        origins = self.found.origins
        traces = await server_code.traces_of(self.owner, tree.on_server.keys() & query.unrun.keys())
        return Subjects(
            probe=name,
            subjects=site.subjects(self.server.origin, self.prefix, slots),
            obstacle=limits.why_walled_off(site),
            left_out=(*limits.left_out(site, self.pages), *limits.not_compared(tree.uncompared)),
            hints={path: self._hint_for(path, tree, terrain, traces.get(path)) for path in query.unrun},
            stale=dict(site.stale),
            writes_to=tuple(origin for origin in origins if endpoint_of(origin) in guard.writable),
        )

    def _begin_check(self, guard: Guard, query: ListSubjects) -> None:
        self._added.clear()
        entry = self.site.enter_at(self.server.entry)
        entry.is_outdated |= bool(query.options.url)
        self.agenda.touch(self.site.may_go_further(guard.reaches, writes=bool(guard.writable)))

    def _allow_for_stored_data(self, tree: TreeState) -> None:
        """What its forms stored may show on any page, and what that sets off is no fault of a later change."""
        journeys = self.site.journeys.values()
        if tree.has_stored_data and all(one.last or one.id in tree.obstructed for one in journeys):
            tree.has_stored_data = False
            pages = [one for one in journeys if one.last and not one.steps]
            self.site.start_afresh(page for page in pages if page.first_revision == tree.revision)

    async def _map_what_is_read(self, query: ListSubjects) -> None:
        unknown = {path: () for path in query.reading if path not in self._reading}
        mapped = self._reading | (await self.owner.ask(MapLines(dict(unknown), query.revision)) if unknown else {})
        self._reading = {path: mapped.get(path, Reached()) for path in query.reading}

    async def _tree_for(self, query: ListSubjects) -> TreeState:
        tree = self.tree
        if tree is None or tree.revision != query.revision:
            source, folder = await self.owner.ask(ReadRoutes(query.revision)), self.server.folder
            tree = TreeState(query.revision, informed(self.base_guard, source), ServedFiles(source.files, folder))
            if source.endpoints != self.pages.all:
                self.pages = Pages(source.endpoints, folder)
        sides = self._sides = self._find_sides()
        recent = [one for one in query.recent if one.kind != "deleted" and kind_of(one.path, sides.loaded) == "code"]
        page_only = frozenset(one.path for one in recent if sides.is_page_only(one.path))
        if (tree.recent, tree.page_only) != (query.recent, page_only):
            tree.recent, tree.page_only = query.recent, page_only
            tree.on_server = await self._on_server(recent, query.revision)
        self.tree = tree
        return tree

    def _find_sides(self) -> Sides:
        runs = [run for journey in self.site.journeys.values() for run in journey.runs]
        loaded = frozenset(covered.file for run in runs for covered in run.coverage)
        return Sides(loaded, self.site.renders_on_server, has_script_server=self.found.has_script_server)

    async def _on_server(self, changes: Sequence[Change], revision: int) -> dict[str, list[ServerCode]]:
        changes = [one for one in changes if one.lines and not (is_a_bundle(one) or self._sides.is_page_only(one.path))]
        mapped = await self.owner.ask(MapLines({one.path: one.lines for one in changes}, revision)) if changes else {}
        return {path: list(reached.on_server) for path, reached in mapped.items()}

    async def _await_serving(self, guard: Guard, query: ListSubjects) -> list[Change]:
        """Returns the changes that are being served now, and were not before."""
        site, loaded = self.site, self._sides.loaded
        waiting = {one.path: one for one in query.recent if one.path in site.stale or self.agenda.lacks(one)}
        changes = list((waiting | {change.path: change for change in query.changes}).values())
        changes = [one for one in changes if kind_of(one.path, loaded) in ("code", "style", "data")]
        if not changes and not site.stale:
            return []
        await rebuilds.await_scripts(guard, self.server.origin, changes, self.etags)
        unloaded = [one for one in changes if one.path not in loaded]
        await rebuilds.await_stylesheets(guard, self.server.origin, unloaded, self.stylesheets)
        unseen = [one for one in changes if not self._sides.is_page_only(one.path)]
        unserved = await self.owner.ask(AwaitServed(tuple(unseen)))
        site.stale = {one.path: site.stale.get(one.path, one.revision - 1) for one in changes if one.path in unserved}
        return [change for change in changes if change.path not in unserved]

    def _add_peoples_journeys(self, guard: Guard) -> None:
        self.site.drop_peoples_journeys(functools.partial(is_unsafe_to_replay, guard, self.server.origin))
        for journey in self.paths.journeys(guard, self.server.origin):
            if journey.id not in self._added:
                self._added.add(journey.id)
                self.site.add_root(journey)

    def _hint_for(self, path: str, tree: TreeState, terrain: Terrain, traced: TracedFile | None) -> Wording:
        if path in self.site.stale:
            return server_code.NOT_RESTARTED
        current = [one.last for one in self.site.journeys.values() if one.last and one.revision == tree.revision]
        answered = {route for run in current for route in run.routes}
        route = server_code.hint_for(tree.on_server.get(path, ()), answered, traced)
        return as_clauses([route, *self.agenda.hint_for(path, terrain)])
