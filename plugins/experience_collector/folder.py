"""The accepted lessons, as their files read now. It blocks, and is not for two threads at once."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Connection

import msgspec

from vagus import Refused, Value, write_file
from vagus.bus.topics.lessons import Lesson
from vagus.plugins.experience_collector import lesson_file
from vagus.plugins.experience_collector.cues import Cues, path_of, terms_of
from vagus.plugins.experience_collector.index_table import IndexTable
from vagus.plugins.experience_collector.lesson_file import Written
from vagus.plugins.experience_collector.proposal import Proposal, shorten
from vagus.plugins.experience_collector.repeats import ProposalIndex, Relation
from vagus.plugins.toolkit.repository.project_files import ProjectFile, is_settled
from vagus.plugins.toolkit.source.files import read_bytes
from vagus.text import decode_text, mask_secrets

FOLDER = ".workflow/context/experience"
INDEX = "INDEX.md"
#: Raise it when the same file would now be parsed differently.
PARSER = 1
MAX_LESSON_BYTES = 1024 * 1024
MAX_INDEX_BYTES = 64 * 1024 * 1024
TAG_LENGTH = 50
CELL_LENGTH = 160
#: Up to this many files are all looked at before each recall. More are looked at on a sign of change, or this often.
FEW_LESSONS = 200
RESCAN_SECONDS = 10.0


class Parsed(Value):
    written: Written
    terms: dict[str, float]


_decode = msgspec.msgpack.Decoder(Parsed).decode


class LessonFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._folder = root / FOLDER
        self._versions: dict[str, str] = {}
        self._index = IndexTable("")
        self._known: ProposalIndex | None = None
        self._stamp: object = None
        self._scanned_at = 0.0
        #: By file name.
        self.parsed: dict[str, Parsed] = {}
        self.problems: dict[str, str] = {}
        self.cues = Cues()
        #: What was parsed anew, or None for what is gone, for whoever stores it.
        self.unsaved: dict[str, tuple[str, bytes] | None] = {}

    def load(self, db: Connection) -> None:
        """Begin with what was parsed in earlier runs."""
        for name, version, packed in db.execute("SELECT name, version, lesson FROM parsed"):
            if version.startswith(f"{PARSER} "):
                self._versions[name] = version
                self._put(name, _decode(packed))

    def invalidate(self) -> None:
        self._stamp = None

    def scan_if_due(self, now: float) -> None:
        # These change when a file is added, removed or saved by replacing it, and with the index.
        stamp = [(one.st_mtime_ns, one.st_size) for one in map(_stat, (self._folder, self._folder / INDEX)) if one]
        if len(self.parsed) <= FEW_LESSONS or stamp != self._stamp or abs(now - self._scanned_at) > RESCAN_SECONDS:
            self._stamp, self._scanned_at = stamp, now
            self.scan()

    def scan(self) -> None:
        found = self._list()
        for name in self._versions.keys() - found.keys():
            del self._versions[name]
            self._put(name, None)
            self.unsaved[name] = None
        for name, file in found.items():
            version = f"{PARSER} {file.size} {file.mtime_ns}"
            if self._versions.get(name) != version:
                self._versions[name] = version if is_settled(file) else f"{PARSER} unsettled"
                self._read(name, file)
        if not any(name.upper() == INDEX.upper() for name in found):
            self._index = IndexTable("")

    def is_active(self, name: str) -> bool:
        row = self._index.rows.get(name.lower(), {})
        return not self.parsed[name].written.deprecated and "deprecated" not in row.get("status", "").lower()

    def lesson(self, name: str) -> Lesson:
        written, row = self.parsed[name].written, self._index.rows.get(name.lower(), {})
        said = written.proposal
        paths = list(filter(self._is_path, map(path_of, said.pointers)))
        return Lesson(
            id=name[:-3],
            title=written.title,
            decision=said.decision,
            file=f"{FOLDER}/{name}",
            status="active" if self.is_active(name) else "deprecated",
            trigger=said.trigger,
            signal=said.signal,
            solution=said.solution,
            verify=said.verify,
            alternatives=said.alternatives,
            pointers=said.pointers,
            errors=said.errors,
            replaces=written.replaces or lesson_file.tags_in(row.get("replaces", "")),
            replaced_by=written.replaced_by or lesson_file.tags_in(row.get("replacedby", "")),
            stale=bool(paths) and not any(os.path.lexists(self.root / path) for path in paths),
        )

    def relatives(self, proposal: Proposal) -> Iterator[tuple[Lesson, Relation]]:
        if self._known is None:
            self._known = ProposalIndex()
            for name, parsed in self.parsed.items():
                self._known.add(name, parsed.written.proposal)
        return ((self.lesson(name), relation) for name, relation in self._known.relatives(proposal))

    def name_of(self, tag: str) -> str:
        for name in self.parsed:
            if name[:-3].lower() == tag.strip().lower():
                return name
        raise Refused(f"No lesson has the id {tag[:80]!r}. `vagus lessons list` shows them.")

    def add(self, proposal: Proposal, scope: str, replaces: tuple[str, ...]) -> Lesson:
        """Write a new lesson, and deprecate the files that it replaces. `save_index` must follow."""
        tag = self._free_tag(proposal)
        self._write(f"{tag}.md", lesson_file.write_lesson(proposal, tuple(name[:-3] for name in replaces)))
        self._list_in_index(f"{tag}.md", {"scope": scope, "replaces": ", ".join(name[:-3] for name in replaces)})
        for name in replaces:
            self._write(name, lesson_file.with_deprecation(self._text(name), tag))
            self._list_in_index(name, {"status": "deprecated", "replacedby": tag})
        return self.lesson(f"{tag}.md")

    def merge(self, name: str, proposal: Proposal) -> Lesson:
        self._write(name, lesson_file.with_merged(self._text(name), proposal))
        self._list_in_index(name, {"strength": "validated"})
        return self.lesson(name)

    def save_index(self) -> None:
        self._write(next((name for name in self._versions if name.upper() == INDEX.upper()), INDEX), self._index.text())

    def _is_path(self, pointer: str) -> bool:
        """A pointer may also be a pattern, a symbol or a few words."""
        is_file_name = "." in pointer and (" " not in pointer or os.path.exists(self.root / pointer))
        return "*" not in pointer and ("/" in pointer or is_file_name)

    def _list_in_index(self, name: str, changes: dict[str, str]) -> None:
        written = self.parsed[name].written
        said = written.proposal
        cells = {"trigger": said.trigger, "surfacesignal": said.signal, "hiddenrisk": "; ".join(said.alternatives)}
        first = {
            **{column: shorten(text, CELL_LENGTH) for column, text in cells.items()},
            "tag": name[:-3],
            "title": written.title,
            "status": "active",
            "strength": "hypothesis",
            "file": f"`{FOLDER}/{name}`",
        }
        self._index.put(name, changes if name.lower() in self._index.rows else first | changes)

    def _free_tag(self, proposal: Proposal) -> str:
        words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", proposal.decision).lower())
        slug = "-".join(words)
        tag = slug if len(slug) <= TAG_LENGTH else slug[: TAG_LENGTH + 1].rpartition("-")[0] or slug[:TAG_LENGTH]
        taken = len(tag) < 5 or tag in ("index", "readme") or os.path.lexists(self._folder / f"{tag}.md")
        while taken:  # short names include those that Windows reserves
            tag = f"{tag}-{proposal.id[:4]}".lstrip("-")
            taken = os.path.lexists(self._folder / f"{tag}.md")
        return tag

    def _list(self) -> dict[str, ProjectFile]:
        found = {}
        if self._folder.is_dir() and self._folder.resolve().is_relative_to(self.root):
            with os.scandir(self._folder) as entries:
                for entry in entries:
                    is_lesson = entry.name.lower().endswith(".md") and entry.name.lower() != "readme.md"
                    is_plain = entry.name.isprintable() and entry.is_file(follow_symlinks=False)
                    if is_lesson and is_plain and (status := _stat(entry)):
                        found[entry.name] = ProjectFile(entry.name, status.st_size, status.st_mtime_ns)
        return found

    def _text(self, name: str) -> str:
        return decode_text(read_bytes(self._folder / name, MAX_INDEX_BYTES) or b"")

    def _read(self, name: str, file: ProjectFile) -> None:
        if name.upper() == INDEX.upper():
            self._index = IndexTable(self._text(name))
        elif file.size > MAX_LESSON_BYTES:
            self._put(name, None)
            self.problems[name] = f"{FOLDER}/{name} is over the limit of 1 MB, so it is not recalled."
        elif text := self._text(name).strip():
            written = lesson_file.parse_lesson(mask_secrets(text), name[:-3])
            self._put(name, parsed := Parsed(written, terms_of(written)))
            self.unsaved[name] = (self._versions[name], msgspec.msgpack.encode(parsed))
        else:
            self._put(name, None)

    def _put(self, name: str, parsed: Parsed | None) -> None:
        self.problems.pop(name, None)
        if (old := self.parsed.get(name)) == parsed:
            return
        if old is not None:
            self.cues.remove(name)
            del self.parsed[name]
        if parsed is not None:
            self.parsed[name] = parsed
            self.cues.add(name, parsed.written.proposal, parsed.terms)
        if self._known is not None:
            self._known.discard(name)
            if parsed is not None:
                self._known.add(name, parsed.written.proposal)

    def _write(self, name: str, text: str) -> None:
        on_windows = b"\r\n" in (read_bytes(self._folder / name, 4096) or b"")
        write_file(self.root, f"{FOLDER}/{name}", text.replace("\n", "\r\n") if on_windows else text)
        self._versions[name] = f"{PARSER} unsettled"
        self._read(name, ProjectFile(name, len(text), 0))


def _stat(path: "Path | os.DirEntry[str]") -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None
