"""The generated code that a stack points into, with its source map: loaded once, and again only for new code."""

import base64
import binascii
import hashlib
import re
import time
from dataclasses import dataclass, field
from urllib.parse import quote, unquote_plus, unquote_to_bytes, urljoin, urlsplit

from cachetools import LRUCache

from vagus import Refused, Value
from vagus.plugins.check.incident_tracker.locating.dev_server import Download, Downloads, origin_of
from vagus.plugins.check.incident_tracker.locating.sources import Sources, split_lines
from vagus.plugins.check.shared import webpack_eval
from vagus.plugins.check.shared.guard.client import MAX_BYTES
from vagus.plugins.check.shared.source_maps import SourceMap
from vagus.plugins.toolkit.source.files import decode_source, read_bytes
from vagus.plugins.toolkit.source.stacks import path_of_file_url

KEPT_BYTES = 32 * 1024 * 1024
#: What a kept script counts as. So 64 are kept at most, and a huge one leaves room for others.
LEAST_BYTES, MOST_BYTES = KEPT_BYTES // 64, KEPT_BYTES * 3 // 4
#: How soon a script that could not be loaded is tried again.
RETRY_SECONDS = 2.0
#: A page that does not say how fresh its code is may have been rebuilt. Its scripts are checked this seldom.
RECHECK_SECONDS = 30.0

#: In place of a map's URL: what was downloaded is the map.
_ITSELF = "."

_MAP_COMMENT = re.compile(rb"""(?://|/\*)[#@] ?sourceMappingURL=([^\s"'`*]++)""")
_SCRIPT_NAME = re.compile(r"\.(?:[cm]?[jt]sx?|vue|svelte|map)\Z")


class Build(Value):
    """What is known of the code that a page or process runs."""

    #: The origin of the page, whose server can explain URLs such as ``webpack-internal:///…``.
    origin: str = ""
    #: As `Page.code_at`; 0 if unknown.
    code_at: float = 0
    session: str = ""
    #: How many times the project's files have been seen to change.
    changes: int = 0
    #: The URLs of the scripts that may hold a module which webpack evaluates.
    bundles: tuple[str, ...] = ()


@dataclass
class Script:
    """A generated file. It has a map, or else its own lines, or neither if it could not be loaded."""

    build: Build
    checked_at: float
    digest: bytes = b""
    size: int = 0
    map: SourceMap | None = None
    #: What the map's relative sources are relative to.
    base: str = ""
    #: Lines of the mapped file that come before this script's first.
    line_offset: int = 0
    lines: tuple[str, ...] | None = None
    #: The script names a map that could not be used, so its lines are not the source's.
    map_is_missing: bool = False
    #: The digests of the project's files that positions in it were traced to.
    traced: dict[str, str] = field(default_factory=dict)


def _weight_of(script: Script) -> int:
    return min(max(script.size, LEAST_BYTES), MOST_BYTES)


