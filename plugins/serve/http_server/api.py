"""The bus over HTTP: any query by its topic, and events in and out."""

from fnmatch import fnmatchcase
from typing import Any

import msgspec
import trio
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from vagus import Actor, Event, Query, Refused, Subscription, VagusError, codec, route
from vagus.bus.topics.sentences import coded, json_without_codes
from vagus.plugins.serve.http_server.openapi import describe_api
from vagus.plugins.serve.http_server.passes import objection_to
from vagus.plugins.toolkit.web.replies import json_reply
from vagus.text import harmless_json

#: A comment goes out this often on a quiet stream, so that both ends notice if the other has gone.
HEARTBEAT_SECONDS = 10.0
#: A tab's pass is checked before each write, so this is how soon an idle tab learns that its access has ended.
TAB_HEARTBEAT_SECONDS = 1.0
#: Events kept for one reader. One that falls further behind loses the oldest.
STREAM_CAPACITY = 5000
#: A reply for `vagus lessons collect` may be long.
MAX_QUERY_BYTES = 32 * 1024 * 1024


class Api(Actor):
    @route("POST", "/api/events")
    async def take_events(self, request: Request) -> Response:
        """One event or a list. If any is wrong, none is published."""
        given: Any = codec.decode(await request.body(), object)
        if isinstance(given, dict) and "topic" not in given and isinstance(given.get("events"), list):
            given = given["events"]
        types = self.kernel.types()
        events = []
        for index, item in enumerate(given if isinstance(given, list) else [given]):
            try:
                events.append(codec.open_envelope(types, codec.as_envelope(item)))
            except Refused as error:
                raise Refused(f"Event {index}: {error}" if isinstance(given, list) else str(error)) from None
        for index, event in enumerate(events, 1):
            self.kernel.publish(event)
            if index % 100 == 0:  # let subscribers keep up
                await trio.lowlevel.checkpoint()
        return json_reply({"ok": True, "count": len(events)})

    @route("GET", "/api/events")
    def stream_events(self, request: Request) -> Response:
        patterns = [one.strip() for given in request.query_params.getlist("topic") for one in given.split(",")] or ["*"]
        private = request.query_params.get("private", "").lower() in ("1", "true")
        hidden = [
            kind.topic
            for kind in self.kernel.types().values()
            if kind.private and any(fnmatchcase(kind.topic, pattern) for pattern in patterns)
        ]
        if not private and (named := set(patterns) & set(hidden)):
            raise Refused(f"{named.pop()} is private. `vagus tail --private` shows it.")
        return _Stream(self, patterns + hidden * private, private=private, tab_pass=request.state.tab_pass)

    @route("GET", "/api/openapi.json")
    def describe(self, request: Request) -> Response:
        events = [kind for kind in self.kernel.types().values() if issubclass(kind, Event)]
        return json_reply(describe_api(self.kernel.queries(), events))

    @route("POST", "/api/{topic}", max_body=MAX_QUERY_BYTES)
    async def pass_query(self, request: Request) -> Response:
        try:
            kind = codec.find_type(self.kernel.types(), request.path_params["topic"], Query)
        except Refused as error:
            return json_reply(
                {"ok": False, "error": str(error), "kind": "NoAnswerer", "coded": coded(*error.args)}, 404
            )
        query = codec.build(kind, codec.decode((await request.body()).strip() or b"{}", dict[str, Any]))
        answer = codec.encode(await self.kernel.pass_on(query))
        if request.scope["query_string"] == b"indent":  # a shortcut prints this as it is
            answer = harmless_json(msgspec.json.format(json_without_codes(answer), indent=2))
        return json_reply(answer)


async def _cancel_on_disconnect(receive: Receive, scope: trio.CancelScope) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    scope.cancel()


class _Stream(Response):
    """Server-sent events: `ready`, then a message for each event, `dropped` after a loss, and `refused` to end."""

    def __init__(self, owner: Api, patterns: list[str], *, private: bool, tab_pass: str) -> None:
        super().__init__()
        self.raw_headers = [(b"content-type", b"text/event-stream"), (b"cache-control", b"no-store")]
        self._owner = owner
        self._patterns = patterns
        self._private = private
        self._tab_pass = tab_pass

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        events: Subscription[Event]
        with self._owner.kernel.subscribe(self._patterns, capacity=STREAM_CAPACITY, backpressure=False) as events:
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            async with trio.open_nursery() as nursery:
                nursery.start_soon(_cancel_on_disconnect, receive, nursery.cancel_scope)
                last = await self._pump(events, send)
                await send({"type": "http.response.body", "body": last})
                nursery.cancel_scope.cancel()

    async def _pump(self, events: Subscription[Event], send: Send) -> bytes:
        """Returns the last of the stream."""
        parts = [b"event: ready\ndata: {}\n\n"]
        told = 0
        while True:
            await send({"type": "http.response.body", "body": b"".join(parts) or b":\n\n", "more_body": True})
            if door := self._owner.kernel.door:
                door.keep_awake()
            parts = []
            with trio.move_on_after(TAB_HEARTBEAT_SECONDS if self._tab_pass else HEARTBEAT_SECONDS):
                async for event in events:
                    if events.dropped > told:
                        parts.append(b'event: dropped\ndata: {"count":%d}\n\n' % (events.dropped - told))
                        told = events.dropped
                    parts.append(self._frame(event))
                    if not events.pending or len(parts) >= 200:
                        break
                else:
                    return b""
            try:
                if self._tab_pass and await objection_to(self._tab_pass, self._owner.kernel):
                    return b"event: refused\ndata: {}\n\n"
            except VagusError:  # the tab connects again, and is told why if it still cannot
                return b""

    def _frame(self, event: Event) -> bytes:
        if event.private and not self._private:
            return b""
        try:
            return b"data: %s\n\n" % codec.encode_event(event, round(self._owner.now(), 3))
        except (TypeError, ValueError, RecursionError) as error:
            self._owner.log.warning("An event of %s is not streamed, because it is not JSON: %s", event.topic, error)
            return b'event: dropped\ndata: {"count":1}\n\n'
