"""The samples in tests/data/servers are what real servers printed. Lines that start with ``#>`` say what was done."""

from pathlib import Path, PurePosixPath

import pytest

from vagus.bus.topics.servers import DevServer
from vagus.plugins.check.dev_runner.news import News
from vagus.plugins.check.dev_runner.server_log import ServerLog

SAMPLES = Path(__file__).parents[3] / "data" / "servers"
APP = PurePosixPath("/home/dev/app")


class Followed:
    def __init__(self):
        self.saves = {}
        self.log = ServerLog(DevServer("id", 1, str(APP)), News("dev", APP, APP), lambda file: self.saves.get(file, 0))
        self.now = 100

    def hear(self, text):
        """Gives the present faults."""
        self.now += 10
        self.log.news.delivered()
        for line in text.split("\n"):
            self.log.read(line, self.now)
        self.log.pause(self.now + 0.1)
        self.log.pause(self.now + 2)
        faults = {one.file: one.fault for one in self.log.news.present()}
        return [f"{fault.kind} {file}:{line_of(fault, file)} {fault.message}" for file, fault in faults.items()]

    def problems(self):
        return [problem for report in self.log.news.reports for problem in report.problems]


def line_of(fault, file):
    return next(frame.line for frame in fault.frames if frame.file.endswith(file))


def steps_of(name, prefix=""):
    parts = (SAMPLES / f"{name}.txt").read_text("utf-8").split("#> ")[1:]
    return [(part.partition("\n")[0], "".join(f"{prefix}{line}\n" for line in part.splitlines()[1:])) for part in parts]


