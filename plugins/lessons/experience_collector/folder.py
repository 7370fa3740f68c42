"""The accepted lessons, as their files read now. It blocks, and is not for two threads at once."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Connection

import msgspec

from vagus import Refused, Value
from vagus.bus.topics.lessons import Lesson
from vagus.bus.topics.sentences import Sentence, as_sentences, say
from vagus.files import own_path, read_file
from vagus.plugins.lessons.experience_collector import lesson_file
from vagus.plugins.lessons.experience_collector.cues import Cues, path_of, terms_of
from vagus.plugins.lessons.experience_collector.index_table import IndexTable
from vagus.plugins.lessons.experience_collector.lesson_file import Written
from vagus.plugins.lessons.experience_collector.markdown import read_text
from vagus.plugins.lessons.experience_collector.proposal import Proposal, shorten
from vagus.plugins.lessons.experience_collector.repeats import ProposalIndex, Relation
from vagus.plugins.lessons.experience_collector.rewrites import MAX_FILE_BYTES, Rewrite, rewrite
from vagus.plugins.toolkit.repository.project_files import ProjectFile, is_settled
from vagus.text import mask_secrets

FOLDER = ".workflow/context/experience"
INDEX = "INDEX.md"
#: Raise it when the same file would now be parsed differently.
PARSER = 2
MAX_LESSON_BYTES = 1024 * 1024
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
    """Git work trees share the main tree's lessons, and new ones go there. A tree adds those that only it has."""

    def __init__(self, root: Path, main_root: Path) -> None:
        self.root = root
        self._main_root = main_root
        #: The root under which each file was found.
        self._roots: dict[str, Path] = {}
        self._versions: dict[str, str] = {}
        self._indexes = {top: IndexTable("") for top in (root, main_root)}
        self._index_files: dict[Path, ProjectFile] = {}
        self._known: ProposalIndex | None = None
        self._stamp: object = None
        self._scanned_at = 0.0
        #: By file name.
        self.parsed: dict[str, Parsed] = {}
        self.problems: dict[str, Sentence] = {}
        self.skipped_links: list[Sentence] = []
        self.cues = Cues()
        #: What was parsed anew, or None for what is gone, for whoever stores it.
        self.unsaved: dict[str, tuple[str, bytes] | None] = {}
        #: The files that were written, for whoever may take that back.
        self.rewrites: list[Rewrite] = []

    def load(self, db: Connection) -> None:
        """Begin with what was parsed in earlier runs."""
        for name, version, packed in db.execute("SELECT name, version, lesson FROM parsed"):
            if version.startswith(f"{PARSER} "):
                self._versions[name], self._roots[name] = version, self._main_root
                self._put(name, _decode(packed))

    def invalidate(self) -> None:
        self._stamp = None

    def scan_if_due(self, now: float) -> None:
        # These change when a file is added, removed or saved by replacing it, and with the index.
        paths = [top / FOLDER / name for top in self._indexes for name in ("", INDEX)]
        stamp = [(one.st_mtime_ns, one.st_size) for one in map(_stat, paths) if one]
        if len(self.parsed) <= FEW_LESSONS or stamp != self._stamp or abs(now - self._scanned_at) > RESCAN_SECONDS:
            self._stamp, self._scanned_at = stamp, now
            self.scan()

    def scan(self) -> None:
        found: dict[str, ProjectFile] = {}
        self.skipped_links = []
        for top in self._indexes:
            files = self._list(top)
            index_name = next((name for name in files if name.upper() == INDEX.upper()), INDEX)
            self._read_index(top, files.pop(index_name, None))
            found |= files
            self._roots |= dict.fromkeys(files, top)
        for name in self._versions.keys() - found.keys():
            del self._versions[name]
            self._put(name, None)
            self.unsaved[name] = None
        for name, file in found.items():
            version = f"{PARSER} {file.size} {file.mtime_ns}"
            if self._versions.get(name) != version:
                self._versions[name] = version if is_settled(file) else f"{PARSER} unsettled"
                self._read(name)

    def is_active(self, name: str) -> bool:
        statuses = [index.rows.get(name.lower(), {}).get("status", "") for index in self._indexes.values()]
        return not self.parsed[name].written.deprecated and "deprecated" not in " ".join(statuses).lower()

    def lesson(self, name: str) -> Lesson:
        written, row = self.parsed[name].written, self._indexes[self._roots[name]].rows.get(name.lower(), {})
        said, file = written.proposal, f"{FOLDER}/{name}"
        paths = list(filter(self._is_path, map(path_of, said.pointers)))
        return Lesson(
            id=name[:-3],
            title=written.title,
            decision=said.decision,
            file=file if os.path.lexists(self.root / file) else (self._main_root / file).as_posix(),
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
        quoted = repr(tag[:80])
        raise Refused(say("lessons.no_lesson", "No lesson has the id {0}. `vagus lessons list` shows them.", quoted))

    def add(self, proposal: Proposal, scope: str, replaces: tuple[str, ...]) -> Lesson:
        """Write a new lesson, and deprecate the files that it replaces. `save_index` must follow."""
        tag = self._free_tag(proposal)
        self._roots[f"{tag}.md"] = self._main_root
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

    def check_index(self) -> None:
        """Raises if the index could not be saved, so that no lesson is written without its row."""
        read_file(self._main_root, self._index_path(), MAX_FILE_BYTES)

    def save_index(self) -> None:
        self.rewrites.append(rewrite(self._main_root, self._index_path(), self._indexes[self._main_root].text()))

    def _index_path(self) -> str:
        file = self._index_files.get(self._main_root)
        return f"{FOLDER}/{file.path if file else INDEX}"

    def _exists(self, name: str) -> bool:
        return any(os.path.lexists(top / FOLDER / name) for top in self._indexes)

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
        index = self._indexes[self._main_root]
        index.put(name, changes if name.lower() in index.rows else first | changes)

    def _free_tag(self, proposal: Proposal) -> str:
        words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", proposal.decision).lower())
        slug = "-".join(words)
        tag = slug if len(slug) <= TAG_LENGTH else slug[: TAG_LENGTH + 1].rpartition("-")[0] or slug[:TAG_LENGTH]
        taken = len(tag) < 5 or tag in ("index", "readme") or self._exists(f"{tag}.md")
        while taken:  # short names include those that Windows reserves
            tag = f"{tag}-{proposal.id[:4]}".lstrip("-")
            taken = self._exists(f"{tag}.md")
        return tag

    def _list(self, top: Path) -> dict[str, ProjectFile]:
        try:
            folder = own_path(top, FOLDER)
        except Refused as error:
            self.skipped_links.append(as_sentences(error.args))
            return {}
        found = {}
        for entry in list(os.scandir(folder)) if folder.is_dir() else ():
            name = entry.name
            if not name.lower().endswith(".md") or name.lower() == "readme.md" or not name.isprintable():
                continue
            if entry.is_symlink():
                path = f"{FOLDER}/{name}"
                link = say("lessons.link", "{0} is a link, so it is not read. Put the file itself there.", path)
                self.skipped_links.append(link)
            elif entry.is_file() and (status := _stat(entry)):
                found[name] = ProjectFile(name, status.st_size, status.st_mtime_ns)
        return found

    def _text(self, name: str) -> str:
        return read_text(read_file(self._roots[name], f"{FOLDER}/{name}", MAX_LESSON_BYTES) or b"")

    def _read_index(self, top: Path, file: ProjectFile | None) -> None:
        if file is None:
            self._index_files.pop(top, None)
            self._indexes[top] = IndexTable("")
        elif file != self._index_files.get(top):
            self._indexes[top] = IndexTable(read_text(read_file(top, f"{FOLDER}/{file.path}", MAX_FILE_BYTES) or b""))
            self._index_files[top] = file if is_settled(file) else ProjectFile(file.path, 0, 0)

    def _read(self, name: str) -> None:
        try:
            text = self._text(name).strip()
        except (Refused, OSError) as error:
            self._put(name, None)
            cause = as_sentences(error.args) if isinstance(error, Refused) else str(error)
            self.problems[name] = say("lessons.not_recalled", "{0} It is not recalled.", cause)
            return
        if not text:
            self._put(name, None)
            return
        written = lesson_file.parse_lesson(mask_secrets(text), name[:-3])
        self._put(name, parsed := Parsed(written, terms_of(written)))
        self.unsaved[name] = (self._versions[name], msgspec.msgpack.encode(parsed))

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
        self.rewrites.append(rewrite(self._roots[name], f"{FOLDER}/{name}", text))
        self._versions[name] = f"{PARSER} unsettled"
        self._read(name)


def _stat(path: "Path | os.DirEntry[str]") -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None
