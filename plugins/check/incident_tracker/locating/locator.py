"""From a stack to a line of the project's source. Every call may block, so make it in a thread, one at a time."""

import os
import re
from collections.abc import Callable, Sequence
from urllib.parse import unquote, urljoin, urlsplit

from cachetools import FIFOCache
from msgspec.structs import replace

from vagus import Value
from vagus.bus.topics.incidents import Frame, Location
from vagus.plugins.check.incident_tracker.locating.dev_server import Downloads, origin_of
from vagus.plugins.check.incident_tracker.locating.scripts import Build, Script, Scripts
from vagus.plugins.check.incident_tracker.locating.sources import (
    SourceFile,
    Sources,
    code_of,
    digest_of,
    follow_line,
    is_absolute,
    is_library,
    lines_with,
    split_lines,
)
from vagus.plugins.check.shared import webpack_eval
from vagus.plugins.check.shared.source_maps import Original
from vagus.plugins.toolkit.source.stacks import path_of_file_url
from vagus.text import mask_secrets

MAX_FRAMES = 50
KEPT_ORIGINS = 32
#: One stack may cause this many downloads; later frames stay as they were reported.
MAX_SCRIPTS = 12
#: A longer line was not written by a person, so it is no place to send one.
MINIFIED_LINE = 1000
MAX_NAME = 300

_TOOLING = re.compile(r"/@vite/|/@react-refresh|/vagus\.js|/(?:\w+_)?node_modules_|_next_dist_|^node:|^internal/")
_SERVER_COMPONENT = re.compile(r"(?:about|rsc)://React/[^/]+/(.+?)(?:\?\d+)?")
_MISSING_MODULE = re.compile(r"""(?:find module|load url|resolve(?: import)?) ["']?([^\s"']+)""")
_VENDORED = re.compile(r"(?:^|/)(?:vendor|vendored|third[_-]party)/")
_BUNDLER_PREFIX = re.compile(r"(?:webpack(?:-internal)?|turbopack|rsbuild|ng)://[^/]*/(?:\([\w-]+\)/|\[project\]/)?")
_JAVASCRIPT = (".js", ".mjs", ".cjs")


class Spot(Value):
    """A location, with what finds it again when lines shift."""

    location: Location
    #: Masked.
    code: str
    #: How many lines above it read the same.
    ordinal: int
    #: The digest of the source that ran. It differs from the file's if the file changed since.
    ran: str


class Traced(Value):
    """A stack after source maps: its frames, the first in the project's own code, and the files that they are in."""

    frames: tuple[Frame, ...] = ()
    spot: Spot | None = None
    files: tuple[SourceFile, ...] = ()
    #: The `code` and `ordinal` of each own frame's spot, by its place in `frames`.
    anchors: dict[int, tuple[str, int]] = {}


class _Step(Value):
    frame: Frame
    spot: Spot | None = None
    file: SourceFile | None = None
    #: It may be the project's own code, but could not be traced.
    unknown: bool = False


def spot_at(file: SourceFile, location: Location, ran: Sequence[str] | None = None) -> Spot | None:
    """The spot in ``file`` for a location in the text that ran, which is the file's own unless given."""
    lines = file.lines if ran is None else ran
    if not 0 < location.line <= len(lines) or len(lines[location.line - 1]) > MINIFIED_LINE:
        return None
    code = code_of(lines[location.line - 1])
    shown = code_of(mask_secrets(lines[location.line - 1]))
    ordinal = len(lines_with(lines[: location.line - 1], code))
    line = follow_line(file.lines, code, ordinal) or location.line
    return Spot(replace(location, file=file.path, line=line), shown, ordinal, digest_of(lines))


