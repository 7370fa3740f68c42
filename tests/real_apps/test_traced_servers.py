"""What counts as run in a traced server, with real ones. TRACED_PYTHON names another interpreter to trace."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.apps import node_program
from tests.support.library import free_port, serving
from tests.support.project import eventually, write_files
from vagus import Actor
from vagus.bus.topics.routes import ServerCode
from vagus.plugins.check.app_servers import tracing
from vagus.plugins.check.app_servers.tracing import records
from vagus.plugins.check.app_servers.tracing.actor import TraceReader
from vagus.plugins.check.shared import server_code
from vagus.testing import open_test_kernel

PYTHON = os.environ.get("TRACED_PYTHON", sys.executable)

PYTHON_SERVER = """
import http.server, sys
import shop
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        getattr(shop, self.path[1:])()
        self.send_response(204)
        self.end_headers()
http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
PYTHON_SHOP = """
import asyncio
LIMIT = 3  # top
def price(row):
    return row.price  # price
def cart(method="GET"):
    rows = []  # cart
    prices = [price(row) for row in rows]
    names = sorted(rows, key=lambda row: row.name)  # callback
    if method == "POST":
        rows.clear()  # branch
async def wait():
    await asyncio.sleep(0)  # awaited
def later():
    asyncio.run(wait())
def badge(user):
    return user.nmae  # badge
def swallow():
    try:
        badge(None)
    except AttributeError:
        pass
def refuse():
    raise TypeError("no")  # refuse
def expect():
    try:
        refuse()
    except TypeError:
        pass
"""
NODE_SERVER = """
import http from "node:http";
const shop = await import(process.argv[3]).then((module) => module.default ?? module);
const handle = async (request, reply) => { await shop[request.url.slice(1)](); reply.writeHead(204).end(); };
http.createServer(handle).listen(process.argv[2], "127.0.0.1");
"""
NODE_SHOP = """
const LIMIT = "\N{GRINNING FACE}"; // top
function price(row) {
  return row.price; // price
}
function cart(method = "GET") {
  const rows = []; // cart
  rows.map(price);
  rows.map((row) => row.name); // callback
  if (method === "POST") {
    rows.pop(); // branch
  }
}
async function wait() {
  await null; // awaited
}
const later = () => wait();
function badge(user) {
  return user.nmae; // badge
}
function swallow() {
  try { badge(null); } catch {}
}
function refuse() {
  throw new TypeError("no"); // refuse
}
function expect() {
  try { refuse(); } catch {}
}
"""
SHOPS = {
    "shop.py": PYTHON_SHOP,
    "shop.mjs": NODE_SHOP + "export { cart, later, swallow, expect };\n",
    "shop.cjs": NODE_SHOP + "module.exports = { cart, later, swallow, expect };\n",
}


class Probe(Actor):
    started = None

    async def start(self):
        Probe.started = self


class App:
    def __init__(self, folder, stack):
        self.root, self.state, self.log = folder.resolve() / "my app", folder / "my state", folder / "log"
        self.folder, self.stack = self.state / tracing.FOLDER, stack
        write_files(self.root, {"server.py": PYTHON_SERVER, "server.mjs": NODE_SERVER, **SHOPS})

    def variables(self, **inherited):
        return inherited | tracing.environment(self.folder, self.root, inherited)

    def serve(self, file, *options, entry="server.mjs"):
        self.file, port = file, free_port()
        if file.endswith(".py"):
            command = [PYTHON, "server.py", str(port)]
        else:
            command = [node_program(), *options, entry, str(port), (self.root / file).as_uri()]
        self.url = self.stack.enter_context(serving(command, self.root, port, self.log, **self.variables()))
        return self

    def run(self, *command, **inherited):
        variables = os.environ | self.variables(**inherited)
        return subprocess.run(command, cwd=self.root, env=variables, capture_output=True, text=True, timeout=60)

    def get(self, path):
        build_opener(ProxyHandler({})).open(self.url + path).close()
        return [f"GET {path}"]

    def traces(self, *paths):
        return records.read_traces(self.folder, self.root, paths or [self.file])

    def code(self, mark, requests=(), **fields):
        lines = (self.root / self.file).read_text().splitlines()
        [line] = [number for number, text in enumerate(lines, 1) if text.endswith((f"# {mark}", f"// {mark}"))]
        return ServerCode((line,), **{"function": mark, "requests": requests, **fields})

    async def has_run(self, code, answered):
        async with open_test_kernel(TraceReader, Probe, root=self.root, state=self.state):
            return bool(await server_code.coverage_of(Probe.started, {self.file: [code]}, answered))

    def hint(self, code, answered):
        return str(server_code.hint_for([code], answered, self.traces()[self.file]))


