"""What can be told of code that runs in a server, where the browser's coverage does not reach."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from vagus.bus.topics.changes import Change
from vagus.bus.topics.syntax import Outline
from vagus.plugins.toolkit.repository.git import GitError, run_git
from vagus.plugins.toolkit.repository.own_code import role_of

_ANY_METHOD = r"\w+"
#: SvelteKit's routes, and those of Next.js's two routers.
_ROUTE_FILE = re.compile(
    r"(?:^|/)routes(?P<svelte>/.*|)/\+(?P<a>page|server|layout)[^/]*$"
    r"|(?:^|/)app(?P<next>/.*|)/(?P<b>page|route|layout)\.[jt]sx?$"
)
_DECORATOR = re.compile(r"""\s*@\w+\.(route|get|post|put|patch|delete)\(\s*["']([^"']*)""")
#: A framework loads these by their names alone.
_BY_CONVENTION = re.compile(
    r"(?:^|/)(?:app|main|server|index|wsgi|asgi|manage|__init__|settings|urls|models|admin|apps|middleware|proxy"
    r"|hooks(?:\.\w+)?|instrumentation|_app|_document|\w+\.config)\.\w+$|(?:^|/)pages/|/templatetags/"
)


def routes_by_place(path: str) -> tuple[str, ...]:
    found = _ROUTE_FILE.search(path)
    if not found:
        return ()
    parts = [part for part in (found["svelte"] or found["next"] or "").split("/") if part and part[0] != "("]
    below = "(?:/.*)?" if "layout" in (found["a"], found["b"]) else r"(?:/|/__data\.json)?"
    return (f"{_ANY_METHOD} {''.join(map(_part_pattern, parts))}{below}",)


def routes_by_decorator(change: Change, outline: Outline | None, lines: Sequence[str]) -> tuple[str, ...]:
    """The routes of a Flask or FastAPI view, if every changed line is in the body of one."""
    routes: set[str] = set()
    for number in change.lines if outline and change.path.endswith(".py") else ():
        around = [one for one in (outline.functions if outline else ()) if one.line < number <= one.end_line]
        found = _decorated_routes(lines, max(one.line for one in around)) if around else []
        if not found or lines[number - 1].lstrip().startswith(("def ", "async def ", "@")):
            return ()
        routes.update(found)
    return tuple(sorted(routes))


def is_referred_to(root: Path, path: str) -> bool:
    """Whether a framework loads a file by its name, or other code of the project names it. This blocks."""
    name = PurePosixPath(path)
    is_module = name.suffix != ".html"
    others = _files_with(root, "-w", "-F", "-e", name.stem if is_module else name.name)
    return bool(_BY_CONVENTION.search(path)) or others is None or any(other != path for other in others)


def declares(root: Path, name: str) -> bool:
    """Whether the project's own code declares or imports a name, now or in its last commit. This blocks."""
    declared = (
        rf"(function|class|const|let|var|import|export)([^=(]*[^A-Za-z0-9_$=(])? *{re.escape(name)}([^A-Za-z0-9_$]|$)"
    )
    return bool(_files_with(root, "-E", "-e", declared) or _files_with(root, "-E", "-e", declared, "HEAD"))


def _files_with(root: Path, *search: str) -> list[str] | None:
    """The source files in which `git grep` finds something. None without git."""
    untracked = () if "HEAD" in search else ("--untracked",)
    try:
        found = run_git(root, "grep", "-l", "-z", "-I", *untracked, *search, ok=(0, 1))
    except GitError:
        return None
    return [path for path in found.decode(errors="replace").split("\0") if path and role_of(path) == "source"]


def _part_pattern(part: str) -> str:
    if part.startswith(("[[", "[...")):
        return "(?:/.*)?"
    return "/" + re.sub(r"\\\[.*?\\\]", "[^/]+", re.escape(part))


def _decorated_routes(lines: Sequence[str], first_line: int) -> list[str]:
    """A blueprint or router may put a prefix before each."""
    start = first_line - 1
    while start > 0 and lines[start - 1].lstrip().startswith("@"):
        start -= 1
    routes = []
    for line in lines[start:]:
        if not line.lstrip().startswith("@"):
            break
        if found := _DECORATOR.match(line):
            method = _ANY_METHOD if found[1] == "route" else found[1].upper()
            routes.append(f"{method} .*" + re.sub(r"<.*?>|\\\{.*?\\\}", ".+", re.escape(found[2].rstrip("/"))) + "/?")
    return routes
