"""The changes that can matter to the running app, each with the functions and routes that it is in."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

import trio

from vagus import Actor, Value
from vagus.bus.topics.changes import Change, ListChanges
from vagus.bus.topics.syntax import Outline, ParseFiles
from vagus.plugins.check.browser_probe import server_code
from vagus.plugins.toolkit.repository.own_code import parse_files, role_of
from vagus.plugins.toolkit.source.files import read_source

SCRIPTS = {".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"}
COMPONENTS = {".vue", ".svelte"}
STYLES = {".css", ".scss", ".sass", ".less", ".styl"}
_SERVER_CODE = {".py", ".rb", ".php", ".go", ".rs", ".java", ".kt", ".cs", ".ex", ".exs"}
_TEMPLATES = {
    ".html",
    ".htm",
    ".jinja",
    ".jinja2",
    ".j2",
    ".njk",
    ".ejs",
    ".hbs",
    ".pug",
    ".erb",
    ".twig",
    ".heex",
    ".astro",
}
_CODE = SCRIPTS | COMPONENTS | _SERVER_CODE | _TEMPLATES
_DATA = {".json", ".yaml", ".yml", ".toml", ".sql", ".graphql", ".gql", ".mdx", ".env", ".ini"}
#: Types, stories and other tools' settings.
_NOT_THE_APP = re.compile(
    r"\.d\.[cm]?ts$|\.stories\.|(?:^|/)\.(?!env)|(?:^|/)(?:vagus\.toml|setup\.py)$|lock\.(?:json|yaml)$"
    r"|(?:eslint|prettier|jest|vitest|playwright|cypress)\.config\."
)
_IMPORT_OR_BLANK = re.compile(r"\s*(?:import\b.*|//.*|/?\*.*)?")


class Edit(Value):
    path: str
    time: float
    is_added: bool = False
    is_deleted: bool = False
    by_agent: bool = False
    #: For each changed line that is in a function, the names of the functions around it, the innermost first.
    functions: frozenset[tuple[str, ...]] = frozenset()
    #: It changes what a module does as it loads, such as a constant. Any page that loads it may be affected.
    at_top_level: bool = True
    #: Patterns for the requests that it serves, such as ``POST /books/[^/]+``, if its place or a decorator says.
    routes: tuple[str, ...] = ()

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.path).suffix.lower()

    @property
    def is_code(self) -> bool:
        return is_code(self.path)


def is_code(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _CODE and may_matter(path)


def may_matter(path: str) -> bool:
    name = PurePosixPath(path)
    is_read = name.suffix.lower() in _CODE | STYLES | _DATA or name.name.startswith(".env")
    return is_read and role_of(path) != "test" and not _NOT_THE_APP.search(path)


async def list_edits(asker: Actor, query: ListChanges) -> list[Edit]:
    """A change of comments or spacing is left out."""
    listed = await asker.ask(query)
    changes = [change for change in listed.changes if may_matter(change.path) and not change.cosmetic]
    paths = tuple(change.path for change in changes if change.lines and change.kind == "changed")
    parsed = await parse_files(asker, ParseFiles(paths, "outline")) if paths else {}
    texts = await trio.to_thread.run_sync(lambda: {path: read_source(asker.project.root / path) for path in paths})
    outlines = {path: file.outline for path, file in parsed.items()}
    return [_edit(one, outlines.get(one.path), (texts.get(one.path) or "").split("\n")) for one in changes]


def _edit(change: Change, outline: Outline | None, lines: Sequence[str]) -> Edit:
    functions: set[tuple[str, ...]] = set()
    outside: list[str] = []
    for number in change.lines if outline else ():
        around = [one for one in (outline.functions if outline else ()) if one.line <= number <= one.end_line]
        if around:
            functions.add(tuple(one.name.rpartition(".")[2] for one in sorted(around, key=lambda one: -one.line)))
        else:
            outside += lines[number - 1 : number]
    return Edit(
        change.path,
        change.time,
        is_added=change.kind == "added",
        is_deleted=change.kind == "deleted",
        by_agent=change.agent is not None,
        functions=frozenset(functions),
        at_top_level=outline is None or not all(_IMPORT_OR_BLANK.fullmatch(line) for line in outside),
        routes=server_code.routes_by_place(change.path) or server_code.routes_by_decorator(change, outline, lines),
    )
