"""Remembers slow tool calls, raises at most one alert a minute about them, and lists the worst tools."""

from vagus import Actor, Cooldown, ProjectSafe, Query, Value, answers, hookimpl, on
from vagus.bus.topics.agent import ToolFinished
from vagus.bus.topics.alerts import AlertRaised

MIGRATIONS = ["CREATE TABLE calls (tool TEXT NOT NULL, ms REAL NOT NULL)"]


class Settings(Value):
    limit_ms: ProjectSafe[int] = 10_000


class SlowTool(Value):
    tool: str
    calls: int
    seconds: float


class ListSlowTools(Query[list[SlowTool]]):
    """List the tools whose slow calls have cost the most time."""

    topic = "slow_tools.list"
    agent_tool = "list_slow_tools"

    top: int = 5


class SlowToolWatch(Actor):
    settings: Settings

    async def start(self) -> None:
        self.store = await self.open_store(MIGRATIONS)
        self.cooldown = Cooldown(self, 60, self.alert)
        self.unreported: set[str] = set()

    @on(ToolFinished)
    async def check(self, call: ToolFinished) -> None:
        if call.duration_ms > self.settings.limit_ms:
            await self.store.write(
                lambda db: db.execute("INSERT INTO calls VALUES (?, ?)", (call.tool, call.duration_ms))
            )
            self.unreported.add(call.tool)
            self.cooldown.trigger()

    def alert(self) -> None:
        self.publish(AlertRaised(severity="warning", summary=f"Slow: {', '.join(sorted(self.unreported))}"))
        self.unreported.clear()

    @answers(ListSlowTools)
    async def list_tools(self, query: ListSlowTools) -> list[SlowTool]:
        select = "SELECT tool, count(*), sum(ms) / 1000 FROM calls GROUP BY tool ORDER BY 3 DESC LIMIT ?"
        return await self.store.read(lambda db: [SlowTool(*row) for row in db.execute(select, (query.top,))])


@hookimpl
def vagus_actors() -> list[type[Actor]]:
    return [SlowToolWatch]