PYTHON = ["server app.py:9 KeyError: 'price'", "compile app.py:8 SyntaxError", "compile app.py:2 ModuleNotFoundError"]
NODE = ["server server.js:4 TypeError", "compile server.js:2 SyntaxError"]
NEXT = [
    "server app/page.jsx:2 TypeError",
    "compile app/page.jsx:2 Expected corresponding JSX closing tag",
    "compile app/page.jsx:1 Module not found",
]
#: The faults that each sample shows, in order, and the route of the first.
FAULTS = {
    "flask": (PYTHON, "GET /cart"),
    "flask-plain": (PYTHON[:1], "GET /cart"),
    "django": (PYTHON, "GET /cart"),
    "uvicorn": (PYTHON, "GET /cart"),
    "node-watch": (NODE, ""),
    "nodemon": (NODE, ""),
    "next": (NEXT, "GET /"),
    "next-webpack": (NEXT, "GET /"),
    "webpack": (["compile src/cart.js:2 Module parse failed", "compile src/index.js:1 Module not found"], ""),
    "vite": (
        [
            "compile src/Price.tsx:2 [PARSE_ERROR] Expected corresponding JSX closing tag",
            "compile src/Cart.vue:2 Element is missing end tag.",
            'compile src/main.js:2 Failed to resolve import "./Gone.tsx"',
        ],
        "",
    ),
    "sveltekit": (
        [
            "server src/routes/+page.server.js:2 TypeError",
            "compile src/routes/+page.svelte:4 `</b>` attempted to close",
            "compile src/routes/+page.server.js:0 Failed to load url ./gone.js",
        ],
        "GET /",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
@pytest.mark.parametrize("prefix", ["", "[1] "])
def test_each_mistake_is_one_located_fault(name, prefix):
    server, seen, routes = Followed(), {}, []
    for _, output in steps_of(name, prefix):
        seen |= dict.fromkeys(server.hear(output))
        routes += [problem.route for problem in server.problems()]
    expected, route = FAULTS[name]
    assert [fault[: len(start)] for fault, start in zip(seen, expected, strict=True)] == expected
    assert routes[0] == route


@pytest.mark.parametrize("name", FAULTS)
def test_the_url_is_learned_at_the_start(name):
    server = Followed()
    assert server.hear(steps_of(name)[0][1]) == []
    host = "localhost" if name.startswith("node") else "127.0.0.1"
    assert (server.log.server.state, server.log.server.urls) == ("ready", (f"http://{host}:5000",))


@pytest.mark.parametrize("name", sorted(FAULTS.keys() - {"flask-plain", "vite", "sveltekit"}))
def test_faults_clear_with_the_fix_and_not_before(name):
    server, is_broken, left = Followed(), False, []
    for step, output in steps_of(name):
        if step.startswith("break"):
            assert left == []
        elif step.startswith("fix ") and is_broken:
            assert left != []
        is_broken = step.startswith("break") or (is_broken and not step.startswith("fix"))
        left = server.hear(output)
    assert left == []


@pytest.mark.parametrize(
    "name", ["flask", "django", "uvicorn", "nodemon", "node-watch", "webpack", "vite", "sveltekit"]
)
def test_every_edit_is_followed_by_a_load_and_no_request_is(name):
    server = Followed()
    for step, output in steps_of(name):
        server.hear(output)
        assert (server.log.server.loaded_at >= server.now) == (not step.startswith("get")), step


def test_a_server_that_restarts_is_not_ready_until_its_app_has_loaded():
    server = Followed()
    server.hear(
        "INFO:     Will watch for changes in these directories: []\nINFO:     Uvicorn running on http://0.0.0.0:80"
    )
    assert (server.log.server.state, server.log.news.reports) == ("starting", ())
    server.hear(
        "INFO:     Application startup complete.\nWARNING:  WatchFiles detected changes in 'a.py'. Reloading..."
    )
    assert server.log.server.state == "reloading"


TRACE = 'Traceback (most recent call last):\n  File "{}", line 3, in view\n    1 / 0\n{}\n'


@pytest.mark.parametrize(
    "output",
    [
        TRACE.format("/home/dev/app/a.py", "PermissionDenied") + '"GET /admin HTTP/1.1" 403 12',
        TRACE.format("/home/dev/app/a.py", "BrokenPipeError: [Errno 32] Broken pipe"),
        TRACE.format("/home/dev/app/a.py", "KeyboardInterrupt"),
        TRACE.format("/venv/site-packages/pool.py", "OSError: closed"),
        "[browser] TypeError: Failed to fetch\n    at load (app/page.jsx:2:1)",
        "[vite] (client) [Unhandled error] TypeError: Failed to fetch\n    at load (src/a.js:2:1)",
        "(node:7) DeprecationWarning: old\n    at f (/home/dev/app/a.js:1:1)",
        "[vite] http proxy error: /api\nError: connect ECONNREFUSED\n    at TCP.afterConnect (node:net:1611:16)",
    ],
)
def test_what_is_no_mistake_of_the_server_is_not_reported(output):
    server = Followed()
    server.hear("Listening on port 5000")
    assert server.hear(output) == server.problems() == []


def test_a_librarys_exception_counts_if_it_fails_a_request():
    server = Followed()
    for line in ("Listening on port 5000", *TRACE.format("/site-packages/t.py", "NoReverseMatch: x").split("\n")):
        server.log.read(line, 1)
    server.log.read('"POST /cart?token=1 HTTP/1.1" 500 0', 1)
    assert [(one.message, one.route) for one in server.problems()] == [("NoReverseMatch: x", "POST /cart")]


def test_a_traceback_that_is_printed_slowly_is_read_whole():
    server = Followed()
    server.hear("Listening on port 5000")
    seen = [server.hear(line) for line in TRACE.format("/home/dev/app/a.py", "KeyError: 1").splitlines()]
    assert seen == [[], [], [], ["server a.py:3 KeyError: 1"]]


def test_what_failed_and_passed_with_no_daemon_listening_is_no_news():
    server = Followed()
    for line in "".join(output for _, output in steps_of("flask-plain")).split("\n"):
        server.log.read(line, 1)
    assert len(server.problems()) == 1
    server.log.read('"GET /cart HTTP/1.1" 200 -', 2)
    assert server.problems() == []


@pytest.mark.parametrize(
    ("line", "urls"),
    [
        ("  ➜  Local:   http://localhost:\x1b[1m5173\x1b[22m/shop/", ("http://localhost:5173/shop",)),
        ("Serving HTTP on 0.0.0.0 port 8000 (http://0.0.0.0:8000/) ...", ("http://127.0.0.1:8000",)),
        ("Server running at https://[::1]:3000.", ("https://[::1]:3000",)),
        ("  ➜  Network: http://192.168.1.2:5173/", ()),
        ("Debugger listening on ws://127.0.0.1:9229/1", ()),
        ("[HPM] Proxy created, running: /api -> http://localhost:8000", ()),
    ],
)
def test_only_the_apps_own_loopback_url_is_taken(line, urls):
    server = Followed()
    server.hear(line)
    assert server.log.server.urls == urls


def test_vite_5s_warning_without_a_place_is_no_second_fault():
    said = "8:56:53 PM [vite] {}: Element is missing end tag."
    followed = Followed()
    lines = (said.format("Pre-transform error"), said.format("Internal server error"), f"  File: {APP}/Tags.vue:4:3")
    assert followed.hear("\n".join(lines)) == ["compile Tags.vue:4 Element is missing end tag."]
    assert len(followed.problems()) == 1


def test_a_request_fails_on_the_code_from_before_the_last_whole_restart_began():
    def fail(now):
        log.news.delivered()
        request = 'INFO:     127.0.0.1:1 - "GET / HTTP/1.1" 500 Internal Server Error'
        frame = f'  File "{APP}/app.py", line 5, in cart'
        for line in (request, "Traceback (most recent call last):", frame, "    a", "NameError: a"):
            log.read(line, now)
        log.pause(now + 0.1)
        return [(report.run, report.code_at) for report in log.news.reports if report.problems]

    log, reloading = Followed().log, "WARNING:  WatchFiles detected changes in 'app.py'. Reloading..."
    log.read(reloading, 100)
    log.read("INFO:     Application startup complete.", 101)
    assert fail(101.2) == [("GET /", 100)]
    log.read(reloading, 101.5)
    assert fail(101.6) == [("GET /", 100)]
