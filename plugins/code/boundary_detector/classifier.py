"""Applies the rules in order: the project's own, then .gitattributes, then the defaults. It blocks: use a thread."""

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cachetools import FIFOCache

from vagus.bus.topics.code import BoundaryType
from vagus.plugins.code.boundary_detector import build_folders, contents, names
from vagus.plugins.code.boundary_detector.gitattributes import GitAttributes
from vagus.plugins.code.boundary_detector.rule_file import Rule
from vagus.plugins.code.boundary_detector.verdicts import NO_RULE, Verdict
from vagus.plugins.toolkit.repository.project_files import ignored_paths
from vagus.plugins.toolkit.source.files import decode_source, read_bytes

#: About 30 MB.
REMEMBERED_FILES = 100_000


class _Folder(NamedTuple):
    """What a folder's name, and the names above it, say about all that it holds."""

    library: Verdict | None = None
    generated: Verdict | None = None
    #: Those on the way to it whose names suggest build output.
    suspects: tuple[str, ...] = ()


class Classifier:
    """Classifies a project's paths as they are now. It reads a file's head again only after the file changes."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._heads: FIFOCache[str, tuple[tuple[int, int], Verdict | None]] = FIFOCache(REMEMBERED_FILES)
        self._heads_lock = threading.Lock()  # each query runs in a thread of its own

    def classify(self, paths: Sequence[str], rules: Sequence[Rule]) -> list[Verdict]:
        """A verdict for each root-relative path. It need not exist. A folder's path ends in a slash."""
        attributes = GitAttributes(self._root)
        known = {"": _Folder()}
        folders = [self._folder(path.rpartition("/")[0], known) for path in paths]
        doubtful = [path for path, folder in zip(paths, folders, strict=True) if folder.suspects and not folder.library]
        # Only a file can be asked about: git calls a folder ignored even where it tracks what is inside.
        ignored = ignored_paths(self._root, [_as_file(path) for path in doubtful]) if doubtful else set()
        return [
            next((rule.verdict for rule in rules if rule.glob.matches(path)), None)
            or self._judge(path, folder, attributes, ignored=_as_file(path) in ignored)
            for path, folder in zip(paths, folders, strict=True)
        ]

    def _judge(self, path: str, folder: _Folder, attributes: GitAttributes, *, ignored: bool) -> Verdict:
        denied: dict[BoundaryType, Verdict] = {}
        for kind, mark in sorted(attributes.marks_on(path).items(), reverse=True):
            reason = f"Marked in {mark.folder}.gitattributes"
            if mark.value:
                return Verdict(kind, 0.99, mark.line, reason)
            denied[kind] = Verdict("user", 0.99, mark.line, reason)
        if folder.library and "library" not in denied:
            return folder.library
        if "generated" not in denied and (generated := self._generated(path, folder, ignored=ignored)):
            return generated
        return names.config_by_name(path) or next(iter(denied.values()), NO_RULE)

    def _generated(self, path: str, folder: _Folder, *, ignored: bool) -> Verdict | None:
        if verdict := folder.generated or names.generated_by_name(path.rpartition("/")[2]):
            return verdict
        for suspect in folder.suspects:
            is_build_config = suspect.endswith("build") and not ignored and ".config." in path[len(suspect) :]
            if not is_build_config and (verdict := build_folders.judge(self._root, suspect, path, ignored=ignored)):
                return verdict
        return self._by_contents(path)

    def _by_contents(self, path: str) -> Verdict | None:
        file = f"{self._root}/{path}"
        try:
            status = os.stat(file)
        except (OSError, ValueError):
            return None
        version = (status.st_size, status.st_mtime_ns)
        with self._heads_lock:
            remembered = self._heads.get(path)
        if remembered is None or remembered[0] != version:
            head = read_bytes(file, contents.HEAD_BYTES) or b""
            if len(head) == contents.HEAD_BYTES and b"\0" not in head:
                head = head.rpartition(b"\n")[0] if b"\n" in head[-200:] else head  # do not end in half a character
            remembered = version, contents.generated_by_contents(path, decode_source(head) or "")
            with self._heads_lock:
                self._heads[path] = remembered
        return remembered[1]

    def _folder(self, path: str, known: dict[str, _Folder]) -> _Folder:
        if path not in known:
            folder, here = known[""], ""
            for name in path.split("/"):
                here = f"{here}/{name}" if here else name
                if here not in known:
                    known[here] = self._enter(folder, here, name)
                folder = known[here]
            known[path] = folder
        return known[path]

    def _enter(self, above: _Folder, path: str, name: str) -> _Folder:
        verdict = names.FOLDERS.get(name.lower())
        if verdict is None and above.library is None and self._is_environment(path, name):
            verdict = Verdict("library", 0.99, f"{path}/**", "A virtual environment")
        if verdict is not None and verdict.type == "library":
            return above._replace(library=above.library or verdict)
        if name in build_folders.USUALLY_OUTPUT or name in build_folders.OUTPUT_IF_IGNORED:
            return above._replace(suspects=(*above.suspects, path))
        return above._replace(generated=above.generated or verdict) if verdict else above

    def _is_environment(self, path: str, name: str) -> bool:
        folder = f"{self._root}/{path}"
        if name == "venv":  # also the name of a Python package
            return not os.path.exists(f"{folder}/__init__.py")
        return os.path.exists(f"{folder}/pyvenv.cfg") or ("env" in name and os.path.exists(f"{folder}/conda-meta"))


def _as_file(path: str) -> str:
    return path + "file" if path.endswith("/") else path
