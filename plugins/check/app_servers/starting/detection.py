"""The commands that a project's files show would start its servers. It blocks, and runs nothing."""

import os
import posixpath
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from vagus.plugins.check.app_servers.starting.launches import Launch, starts_several, tool_of, words_of
from vagus.plugins.check.shared.packages import Packages, upward
from vagus.plugins.toolkit.source.files import read_bytes, read_source
from vagus.plugins.toolkit.trust.record import main_root_of

#: How deep an app may lie, as in apps/web, and its first module within it.
APP_DEPTH, MODULE_DEPTH = 2, 4
MOST_APPS = 4

_ASIDE = re.compile(
    r"(?i)(?:^|/)(?:\.|(?:examples?|samples?|demos?|docs?|tests?|e2e|fixtures|templates?|vendor|scripts|tools"
    r"|benchmarks?|playgrounds?|storybook)(?:/|$))"
)
_SCRIPT_NAMES = ("dev", "start:dev", "develop", "serve", "start")
_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_NODE_SERVERS = {"express", "fastify", "koa", "hono", "elysia", "restify", "@hapi/hapi", "@nestjs/core"}
_RUNS_NODE = re.compile(r"\b(?:node|nodemon|tsx|ts-node(?:-dev)?|nest|bun|fastify)\b")
_STATIC_SERVER = re.compile(r"(?:^|\s)(?:http-server|live-server|browser-sync)\b|^(?:npx )?serve\b")
_LISTENS = re.compile(r"\bcreateServer\(|\bBun\.serve\(")

_PYTHON_MANIFESTS = ("pyproject.toml", "requirements.txt", "Pipfile", "setup.py")
_FIRST_MODULES = ("main", "app", "wsgi", "asgi", "server", "api", "application", "run", "__init__")
_APP_OBJECT = re.compile(r"^(\w+)(?: *:[^=\n]+)? *= *(?:\w+\.)?(FastAPI|Starlette|Litestar|Flask|\w*_app\w*)\(", re.M)
_FLASK_FACTORY = re.compile(r"^def (?:create|make)_app\(", re.M)
#: A script with one of these starts the project's back end too.
STARTS_PYTHON = re.compile(r"\b(?:python[\d.]*|flask|uvicorn|fastapi|gunicorn|manage\.py|uv run|poetry run)\b")


def detect(packages: Packages) -> list[Launch]:
    node = _node_launches(packages)
    texts = [script.text for one in node for script in packages.scripts_run_by(one.text, one.folder)]
    others = [] if any(map(STARTS_PYTHON.search, texts)) else list(_other_launches(packages))
    return [*node, *others][:MOST_APPS]


def _is_an_apps_folder(folder: str) -> bool:
    return folder.count("/") < APP_DEPTH and not _ASIDE.search(folder)


def _node_launches(packages: Packages) -> list[Launch]:
    folders = [one for one in packages.folders if one and _is_an_apps_folder(one)]
    top = _node_launch(packages, "")
    if top:
        scripts = packages.scripts_run_by(top.text, "")
        called = {one.folder for one in scripts} - {""}
        own_text = " ".join(one.text for one in scripts if not one.folder)
        if called and not re.search(r"&|concurrently|run-p|npm-run-all", own_text.replace("&&", "")):
            # It only hands over to other packages. Started one by one, each can be given a port.
            return [launch for one in folders if one in called and (launch := _node_launch(packages, one))] or [top]
        if starts_several(own_text):
            return [top]
        folders = [one for one in folders if re.search(r"(?:^|/)(?:server|backend|api|client|frontend|web|ui)$", one)]
    below = [launch for one in folders if (launch := _node_launch(packages, one))]
    return [top, *below] if top else below


def _node_launch(packages: Packages, folder: str) -> Launch | None:
    manager = _manager_of(packages, folder)
    for name in (one for one in _SCRIPT_NAMES if one in packages.at(folder).scripts):
        text = f"{manager} run {name}"
        if runs_a_server(packages, text, folder):
            return Launch(text, folder)
    return None


def runs_a_server(packages: Packages, text: str, folder: str) -> bool:
    """Of a command such as ``npm run dev``, whose script may also only watch and build."""
    return any(_serves(packages, one.folder, one.text) for one in packages.scripts_run_by(text, folder))


def _serves(packages: Packages, folder: str, script: str) -> bool:
    commands = re.split(r"""[;&|"']+""", script)
    if any(tool_of(words_of(command)) for command in commands) or _STATIC_SERVER.search(script):
        return True
    if not _RUNS_NODE.search(script):
        return False
    files = [word for word in words_of(script) if re.search(r"\.[cm]?[jt]s$", word)]
    texts = (read_source(packages.root / folder / file) or "" for file in files)
    return bool(packages.at(folder).dependencies & _NODE_SERVERS) or any(map(_LISTENS.search, texts))