@pytest.fixture
def app(tmp_path):
    with ExitStack() as stack:
        yield App(tmp_path, stack)


@pytest.fixture(scope="module", params=SHOPS)
def shop(request, tmp_path_factory):
    with ExitStack() as stack:
        yield App(tmp_path_factory.mktemp("shop"), stack).serve(request.param)


@pytest.mark.parametrize("mark", ["price", "callback"])
async def test_a_function_in_a_loop_over_no_rows_has_not_run(shop, mock_clock, mark):
    code, answered = shop.code(mark, ("GET /cart",)), shop.get("/cart")
    assert not await shop.has_run(code, answered)
    assert shop.hint(code, answered) == "GET /cart was answered, but did not call it"


@pytest.mark.parametrize(("mark", "path"), [("cart", "/cart"), ("awaited", "/later")])
async def test_an_entered_function_has_run_though_no_route_is_known(shop, mock_clock, mark, path):
    assert await shop.has_run(shop.code(mark), shop.get(path))


async def test_nothing_has_run_for_a_try_with_no_answered_request(shop, mock_clock):
    shop.get("/cart")
    assert not await shop.has_run(shop.code("cart"), [])


async def test_a_branch_for_another_request_has_not_run_though_its_function_has(shop, mock_clock):
    answered = shop.get("/cart")
    assert not await shop.has_run(shop.code("branch", ("POST /cart",)), answered)
    assert await shop.has_run(shop.code("cart", ("GET /cart",)), answered)
    # The request that entered it may have been turned away.
    assert not await shop.has_run(shop.code("cart", ("GET /other",)), answered)


async def test_a_top_level_is_judged_by_the_source(shop, mock_clock):
    answered = shop.get("/cart")
    assert await shop.has_run(shop.code("top", function="", at_start=True), answered)
    assert not await shop.has_run(shop.code("top", function=""), answered)


async def test_a_function_whose_mistake_was_swallowed_has_not_run(shop, mock_clock):
    code, answered = shop.code("badge", ("GET /swallow",)), shop.get("/swallow")
    assert not await shop.has_run(code, answered)
    assert shop.hint(code, answered).startswith(('it raised "AttributeError: ', 'it raised "TypeError: '))
    assert "nmae" in shop.hint(code, answered)


async def test_a_function_that_raises_on_purpose_has_run(shop, mock_clock):
    assert await shop.has_run(shop.code("refuse"), shop.get("/expect"))


def test_a_record_does_not_grow_with_requests(shop):
    def size():
        shop.get("/swallow")
        shop.traces()
        return sum(record.stat().st_size for record in (shop.folder / records.FOLDER).iterdir())

    assert size() == size()


async def test_without_a_traced_server_the_source_decides(app, mock_clock):
    app.file = "shop.py"
    assert await app.has_run(app.code("price", ("GET /cart",)), ["GET /cart"])


@pytest.mark.parametrize("file", ["shop.py", "shop.mjs"])
async def test_what_an_older_version_entered_does_not_count(app, mock_clock, file):
    app.serve(file)
    write_files(app.root, {file: SHOPS[file].replace("LIMIT", "LIMITS")})
    assert not await app.has_run(app.code("cart"), app.get("/cart"))


async def test_a_python_file_that_was_never_imported_has_not_run(app, mock_clock):
    write_files(app.root, {"lazy.py": PYTHON_SHOP})
    answered = app.serve("shop.py").get("/cart")
    app.file = "lazy.py"
    code = app.code("cart", ("GET /cart",))
    assert not await app.has_run(code, answered)
    assert app.hint(code, answered) == "GET /cart was answered, but did not load it"


