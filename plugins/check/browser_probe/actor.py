"""Listens for servers and people's pages, and answers as a probe."""

from collections.abc import Mapping

import trio
from msgspec.structs import replace

from vagus import Actor, Job, NoAnswerer, Refused, answers, on
from vagus.bus.topics.browser import BehaviorsRecorded, ErrorsRecorded, GetPageScript, PageChanged
from vagus.bus.topics.check import AllowWrites, CheckSetup, DescribeCheck
from vagus.bus.topics.logins import DescribeLogin, GetSession, LoginChanged, Session, SignInResult, SignInWithBrowser
from vagus.bus.topics.probes import ListSubjects, Observation, Subjects, SubjectsChanged, TryAbandoned, TrySubject
from vagus.bus.topics.routes import ReadRoutes
from vagus.bus.topics.sentences import as_clauses, say, with_its_code, words_of_error
from vagus.bus.topics.servers import AppServer, AppServers, FindServers, MayWrite, ServerChanged, SetWrites
from vagus.plugins.check.browser_probe import limits, store
from vagus.plugins.check.browser_probe.agenda import Agenda
from vagus.plugins.check.browser_probe.app import App
from vagus.plugins.check.browser_probe.driver import Driver
from vagus.plugins.check.browser_probe.people import Paths
from vagus.plugins.check.browser_probe.programs import can_have_a_sandbox, find_browsers
from vagus.plugins.check.browser_probe.visiting import TABS, Visitor
from vagus.plugins.check.browser_probe.visits import Credentials, Launch, Visit
from vagus.plugins.check.shared.guard.permits import informed, with_permit
from vagus.plugins.check.shared.guard.settings import TABLE, Settings
from vagus.plugins.check.shared.records import Records

#: How long `describe` looks for the server, and then waits for a browser to start.
SEARCH_SECONDS, TRIAL_SECONDS = 5.0, 15.0