class Locator:
    """Traces stacks through source maps to the project's files."""

    def __init__(self, sources: Sources, downloads: Downloads) -> None:
        self._sources = sources
        self._scripts = Scripts(sources, downloads)
        self._allows = downloads.allows
        #: The folder that each origin was found to serve. It settles which of two identical files is meant.
        self._served_from: FIFOCache[str, str] = FIFOCache(KEPT_ORIGINS)

    def trace(self, frames: Sequence[Frame], build: Build, cwd: str = "") -> Traced:
        """Trace frames as they were reported, the innermost first. Relative paths start at ``cwd``."""
        known = dict(self._served_from)
        steps = self._steps(frames[:MAX_FRAMES], build, cwd)
        if known != self._served_from and any(step.unknown for step in steps):
            steps = self._steps(frames[:MAX_FRAMES], build, cwd)
        own = [step for step in steps if step.spot]
        first = next((step for step in own if not _VENDORED.search(step.frame.file)), own[0] if own else None)
        spot = first.spot if first else None
        if first and spot and any(step.unknown for step in steps[: steps.index(first)]):
            spot = replace(spot, location=replace(spot.location, likely=True))
        files = {step.file.path: step.file for step in own if step.file}
        anchors = {at: (step.spot.code, step.spot.ordinal) for at, step in enumerate(steps) if step.spot}
        return Traced(tuple(step.frame for step in steps), spot, tuple(files.values()), anchors)

    def trace_source(self, given: Frame, message: str, cwd: str) -> Traced:
        """Trace a position that a compiler gave, which is in the source already."""
        line, column, code = given.line or None, given.column, given.code
        path = _BUNDLER_PREFIX.sub("", path_of_file_url(given.file)).partition("?")[0]
        if origin_of(path):
            path = unquote(urlsplit(path).path).lstrip("/")
        if is_library(path):
            return Traced()
        quoted = self._sources.with_line(path, line, code_of(code)) if line and code else []
        file = self._only(quoted) or self._file_at(path, cwd)
        if file is None:
            return Traced()
        line = line or _line_of_import(file, message)
        # A brace that was never closed is reported just past the end.
        place = Location(file.path, min(line or 1, len(file.lines)), column, likely=line is None)
        spot = spot_at(file, place)
        anchors = {0: (spot.code, spot.ordinal)} if spot else {}
        return Traced((Frame(file.path, place.line, column),), spot, (file,), anchors)

    def _steps(self, frames: Sequence[Frame], build: Build, cwd: str) -> list[_Step]:
        scripts: dict[str, Script] = {}

        def load(address: str) -> Script | None:
            if address not in scripts and len(scripts) < MAX_SCRIPTS:
                scripts[address] = self._scripts.get(address, build)
            return scripts.get(address)

        steps = []
        for frame in frames:
            try:
                steps.append(self._step(frame, load, cwd))
            except ValueError:  # a URL too broken to take apart
                steps.append(_foreign(frame))
        return steps

    def _step(self, frame: Frame, load: Callable[[str], Script | None], cwd: str) -> _Step:
        component = _SERVER_COMPONENT.fullmatch(frame.file)
        address = (component[1] if component else frame.file).partition("#")[0]
        origin = origin_of(address)
        is_evaluated = address.startswith(("webpack:", "webpack-internal:"))
        own_part = webpack_eval.source_path(address) if is_evaluated else address
        if frame.library or is_library(own_part) or _TOOLING.search(own_part) or (origin and not self._allows(origin)):
            return _foreign(frame)
        if is_evaluated:
            return self._evaluated_step(frame, own_part, load(address))
        if origin:
            return self._served_step(frame, address, load(address))
        if "://" in address and not address.startswith("file://"):
            return _foreign(frame)
        path = path_of_file_url(address)
        inside = self._sources.inside(os.path.join(cwd, path))
        if inside and path.endswith(_JAVASCRIPT):
            script = load((self._sources.root / inside).as_uri())
            if script and script.map:
                return self._mapped_step(frame, script)
        return self._plain_step(frame, path, cwd)

    def _served_step(self, frame: Frame, address: str, script: Script | None) -> _Step:
        if script and script.map:
            return self._mapped_step(frame, script)
        path = _path_in(address)
        if script and script.lines and 0 < frame.line <= len(script.lines):
            # With no map, only a line that stands in one of our files, letter for letter, proves anything.
            file = self._served_file(_page_or_script(path), script.lines, origin_of(address))
            if file and lines_with(file.lines, code_of(script.lines[frame.line - 1])):
                script.traced[file.path] = file.digest
                return _own(frame, file, script.lines)
        return _foreign(frame, unknown=True)

    def _evaluated_step(self, frame: Frame, address: str, script: Script | None) -> _Step:
        if script and script.map:
            return self._mapped_step(frame, script)
        file = self._only(self._sources.ending_with(unquote(_BUNDLER_PREFIX.sub("", address))))
        if script and script.lines and file:
            script.traced[file.path] = file.digest
            if line := webpack_eval.source_line(script.lines, file.lines, frame.line, frame.column):
                return _own(Frame(file.path, line, None, frame.function), file, None)
        return _foreign(frame, unknown=True)

    def _mapped_step(self, frame: Frame, script: Script) -> _Step:
        original = script.map.find(frame.line + script.line_offset, frame.column) if script.map else None
        if original is None:
            return _foreign(frame)
        path = _source_path(original.source, script.base)
        mapped = Frame(path, original.line, original.column, frame.function)
        if original.ignored or is_library(path):
            return _foreign(mapped)
        ran = None if original.content is None else split_lines(original.content)
        if (file := self._mapped_file(path, original, ran, script.base)) is None:
            return _foreign(mapped)
        script.traced[file.path] = file.digest
        name = _last_name(frame.function)
        # A minifier's names are not in the source, or too short to tell, and it may have inlined the function.
        is_minified = (frame.column or 0) > MINIFIED_LINE and len(name) <= 2
        is_named = name and not is_minified and any(name in line for line in (ran or file.lines)[: original.line])
        return _own(mapped if is_named else replace(mapped, function=None), file, ran)

    def _mapped_file(self, path: str, original: Original, ran: Sequence[str] | None, base: str) -> SourceFile | None:
        if is_absolute(path) and (file := self._sources.read(path)):
            return file
        if ran is not None:
            return self._served_file(path, ran, origin_of(base))
        return self._only(self._sources.ending_with(path), origin_of(base))

    def _served_file(self, path: str, lines: Sequence[str], origin: str) -> SourceFile | None:
        found = self._sources.resembling(path, lines)
        if len(found) == 1 and origin and found[0].endswith(tail := path.lstrip("/")):
            self._served_from[origin] = found[0].removesuffix(tail)
        return self._only(found, origin)

    def _only(self, paths: list[str], origin: str = "") -> SourceFile | None:
        if len(paths) > 1 and origin in self._served_from:
            paths = [path for path in paths if path.startswith(self._served_from[origin])]
        return self._sources.read(paths[0]) if len(paths) == 1 else None

    def _plain_step(self, frame: Frame, path: str, cwd: str) -> _Step:
        file = self._file_at(path, cwd)
        if file is None and frame.code:
            file = self._only(self._sources.with_line(path, frame.line, code_of(frame.code)))
        return _foreign(frame) if file is None or is_library(file.path) else _own(frame, file, None)

    def _file_at(self, path: str, cwd: str) -> SourceFile | None:
        file = self._sources.read(os.path.join(cwd, path))
        if file is None and not is_absolute(path) and not path.startswith(".."):
            return self._only(self._sources.ending_with(path))
        return file


