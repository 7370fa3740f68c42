"""The ASGI application: it holds every request to the trust rules, and passes it to a plugin's route."""

import hmac
import re
from typing import Any
from urllib.parse import parse_qs

import trio
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import compile_path
from starlette.types import Receive, Scope, Send

from vagus import Door, Gateway, NoAnswerer, Project, QueryTimeout, Refused, Route, VagusError
from vagus.bus.topics.sentences import coded
from vagus.plugins.serve.http_server.bodies import Bodies, Refusal
from vagus.plugins.serve.http_server.peers import Peer
from vagus.plugins.serve.http_server.work_trees import WorkTrees
from vagus.plugins.toolkit.web.origins import is_allowed_origin, is_loopback_host
from vagus.plugins.toolkit.web.replies import json_reply

#: After a refusal, what the client still sends is discarded for this long. Closing at once would reset the
#: connection, and the client would never read why.
LINGER_SECONDS = 2.0

_STATUS: dict[type, int] = {Refused: 400, NoAnswerer: 503, QueryTimeout: 504}

Headers = dict[bytes, bytes]


class Gate:
    def __init__(self, kernel: Gateway, door: Door, project: Project) -> None:
        self._kernel = kernel
        self.requests = self.refusals = 0
        self._door = door
        self._project = project
        self._bearer = f"bearer {door.token}".encode()
        self._bodies = Bodies()
        self._trees = WorkTrees(project)
        self._read_routes()

    def _read_routes(self) -> None:
        self._has_all_routes = self._kernel.all_started.is_set()
        self._exact: dict[str, list[Route]] = {}
        self._patterns: list[tuple[re.Pattern[str], Route]] = []
        for route in self._kernel.routes():
            if "{" in route.serves.path:
                self._patterns.append((compile_path(route.serves.path)[0], route))
            else:
                self._exact.setdefault(route.serves.path, []).append(route)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
            return
        self.requests += 1
        if not self._has_all_routes and not self._is_from_a_page(scope):
            await self._kernel.all_started.wait()
            self._read_routes()
        headers: Headers = dict(scope["headers"])
        routes, scope["path_params"] = self._find(scope["path"])
        method = scope["method"]
        is_preflight = method == "OPTIONS" and b"access-control-request-method" in headers
        if is_preflight:
            method = headers[b"access-control-request-method"].decode("latin-1")
        route = next((one for one in routes if _takes(one, method)), None)
        with self._bodies.share() as share:
            try:
                self._check_source(headers)
                if route is None:
                    raise _unknown(scope["path"], routes)
                if is_preflight:
                    response = _preflight(route, headers)
                else:
                    authorized = self._admit(route, scope, headers)
                    if not authorized:
                        await _check_user(route, scope["state"]["peer"])
                    request = Request(scope, receive)
                    request._body = await share.read(receive, headers, route.serves.max_body, cut=route.serves.cut_body)
                    request.state.authorized = authorized
                    response = await self._handle(route, request)
            except Refusal as refusal:
                self.refusals += 1
                response = _refuse(route or next(iter(routes), None), refusal.status, refusal, "Refused")
            except VagusError as error:
                response = _refuse(route, _STATUS.get(type(error), 500), error, type(error).__name__)
        origin = headers.get(b"origin")
        if origin and route and route.serves.access == "page" and self._allows(origin):
            response.raw_headers += [
                (b"access-control-allow-origin", origin),
                (b"access-control-allow-credentials", b"true"),
                (b"vary", b"Origin"),
            ]
        if share.complete or not (b"transfer-encoding" in headers or int(headers.get(b"content-length", 0))):
            await response(scope, receive, send)
        else:
            await _answer_early(response, receive, send)

    def _is_from_a_page(self, scope: Scope) -> bool:
        """A page's reports are only stored, so they need not wait for the other plugins to start."""
        routes, _ = self._find(scope["path"])
        is_a_post = scope["method"] in ("POST", "OPTIONS")
        return is_a_post and any(route.serves.access == "page" for route in routes)

    async def _handle(self, route: Route, request: Request) -> Response:
        response: Response | None = None
        if route.serves.access == "page" and request.method == "POST":
            if not self._project.root.is_dir():
                raise Refusal(503, "This daemon's project was renamed or deleted. Start vagus in its new folder.")
            response = await self._trees.forward(request)
        return response or await route.handle(request)

    def _find(self, path: str) -> tuple[list[Route], dict[str, Any]]:
        if path in self._exact:
            return self._exact[path], {}
        found = [(route, match) for pattern, route in self._patterns if (match := pattern.match(path))]
        if not found and path.endswith("/"):
            return self._exact.get(path.rstrip("/"), []), {}
        return [route for route, _ in found], found[0][1].groupdict() if found else {}

    def _allows(self, origin: bytes) -> bool:
        return is_allowed_origin(origin.decode("latin-1"), self._project.settings.allowed_origins)

    def _check_source(self, headers: Headers) -> None:
        if not is_loopback_host(headers.get(b"host", b"").decode("latin-1")):
            raise Refusal(403, "The Host header must be localhost, 127.0.0.1 or [::1].")
        if b"origin" in headers and not self._allows(headers[b"origin"]):
            raise Refusal(403, "This Origin is not allowed. List it under allowed_origins in your own vagus.toml.")

    def _admit(self, route: Route, scope: Scope, headers: Headers) -> bool:
        """Whether the request has the token. Raises if it needs one, or is meant for another project."""
        given = b" ".join(headers.get(b"authorization", b"").lower().split())
        authorized = hmac.compare_digest(given, self._bearer)
        if route.serves.access == "token" and not authorized:
            raise Refusal(401, "This needs the header `Authorization: Bearer TOKEN`. `vagus token` prints the token.")
        if route.serves.access == "page" and scope["method"] == "POST" and b"project=" in scope["query_string"]:
            ours = self._project.name
            theirs = parse_qs(scope["query_string"].decode("latin-1")).get("project", [ours])[0]
            name_of_tree = self._project.settings.name or self._project.root.name
            if theirs.casefold() not in (ours.casefold(), name_of_tree.casefold()):
                raise Refusal(
                    409,
                    f"The page belongs to project {theirs[:80]!r}, but this port serves {ours!r}. "
                    "Run `vagus doctor` in the page's project.",
                )
        if authorized or route.serves.access == "page":  # not a monitor that scrapes us
            self._door.keep_awake()
        return authorized


