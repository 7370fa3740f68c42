"""Finds which of the project's files a script holds, and where. A file counts only if its present text is there."""

import base64
import binascii
import re
import threading
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, unquote_to_bytes

from cachetools import LRUCache, cached

from vagus import Refused
from vagus.plugins.check.browser_probe.browser import coverage
from vagus.plugins.check.browser_probe.browser.coverage import Script
from vagus.plugins.check.browser_probe.browser.lines.inline import has_code, inline_points
from vagus.plugins.check.browser_probe.browser.lines.mapped import mapped_points
from vagus.plugins.check.browser_probe.browser.lines.points import Point
from vagus.plugins.check.browser_probe.browser.lines.unmapped import aligned_points, served_points
from vagus.plugins.check.shared import webpack_eval
from vagus.plugins.check.shared.guard import urls
from vagus.plugins.check.shared.source_maps import Source, SourceMap

KEPT_MAP_BYTES = 16_000_000
KEPT_TRACES = 128
KEPT_SCRIPTS = 16

#: What bundlers put before a path: a scheme with a namespace, the project's root, and steps up from the output.
_PREFIX = re.compile(r"^(?:webpack[\w-]*://[^/]*|\w+://[^/]*)?(?:\.{0,2}/|\[project\]/|@fs/|\([\w-]+\)/)*")


class Trace(NamedTuple):
    path: str
    served_name: str
    #: The script, in the units that V8 counts.
    code: str
    points: list[Point]


class _Map(NamedTuple):
    sources: list[Source]
    size: int


def _by_content(script: Script, *rest: object) -> object:
    """A bundle with its inline map has megabytes, and each visit loads it again."""
    given = [tuple(one.items()) if isinstance(one, Mapping) else one for one in rest]
    return script["hash"], script["url"], _is_inline(script), hash(tuple(given))


@cached(LRUCache(KEPT_TRACES), key=_by_content)
def may_hold(script: Script, files: Mapping[str, str]) -> bool:
    """Whether its source is worth asking for. `script` is what `Debugger.scriptParsed` gave, here and below."""
    if not files:
        return False
    if _is_inline(script):
        return any(map(has_code, files.values()))
    if any(_is_same_file(_name_of(script["url"]), path) for path in files):
        return True
    if inline_map := _inline_map_of(script):
        return any(PurePosixPath(path).name.encode() in inline_map for path in files)
    return bool(script.get("sourceMapURL"))


def external_map_of(script: Script, source: str, files: Mapping[str, str]) -> str:
    """The URL of the map that `trace` needs. Empty if it needs none."""
    reference = script.get("sourceMapURL", "")
    if not reference or reference.startswith("data:"):
        return ""
    modules = coverage.turbopack_modules(source) if coverage.is_next_chunk(script) else []
    if modules and not any(_is_same_file(name, path) for _, name in modules for path in files):
        return ""
    return urls.join(script["url"], reference)


@cached(LRUCache(KEPT_SCRIPTS), key=_by_content, condition=threading.Condition())  # a second tab waits for the first
def trace(script: Script, source: str, external_map: bytes | None, files: Mapping[str, str]) -> list[Trace]:
    code, map_data = coverage.in_utf16_units(source), external_map or _inline_map_of(script)
    modules = coverage.turbopack_modules(source) if coverage.is_next_chunk(script) else []
    names = [name for _, name in modules] or [coverage.served_name(script["url"])]
    traces = []
    for path, text in files.items():
        if points := _points(script["url"], _is_inline(script), code, map_data, path, _normalized(text)):
            traces.append(Trace(path, next((name for name in names if _is_same_file(name, path)), path), code, points))
    return traces


@cached(LRUCache(KEPT_TRACES), key=lambda *arguments: hash(arguments), lock=threading.Lock())
def _points(url: str, is_inline: bool, code: str, map_data: bytes, path: str, text: str) -> list[Point]:
    if is_inline:
        return inline_points(code, text)
    sources = list(_sources_named(path, url, map_data))
    segments = [one for source in sources if _normalized(source.content or "") == text for one in source.segments()]
    is_evaluated, is_named = url.startswith("webpack"), _is_same_file(_name_of(url), path)
    if is_named and not is_evaluated and (points := served_points(code, text)):
        return points
    if segments:
        return list(mapped_points(code, text, segments))
    if is_named and is_evaluated and not sources:
        return aligned_points(code, text)
    return []


def _sources_named(path: str, url: str, map_data: bytes) -> Iterator[Source]:
    for source in _read_map(map_data).sources:
        is_relative = "://" not in source.name and url.startswith("http")
        name = urls.join(url, source.name) if is_relative else source.name
        if _is_same_file(unquote(name.partition("?")[0]), path):
            yield source


@cached(LRUCache(KEPT_MAP_BYTES, getsizeof=lambda kept: kept.size), lock=threading.Lock())
def _read_map(data: bytes) -> _Map:
    try:
        return _Map(SourceMap(data).sources(), len(data))
    except Refused:
        return _Map([], len(data))


def _inline_map_of(script: Script) -> bytes:
    header, _, payload = script.get("sourceMapURL", "").partition(",")
    if not header.startswith("data:"):
        return b""
    try:
        return base64.b64decode(payload + "==") if header.endswith(";base64") else unquote_to_bytes(payload)
    except (binascii.Error, ValueError):
        return b""


def _is_inline(script: Script) -> bool:
    return bool(script["startLine"] or script["startColumn"])


def _name_of(url: str) -> str:
    return coverage.served_name(webpack_eval.source_path(url))


def _is_same_file(name: str, path: str) -> bool:
    """A static folder is served without its first parts, and a base path or an absolute one adds some."""
    served, own = f"/{_PREFIX.sub('', name)}", f"/{path}"
    return served.endswith(own) or own.endswith(served)


def _normalized(text: str) -> str:
    return coverage.in_utf16_units(text.removeprefix("\ufeff").replace("\r\n", "\n"))
