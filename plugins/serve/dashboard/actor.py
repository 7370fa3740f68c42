import secrets
from pathlib import Path
from typing import Any

import trio
from cachetools import TTLCache
from starlette.requests import Request
from starlette.responses import Response

from vagus import Actor, NoAnswerer, Refused, VagusError, answers, codec, route
from vagus.bus.topics.dashboard import CheckPass, DashboardLink, MakeLink
from vagus.bus.topics.sentences import say
from vagus.bus.topics.usage import GetUsageSettings
from vagus.plugins.serve.dashboard.passes import Passes
from vagus.plugins.toolkit.web.replies import json_reply

SITE = Path(__file__).with_name("site")
LINK_SECONDS = 600.0
MOST_LINKS = 100
#: A usage plugin that is stuck must not keep the page away.
SETTINGS_SECONDS = 1.0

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
_SWITCHED_OFF = say(
    "dashboard.off", "The dashboard is switched off by panelEnabled. `vagus open --enable` switches it on."
)
_ENDED = say(
    "dashboard.ended",
    "This browser's access has ended, since the dashboard was switched off. `vagus open` gives a new link.",
)
_UNKNOWN_PASS = say("dashboard.unknown_pass", "This browser has no access to this project. Run `vagus open`.")


class Dashboard(Actor):
    """It serves the files and lets a browser in. All that the page shows comes from the public API."""

    async def start(self) -> None:
        door, state = self.kernel.door, self.project.state
        if door is None or state is None:
            raise Refused("Only the daemon serves the dashboard. Run `vagus serve`, or leave this plugin out.")
        self._passes = await trio.to_thread.run_sync(Passes, door.token, state)
        self._was_enabled = True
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

    @answers(CheckPass)
    async def check_pass(self, query: CheckPass) -> None:
        if not self._passes.was_issued(query.given):
            raise Refused(_UNKNOWN_PASS)
        if not await self._is_enabled():
            raise Refused(_SWITCHED_OFF)
        if query.given != self._passes.current():
            raise Refused(_ENDED)

    @route("GET", "/", access="open", any_user=True)
    @route("GET", "/dashboard/{name}", access="open", any_user=True)
    @route("GET", "/dashboard/{folder}/{name}", access="open", any_user=True)
    async def serve(self, request: Request) -> Response:
        name = "/".join(request.path_params.values()) or "index.html"
        if name not in self._files or not await self._is_enabled():
            return Response(
                "There is no such file." if name not in self._files else _SWITCHED_OFF.text,
                404,
                media_type="text/plain",
            )
        content = await trio.to_thread.run_sync((SITE / name).read_bytes)
        return Response(content, headers=_HEADERS, media_type=_TYPES[Path(name).suffix])

    @route("POST", "/dashboard/session", access="open", max_body=1024)
    async def trade_code(self, request: Request) -> Response:
        own = f"http://{request.headers['host']}"
        if request.headers.get("origin", own) != own:
            return json_reply({"ok": False, "error": "Only the dashboard's own page may do this."}, 403)
        code = str(codec.decode(await request.body(), dict[str, Any]).get("code"))
        is_valid = self._codes.pop(code, False)
        if not is_valid or not await self._is_enabled():
            return json_reply({"ok": False, "error": "This link has been used, or is too old. Run `vagus open`."}, 401)
        return json_reply({"token": self._passes.current()})

    async def _is_enabled(self) -> bool:
        """It is asked each time, since another project's daemon may have saved the setting, and no event tells."""
        try:
            settings = await self.ask(GetUsageSettings(), timeout=SETTINGS_SECONDS)
        except NoAnswerer:
            return True
        except VagusError:
            return self._was_enabled
        has_just_gone_off = self._was_enabled and not settings.panel_enabled
        self._was_enabled = settings.panel_enabled
        if has_just_gone_off:
            self._codes.clear()
            try:
                await trio.to_thread.run_sync(self._passes.end_all)
            except OSError as error:
                self.log.warning("The end of the browsers' access could not be saved: %s", error)
        return settings.panel_enabled
