"""Real dev servers under `vagus run`, with no check: a mistake becomes an incident, and its fix clears it."""

import contextlib
import socket
import subprocess
import sys

import httpx
import pytest

from tests.support.apps import NEXT_RUNTIME, link_packages
from tests.support.project import PROGRAMS, eventually

PATIENCE = 20
#: On a busy machine, Next.js and SvelteKit take longer than that for their first page.
FIRST_COMPILE_SECONDS = 120
VITE = "node node_modules/vite/bin/vite.js --host 127.0.0.1 --port PORT"
MODULES = {"package.json": '{"type": "module"}'}

FLASK = """from flask import Flask
app = Flask(__name__)
@app.get("/")
def cart():
    return "price"
"""
DJANGO = """from django.http import HttpResponse
from django.urls import path
SECRET_KEY, DEBUG, ROOT_URLCONF = "key", True, "app"
def cart(request):
    return HttpResponse("price")
urlpatterns = [path("", cart)]
"""
STARLETTE = """from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route
def cart(request):
    return Response("price")
app = Starlette(routes=[Route("/", cart)])
"""
NODE = """const price = "price";
const server = require("node:http").createServer((request, response) => response.end(price));
server.listen(process.env.PORT, "127.0.0.1");
"""
SVELTEKIT = {
    **MODULES,
    "vite.config.js": 'import { sveltekit } from "@sveltejs/kit/vite";\nexport default { plugins: [sveltekit()] };\n',
    "svelte.config.js": "export default {};\n",
    "src/app.html": "<html><head>%sveltekit.head%</head><body><div>%sveltekit.body%</div></body></html>\n",
    "src/routes/+page.svelte": "<p>cart</p>\n",
    "src/routes/+page.server.js": 'export function load() {\n  return { label: "price" };\n}\n',
}
NEXT = {
    "package.json": "{}",
    "app/layout.jsx": "export default ({ children }) => <html><body>{children}</body></html>;\n",
    "app/page.jsx": 'export default function Page() {\n  return <p>{"price"}</p>;\n}\n',
}
THROWS, DOES_NOT_PARSE = ("server", "missing.price"), ("compile", "1 +* 2")

#: For each server: its files, its command, the path to request, the place of "price", and the mistakes to put there.
SERVERS = {
    "flask": ({"app.py": FLASK}, "-m flask run --debug --port PORT", "/", "app.py:5", [THROWS, DOES_NOT_PARSE]),
    "django": (
        {"app.py": DJANGO},
        "-m django runserver --settings app --pythonpath . PORT",
        "/",
        "app.py:5",
        [THROWS],
    ),
    "uvicorn": (
        {"app.py": STARLETTE},
        "-m uvicorn app:app --reload --port PORT",
        "/",
        "app.py:5",
        [THROWS, DOES_NOT_PARSE],
    ),
    "node": ({"server.js": NODE}, "node --watch server.js", "/", "server.js:1", [THROWS, DOES_NOT_PARSE]),
    "vite": (
        {**MODULES, "src/cart.ts": '// cart\nexport const a = "price";\n'},
        VITE,
        "/src/cart.ts",
        "src/cart.ts:2",
        [DOES_NOT_PARSE],
    ),
    "sveltekit": (SVELTEKIT, VITE, "/", "src/routes/+page.server.js:2", [THROWS, DOES_NOT_PARSE]),
    "webpack": (
        {"package.json": "{}", "src/index.js": '// cart\nconsole.log("price");\n'},
        "node node_modules/webpack/bin/webpack.js serve --mode development --host 127.0.0.1 --port PORT",
        "/main.js",
        "src/index.js:2",
        [DOES_NOT_PARSE],
    ),
    "next": (
        NEXT,
        "node node_modules/next/dist/bin/next dev --hostname 127.0.0.1 --port PORT",
        "/",
        "app/page.jsx:2",
        [THROWS, DOES_NOT_PARSE],
    ),
}