class Scripts:
    """Loads scripts from allowed origins and from inside the root. Not for two threads at once."""

    def __init__(self, sources: Sources, downloads: Downloads) -> None:
        self._sources = sources
        self._downloads = downloads
        self._kept: LRUCache[str, Script] = LRUCache(KEPT_BYTES, _weight_of)

    def get(self, address: str, build: Build) -> Script:
        """The script at an HTTP, ``file:`` or webpack URL."""
        key = address if "://" in address and not address.startswith("webpack") else build.origin + address
        script = self._kept.pop(key, None)
        if script is None or (not _is_kept_by_its_page(address, script, build) and self._may_be_stale(script, build)):
            script = self._load(address, build, script)
        self._kept[key] = script
        return script

    def _may_be_stale(self, script: Script, build: Build) -> bool:
        age = time.monotonic() - script.checked_at
        if not script.digest or script.map_is_missing:
            return age > RETRY_SECONDS or build.code_at > script.build.code_at
        if build.code_at:  # a page that missed an edit still runs the script that we hold, whatever is served now
            return build.code_at > script.build.code_at
        if build.changes != script.build.changes or self._sources_changed(script):
            return True
        return build.session != script.build.session and age > RECHECK_SECONDS

    def _sources_changed(self, script: Script) -> bool:
        files = ((self._sources.read(path), digest) for path, digest in script.traced.items())
        return any(file is None or file.digest != digest for file, digest in files)

    def _load(self, address: str, build: Build, before: Script | None) -> Script:
        got = self._evaluated(address, build) if address.startswith("webpack") else self._get(address)
        digest = hashlib.blake2b(got.body).digest() if got else b""
        # A minified script stays the same when only comments move its source's lines, but its map does not.
        if before and (got is None or (digest == before.digest and before.map and not self._sources_changed(before))):
            before.build, before.checked_at = build, time.monotonic()
            return before
        script = Script(build, time.monotonic(), digest, base=address)
        if got is None:
            return script
        data = self._find_map(address, got, script)
        try:
            script.map = SourceMap(data) if data else None
        except Refused:
            script.map = None
        script.size = len(data or got.body)
        script.map_is_missing = data is not None and script.map is None
        if data is None:
            script.lines = split_lines(decode_source(got.body) or "")
        return script

    def _find_map(self, address: str, got: Download, script: Script) -> bytes | None:
        """The map's text; empty if the script names one that cannot be had, and None if it has none."""
        if got.map_url == _ITSELF:
            return got.body
        comment = _MAP_COMMENT.search(got.body, max(0, got.body.rfind(b"sourceMappingURL=") - 4))
        reference = got.map_url or (comment[1].decode(errors="replace") if comment else "")
        if reference.startswith("data:"):
            return _data_in(reference)
        if not reference:  # a "hidden" map lies beside its script
            beside = self._get(_without_query(address) + ".map") if _looks_minified(got.body) else None
            return beside.body if beside and beside.body.lstrip().startswith(b"{") else None
        try:
            script.base = urljoin(address, reference)
        except ValueError:
            return b""
        if "/_next/" in address and "?id=" in address:
            script.line_offset = _lines_before_module(got.body, address.partition("?id=")[2])
        external = self._get(script.base)
        return external.body if external else b""

    def _get(self, url: str) -> Download | None:
        if origin_of(url):
            is_page = not _SCRIPT_NAME.search(urlsplit(url).path)
            return self._downloads.get(url, is_page=is_page)
        path = self._sources.inside(path_of_file_url(url)) if url.startswith("file://") else None
        body = read_bytes(self._sources.root / path, MAX_BYTES) if path else None
        return None if body is None else Download(body)

    def _evaluated(self, address: str, build: Build) -> Download | None:
        """A module that webpack evaluates has no URL of its own. A bundle holds it, or Next.js serves its map."""
        if not any("/_next/" in url for url in build.bundles):
            for url in build.bundles:
                bundle = self._downloads.get(url)
                if bundle and (module := webpack_eval.module_in(bundle.body, address)):
                    return Download(module)
        got = self._downloads.get(f"{build.origin}/__nextjs_source-map?filename={quote(address, safe='')}")
        return Download(got.body, _ITSELF) if got else None


def _is_kept_by_its_page(address: str, script: Script, build: Build) -> bool:
    """Turbopack rebuilds a chunk in place, but a hot update replaces only single modules, which get an ``?id=``."""
    is_chunk = "/_next/static/chunks/" in address and "?id=" not in address
    return is_chunk and script.map is not None and build.session != "" and build.session == script.build.session


def _lines_before_module(chunk: bytes, module: str) -> int:
    """Turbopack runs a hot update as `chunk.js?id=MODULE`, with lines counted from the module's start in the chunk."""
    name = unquote_to_bytes(unquote_plus(module))
    start = re.search(rb'"%s", ?\(?\(?(?:function ?\()?__turbopack' % re.escape(name), chunk)
    return chunk.count(b"\n", 0, start.start() if start else len(chunk))


def _data_in(url: str) -> bytes:
    header, _, payload = url.partition(",")
    try:
        data = unquote_to_bytes(payload)
        return base64.b64decode(data + b"==") if header.endswith(";base64") else data
    except binascii.Error:
        return b""


def _without_query(url: str) -> str:
    return url.partition("?")[0]


def _looks_minified(body: bytes) -> bool:
    return len(body) > 200 * (body.count(b"\n") + 1)
