"""The staging file, which other programs and people edit too. Everything here blocks."""

import contextlib
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from vagus import AnswerFailed, Project, Refused, codec
from vagus.bus.topics.sentences import as_sentences, say
from vagus.files import move_file, own_path, read_file, write_file
from vagus.plugins.lessons.experience_collector.comments import storable
from vagus.plugins.lessons.experience_collector.proposal import read_proposal
from vagus.text import decode_text

FOLDER = ".workflow/context/session"
FILE = f"{FOLDER}/pending-compounding-candidates.json"
#: Each work tree has a database of its own, so a file tells them all what was turned down.
REJECTED_FILE = f"{FOLDER}/rejected-candidates.jsonl"
MAX_BYTES = 64 * 1024 * 1024
#: An editor that writes in place leaves the file broken for a moment.
SETTLE_SECONDS = (0.02, 0.05, 0.15)
ATTEMPTS = 50
OUR_KEYS = ("asked", "candidates")
#: In a line of `REJECTED_FILE`: whether the candidate was staged or filtered until then.
STATUS_BEFORE = "statusBeforeRejection"

Document = dict[str, Any]


class Unreadable(Refused):
    pass


def root_of(project: Project) -> Path:
    """Work trees share the main tree's staging file, unless a tree has its own already."""
    return project.root if os.path.lexists(project.root / FILE) else project.main_root


def entries(root: Path) -> dict[str, dict[str, Any]]:
    """By id. Raises `Unreadable`."""
    document, _ = _read(root)
    return {id_: storable(entry) for entry in document["candidates"] if (id_ := _id_of(entry))}


def add(root: Path, new: dict[str, dict[str, Any]]) -> None:
    def edit(document: Document) -> Document:
        present = set(map(_id_of, document["candidates"]))
        added = [entry for id_, entry in new.items() if id_ not in present]
        return document | {"asked": False, "candidates": document["candidates"] + added}

    _change(root, edit)


def put_back(root: Path, id_: str, entry: dict[str, Any], followers: Sequence[str]) -> None:
    """Undo a removal: the entry goes before those that followed it, and `asked` stays as it is."""
    later = set(followers)

    def edit(document: Document) -> Document:
        candidates = document["candidates"]
        ids = list(map(_id_of, candidates))
        if id_ in ids:
            return document
        place = next((place for place, other in enumerate(ids) if other in later), len(ids))
        return document | {"candidates": [*candidates[:place], entry, *candidates[place:]]}

    _change(root, edit)


def remove(root: Path, ids: set[str]) -> None:
    def edit(document: Document) -> Document:
        return document | {"candidates": [one for one in document["candidates"] if _id_of(one) not in ids]}

    _change(root, edit)


def rejected(root: Path) -> dict[str, dict[str, Any]]:
    found = {}
    for line in (read_file(root, REJECTED_FILE, MAX_BYTES) or b"").splitlines():
        with contextlib.suppress(Refused):
            entry = codec.loads(line)
            if id_ := _id_of(entry):
                found[id_] = entry
    return found


def add_rejected(root: Path, new: dict[str, dict[str, Any]]) -> None:
    _write_rejected(root, rejected(root) | new)


def remove_rejected(root: Path, ids: set[str]) -> None:
    before = rejected(root)
    left = {id_: entry for id_, entry in before.items() if id_ not in ids}
    if left == before:
        return
    if left:
        _write_rejected(root, left)
    else:
        own_path(root, REJECTED_FILE).unlink()


def _write_rejected(root: Path, by_id: dict[str, dict[str, Any]]) -> None:
    _write(root, REJECTED_FILE, b"".join(codec.dumps(entry) + b"\n" for entry in by_id.values()))


def _write(root: Path, path: str, data: bytes) -> None:
    if not os.path.lexists(root / FOLDER / ".gitignore"):
        write_file(root, f"{FOLDER}/.gitignore", "*\n")
    write_file(root, path, data)


def _id_of(entry: object) -> str | None:
    """LingXi's entries have no id."""
    if not isinstance(entry, dict):
        return None
    return entry["id"] if isinstance(entry.get("id"), str) and entry["id"] else read_proposal(entry).id


def _read(root: Path) -> tuple[Document, bytes | None]:
    """The document, and the bytes that it came from. Raises `Unreadable`."""
    for pause in SETTLE_SECONDS:
        raw = read_file(root, FILE, MAX_BYTES)
        try:
            if raw is None or raw.strip():
                return _parse(raw), raw
        except Unreadable:
            pass
        time.sleep(pause)
    raw = read_file(root, FILE, MAX_BYTES)
    return _parse(raw), raw


def _change(root: Path, edit: Callable[[Document], Document]) -> None:
    """Apply `edit` to what is on disk now, and write the result if it differs."""
    for _ in range(ATTEMPTS):
        document, raw = _read(root)
        edited = edit(document)
        if edited == document:
            return
        data = codec.dumps(edited, indent=True) + b"\n"
        # Others take no lock, so the most that we can do is look again at the last moment.
        if read_file(root, FILE, MAX_BYTES) == raw:
            _write(root, FILE, data)
            return
    raise AnswerFailed(say("lessons.rewritten", "Another program keeps rewriting {0}. Try again.", FILE))


def set_aside(root: Path) -> str:
    name = f"{FILE}.unreadable-{os.urandom(3).hex()}"
    move_file(root, FILE, name)
    return name


def _parse(raw: bytes | None) -> Document:
    text = decode_text(raw or b"").strip()
    try:
        document = codec.loads(text.encode(errors="replace")) if text else {}
    except Refused as error:
        raise Unreadable(
            say("lessons.unparsable", "{0} cannot be parsed. {1}", FILE, as_sentences(error.args))
        ) from None
    if isinstance(document, list):
        document = {"candidates": document}
    if isinstance(document, dict):
        document = {key.lower() if key.lower() in OUR_KEYS else key: value for key, value in document.items()}
    if not isinstance(document, dict) or not isinstance(document.get("candidates") or [], list):
        raise Unreadable(say("lessons.no_list", '{0} is not an object with a list of "candidates".', FILE))
    return {"asked": False, **document, "candidates": document.get("candidates") or []}
