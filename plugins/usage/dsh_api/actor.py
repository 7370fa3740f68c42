from collections import deque
from datetime import UTC, datetime
from typing import Any

import trio
from starlette.requests import Request
from starlette.responses import Response

from vagus import Actor, NoAnswerer, Refused, VagusError, codec, route
from vagus.bus.topics.usage import FlushUsage
from vagus.bus.topics.usage_tables import ListSessions
from vagus.plugins.toolkit.web.replies import json_reply
from vagus.plugins.usage.dsh_api import shapes
from vagus.plugins.usage.dsh_api.methods import NAMES, Methods
from vagus.plugins.usage.dsh_api.parameters import ApiError, clamped, window
from vagus.plugins.usage.dsh_api.shapes import PLUGIN, PREFIX
from vagus.plugins.usage.shared.exports import MIME_TYPES, as_ndjson

MAX_BODY = 64 * 1024
POSTS_PER_SECOND = 10


def _refusal(status: int, message: str) -> object:
    return ApiError({403: "E_ORIGIN", 500: "E_INTERNAL", 503: "E_STORAGE"}.get(status, "E_PAYLOAD"), message).body()


class DshApi(Actor):
    async def start(self) -> None:
        self._posts: deque[float] = deque(maxlen=POSTS_PER_SECOND)

    @route("*", PREFIX, access="open", max_body=MAX_BODY, refusal=_refusal)
    @route("*", PREFIX + "/{path:path}", access="open", max_body=MAX_BODY, refusal=_refusal)
    async def serve(self, request: Request) -> Response:
        path = request.path_params.get("path", "").strip("/")
        methods = Methods(self, authorized=request.state.authorized)
        try:
            self._admit(request)
            if (request.method, path) == ("GET", "export"):
                return await self._download(methods)
            value = await (self._get if request.method == "GET" else self._post)(path, request, methods)
            gaps = shapes.gaps(methods.incomplete_days)  # beside the value too, since a list has no place for it
            return json_reply({"ok": True, "value": value | gaps if isinstance(value, dict) else value, **gaps})
        except ApiError as error:
            failure = error
        except VagusError as error:
            code = (
                "E_RANGE"
                if isinstance(error, Refused)
                else "E_STORAGE"
                if isinstance(error, NoAnswerer)
                else "E_INTERNAL"
            )
            failure = ApiError(code, str(error))
        return json_reply(failure.body(), failure.status)

    def _admit(self, request: Request) -> None:
        host, origin = request.headers["host"].lower(), request.headers.get("origin", "").lower()
        is_local = host.startswith(("127.0.0.1", "localhost", "[::1]")) and ".localhost" not in host
        is_same = request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
        if not (is_local and is_same and origin in ("", f"http://{host}", f"https://{host}")):
            raise ApiError("E_ORIGIN", "only this machine, and pages of this very origin, may use this API")
        if request.method not in ("GET", "POST"):
            raise ApiError("E_METHOD", "only GET and POST are served")
        if request.method == "POST":
            now = trio.current_time()
            if len(self._posts) == POSTS_PER_SECOND and now - self._posts[0] < 1:
                raise ApiError("E_RATE", f"at most {POSTS_PER_SECOND} POST requests a second")
            self._posts.append(now)

    async def _get(self, path: str, request: Request, methods: Methods) -> object:
        query = request.query_params
        ranged = {"range": query.get("days"), "top": query.get("top")}
        match path:
            case "" | "health":
                return {"ready": True, "plugin": PLUGIN, "time": int(self.now() * 1000)}
            case "overview":
                return await methods.overview(ranged)
            case "series":
                days = window(query.get("days"), 14, methods.today, most=400)
                found = shapes.days_of(await methods.tables(days), days)
                return [shapes.series_row(day) | shapes.mark(day.day, methods.incomplete_days) for day in found]
            case "tools":
                return shapes.tools(await methods.tables(methods.window(ranged, 7)))[
                    : clamped(ranged["top"], 30, 1, 10_000)
                ]
            case "tool" if not query.get("name"):
                raise ApiError("E_RANGE", "name is required")
            case "tool":
                return await methods.plugin({**ranged, "pluginId": query["name"]})
            case "sessions":
                await methods.note_gaps()
                return await self.ask(ListSessions(clamped(query.get("limit"), 20, 1, 100_000)))
            case "settings":
                return await methods.settings_get({})
            case "diagnostics":
                return await methods.diagnostics({})
        raise ApiError("E_RANGE", f"there is no GET /{path[:80]}", 404)

    async def _post(self, path: str, request: Request, methods: Methods) -> object:
        match path:
            case "" | "rpc":
                call = await _body(request)
                name, params = call.get("method"), call.get("params") or {}
                if not isinstance(name, str) or not name or not isinstance(params, dict):
                    raise ApiError("E_PAYLOAD", 'the body must be {"method": "...", "params": {...}}')
                if name not in NAMES:
                    raise ApiError("E_METHOD", f"there is no method {name[:80]}")
                return await getattr(methods, name.replace(".", "_"))(params)
            case "settings":
                return await methods.settings_set({"patch": await _body(request)})
            case "flush":
                return {"written": await self.ask(FlushUsage())}
            case "reset":
                confirm = request.query_params.get("confirm") or (
                    await request.body() and (await _body(request)).get("confirm")
                )
                await methods.reset({"confirm": str(confirm).upper()})
                return {"reset": True}
        raise ApiError("E_RANGE", f"there is no POST /{path[:80]}", 404)

    async def _download(self, methods: Methods) -> Response:
        name = f"dsh-usage-analytics-{datetime.fromtimestamp(self.now(), UTC).date()}.ndjson"
        headers = {"content-disposition": f'attachment; filename="{name}"', "cache-control": "no-store"}
        rows = list(shapes.stored_rows(await methods.tables(None), methods.incomplete_days))
        return Response(as_ndjson(rows), headers=headers, media_type=MIME_TYPES["ndjson"])


async def _body(request: Request) -> dict[str, Any]:
    try:
        return codec.decode(await request.body(), dict[str, Any])
    except Refused as error:
        raise ApiError("E_PAYLOAD", f"the body must be a JSON object. {error}") from None