async def _check_user(route: Route, peer: Peer) -> None:
    if route.serves.access == "open" and not route.serves.any_user and not await peer.is_our_user():
        raise Refusal(
            403,
            "This connection is not known to come from the user who runs vagus. "
            "Send the header `Authorization: Bearer TOKEN`. `vagus token` prints the token.",
        )


def _takes(route: Route, method: str) -> bool:
    methods = route.serves.methods
    return method in methods or "*" in methods or (method == "HEAD" and "GET" in methods)


def _unknown(path: str, routes: list[Route]) -> Refusal:
    if routes:
        methods = sorted({method for route in routes for method in route.serves.methods})
        return Refusal(405, f"{path[:200]} takes {', '.join(methods)}.")
    return Refusal(404, f"There is no route {path[:200]}, or its plugin is switched off.")


def _preflight(route: Route, headers: Headers) -> Response:
    if route.serves.access != "page":
        raise Refusal(403, "Pages of other origins may not use this route.")
    allowed = {
        "access-control-allow-methods": ", ".join(route.serves.methods),
        "access-control-allow-headers": headers.get(b"access-control-request-headers", b"content-type").decode(
            "latin-1"
        ),
        "access-control-allow-private-network": "true",
        "access-control-max-age": "600",
    }
    return Response(status_code=204, headers=allowed)


def _refuse(route: Route | None, status: int, error: Exception, kind: str) -> Response:
    shape = route.serves.refusal if route else None
    usual: dict[str, object] = {"ok": False, "error": str(error), "kind": kind}
    if sentences := coded(*error.args):
        usual["coded"] = sentences
    response = json_reply(shape(status, str(error)) if shape else usual, status)
    if status == 401:
        response.raw_headers.append((b"www-authenticate", b"Bearer"))
    return response


async def _answer_early(response: Response, receive: Receive, send: Send) -> None:
    headers = [*response.raw_headers, (b"connection", b"close")]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with trio.move_on_after(LINGER_SECONDS):
        while (await receive()).get("more_body"):
            pass
    await send({"type": "http.response.body"})
