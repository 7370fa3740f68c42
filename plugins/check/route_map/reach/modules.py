"""A tree's files as outlines, each read when it is first needed, and the file that an import or a string means."""

import functools
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from cachetools import LRUCache

from vagus.plugins.check.route_map.reach import plain
from vagus.plugins.check.route_map.reach.javascript import JavaScriptReader
from vagus.plugins.check.route_map.reach.outline import Block, Import, Outline
from vagus.plugins.check.route_map.reach.python import PythonReader
from vagus.plugins.check.route_map.reach.reader import Reader
from vagus.plugins.check.shared.guard import code
from vagus.plugins.check.shared.guard.declarations import Declaration
from vagus.plugins.check.shared.guard.source import MAX_BYTES, MAX_FILES, AppSource
from vagus.plugins.check.shared.syntax import JAVASCRIPT, PYTHON, suffix_of
from vagus.plugins.toolkit.repository.project_files import ProjectFile
from vagus.plugins.toolkit.source.files import read_source

#: About half a million lines. Past this much source, further files count as empty, so their code is not reached.
MOST_BYTES = 20_000_000

_STARTS_AN_APP = re.compile(
    r"\b(?:(?:API)?Flask|Quart|FastAPI|Starlette|Sanic|Bottle|express|[fF]astify|Koa|Hono|polka|Elysia|createServer)\("
    r"|require\(.(?:express|fastify).\)\(|(?:Bun|Deno)\.serve|def do_[A-Z]|@Controller\("
    r"|urlpatterns|ROOT_URLCONF|DJANGO_SETTINGS_MODULE"
)
_SCRIPT_ENDINGS = ("", *(f"{stem}{suffix}" for stem in ("", "/index") for suffix in JAVASCRIPT))
_TEMPLATE_FOLDER = re.compile(r"(?:^|/)(?:templates?|views|partials|layouts)/")


class Outlines:
    """What has been read of each file, for as long as the file stays the same."""

    def __init__(self, root: Path, source: AppSource) -> None:
        self._root, self._source = root, source
        self._outlines: LRUCache[ProjectFile, Outline] = LRUCache(2 * MOST_BYTES, self._size_of)
        self._starts: LRUCache[ProjectFile, bool] = LRUCache(2 * MAX_FILES)

    def of(self, file: ProjectFile, *, is_template: bool) -> Outline:
        if file not in self._outlines:
            text = self.text_of(file.path)
            try:
                self._outlines[file] = plain.read_template(file.path, text) if is_template else self._read(file, text)
            except (RecursionError, IndexError):  # it nests without end, or is saved half-written
                self._outlines[file] = Outline.empty(file.path, text)
        return self._outlines[file]

    def move(self, old: ProjectFile, new: ProjectFile, outline: Outline) -> None:
        """For an outline that was brought up to date in place."""
        self._outlines.pop(old, None)
        self._outlines[new] = outline

    def may_start_an_app(self, file: ProjectFile) -> bool:
        """Much quicker than its outline."""
        if file not in self._starts:
            if file.path.endswith(PYTHON + JAVASCRIPT):
                self._starts[file] = _STARTS_AN_APP.search(self.text_of(file.path)) is not None
            else:
                self._starts[file] = bool(self._source.declarations_of(file))
        return self._starts[file]

    def text_of(self, path: str) -> str:
        return read_source(self._root / path) or ""

    def part_of(self, file: ProjectFile, text: str, line: int, earlier: Block) -> Outline | None:
        """See `Reader.read_at`."""
        try:
            return self._reader(file, text).read_at(line, earlier)
        except (RecursionError, IndexError):
            return None

    def _read(self, file: ProjectFile, text: str) -> Outline:
        if not file.path.endswith(PYTHON + JAVASCRIPT):
            declarations = [one for one in self._source.declarations_of(file) if one.is_branch or not one.is_page]
            return plain.read_other(file.path, text, declarations)
        outline = self._reader(file, text).read()
        if "@Controller(" in text:  # NestJS
            methods = {one.first: one for one in outline.module.inwards() if one.kind == "function"}
            placed = _placed(self._source.declarations_of(file), file.path, text)
            outline.registrations += [plain.route_of(one, methods[line]) for line, one in placed if line in methods]
        return outline

    def _reader(self, file: ProjectFile, text: str) -> Reader:
        branches = defaultdict(list)
        for line, one in _placed([one for one in self._source.declarations_of(file) if one.is_branch], file.path, text):
            branches[line].append(one.pattern)
        return (PythonReader if file.path.endswith(PYTHON) else JavaScriptReader)(file.path, text, branches)

    @staticmethod
    def _size_of(outline: Outline) -> int:
        """Roughly the bytes of its source."""
        return min(40 * outline.module.last, MAX_BYTES)


