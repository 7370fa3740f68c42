import secrets
from pathlib import Path
from typing import Any

import trio
from cachetools import TTLCache
from starlette.requests import Request
from starlette.responses import Response

from vagus import Actor, Refused, answers, codec, route
from vagus.bus.topics.dashboard import DashboardLink, MakeLink
from vagus.bus.topics.usage import GetUsageSettings
from vagus.plugins.toolkit.web.replies import json_reply

SITE = Path(__file__).with_name("site")
LINK_SECONDS = 600.0
MOST_LINKS = 100
#: A usage plugin that is stuck must not keep the page away.
SETTINGS_SECONDS = 2.0

_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}
_SWITCHED_OFF = "The dashboard is switched off by panelEnabled. `vagus open --enable` switches it on."


class Dashboard(Actor):
    """It serves the files and lets a browser in. All that the page shows comes from the public API."""

    async def start(self) -> None:
        self._codes: TTLCache[str, bool] = TTLCache(MOST_LINKS, LINK_SECONDS, timer=trio.current_time)
        self._files = await trio.to_thread.run_sync(
            lambda: {file.relative_to(SITE).as_posix() for file in SITE.rglob("*") if file.suffix in _TYPES}
        )

    @answers(MakeLink)
    async def make_link(self, query: MakeLink) -> DashboardLink:
        if not await self._is_enabled():
            raise Refused(_SWITCHED_OFF)
        code = secrets.token_urlsafe(24)
        self._codes[code] = True
        return DashboardLink(f"http://localhost:{self.project.port}/#code={code}")

    @route("GET", "/", access="open", any_user=True)
    @route("GET", "/dashboard/{name:path}", access="open", any_user=True)
    async def serve(self, request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name not in self._files or not await self._is_enabled():
            return Response(
                "There is no such file." if name not in self._files else _SWITCHED_OFF, 404, media_type="text/plain"
            )
        content = await trio.to_thread.run_sync((SITE / name).read_bytes)
        return Response(content, headers=_HEADERS, media_type=_TYPES[Path(name).suffix])

    @route("POST", "/dashboard/session", access="open", max_body=1024)
    async def trade_code(self, request: Request) -> Response:
        own, door = f"http://{request.headers['host']}", self.kernel.door
        if request.headers.get("origin", own) != own:
            return json_reply({"ok": False, "error": "Only the dashboard's own page may do this."}, 403)
        code = str(codec.decode(await request.body(), dict[str, Any]).get("code"))
        is_valid = self._codes.pop(code, False)
        if not is_valid or door is None or not await self._is_enabled():
            return json_reply({"ok": False, "error": "This link has been used, or is too old. Run `vagus open`."}, 401)
        return json_reply({"token": door.token})

    async def _is_enabled(self) -> bool:
        settings = await self.try_ask(GetUsageSettings(), timeout=SETTINGS_SECONDS)
        return settings is None or settings.panel_enabled
