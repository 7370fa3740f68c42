from collections.abc import Mapping

import trio
from starlette.requests import Request
from starlette.responses import Response

from vagus import Actor, route
from vagus.plugins.page.sentry_ingest.envelopes import read_envelope
from vagus.plugins.toolkit.web.replies import json_reply

#: The rest of a larger envelope is dropped. SDKs put attachments after the event that they belong to.
MAX_BYTES = 22 * 1024 * 1024


class SentryIngest(Actor):
    async def start(self) -> None:
        self._errors = 0
        self._traces: dict[str, None] = {}

    def figures(self) -> Mapping[str, float]:
        return {"ingested_errors": self._errors}

    @route("POST", "/stream", access="page", max_body=MAX_BYTES, cut_body=True)
    @route("POST", "/api/{project:int}/envelope", access="page", max_body=MAX_BYTES, cut_body=True)
    @route("POST", "/api/{project:int}/envelope/", access="page", max_body=MAX_BYTES, cut_body=True)
    async def take(self, request: Request) -> Response:
        report = await trio.to_thread.run_sync(read_envelope, await request.body(), self._traces)
        durable = (await self.ask(report)).durable if report.errors or report.succeeded else True
        self._errors += len(report.errors)
        return json_reply({"ok": True, "count": len(report.errors), "durable": durable})
