"""Listens for servers and people's pages, and answers the probes."""

import posixpath
from functools import partial

import trio
from msgspec.structs import replace

from vagus import Actor, answers, on
from vagus.bus.topics.briefing import GatherNotes, Note
from vagus.bus.topics.browser import PageChanged
from vagus.bus.topics.changes import CallEnded, TreeChanged
from vagus.bus.topics.probes import SubjectsChanged
from vagus.bus.topics.sentences import Wording, as_clauses, say
from vagus.bus.topics.servers import (
    AppServers,
    AwaitServed,
    FindServers,
    GetPermit,
    ListFaults,
    MayWrite,
    Permit,
    ServerChanged,
    ServerFault,
    SetWrites,
    StopServers,
    Throttled,
)
from vagus.bus.topics.trust import Command, OfferCommands, TrustChanged
from vagus.plugins.check.app_servers import serving
from vagus.plugins.check.app_servers.access import Access, looks_like_a_web_app
from vagus.plugins.check.app_servers.pauses import Pauses
from vagus.plugins.check.app_servers.starting.mentions import ENV_FILES
from vagus.plugins.check.app_servers.starting.starter import describe
from vagus.plugins.check.shared import records
from vagus.plugins.check.shared.guard.settings import TABLE, Settings
from vagus.plugins.check.shared.guard.urls import origin_of, port_of
from vagus.plugins.check.shared.missing import INSTALLING_COMMAND
from vagus.plugins.check.shared.phrases import MOST_NAMED
from vagus.plugins.check.shared.runtimes import is_a_bundler
from vagus.plugins.check.shared.server_errors import is_fault_of
from vagus.plugins.toolkit.web.listeners import Listener
from vagus.plugins.toolkit.web.origins import is_allowed_origin
from vagus.text import quoted

#: A server's traceback reaches the daemon a moment after its 5xx reaches a probe.
FAULT_SECONDS = 1.0

NO_SERVER = say(
    "server.none",
    "no dev server of this project was found. Start yours with `vagus run -- COMMAND`, or set [app_check] url",
)
WRITES, TOLD = "writes allowed", "told of trust"
MIGRATIONS = (records.TABLE, partial(records.take_over, name=WRITES))


