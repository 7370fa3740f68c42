import trio
from starlette.requests import Request
from starlette.responses import Response

from vagus import Actor, answers, route
from vagus.bus.topics.browser import GetPageScript
from vagus.plugins.page.page_script.bundle import bundle

_HEADERS = {"cache-control": "no-cache", "cross-origin-resource-policy": "cross-origin"}
#: An injected script has no URL, and needs one to tell its own stack frames from the app's.
_NAME = "//# sourceURL=http://vagus.invalid/vagus.js\n"


class PageScript(Actor):
    async def start(self) -> None:
        self._script = await trio.to_thread.run_sync(bundle)

    @route("GET", "/vagus.js", access="page")
    async def serve(self, request: Request) -> Response:
        return Response(self._script, headers=_HEADERS, media_type="text/javascript")

    @answers(GetPageScript)
    def for_injection(self, query: GetPageScript) -> str:
        return self._script + _NAME