@contextlib.contextmanager
def run_server(project, monkeypatch, name, files):
    """Gives a function that requests the server's path, and returns the status."""
    _, command, path, _, _ = SERVERS[name]
    project.write({**files, ".gitignore": "node_modules\n.next\n.svelte-kit\n"})
    if "node_modules" in command:
        link_packages(project.root, NEXT_RUNTIME if name == "next" else ())
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    monkeypatch.setenv("VAGUS_APP_CHECK__ENABLED", "false")
    project.serve()
    for variable, value in {"PORT": port, "NEXT_TELEMETRY_DISABLED": "1", "PYTHONDONTWRITEBYTECODE": "1"}.items():
        monkeypatch.setenv(variable, value)
    words = [*([sys.executable] if command.startswith("-m") else []), *command.replace("PORT", port).split()]
    runner = subprocess.Popen([PROGRAMS / "vagus", "run", "--", *words], cwd=project.root, stdin=subprocess.PIPE)

    def urls():
        return [url for one in project.ask("servers.list")["servers"] if one["state"] == "ready" for url in one["urls"]]

    def status():
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(url + path, trust_env=False, timeout=PATIENCE).status_code

    try:
        (url,) = eventually(urls, PATIENCE)
        assert url.endswith(f":{port}")
        eventually(status, FIRST_COMPILE_SECONDS)
        yield status
    finally:
        runner.terminate()
        runner.wait()
    assert status() is None


@pytest.mark.parametrize("name", SERVERS)
def test_a_mistake_is_one_located_incident_until_it_is_fixed(project, monkeypatch, name):
    files, _, _, place, mistakes = SERVERS[name]
    file, _, line = place.partition(":")

    def unfixed():
        status()
        return [incident for incident in project.incidents() if incident["status"] != "fixed"]

    def save(text, until):
        """A reloader that is still starting misses an edit, so the file is saved again, as a person would."""
        for _ in range(10):
            project.write({file: text})
            with contextlib.suppress(AssertionError):
                return eventually(until, PATIENCE / 10)
        pytest.fail(f"The incidents are {project.incidents()}")

    with run_server(project, monkeypatch, name, files) as status:
        assert status() == 200
        for kind, mistake in mistakes:
            (incident,) = save(files[file].replace('"price"', mistake), until=unfixed)
            assert (incident["kind"], incident["location"]["file"]) == (kind, file)
            assert incident["location"]["line"] == int(line)
            save(files[file], until=lambda: not unfixed())
        assert len(project.incidents()) == len(mistakes)


#: It saves its own fix and then throws, as when a request comes between an agent's save and the restart.
THROWS_AFTER_ITS_FIX = """
def throw_after_the_fix():
    import os, pathlib, shutil
    pathlib.Path("asked.txt").touch()
    os.replace(shutil.copyfile("fixed.txt", "saved.txt"), __file__)  # at once, or a restart may leave it empty
    return missing.price
"""


@pytest.mark.parametrize("name", ["flask", "django", "uvicorn"])
def test_what_the_old_process_throws_after_a_save_opens_no_incident(project, monkeypatch, name):
    sound = SERVERS[name][0]["app.py"]
    broken = sound.replace('"price"', "throw_after_the_fix()") + THROWS_AFTER_ITS_FIX
    fixed = sound.replace('"price"', '"price" if __import__("os").path.exists("asked.txt") else later') + "# end\n" * 9
    with run_server(project, monkeypatch, name, {"app.py": broken, "fixed.txt": fixed}) as status:
        eventually(lambda: status() == 200, PATIENCE)
        # Reports keep their order, so once a later exception has arrived, the first is not still on its way.
        (project.root / "asked.txt").unlink()
        incidents = eventually(lambda: status() and project.incidents(text="later") and project.incidents(), PATIENCE)
        assert [one["message"] for one in incidents] == ["NameError: name 'later' is not defined"]