def _own(frame: Frame, file: SourceFile, ran: Sequence[str] | None) -> _Step:
    function = _function(frame.function)
    spot = spot_at(file, Location(file.path, frame.line, frame.column, function), ran)
    if spot is None:
        return _foreign(frame, unknown=True)
    return _Step(Frame(file.path, spot.location.line, frame.column, function), spot, file)


def _foreign(frame: Frame, *, unknown: bool = False) -> _Step:
    file = mask_secrets(frame.file.partition("?")[0])[-MAX_NAME:]
    return _Step(Frame(file, frame.line, frame.column, _function(frame.function), library=True), unknown=unknown)


def _line_of_import(file: SourceFile, message: str) -> int | None:
    """The line that names the module which was not found."""
    missing = _MISSING_MODULE.search(message)
    lines = (at for at, text in enumerate(file.lines, 1) if missing and missing[1] in text)
    return next(lines, None)


def _function(name: str | None) -> str | None:
    """A frame's function as a person would call it, without what engines put around it."""
    name = re.sub(r"^(?:new )?(?:(?:Object|Module|Proxy|HTML\w*Element)\.)?", "", name or "").rstrip("/<")
    if not name or name in ("?", "eval", "global code", "module code") or name.endswith(">") or name.startswith("["):
        return None
    return mask_secrets(name.rpartition("/")[2])[:MAX_NAME]


def _last_name(function: str | None) -> str:
    return "".join(re.findall(r"[\w$]+", _function(function) or "")[-1:])


def _path_in(url: str) -> str:
    path = unquote(urlsplit(url).path)
    if path.startswith("/@fs/"):  # how Vite serves a file from outside the app's folder
        return path_of_file_url("file://" + urlsplit(url).path.removeprefix("/@fs"))
    return path


def _page_or_script(path: str) -> str:
    """An inline script's frames carry the URL of its page, which any route of a single-page app may be."""
    return path if "." in path.rpartition("/")[2] else path.rstrip("/") + "/index.html"


def _source_path(source: str, base: str) -> str:
    """A map's source as an absolute path where it is one, and otherwise as the end of a path."""
    if source.startswith("file://"):
        return path_of_file_url(source)
    if prefix := _BUNDLER_PREFIX.match(source):
        return source[prefix.end() :].partition("?")[0]
    if is_absolute(source) and not source.startswith("/@fs/"):
        return source.partition("?")[0]
    url = urljoin(base, source)
    return path_of_file_url(url) if url.startswith("file://") else _path_in(url)
