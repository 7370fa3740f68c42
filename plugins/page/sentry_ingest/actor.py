from collections.abc import Mapping

import trio
from cachetools import FIFOCache
from starlette.requests import Request
from starlette.responses import Response

from vagus import Actor, route
from vagus.bus.topics.incidents import SaveIncidents
from vagus.plugins.page.sentry_ingest.envelopes import read_envelope
from vagus.plugins.toolkit.web.replies import json_reply

#: The rest of a larger envelope is dropped. SDKs put attachments after the event that they belong to.
MAX_BYTES = 22 * 1024 * 1024
KEPT_TRACES = 1000


class SentryIngest(Actor):
    async def start(self) -> None:
        self._errors = 0
        self._traces: FIFOCache[str, None] = FIFOCache(KEPT_TRACES)
        self._reading = trio.CapacityLimiter(1)  # the cache is not safe for threads

    def figures(self) -> Mapping[str, float]:
        return {"ingested_errors": self._errors}

    @route("POST", "/stream", access="page", max_body=MAX_BYTES, cut_body=True)
    @route("POST", "/api/{project:int}/envelope", access="page", max_body=MAX_BYTES, cut_body=True)
    @route("POST", "/api/{project:int}/envelope/", access="page", max_body=MAX_BYTES, cut_body=True)
    async def take(self, request: Request) -> Response:
        body = await request.body()
        reports = await trio.to_thread.run_sync(read_envelope, body, self._traces, limiter=self._reading)
        for report in reports:
            await self.send(report)
        durable = await self.ask(SaveIncidents()) if reports else True
        count = sum(len(report.problems) for report in reports)
        self._errors += count
        return json_reply({"ok": True, "count": count, "durable": durable})