class ServerKeeper(Actor):
    async def start(self) -> None:
        self._settings = self.project.settings_of(TABLE, Settings)
        self._records = records.Records(await self.open_store(MIGRATIONS))
        self._access = Access(self, self._settings)
        self._servers = self._access.servers
        self._starter = self._access.starter
        self._pauses = Pauses()
        #: The commands that the last search would have started, had they been trusted.
        self._untrusted = ""

    async def stop(self) -> None:
        await self._starter.stop_all()

    @on(ServerChanged)
    def server_changed(self, event: ServerChanged) -> None:
        server, before = event.server, self._servers.running.get(event.server.id)
        self._servers.note_running(server)
        if server.urls and not server.by_vagus and (before is None or before.urls != server.urls):
            self.publish(SubjectsChanged(self.plugin_name))

    @on(PageChanged)
    def page_changed(self, event: PageChanged) -> None:
        if is_allowed_origin(origin := origin_of(event.page.url)):
            self._servers.note_reporting(origin)

    @on(TreeChanged)
    def tree_changed(self, event: TreeChanged) -> None:
        self._starter.note_edits(event.paths)

    @on(CallEnded)
    def call_ended(self, event: CallEnded) -> None:
        if INSTALLING_COMMAND.search(event.command):
            self._starter.installed_at = self.now()

    @answers(FindServers)
    async def find(self, query: FindServers) -> AppServers:
        if query.start:
            self._starter.note_use()
            await self._access.catch_up()
        found = await self._access.find(query)
        crashes = self._starter.crashes(found)
        failures = [*filter(None, [self._starter.refusal]), *crashes, *self._crashes_of_others()]
        if failures and not found:
            return AppServers(obstacle=as_clauses(failures), crashes=crashes)
        if not found:
            return await self._none_found()
        listeners = self._servers.listeners
        scripts = [one for one in listeners if not is_a_bundler(one) and "python" not in " ".join(one.command).lower()]
        others = [one for one in self._servers.own if one.number not in {port_of(one.server.origin) for one in found}]
        return AppServers(
            servers=tuple(one.server for one in found),
            obstacle=as_clauses(failures),
            is_watched=any(not run.by_vagus for run in self._servers.running.values()),
            has_script_server=bool(scripts) or not listeners,
            origins=(*(one.server.origin for one in found), *(f"http://{one.endpoints[0]}" for one in others)),
            crashes=crashes,
        )

    @answers(StopServers)
    async def stop_servers(self, query: StopServers) -> None:
        await self._access.stop_all()

    def _crashes_of_others(self) -> list[Wording]:
        runs = [run for run in self._servers.running.values() if run.crashed_at and run.faults and not run.by_vagus]
        return [
            say("server.crashed", "the dev server failed to start: {0}", quoted(run.faults[-1].message)) for run in runs
        ]

    async def _none_found(self) -> AppServers:
        plan = await self._starter.plan()
        self._untrusted = "" if plan.trusted else describe(plan.untrusted)
        if plan.trusted:
            reason = say(
                "server.not_running",
                "no dev server runs now. The daemon starts {0} when a check needs it",
                describe(plan.trusted),
            )
        elif plan.untrusted:
            reason = say(
                "server.untrusted",
                "no dev server of this project was found. Type `vagus trust` to let vagus start {0}, or start yours",
                self._untrusted,
            )
        else:
            reason = NO_SERVER
        left_alone = sorted(self._servers.left_alone.items())[:MOST_NAMED]
        ports = [say("server.left_alone", "port {0} was left alone, since {1}", port, why) for port, why in left_alone]
        has_a_command = bool(plan.trusted or plan.untrusted)
        applies = has_a_command or await trio.to_thread.run_sync(looks_like_a_web_app, self.project.root)
        return AppServers(obstacle=as_clauses([reason, *ports]), applies=applies)

    @answers(OfferCommands)
    async def offer_commands(self, query: OfferCommands) -> tuple[Command, ...]:
        plan = await self._starter.plan()
        return tuple(one.command for one in (*plan.trusted, *plan.untrusted))

    @on(TrustChanged)
    async def trust_changed(self, event: TrustChanged) -> None:
        self._untrusted = ""
        await self._starter.follow_trust()
        self.publish(SubjectsChanged(self.plugin_name))

    @answers(GatherNotes)
    async def notes(self, query: GatherNotes) -> tuple[Note, ...]:
        commands = self._untrusted
        if (
            query.moment != "stop"
            or not commands
            or self._access.found
            or await self._records.get(TOLD, str) == commands
        ):
            return ()
        await self._records.put(TOLD, commands)
        text = (
            f"To have edits checked while no dev server runs, type `vagus trust`. vagus then starts {commands} itself."
        )
        return (Note(f"trust {commands}", text, kind="trust", for_person=True),)

    @on(Throttled)
    def throttled(self, event: Throttled) -> None:
        self._pauses.note(event.origin, event.retry_after, self.now())

    @answers(GetPermit)
    async def permit(self, query: GetPermit) -> Permit:
        await self._access.catch_up()
        writes = query.writes or await self._may_always_write()
        permit = await trio.to_thread.run_sync(partial(self._servers.permit, query.server, writes=writes))
        self._starter.note_use()
        if self._starter.has_lost_a_server():
            await self._access.find(FindServers(start=True))
            permit = await trio.to_thread.run_sync(partial(self._servers.permit, query.server, writes=writes))
        paused_until = self._pauses.until(query.server.origin, self._access.found, self.now())
        return replace(permit, paused_until=paused_until, vacated_ports=self._starter.vacated_ports())

    @answers(AwaitServed)
    async def await_served(self, query: AwaitServed) -> tuple[str, ...]:
        await self._access.await_search()
        servers, ports = self._servers, self._servers.own

        def crashed_at(listener: Listener) -> float:
            return servers.crashed_at(one for one in ports if one.listener == listener)

        def is_reloading(listener: Listener) -> bool:
            return servers.is_reloading(one for one in ports if one.listener == listener)

        guard = replace(self._settings.guard, own=servers.endpoints)
        changes = [serving.as_written(self.project.root, change) for change in query.changes]
        if saved := [one.time for one in changes if posixpath.basename(one.path) in ENV_FILES]:
            for listener in servers.listeners:  # few reloaders watch these
                await self._access.restart(listener, max(saved))
        supervision = serving.Supervision(crashed_at, is_reloading, self._access.restart)
        return tuple(await serving.await_restarts(guard, changes, servers.listeners, supervision))

    @answers(ListFaults)
    async def list_faults(self, query: ListFaults) -> tuple[ServerFault, ...]:
        def printed() -> tuple[ServerFault, ...]:
            return tuple(fault for fault in self._servers.faults if fault.time >= query.since)

        def is_explained(route: str) -> bool:
            return any(is_fault_of(fault, route) or not fault.route for fault in printed())

        with trio.move_on_after(FAULT_SECONDS if self._servers.running else 0):
            while not all(map(is_explained, query.awaited)):
                await self._servers.heard_of.wait()
        return printed()

    @answers(SetWrites)
    async def set_writes(self, query: SetWrites) -> None:
        await self._records.put(WRITES, query.allowed)

    @answers(MayWrite)
    async def may_write(self, query: MayWrite) -> bool:
        if query.server is None:
            return await self._may_always_write()
        return bool((await self.permit(GetPermit(query.server))).writable)

    async def _may_always_write(self) -> bool:
        return self._settings.writes or bool(await self._records.get(WRITES, bool))
