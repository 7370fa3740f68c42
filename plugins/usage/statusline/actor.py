from vagus import Actor, Refused, answers
from vagus.bus.topics.check import ReadVerdict
from vagus.bus.topics.usage import DrawnUsage, DrawStatusLine, ReadSpending
from vagus.plugins.usage.shared.zones import read_zone
from vagus.plugins.usage.statusline.line import draw, read_status

VERDICT_SECONDS = 0.2


class StatusLine(Actor):
    @answers(DrawStatusLine)
    async def draw_line(self, query: DrawStatusLine) -> DrawnUsage:
        status = read_status(query.stdin)
        spending = await self.try_ask(ReadSpending(status.conversation, status.log, status.cost_usd, query.caller_tz))
        verdict = await self.try_ask(ReadVerdict(), timeout=VERDICT_SECONDS)
        line = draw(status, spending, verdict)
        try:
            read_zone(None, query.caller_tz)
        except Refused:
            line += " | TZ is not a known time zone"
        return DrawnUsage(line + "\n", "")
