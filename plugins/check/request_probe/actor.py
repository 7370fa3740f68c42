"""Finds the servers, and answers as a probe."""

from collections.abc import Mapping

from vagus import Actor, NoAnswerer, Refused, answers, codec, on
from vagus.bus.topics.check import DescribeCheck
from vagus.bus.topics.logins import LoginChanged
from vagus.bus.topics.probes import ListSubjects, Observation, Subjects, SubjectsChanged, TrySubject
from vagus.bus.topics.routes import PathsSeen, ReadRoutes, RouteMap
from vagus.bus.topics.sentences import Wording
from vagus.bus.topics.servers import AppServers, FindServers, ServerChanged
from vagus.plugins.check.request_probe import survey
from vagus.plugins.check.request_probe.api import NOUN, Api
from vagus.plugins.check.request_probe.memory import Memory
from vagus.plugins.check.shared import records
from vagus.plugins.check.shared.guard.settings import TABLE, Settings

MIGRATIONS = (records.TABLE,)
MEMORY = "memory"


class RequestProbe(Actor):
    async def start(self) -> None:
        self._records = records.Records(await self.open_store(MIGRATIONS))
        self._memory = await self._records.get(MEMORY, Memory) or Memory()
        self._saved = codec.encode(self._memory)
        self._api = Api(self, self.project.settings_of(TABLE, Settings), self._memory, self._save)
        self._source: tuple[int, RouteMap] | None = None
        self._found: AppServers | None = None

    def figures(self) -> Mapping[str, float]:
        return {"requests": len(self._memory.tried)}

    @on(ServerChanged)
    def server_changed(self, event: ServerChanged) -> None:
        if event.server.state == "ready" and self._api.stale:  # it may have caught up
            self.publish(SubjectsChanged(self.plugin_name))

    @on(LoginChanged)
    def login_changed(self, event: LoginChanged) -> None:
        if self._memory.tried:
            self._api.forget_walls()
            self.publish(SubjectsChanged(self.plugin_name))

    @on(PathsSeen)
    def paths_seen(self, event: PathsSeen) -> None:
        self._api.shown_paths.update(dict.fromkeys(event.paths))

    @answers(ListSubjects)
    async def list_subjects(self, query: ListSubjects) -> Subjects:
        source = RouteMap()
        try:
            source = await self._source_at(query.revision)
            if not survey.may_have_an_api(source):
                return Subjects(self.plugin_name, noun=NOUN, applies=False)
            if query.first_round or self._found is None:
                self._found = await self._begin_check(query, source)
            if not self._found.servers:
                return self._without_a_server(source, self._found.obstacle)
            return await self._api.list_subjects(query, source)
        except (Refused, NoAnswerer) as error:
            self._found = None
            return self._without_a_server(source, str(error))
        finally:
            await self._save()

    @answers(TrySubject)
    async def try_subject(self, query: TrySubject) -> Observation | None:
        return await self._api.observe(query) if query.probe == self.plugin_name else None

    async def _source_at(self, revision: int) -> RouteMap:
        if self._source is None or self._source[0] != revision:
            self._source = revision, await self.ask(ReadRoutes(revision))
        return self._source[1]

    async def _begin_check(self, query: ListSubjects, source: RouteMap) -> AppServers:
        changed_at = max((change.time for change in (*query.changes, *query.recent)), default=0)
        found = await self.ask(FindServers(query.options, changed_at, start=survey.has_an_api(source)))
        setup = await self.try_ask(DescribeCheck(search=False)) if found.servers else None
        self._api.begin_check(found, writes=query.options.writes, has_a_browser=bool(setup and setup.browser))
        return found

    def _without_a_server(self, source: RouteMap, obstacle: Wording) -> Subjects:
        """The obstacle is in the words that the browser's probe has for it, so a verdict gives it once."""
        applies = survey.has_an_api(source) or bool(self._memory.tried)
        return Subjects(self.plugin_name, noun=NOUN, obstacle=obstacle if applies else "", applies=applies)

    async def _save(self) -> None:
        if (encoded := codec.encode(self._memory)) != self._saved:
            self._saved = encoded
            await self._records.put(MEMORY, self._memory)
