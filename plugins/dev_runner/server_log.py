"""Follows a dev server by its output. No I/O: lines and times go in, and its state and news come out."""

import re

from msgspec.structs import replace

from vagus.bus.topics.servers import DevServer, ServerFault
from vagus.plugins.dev_runner.faults import faults_in, own_frame
from vagus.plugins.dev_runner.news import COMPILE, START, News, key_of
from vagus.plugins.dev_runner.signs import Sign, sign_in
from vagus.plugins.toolkit.source.stacks import plain_lines

#: An exception and its request's log line come in either order, at most this far apart.
PAIRING_SECONDS = 1.0
#: A request that is answered this long after a restart began is answered by the new code.
RESTART_SECONDS = 2.0
#: The longest traceback that is read whole.
MAX_LINES = 2000
MAX_URLS = 8
MAX_UNPROVEN = 5

_DOES_NOT_LOAD = re.compile(r"(?:Syntax|Indentation|Tab|Import|ModuleNotFound)Error\b|Error.{0,40}: Cannot find")
_ASSET = re.compile(r"\.(?:css|m?js|map|png|jpe?g|gif|svg|webp|ico|woff2?)$")


class ServerLog:
    def __init__(self, server: DevServer, news: News) -> None:
        self.news = news
        #: Whether it names its URL. If not, someone must look at its ports, and call `listening`.
        self.announces = False
        #: Requests that failed on a server that would not say if they now succeed, the latest last.
        self.unproven: list[str] = []
        self._server = server
        self._lines: dict[int, list[str]] = {}
        #: Exceptions that wait for their request's log line, and a failed request that waits for its exception.
        self._unpaired: dict[object, ServerFault] = {}
        self._failed_route, self._failed_at = "", 0.0
        self._restarted_at = self._compiled_at = 0.0
        self._loads_later = False

    @property
    def server(self) -> DevServer:
        return replace(self._server, faults=tuple(raised.fault for raised in self.news.present()))

    def read(self, printed: str, now: float, stream: int = 1) -> None:
        """Take in one line. Each stream's lines are kept apart, so that neither breaks up the other's traceback."""
        lines = self._lines.setdefault(stream, [])
        line = "".join(plain_lines(printed)[-1:])  # what a carriage return went back over is gone
        if sign := sign_in(line):
            self._read_faults(now)
            lines.clear()
            self._follow(sign, now)
        else:
            lines.append(line)
            if len(lines) > 2 * MAX_LINES:
                self._read_faults(now)

    def pause(self, now: float) -> None:
        """The output has stopped for a moment, so what it printed is whole."""
        self._read_faults(now)
        self._stop_pairing(now - PAIRING_SECONDS)

    def listening(self, urls: list[str], now: float) -> None:
        """Its processes were found to listen on these."""
        self._server = replace(self._server, urls=tuple(urls[:MAX_URLS]))
        if self._server.state != "ready":  # else it has already answered a request
            self._started(now)

    def answered(self, route: str, status: int, now: float) -> None:
        """A request, such as ``GET /cart``, got this status."""
        if self._server.state != "ready" and now - self._restarted_at > RESTART_SECONDS:
            self._loaded(now)
        if status >= 500:
            self._request_failed(route, now)
        elif _ASSET.search(route):
            return
        elif status >= 400:  # the app meant to refuse it, whatever it logged
            refused, self._unpaired = self._unpaired, {}
            self.news.forget(lambda raised: key_of(raised.fault) in refused)
        elif not self._unpaired:
            for file in {raised.file for raised in self.news.present(COMPILE) if raised.fault.route == route}:
                self.news.compiles(file)
            self.news.passed(route)
            self.unproven = [other for other in self.unproven if other != route]

    def exited(self, status: int, now: float) -> None:
        self._read_faults(now)
        self._stop_pairing(now)
        self._server = replace(self._server, state="exited", exit_code=status)

    def _follow(self, sign: Sign, now: float) -> None:
        if sign.url and sign.url not in self._server.urls:
            self.announces = True
            self._server = replace(self._server, urls=(*self._server.urls, sign.url)[:MAX_URLS])
        match sign.what:
            case "answered":
                self.answered(sign.route, sign.status, now)
                if sign.hides_successes and sign.status >= 500 and sign.route not in self.unproven:
                    self.unproven = [*self.unproven, sign.route][-MAX_UNPROVEN:]
            case "restarting":
                self._stop_pairing(now)
                self._restarted_at, self._failed_route = now, ""
                self._server = replace(self._server, state="reloading")
            case "loading":
                self._loads_later = True
                if self._server.state == "ready":
                    self._server = replace(self._server, state="starting")
            case "announced" if not self._loads_later:
                self._started(now)
            case "started":
                self._started(now)
            case "updated":
                self._loaded(now, sign.files)
            case "compiled" | "not_compiled":
                self._compiled(sign.what == "compiled", now)

    def _started(self, now: float) -> None:
        # Flask says that it has started even if the app did not load.
        if not any(raised.fault.time >= self._restarted_at for raised in self.news.present(START)):
            self.news.passed(START)
        self._loaded(now)

    def _loaded(self, now: float, files: tuple[str, ...] = ()) -> None:
        # An exception of the old code is no longer known to happen, though nothing shows yet that it is fixed.
        self.news.forget(lambda raised: raised.run not in (COMPILE, START) and raised.fault.time < now)
        # A save during a restart may have come too late for it.
        self.news.loaded_at = self._restarted_at if self._server.state == "reloading" else now
        self._loads_later = False
        self._server = replace(self._server, state="ready", loaded_at=now, loaded_files=files)

    def _compiled(self, is_clean: bool, now: float) -> None:
        if is_clean:
            self.news.passed(COMPILE)
        errors = self.news.present(COMPILE)
        printed_again = {raised.file for raised in errors if raised.fault.time > self._compiled_at}
        for file in {raised.file for raised in errors} - printed_again:
            self.news.compiles(file)
        self._compiled_at = now
        self._loaded(now)

    def _request_failed(self, route: str, now: float) -> None:
        unpaired, self._unpaired = self._unpaired, {}
        self._failed_route, self._failed_at = "" if unpaired else route, now
        for fault in unpaired.values():
            self.news.failed(route, replace(fault, route=route))
        for raised in self.news.present(COMPILE):
            self.news.keep(COMPILE, replace(raised.fault, route=route))

    def _read_faults(self, now: float) -> None:
        for lines in self._lines.values():
            faults, done = faults_in(plain_lines("".join(f"{line}\n" for line in lines)), now)
            del lines[: max(done, len(lines) - MAX_LINES)]
            # Beside the project's own exception, one in a library's code is only its wrapper.
            for fault in list(filter(self._is_own, faults)) or faults:
                self._take(fault, now)

    def _take(self, fault: ServerFault, now: float) -> None:
        route = self._failed_route if now - self._failed_at < PAIRING_SECONDS else ""
        self._failed_route = ""
        earlier = self.news.earlier(fault)
        fault = replace(fault, count=earlier.fault.count + 1 if earlier else 1, route=route or None)
        # The process that is being replaced still answers its last requests.
        is_from_before = self._server.state == "reloading" and earlier and earlier.run not in (COMPILE, START)
        if fault.kind == "compile":
            self.news.failed(COMPILE, fault)
        elif self._server.state != "ready" and self._is_own(fault) and not is_from_before:
            self.news.failed(START, replace(fault, kind="compile") if _DOES_NOT_LOAD.match(fault.message) else fault)
            self._server = replace(self._server, loaded_at=now)
        elif earlier and earlier.run == START:  # Flask raises it again for every request
            self.news.failed(START, replace(fault, kind=earlier.fault.kind))
        elif not own_frame(fault) and self.news.present(COMPILE):
            return  # it only repeats that a file does not compile
        elif route:
            self._unpaired.pop(key_of(fault), None)
            self.news.failed(route, fault)
        else:
            self._unpaired[key_of(fault)] = fault
            if self._is_own(fault):
                self.news.keep("", fault)

    def _stop_pairing(self, until: float) -> None:
        """An exception outside the project's code counts only if it failed a request."""
        for key, fault in list(self._unpaired.items()):
            if fault.time <= until:
                del self._unpaired[key]
                if self._is_own(fault):
                    self.news.failed("", fault)

    def _is_own(self, fault: ServerFault) -> bool:
        return fault.kind == "compile" or own_frame(fault) is not None or self._server.cwd in fault.message
