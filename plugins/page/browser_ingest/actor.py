"""agent-aware's routes, and ours for the state of pages."""

from collections.abc import Mapping
from sqlite3 import Connection
from typing import Any

import trio
from starlette.requests import Request
from starlette.responses import Response

from vagus import Actor, Refused, answers, codec, route
from vagus.bus.topics.browser import ReadBehaviors, ReadErrors, Receipt, SubmitRecords
from vagus.plugins.page.browser_ingest import records, store
from vagus.plugins.page.browser_ingest.recorder import Recorder
from vagus.plugins.page.shared.summaries import RECENT_ERRORS, WINDOW, summarise_behaviors, summarise_errors
from vagus.plugins.toolkit.browser.agent_aware import Kind, read_page_event
from vagus.plugins.toolkit.web.replies import json_reply

#: A larger body is parsed and masked in a thread, so that it does not hold up the loop.
LARGE_BYTES = 64 * 1024
LARGE_RECORDS = 50
MAX_PAGE_EVENTS = 200


class BrowserIngest(Actor):
    async def start(self) -> None:
        self.store = await self.open_store(store.MIGRATIONS)
        self._recorder = Recorder(self, self.store)
        await self._recorder.resume()

    def figures(self) -> Mapping[str, float]:
        return {name: self._recorder.counts[name] for name in ("ingested_errors", "ingested_behaviors", "rejected")}

    @answers(SubmitRecords)
    async def submit(self, query: SubmitRecords) -> Receipt:
        return await self._recorder.take(query.kind, query.records, large=len(query.records) > LARGE_RECORDS)

    @answers(ReadErrors)
    async def read_errors(self, query: ReadErrors) -> tuple[Any, ...]:
        return await self.store.read(lambda db: store.batches_after(db, "errors", query.after, query.newest))

    @answers(ReadBehaviors)
    async def read_behaviors(self, query: ReadBehaviors) -> tuple[Any, ...]:
        return await self.store.read(lambda db: store.batches_after(db, "behaviors", query.after, query.newest))

    @route("POST", "/errors", access="page")
    @route("POST", "/behaviors", access="page")
    async def post(self, request: Request) -> Response:
        kind, body = _kind(request), await request.body()
        large = len(body) > LARGE_BYTES
        items = await trio.to_thread.run_sync(records.list_in, body, kind) if large else records.list_in(body, kind)
        receipt = await self._recorder.take(kind, items, large=large)
        reply: dict[str, object] = {"ok": True, "count": receipt.count}
        if receipt.duplicates:
            reply["duplicates"] = receipt.duplicates
        if not receipt.durable:
            reply["durable"] = False
        if receipt.rejected:
            reply["rejected"] = receipt.rejected
            if len(receipt.rejected) == len(items):
                first = receipt.rejected[0]
                return json_reply({**reply, "ok": False, "error": f"{kind}[{first.index}]: {first.error}"}, 400)
        return json_reply(reply)

    @route("POST", "/pages", access="page", max_body=256 * 1024)
    async def post_pages(self, request: Request) -> Response:
        items = records.list_in(await request.body(), "pages")[-MAX_PAGE_EVENTS:]
        for event in [read_page_event(records.make_safe(item)) for item in items]:
            self.publish(event)
        return json_reply({"ok": True, "count": len(items)})

    @route("GET", "/errors", access="open")
    @route("GET", "/behaviors", access="open")
    async def get(self, request: Request) -> Response:
        kind, limit = _kind(request), _limit(request, 50)
        wanted = request.query_params.get("errorTypes" if kind == "errors" else "types", "")
        types = [name.strip().lower() for name in wanted.split(",") if name.strip()]
        rows = await self.store.read(lambda db: store.newest(db, kind, limit, types))
        return json_reply(b"[%s]" % b",".join(rows))

    @route("DELETE", "/errors", access="open")
    @route("DELETE", "/behaviors", access="open")
    async def delete(self, request: Request) -> Response:
        await self._recorder.clear(_kind(request))
        return json_reply({"ok": True})

    @route("GET", "/behaviors/summary", access="open")
    async def behavior_summary(self, request: Request) -> Response:
        return json_reply(summarise_behaviors(await self.store.read(lambda db: store.count_types(db, "behaviors"))))

    @route("GET", "/errors/summary", access="open")
    async def error_summary(self, request: Request) -> Response:
        def read(db: Connection) -> bytes:
            recent = [codec.loads(row) for row in store.newest(db, "errors", RECENT_ERRORS)]
            return codec.dumps(summarise_errors(store.count_types(db, "errors"), recent))

        return json_reply(await self.store.read(read))

    @route("GET", "/hotspots", access="open")
    async def elements(self, request: Request) -> Response:
        limit = _limit(request, 5)
        return json_reply(codec.dumps(await self.store.read(lambda db: store.most_used_elements(db, limit))))

    @route("GET", "/health", access="open")
    async def health(self, request: Request) -> Response:
        counts = await self.store.read(lambda db: store.count_types(db, "behaviors"))
        return json_reply({"status": "ok", "totalInteractions": sum(counts.values()), "project": self.project.name})


def _kind(request: Request) -> Kind:
    return "errors" if request.scope["path"].startswith("/errors") else "behaviors"


def _limit(request: Request, default: int) -> int:
    given = request.query_params.get("limit", "").strip()
    if given and not (given.isdecimal() and len(given) < 20):
        raise Refused(f"limit must be a whole number from 0 up, not {given[:40]!r}")
    return min(int(given), WINDOW) if given else default