def test_stale_bytecode_is_not_taken_for_the_present_file(app):
    assert app.run(PYTHON, "-m", "compileall", "shop.py").returncode == 0
    before = (app.root / "shop.py").stat()
    write_files(app.root, {"shop.py": PYTHON_SHOP.replace("row.price", "row.prize")})
    os.utime(app.root / "shop.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    app.serve("shop.py").get("/cart")
    assert not app.traces()["shop.py"].is_loaded


def test_a_dead_process_counts_for_nothing_and_its_record_goes(app):
    assert app.run(PYTHON, "-c", "import shop; shop.cart()").returncode == 0
    assert app.traces("shop.py") == {}
    assert not list((app.folder / records.FOLDER).iterdir())


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_a_child_process_is_traced(app, method):
    parent = f"""
import multiprocessing, shop, sys
if __name__ == "__main__":
    with multiprocessing.get_context("{method}").Pool(1) as pool:
        pool.apply(shop.cart)
        print(flush=True)
        sys.stdin.read()
"""
    write_files(app.root, {"parent.py": parent})
    variables, pipe = os.environ | app.variables(), subprocess.PIPE
    with subprocess.Popen([PYTHON, "parent.py"], cwd=app.root, env=variables, stdin=pipe, stdout=pipe) as process:
        process.stdout.readline()
        assert [one.first for one in app.traces("shop.py")["shop.py"].functions if one.entered] == [6]


def test_another_sitecustomize_still_runs_and_is_the_one_that_is_imported(app):
    write_files(app.root, {"site/sitecustomize.py": "print('mine')\nMINE = 1"})
    script = "import sitecustomize; print(sitecustomize.MINE)"
    assert app.run(PYTHON, "-c", script, PYTHONPATH=str(app.root / "site")).stdout == "mine\n1\n"


@pytest.mark.parametrize("script", ["import shop; shop.badge(1)", "import sys; print(sys.path)"])
def test_python_prints_the_same_with_tracing(app, script):
    plain = subprocess.run([PYTHON, "-c", script], cwd=app.root, capture_output=True, text=True)
    traced = app.run(PYTHON, "-c", script)
    assert (traced.stdout, traced.stderr) == (plain.stdout, plain.stderr)


@pytest.mark.parametrize("file", ["shop.py", "shop.mjs"])
def test_the_app_carries_on_when_its_records_cannot_be_written(app, file):
    app.serve(file).get("/cart")
    shutil.rmtree(app.folder)
    app.get("/swallow")
    assert "Error" not in app.log.read_text()


def test_a_library_inside_the_tree_is_not_traced(app):
    library = ".venv/lib/site-packages"
    write_files(app.root, {f"{library}/tool.py": "def run(): pass"})
    assert app.run(PYTHON, "-c", "import tool", PYTHONPATH=str(app.root / library)).returncode == 0
    assert not list((app.folder / records.FOLDER).iterdir())


def test_a_node_tool_is_left_alone(app):
    write_files(app.root, {"node_modules/tool/server.mjs": NODE_SERVER})
    app.serve("shop.mjs", entry="node_modules/tool/server.mjs").get("/cart")
    assert app.traces() == {}


def test_nothing_is_claimed_of_transpiled_code(app):
    hook = "require.extensions['.cjs'] = (it, file) => it._compile('\\n' + require('fs').readFileSync(file), file)"
    write_files(
        app.root, {"hook.cjs": hook, "outer.cjs": "require('./hook.cjs'); module.exports = require('./shop.cjs')"}
    )
    app.serve("outer.cjs").get("/cart")
    assert app.traces("shop.cjs") == {}


def test_a_traced_node_server_ends_by_itself_and_keeps_its_options(app):
    once = """
const http = require("http");
const server = http.createServer((request, reply) => { debugger; reply.end(); server.close(); });
server.listen(0, "127.0.0.1", () => http.get({ host: "127.0.0.1", port: server.address().port, agent: false }));
console.log(process.title);
"""
    write_files(app.root, {"once.cjs": once})
    done = app.run(node_program(), "once.cjs", NODE_OPTIONS="--title=shop")
    assert (done.returncode, done.stdout, done.stderr) == (0, "shop\n", "")
    assert list((app.folder / records.FOLDER).glob("*.node"))


def test_a_server_that_node_restarts_is_traced_anew(app):
    def is_traced():
        try:
            app.get("/cart")
        except OSError:
            return False
        return app.traces()

    app.serve("shop.mjs", "--watch").get("/later")
    edited = SHOPS["shop.mjs"].replace("LIMIT", "LIMITS")
    # The watcher learns of a file a moment after it is loaded.
    eventually(
        lambda: "Restarting" in app.log.read_text() or write_files(app.root, {"shop.mjs": edited}) or time.sleep(0.3)
    )
    eventually(is_traced)
    assert [one.first for one in app.traces()["shop.mjs"].functions if one.entered] == [6]


def test_a_node_server_survives_errors_on_a_full_stack_and_exits_quietly(app):
    deep = """
const http = require("http");
function dive(depth) { try { dive(depth + 1); } catch (error) { if (depth % 20 === 0) null.x; else throw error; } }
const server = http.createServer(() => { try { dive(0); } catch { process.exit(7); } });
server.listen(0, "127.0.0.1", () => http.get({ host: "127.0.0.1", port: server.address().port }));
"""
    write_files(app.root, {"deep.cjs": deep})
    done = app.run(node_program(), "--stack-size=120", "deep.cjs")
    assert (done.returncode, done.stderr) == (7, "")


def test_next_is_left_with_only_the_options_that_it_had(app):
    write_files(app.root, {"node_modules/next/dist/bin/next": "console.log(process.env.NODE_OPTIONS.trim())"})
    done = app.run(node_program(), "node_modules/next/dist/bin/next", NODE_OPTIONS="--require ./shop.cjs")
    assert done.stdout == "--require ./shop.cjs\n"
