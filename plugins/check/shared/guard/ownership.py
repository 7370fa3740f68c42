"""Which local ports are this tree's servers. Working in its folder is not enough: so does a tunnel. It blocks."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import psutil
from msgspec.structs import replace

from vagus import Refused
from vagus.bus.topics.sentences import Wording, say
from vagus.files import settings_file
from vagus.plugins.check.shared.guard import client, urls
from vagus.plugins.check.shared.guard.forwarding import Forwarders, leads_to_a_container, names_another_server
from vagus.plugins.check.shared.guard.rules import Guard, Request
from vagus.plugins.toolkit.repository.project_files import ProjectFile, list_files
from vagus.plugins.toolkit.source.files import read_bytes
from vagus.plugins.toolkit.web.listeners import Listener, all_listeners, is_in_tree, is_listening

#: How many of the tree's static files a server is asked for, and how long it has for each.
MOST_SAMPLES, SAMPLE_SECONDS = 8, 3.0
#: A shorter file may be the same by chance.
SAMPLE_BYTES = range(24, 1_000_000)

#: These serve the project in whose folder they are started, though their command names none of its files.
_SERVER_PROGRAMS = re.compile(
    r"(?:flask|django(?:-admin)?|uvicorn|gunicorn|hypercorn|daphne|granian|fastapi|waitress-serve|streamlit|mkdocs"
    r"|vite|next(?:-server)?|webpack(?:-dev-server)?|rspack|rsbuild|nux[ti]|astro|parcel|react-scripts|remix|gatsby|ng"
    r"|rails|puma|rackup|jekyll|php[\d.]*|hugo|go|air|javaw?|dotnet|beam\.smp)(?:\.(?:exe|[cm]?js))?"
)
_PROGRAM_FILE = re.compile(r"\.(?:py|[cm]?[jt]sx?|rb|php|pl|exs|jar|dll)$|/node_modules/")
_STATIC_FILE = re.compile(r"\.(?:m?js|css|html|svg|png|ico|txt)$|(?:^|/)package\.json$")
_STATIC_FOLDER = re.compile(r"(?:^|.*/)(public|static|wwwroot)(/.*)")
#: Test runners, debuggers and editors also work in the tree, and a request could disturb them.
_NOT_APPS = re.compile(
    r"(?:^|[\s/\\])(?:pytest|py\.test|vitest|jest|mocha|karma|cypress|playwright|chrom(?:e|ium)|jupyter\S*|ipykernel\S*"
    r"|storybook|postgres|mysqld|redis-server|mongod|opencode)(?:\.\w+)?(?:\s|$)"
    r"|debugpy.adapter|language-?server|vagus serve"
)

FORWARDED = say("server.forwarded", "its port is forwarded")
ANOTHER_PROJECTS = say("server.another_project", "its process works in another project")
UNPROVEN = say("server.unproven", "nothing shows that it serves this tree's files")


class Ownership:
    def __init__(self, root: Path, guard: Guard) -> None:
        """`guard` has the user's settings, which hold for the requests that this sends too."""
        self._root, self._guard = root, guard
        self._forwarders = Forwarders()
        #: The processes that have answered a request for the tree's files, and whether they had them.
        self._asked: dict[Listener, bool] = {}
        self._all: list[Listener] = []
        #: The ports of processes that work in the tree and are left alone, and why.
        self.left_alone: dict[int, Wording] = {}
        #: One of those gave no answer, so another survey may judge it otherwise.
        self.is_unsure = False

    def survey(self, runners: Collection[int]) -> list[Listener]:
        """This tree's listeners, the oldest first. `runners` are the processes of `vagus run`."""
        self._all, self.left_alone, own = all_listeners(), {}, []
        self.is_unsure = False
        self._asked = {one: self._asked[one] for one in self._all if one in self._asked}
        for listener in self._all:
            is_under_a_run = any(map(listener.descends_from, runners))
            if listener.pid == os.getpid() or not (is_under_a_run or self._may_be_ours(listener)):
                continue
            if self._forwarders.forwards(listener):
                self.left_alone[listener.port] = FORWARDED
            elif is_under_a_run or self._runs_our_code(listener) or self._has_shown_our_files(listener):
                own.append(listener)
            else:
                self.left_alone[listener.port] = UNPROVEN
        return own

    def listener_at(self, url: str) -> Listener | None:
        """Of the last survey. None also for another user's process, such as Docker's."""
        host, port = urls.host_of(url), urls.port_of(url)
        return next((one for one in self._all if one.port == port and host in ("localhost", *one.hosts)), None)

    def objection_to(self, url: str) -> Wording | None:
        """Why a local server is known not to be this tree's. It is sent no request to find out."""
        listener = self.listener_at(url)
        if listener is None or not listener.is_listening():
            self._all = all_listeners()
            listener = self.listener_at(url)
        if listener is None or leads_to_a_container(listener):
            return None
        if self._forwarders.forwards(listener):
            return FORWARDED
        folders = (listener.folder, *listener.folder.parents)
        project = next((folder for folder in folders if settings_file(str(folder))), self._root)
        return ANOTHER_PROJECTS if project != self._root else None

    def serves_our_files(self, url: str) -> bool:
        """For a server that works elsewhere, as in a container, and that somebody has named."""
        return self.objection_to(url) is None and bool(self._compare_files(urls.origin_of(url), folder=""))

    def endpoints_of(self, listener: Listener, own: Sequence[Listener]) -> list[str]:
        """Its names, the usual one first. ``localhost`` is one only if it cannot lead to another program."""
        port, others = listener.port, [one for one in self._all if one.port == listener.port and one not in own]
        hosts = [host for host in listener.hosts if not any(host == one.hosts[0] for one in others)]
        ours = {host for one in own if one.port == port and one != listener for host in one.hosts} | set(hosts)
        rivals = [host for host in ("127.0.0.1", "[::1]") if host not in ours and is_listening(host, port)]
        is_localhost = not rivals and bool({"127.0.0.1", "[::1]"} & set(hosts))
        return [f"{host}:{port}" for host in ["localhost"] * is_localhost + hosts]

    def _may_be_ours(self, listener: Listener) -> bool:
        return is_in_tree(listener.folder, self._root) and is_an_app(listener)

    def _runs_our_code(self, listener: Listener) -> bool:
        """By its command, or that of the reloader or build tool that started it."""
        with suppress(psutil.Error, OSError):
            process = psutil.Process(listener.pid)
            program = Path(process.exe())
            if is_in_tree(program.parent, self._root) and not re.match(r"python|node", program.name, re.IGNORECASE):
                return True
            if self._names_our_code(listener.command, listener.folder):
                return True
            parent = process.parent()
            is_beside = parent is not None and Path(parent.cwd()) == listener.folder
            return parent is not None and is_beside and self._names_our_code(parent.cmdline(), listener.folder)
        return False

    def _names_our_code(self, command: Sequence[str], folder: Path) -> bool:
        # A server may replace its command by a title, such as "next-server (v16)".
        words = [word for word in [*command[0].split()[:1], *command] if not word.startswith("-")] if command else []
        for number, word in enumerate(words[:3]):
            if _SERVER_PROGRAMS.fullmatch(Path(word).name.lower()):
                return not any(self._is_code_elsewhere(folder, other) for other in words[number + 1 :] if other != word)
        for word in words[1:]:
            if word in (".", "./") and os.path.isfile(folder / "package.json"):
                return True
            module = folder / word.partition(":")[0].replace(".", "/")
            for file in (folder / word, f"{module}.py", f"{module}.js", module / "__main__.py", module / "index.js"):
                is_inside = is_in_tree(Path(os.path.normpath(file)).parent, self._root)
                if _PROGRAM_FILE.search(Path(file).as_posix()) and is_inside and os.path.isfile(file):
                    return True
        return False

    def _is_code_elsewhere(self, folder: Path, word: str) -> bool:
        """As in ``flask --app ../other/app.py``."""
        path = Path(os.path.normpath(folder / re.sub(r":\w+(?:\(\))?$", "", word)))
        is_code = os.path.isdir(path) or (path.suffix in (".py", ".php", ".rb", ".ru") and os.path.isfile(path))
        return is_code and not path.is_relative_to(self._root)

    def _has_shown_our_files(self, listener: Listener) -> bool:
        if listener not in self._asked and not names_another_server(listener, self._all):
            folder = "/".join(listener.folder.relative_to(self._root).parts)
            shown = self._compare_files(f"http://{listener.hosts[0]}:{listener.port}", folder)
            if shown is None:
                self.is_unsure = True
            else:
                self._asked[listener] = shown
        return self._asked.get(listener, False)

    def _compare_files(self, origin: str, folder: str) -> bool | None:
        """Whether a server sends one of the tree's static files byte for byte. None if it gave no answer."""
        guard = replace(self._guard, readable=frozenset([urls.endpoint_of(origin)]))
        try:
            guesses = list(_guesses(list_files(self._root), folder))
        except Refused:
            return False
        requests = [(file, Request(origin + quote(path), kind="file")) for file, path in guesses]
        for file, request in [pair for pair in requests if not guard.against(pair[1])][:MOST_SAMPLES]:
            reply = client.get(guard, request, SAMPLE_SECONDS)
            if reply is None:
                return None
            if reply.status == 200 and reply.body == read_bytes(self._root / file):
                return True
        return False


