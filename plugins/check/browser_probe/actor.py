"""Listens for servers and people's pages, and answers as a probe."""

from collections.abc import Mapping

import trio

from vagus import Actor, NoAnswerer, Refused, answers, on
from vagus.bus.topics.browser import BehaviorsRecorded, ErrorsRecorded, PageChanged
from vagus.bus.topics.check import AllowWrites, CheckSetup, DescribeCheck, SignIn
from vagus.bus.topics.probes import CheckOptions, ListSubjects, Observation, Subjects, SubjectsChanged, TrySubject
from vagus.bus.topics.servers import ServerChanged
from vagus.plugins.check.browser_probe import limits, store
from vagus.plugins.check.browser_probe.access import Access, looks_like_a_web_app
from vagus.plugins.check.browser_probe.app import App
from vagus.plugins.check.browser_probe.driver import Driver
from vagus.plugins.check.browser_probe.people import Paths
from vagus.plugins.check.browser_probe.programs import can_have_a_sandbox, find_browsers
from vagus.plugins.check.browser_probe.servers import Server
from vagus.plugins.check.browser_probe.site_map import SiteMap
from vagus.plugins.check.browser_probe.store import SESSION, WRITES
from vagus.plugins.check.browser_probe.visiting import Visitor
from vagus.plugins.check.browser_probe.visits import Launch, Session, Visit
from vagus.plugins.check.shared.guard.settings import TABLE, Settings
from vagus.plugins.check.shared.guard.urls import origin_of
from vagus.plugins.toolkit.web.origins import is_allowed_origin

#: A server that was there before a change may take this long to restart.
RESTART_SECONDS = 6.0
#: How long `describe` looks for the server, and then waits for a browser to start.
SEARCH_SECONDS, TRIAL_SECONDS = 5.0, 15.0