class Modules:
    """One state of the tree."""

    def __init__(
        self,
        outlines: Outlines,
        sources: Sequence[ProjectFile],
        templates: Sequence[ProjectFile],
        others: Sequence[str],
    ) -> None:
        self.outlines = outlines
        self.sources = {file.path: file for file in sources}
        self.templates = {file.path: file for file in templates if file.size <= MAX_BYTES}
        #: The paths of the files that say which framework a folder is for.
        self.others = others
        self._app_folders = {posixpath.dirname(path) for path in others}
        self.read: dict[str, Outline] = {}
        self._bytes_left = MOST_BYTES
        self._templates_by_stem = defaultdict(list)
        for path in [*self.templates, *(path for path in self.sources if path.endswith(".php"))]:
            self._templates_by_stem[_stem(path)].append(path)
        self._path_of = functools.cache(self._find)

    def outline(self, path: str) -> Outline:
        if path not in self.read:
            file = self.file(path)
            if file is None or file.size > self._bytes_left:
                self.read[path] = Outline.empty(path, "")
            else:
                self._bytes_left -= file.size
                self.read[path] = self.outlines.of(file, is_template=path in self.templates)
        return self.read[path]

    def peek(self, path: str) -> Outline:
        """As `outline`, for a caller that keeps nothing of it: the file does not become one of `read`."""
        file = self.file(path)
        if path in self.read or file is None or file.size > self._bytes_left:
            return self.read.get(path) or Outline.empty(path, "")
        return self.outlines.of(file, is_template=path in self.templates)

    def unread(self) -> "Modules":
        """The same tree, with none of it read."""
        return Modules(self.outlines, list(self.sources.values()), list(self.templates.values()), self.others)

    def file(self, path: str) -> ProjectFile | None:
        return self.templates.get(path) or self.sources.get(path)

    def note_edit(self, file: ProjectFile) -> None:
        for files in (self.sources, self.templates):
            if file.path in files:
                files[file.path] = file

    def folder_of_app(self, path: str) -> str:
        """The nearest folder above a file that has a manifest."""
        return next(one for one in upwards(posixpath.dirname(path)) if not one or one in self._app_folders)

    def module(self, name: str, importer: str) -> Block | None:
        """None for a library. A Python package with no ``__init__.py`` is an empty module."""
        path = self._path_of(name, importer.rpartition("/")[0], importer.endswith(PYTHON))
        return self.outline(path).module if path else None

    def submodule(self, package: Block, name: str) -> Block | None:
        return self.module(f".{name}", package.path) if package.path.endswith("__init__.py") else None

    def loaded_by(self, imported: Import, importer: str) -> Iterator[Block]:
        """In Python, the packages above a module are loaded too, and the name may be a module itself."""
        names = [imported.module]
        if importer.endswith(PYTHON):
            names += [imported.module[: dot.start()] for dot in re.finditer(r"(?<=\w)\.", imported.module)]
            names += [re.sub(r"(?<=\w)$", ".", imported.module) + imported.name] if imported.name else []
        return (module for name in names if (module := self.module(name, importer)))

    def template(self, name: str, user: str) -> Block | None:
        """Of several by that name, the one nearest to the file that names it. None if that does not settle it."""
        has_suffix = "." in posixpath.basename(name)
        if user.endswith(PYTHON) and not has_suffix:
            return None
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(user), name))
        ending = "/" + re.sub(r"^[./]+", "", name)
        found = []
        for path in self._templates_by_stem.get(_stem(name), ()):
            known_as = path if has_suffix else posixpath.join(posixpath.dirname(path), _stem(path))
            if known_as == beside and (name.startswith(".") or user.endswith((".ejs", ".pug", ".php"))):
                return self.outline(path).module
            if f"/{known_as}".endswith(ending) and (has_suffix or _TEMPLATE_FOLDER.search(path)):
                is_at_the_top = f"/{known_as}".removesuffix(ending).endswith(("/templates", "/views"))
                found.append(((is_at_the_top, len(posixpath.commonpath([path, user]))), path))
        best = [path for nearness, path in found if nearness == max(found)[0]]
        return self.outline(best[0]).module if len(best) == 1 else None

    @functools.cached_property
    def _folders(self) -> set[str]:
        return {above for path in self.sources if path.endswith(PYTHON) for above in upwards(posixpath.dirname(path))}

    @functools.cached_property
    def _python_names(self) -> set[str]:
        return {name for path in self.sources if path.endswith(PYTHON) for name in path.removesuffix(".py").split("/")}

    def _find(self, name: str, folder: str, is_python: bool) -> str | None:
        return self._find_python(name, folder) if is_python else self._find_script(name, folder)

    def _find_python(self, name: str, folder: str) -> str | None:
        relative = name.lstrip(".")
        if name[:1] not in ("", ".") and name.partition(".")[0] not in self._python_names:  # a library's
            return None
        if level := len(name) - len(relative):
            roots = list(upwards(folder))[level - 1 : level]
        else:
            tops = [one for one in upwards(folder) if not one or f"{one}/__init__.py" not in self.sources]
            roots = [*tops, *(posixpath.join(top, "src") for top in tops)]
        places = [posixpath.join(root, *relative.split(".")).rstrip("/") for root in roots]
        for place in places:
            for path in (posixpath.join(place, "__init__.py"), f"{place}.py"):
                if path in self.sources:
                    return path
        return next((posixpath.join(place, "__init__.py") for place in places if place in self._folders), None)

    def _find_script(self, name: str, folder: str) -> str | None:
        if name.startswith("."):
            places = [posixpath.normpath(posixpath.join(folder, name))]
        elif "/" in name or name == "$lib":  # an alias, which nearly always stands for the app's folder or its src/
            rest = re.sub(r"^(?:[@~#]/|[@~#$])", "", name)
            places = [posixpath.join(above, inner, rest) for above in upwards(folder) for inner in ("src", "")]
            places += self._only_place_ending_in(rest)
        else:
            return None
        # TypeScript imports a file by the name that it will have once compiled.
        stems = [stem for place in places for stem in (place, re.sub(r"\.[cm]?jsx?$", "", place))]
        paths = (f"{stem}{ending}".removeprefix("./") for stem in stems for ending in _SCRIPT_ENDINGS)
        return next((path for path in paths if path in self.sources), None)

    def _only_place_ending_in(self, rest: str) -> list[str]:
        """An alias for a deeper folder is named for that folder, as `@units` is for src/shared/units."""
        if "/" not in rest:
            return []
        places = {place for place in self._script_places[_stem(rest)] if place.endswith(f"/{rest}")}
        return list(places) if len(places) == 1 else []

    @functools.cached_property
    def _script_places(self) -> dict[str, list[str]]:
        """What an import may call each script, by its last part."""
        places = defaultdict(list)
        for path in self.sources:
            if path.endswith(JAVASCRIPT):
                for place in (path, posixpath.splitext(path)[0].removesuffix("/index")):
                    places[_stem(place)].append(place)
        return places


def _placed(declarations: Sequence[Declaration], path: str, text: str) -> list[tuple[int, Declaration]]:
    """Each with the number of its line."""
    numbers = code.numbers_of(text, suffix_of(path)) if declarations else []
    return [(numbers[one.line], one) for one in declarations if one.line is not None]


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def upwards(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = posixpath.dirname(folder)
    yield ""