class BrowserProbe(Actor):
    async def start(self) -> None:
        self._settings = self.project.settings_of(TABLE, Settings)
        self._store = await self.open_store(store.MIGRATIONS, name=store.NAME)
        self._driver = Driver(self)
        self._warming_up = Job(self, self._warm_up)
        self._paths = Paths()
        #: Those that run just now, and all that have, by their servers' names.
        self._apps: list[App] = []
        self._known: dict[str, App] = {}
        self._launch: Launch | None = None
        self._found = AppServers()
        #: The subject of each try that is under way.
        self._trying: dict[trio.CancelScope, str] = {}
        self._records = Records(self._store)
        self._had_an_app = await self._store.read(store.has_a_site)

    def figures(self) -> Mapping[str, float]:
        journeys = sum(one.last is not None for app in self._apps for one in app.site.journeys.values())
        return {"journeys": journeys, "browsers": int(self._driver.is_running)}

    @on(ServerChanged)
    def server_changed(self, event: ServerChanged) -> None:
        if event.server.state == "starting":
            for app in self._apps:
                app.forget_compile_errors()
            if event.server.by_vagus and not self._driver.is_running:
                self._warming_up.request()
        if event.server.state == "ready" and any(app.site.stale for app in self._apps):  # it may have caught up
            self.publish(SubjectsChanged(self.plugin_name))

    @on(TryAbandoned)
    def try_abandoned(self, event: TryAbandoned) -> None:
        for scope, subject in self._trying.items():
            if (self.plugin_name, subject) == (event.probe, event.subject):
                scope.cancel()

    @on(LoginChanged)
    async def login_changed(self, event: LoginChanged) -> None:
        await self._records.put(store.LOGINS, (await self._records.get(store.LOGINS, int) or 0) + 1)
        self.publish(SubjectsChanged(self.plugin_name))

    @on(PageChanged)
    def page_changed(self, event: PageChanged) -> None:
        if event.type == "load":
            self._paths.loaded(event.page.id, event.page.url)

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
        listing = Subjects(self.plugin_name, noun="journey", means="browser", parallel=TABS)
        try:
            if query.first_round or not self._apps:
                await self._open_apps(query)
        except (Refused, NoAnswerer) as error:
            self._apps = []
            return replace(listing, obstacle=words_of_error(error))
        found = self._found
        if not self._apps:
            applies = (found.applies and not found.servers) or self._had_an_app
            return replace(listing, obstacle=found.obstacle or limits.NO_PAGES, applies=applies)
        listing = replace(listing, obstacle=found.obstacle, eager=found.is_watched, origins=found.origins)
        for app in self._apps:
            listing = _joined(listing, await app.list_subjects(query))
            await app.stored.save(app.site)
        if login := await self.try_ask(DescribeLogin()):
            listing = replace(listing, obstacle=with_its_code(login.obstacle, login.coded) or listing.obstacle)
        return listing

    @answers(TrySubject)
    async def try_subject(self, query: TrySubject) -> Observation | None:
        if query.probe != self.plugin_name:
            return None
        name, _, id_ = query.subject.rpartition(":")
        app, launch = self._known.get(name), self._launch
        journey = app.site.journeys.get(id_) if app else None
        if not (app and app.tree and launch and journey):
            return Observation(obstacle=say("browser.restarted", "the browser's probe was restarted"))
        visitor = Visitor(
            owner=self,
            driver=self._driver,
            launch=launch,
            server=app.server,
            site=app.site,
            pages=app.pages,
            tree=app.tree,
            permit=app.permit,
            session=await self.try_ask(GetSession()) or Session(),
            etags=app.etags,
            stylesheets=app.stylesheets,
            baselines=app.stored.baselines,
            muted=self._settings.mute,
            shares_its_page=app.agenda.may_share_its_page(journey) and not query.again,
            is_base=query.is_base,
        )
        acted = app.site.acted
        observation, scope = Observation(obstacle=say("browser.abandoned", "it was abandoned")), trio.CancelScope()
        self._trying[scope] = query.subject
        try:
            with scope:
                observation = await visitor.observe(journey, query)
        finally:
            del self._trying[scope]
        if app.site.acted != acted:  # such a request must never be repeated, even if this process is killed now
            await app.stored.save(app.site)
        return observation

    @answers(DescribeCheck)
    async def describe(self, query: DescribeCheck) -> CheckSetup:
        programs, server = await trio.to_thread.run_sync(find_browsers, self._settings.browser), None
        browser, missing = next(iter(programs), None), [] if programs else [str(limits.NO_BROWSER)]
        launch = None
        with trio.move_on_after(SEARCH_SECONDS if query.search else 0):
            try:
                launch = await self._describe_launch()
                found = await self.ask(FindServers())
                server = next(iter(found.servers), None)
                missing += [] if server else [str(found.obstacle)]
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
            writes=await self.ask(MayWrite(server)),
            budget_seconds=self._settings.budget_seconds,
            sandbox=self._settings.sandbox and can_have_a_sandbox(),
        )

    @answers(AllowWrites)
    async def allow_writes(self, query: AllowWrites) -> CheckSetup:
        await self.ask(SetWrites(query.allowed))
        return await self.describe(DescribeCheck(search=False))

    @answers(SignInWithBrowser)
    async def sign_in(self, query: SignInWithBrowser) -> SignInResult:
        launch = await self._describe_launch()
        if launch is None:
            return SignInResult("not_found", str(limits.NO_BROWSER))
        guard = with_permit(informed(self._settings.guard, await self.ask(ReadRoutes())), query.permit)
        credentials = Credentials(query.user, query.password, query.other_urls)
        visit = Visit(query.url, session=Session(headers=query.headers), guard=guard, sign_in=credentials)
        outcome = await self._driver.visit(launch, visit)
        return outcome.sign_in or SignInResult("failed", outcome.failure)

    async def _describe_launch(self) -> Launch | None:
        programs = await trio.to_thread.run_sync(find_browsers, self._settings.browser)
        if not programs:
            return None
        return Launch(
            programs,
            sandbox=self._settings.sandbox and can_have_a_sandbox(),
            page_script=await self.ask(GetPageScript()),
            hosts=tuple(self._settings.guard.host_patterns()),
            daemon_port=self.project.port,
        )

    async def _warm_up(self) -> None:
        """A browser takes as long to start as a dev server does."""
        has_pages = any(endpoint.kind == "page" for endpoint in (await self.ask(ReadRoutes())).endpoints)
        if has_pages and (launch := await self._describe_launch()):
            await self._driver.visit(launch, Visit(""))

    async def _open_apps(self, query: ListSubjects) -> None:
        changed_at = max((change.time for change in (*query.changes, *query.recent)), default=0)
        self._found = await self.ask(FindServers(query.options, changed_at, start=True))
        self._apps = [await self._app_at(server) for server in self._found.servers if server.has_pages]
        if not self._apps:
            return
        self._had_an_app, self._launch = True, await self._describe_launch()
        if self._launch is None:
            raise Refused(limits.NO_BROWSER)
        logins = await self._records.get(store.LOGINS, int) or 0
        has_a_login = (await self.try_ask(GetSession()) or Session()) != Session()
        for app in self._apps:
            app.writes, app.found, app.has_a_login = query.options.writes, self._found, has_a_login
            if app.site.logins != logins:
                app.site.logins, app.agenda = logins, Agenda(self._settings.budget_seconds)
                app.site.sign_in_anew()

    async def _app_at(self, server: AppServer) -> App:
        if server.name not in self._known:
            stored = store.StoredSite(self._store, server.name)
            self._known[server.name] = App(
                self,
                self._paths,
                server,
                await stored.load(),
                stored,
                self._settings.guard,
                Agenda(self._settings.budget_seconds),
            )
        app = self._known[server.name]
        app.server = server
        return app


def _joined(listing: Subjects, app: Subjects) -> Subjects:
    """With what one more app offers."""
    hints = {path: as_clauses([listing.hints.get(path, ""), hint]) for path, hint in app.hints.items()}
    return replace(
        listing,
        subjects=(*listing.subjects, *app.subjects),
        obstacle=listing.obstacle or app.obstacle,
        left_out=(*listing.left_out, *app.left_out),
        hints=listing.hints | hints,
        stale=listing.stale | app.stale,
        writes_to=tuple(dict.fromkeys([*listing.writes_to, *app.writes_to])),
    )