class BrowserProbe(Actor):
    async def start(self) -> None:
        self._settings = self.project.settings_of(TABLE, Settings)
        self._records = store.Records(await self.open_store(store.MIGRATIONS, name=store.NAME))
        self._access = Access(self, self._settings, self._records)
        self._driver = Driver(self)
        self._paths = Paths()
        self._app: App | None = None
        self._launch: Launch | None = None
        self._had_an_app = await self._records.store.read(store.has_a_site)
        self._is_signed_in_anew = False

    def figures(self) -> Mapping[str, float]:
        journeys = len(self._app.site.journeys) if self._app else 0
        return {"journeys": journeys, "browsers": int(self._driver.is_running)}

    @on(ServerChanged)
    def server_changed(self, event: ServerChanged) -> None:
        server, before = event.server, self._access.servers.running.get(event.server.id)
        self._access.servers.note_running(server)
        has_come_up = bool(server.urls) and (before is None or before.urls != server.urls)
        may_have_caught_up = server.state == "ready" and bool(self._app and self._app.site.stale)
        if has_come_up or may_have_caught_up:
            self.publish(SubjectsChanged(self.plugin_name))

    @on(PageChanged)
    def page_changed(self, event: PageChanged) -> None:
        if event.type == "load":
            self._paths.loaded(event.page.id, event.page.url)
        if is_allowed_origin(origin := origin_of(event.page.url)):
            self._access.servers.note_reporting(origin)

    @on(BehaviorsRecorded)
    def behaviors_recorded(self, event: BehaviorsRecorded) -> None:
        for behavior in () if event.imported else event.behaviors[-100:]:
            self._paths.add(behavior)

    @on(ErrorsRecorded)
    def errors_recorded(self, event: ErrorsRecorded) -> None:
        for error in () if event.imported else event.errors[-100:]:
            self._paths.add_error(error)

    @answers(ListSubjects)
    async def list_subjects(self, query: ListSubjects) -> Subjects:
        try:
            app = self._app if self._app and not query.first_round else await self._open_app(query)
        except (Refused, NoAnswerer) as error:
            self._app = None
            return Subjects(self.plugin_name, noun="journey", obstacle=str(error))
        if app is None:
            obstacle = limits.no_server(self._access.servers.left_alone)
            is_web_app = await trio.to_thread.run_sync(looks_like_a_web_app, self.project.root)
            return Subjects(self.plugin_name, noun="journey", obstacle=obstacle, applies=is_web_app or self._had_an_app)
        listing = await app.list_subjects(query)
        await self._records.put(store.site_name(app.server.folder), app.site)
        return listing

    @answers(TrySubject)
    async def try_subject(self, query: TrySubject) -> Observation | None:
        if query.probe != self.plugin_name:
            return None
        app, launch = self._app, self._launch
        journey = app.site.journeys.get(query.subject.removeprefix(app.prefix)) if app else None
        if not (app and app.snapshot and launch and journey):
            return Observation(obstacle="the browser's probe was restarted")
        visitor = Visitor(
            owner=self,
            driver=self._driver,
            launch=launch,
            servers=self._access.servers,
            server=app.server,
            site=app.site,
            snapshot=app.snapshot,
            permit=app.permit,
            session=await self._records.get(SESSION, Session) or Session(),
            etags=app.etags,
        )
        acted = app.site.acted
        observation = await visitor.observe(journey, query)
        if app.site.acted != acted:  # such a request must never be repeated, even if this process is killed now
            await self._records.put(store.site_name(app.server.folder), app.site)
        return observation

    @answers(DescribeCheck)
    async def describe(self, query: DescribeCheck) -> CheckSetup:
        programs, server = await trio.to_thread.run_sync(find_browsers, self._settings.browser), None
        browser, missing = next(iter(programs), None), [] if programs else [limits.NO_BROWSER]
        launch = None
        with trio.move_on_after(SEARCH_SECONDS if query.search else 0):
            try:
                launch = await self._access.launch()
                server = await self._access.find_server(CheckOptions())
                missing += [] if server else [limits.no_server(self._access.servers.left_alone)]
            except (Refused, NoAnswerer) as error:
                missing.append(str(error).rstrip("."))
        if server and launch:
            with trio.move_on_after(TRIAL_SECONDS):
                trial = await self._driver.visit(launch, Visit(""))
                browser = trial.program or None
                missing += [f"no browser starts: {trial.failure}"] if trial.failure else []
        return CheckSetup(
            browser=browser,
            server=server.origin if server else None,
            missing=tuple(f"{text[0].upper()}{text[1:]}." for text in missing),
            writes=await self._access.may_write(server),
            budget_seconds=self._settings.budget_seconds,
            sandbox=self._settings.sandbox and can_have_a_sandbox(),
        )

    @answers(AllowWrites)
    async def allow_writes(self, query: AllowWrites) -> CheckSetup:
        await self._records.put(WRITES, query.allowed)
        return await self.describe(DescribeCheck(search=False))

    @answers(SignIn)
    async def sign_in(self, query: SignIn) -> int:
        server = await self._access.find_server(CheckOptions(query.url, by_person=True))
        launch = await self._access.launch()
        if server is None or launch is None:
            raise Refused(f"There is nothing to sign in to: {limits.NO_BROWSER if server else limits.NO_SERVER}.")
        if not server.is_own:
            raise Refused(f"A login is kept only for this tree's own servers, and {server.origin} is not known as one.")
        outcome = await self._driver.visit(launch, Visit(server.origin + server.entry, sign_in=True))
        if outcome.failure:
            raise Refused(f"No window could be opened. Does the daemon have a display? ({outcome.failure})")
        session = outcome.session
        await self._records.put(SESSION, session)
        self._is_signed_in_anew = True
        self.publish(SubjectsChanged(self.plugin_name))
        return len(session.cookies) + len(session.local_storage) + len(session.session_storage)

    async def _open_app(self, query: ListSubjects) -> App | None:
        changed_at = max((change.time for change in (*query.changes, *query.recent)), default=0)
        wait_until = min(changed_at, self.now()) + RESTART_SECONDS if self._app else 0
        server = await self._access.find_server(query.options, wait_until=wait_until)
        if server is None:
            self._app = None
            return None
        self._had_an_app, self._launch = True, await self._access.launch()
        if self._launch is None:
            raise Refused(limits.NO_BROWSER)
        if self._app is None or self._app.server != server:
            self._app = await self._app_at(server)
        self._app.writes = query.options.writes
        if self._is_signed_in_anew:
            self._is_signed_in_anew = False
            self._app.site.sign_in_anew()
        return self._app

    async def _app_at(self, server: Server) -> App:
        site = await self._records.get(store.site_name(server.folder), SiteMap) or SiteMap()
        return App(self, self._access, self._paths, server, site, self._settings.guard)