def is_an_app(listener: Listener) -> bool:
    return not _NOT_APPS.search(" ".join(listener.command[:4]))


def _guesses(files: Sequence[ProjectFile], folder: str) -> Iterator[tuple[str, str]]:
    """Static files, and the paths at which each may be served. The newest tell one work tree from another best."""
    prefix = f"{folder}/" if folder else ""
    samples = [one for one in files if one.path.startswith(prefix) and _STATIC_FILE.search(one.path)]
    samples = sorted((one for one in samples if one.size in SAMPLE_BYTES), key=lambda one: -one.mtime_ns)
    by_folder: dict[str, ProjectFile] = {}
    for sample in samples:
        static = _STATIC_FOLDER.match(sample.path)
        by_folder.setdefault(static[1] if static else str(PurePosixPath(sample.path).parent), sample)
    # A framework serves only its static folder, and a plain file server serves every one.
    for sample in sorted(by_folder.values(), key=lambda one: (not _STATIC_FOLDER.match(one.path), one.path.count("/"))):
        path, static = sample.path.removeprefix(prefix), _STATIC_FOLDER.match(sample.path)
        paths = (
            [f"/{path}", f"/{static[1]}{static[2]}", static[2]]
            if static
            else [f"/{path}", f"/{path.partition('/')[2]}"]
        )
        yield from ((sample.path, one) for one in dict.fromkeys(paths) if one != "/")