def _manager_of(packages: Packages, folder: str) -> str:
    for place in upward(folder):
        if packages.at(place).manager in ("npm", *_LOCKS.values()):
            return packages.at(place).manager
        for lock, manager in ({"package-lock.json": "npm"} | _LOCKS).items():
            if (packages.root / place / lock).exists():
                return manager
    return "npm"


def _other_launches(packages: Packages) -> Iterator[Launch]:
    """At most one for each folder."""
    root, taken = packages.root, set[str]()
    for launch in (*_by_their_scripts(root, packages.files), *_by_their_modules(root, packages.files)):
        if not taken & set(upward(launch.folder)):
            taken.add(launch.folder)
            yield launch


def _by_their_scripts(root: Path, files: list[str]) -> Iterator[Launch]:
    for path in sorted(files, key=lambda path: path.count("/")):
        folder, name = posixpath.split(path)
        if name == "manage.py" and _is_an_apps_folder(folder) and "django" in (read_source(root / path) or "").lower():
            yield Launch(f"{_program(root, folder, 'python')} manage.py runserver", folder)
        elif name == ".flaskenv" and _is_an_apps_folder(folder) and b"FLASK_APP" in (read_bytes(root / path) or b""):
            yield Launch(f"{_program(root, folder, 'flask')} run", folder)
        elif path == "artisan":
            yield Launch("php artisan serve")
        elif path == "bin/rails":
            yield Launch("bin/rails server")


def _by_their_modules(root: Path, files: list[str]) -> Iterator[Launch]:
    modules = [path for path in files if path.endswith(".py") and path.count("/") < MODULE_DEPTH]
    modules = [path for path in modules if Path(path).stem in _FIRST_MODULES or "/" not in path]
    for path in sorted(modules, key=lambda path: (path.count("/"), Path(path).stem not in _FIRST_MODULES[:-1])):
        if not _ASIDE.search(path) and (launch := _launch_of_module(root, path)):
            yield launch


def _launch_of_module(root: Path, path: str) -> Launch | None:
    source = read_source(root / path) or ""
    made = _APP_OBJECT.search(source)
    is_flask = re.search(r"\bFlask\(", source) is not None
    is_asgi = re.search(r"\b(?:FastAPI|Starlette|Litestar)\(", source) is not None
    if not (made and is_asgi) and not (is_flask and (made or _FLASK_FACTORY.search(source))):
        return None
    folder = _python_folder_of(root, path)
    file = posixpath.relpath(path, folder or ".")
    module = file.removesuffix(".py").removesuffix("/__init__").removeprefix("src/").replace("/", ".")
    if not (made and is_asgi):
        app = "" if module in ("app", "wsgi") else f" --app {shlex.quote(file.removesuffix('/__init__.py'))}"
        return Launch(f"{_program(root, folder, 'flask')}{app} run", folder)
    manifests = "".join(read_source(root / folder / name) or "" for name in _PYTHON_MANIFESTS)
    if made[2] == "FastAPI" and re.search(r"fastapi(?:\[(?:standard|all)|-cli)", manifests):
        named = "" if "[tool.fastapi]" in manifests else f" {shlex.quote(file)}"
        return Launch(f"{_program(root, folder, 'fastapi')} dev{named}", folder)
    options = "--reload --app-dir src" if file.startswith("src/") else "--reload"
    return Launch(f"{_program(root, folder, 'uvicorn')} {shlex.quote(f'{module}:{made[1]}')} {options}", folder)


def _python_folder_of(root: Path, path: str) -> str:
    """The nearest with a list of dependencies."""
    above = upward(posixpath.dirname(path))
    listed = (one for one in above if any((root / one / name).exists() for name in _PYTHON_MANIFESTS))
    no_package = (one for one in above if not (root / one / "__init__.py").exists())
    return next(listed, next(no_package, ""))


def _program(root: Path, folder: str, name: str) -> str:
    """In the project's own environment. A new work tree may lack that, and still gets the main tree's command."""
    trees, programs = (root, main_root_of(root)), "Scripts" if sys.platform == "win32" else "bin"
    for place in upward(folder):
        names = (".venv", "venv", "env")
        found = [one for tree in trees for one in names if os.path.isfile(tree / place / one / "pyvenv.cfg")]
        if found or (root / place / "uv.lock").exists():  # `uv run` would install
            return posixpath.relpath(posixpath.join(place, [*found, ".venv"][0], programs, name), folder or ".")
        for lock, manager in (("poetry.lock", "poetry"), ("Pipfile", "pipenv")):
            if (root / place / lock).exists():
                return f"{manager} run {name}"
    return "python3" if name == "python" and sys.platform != "win32" else name
