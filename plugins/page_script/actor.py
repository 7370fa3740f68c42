import trio
from starlette.requests import Request
from starlette.responses import Response

from vagus import Actor, route
from vagus.plugins.page_script.bundle import bundle

_HEADERS = {"cache-control": "no-cache", "cross-origin-resource-policy": "cross-origin"}


class PageScript(Actor):
    _script: str | None = None

    @route("GET", "/vagus.js", access="page")
    async def serve(self, request: Request) -> Response:
        self._script = self._script or await trio.to_thread.run_sync(bundle)
        return Response(self._script, headers=_HEADERS, media_type="text/javascript")
