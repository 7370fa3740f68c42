"""Working out every change that `vagus init` makes before making any, so that a bad file stops it whole."""

import codecs
import contextlib
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from vagus import Client, Refused
from vagus.agents import Setting
from vagus.files import SETTINGS_FILE, make_private_folder, replace_file, write_file
from vagus.plugins.setup.merging import without_setting
from vagus.ports import choose_port
from vagus.text import decode_text, parse_toml

MAX_FILE_BYTES = 4 * 1024 * 1024
#: In the project's state folder: each file as it was before init, and after.
UNDO_FILE = "init.json"


#: A file's text as it is, to its text as it should be. Empty text means that there is no file.
Change = Callable[[str], str]


class Edit(NamedTuple):
    """None stands for no file."""

    before: bytes | None
    after: bytes | None


def plan_edits(root: Path, changes: Mapping[str, Change]) -> dict[str, Edit]:
    edits = {}
    for name, change in changes.items():
        before = _read(root, name)
        text = decode_text(before or b"")
        try:
            changed = change(text)
        except Refused as error:
            raise Refused(f"{name} {error}, so nothing was changed. Correct it, and run this again.") from None
        if changed != text:
            edits[name] = Edit(before, _like(before or b"", changed) if changed else None)
    return edits


def plan_undo(root: Path, state: Path, settings: Iterable[Setting]) -> dict[str, Edit]:
    """A file that is as init left it gets its old bytes back. From any other, our part is taken out."""
    recorded = _recorded(state)
    exact = {
        name: Edit(edit.after, edit.before)
        for name, edit in recorded.items()
        if edit.after and _read(root, name) == edit.after
    }
    changes = {
        setting.file: partial(without_setting, setting)
        for setting in settings
        if setting.file not in exact and b"vagus" in (_read(root, setting.file) or b"").replace(b"\0", b"")
    }
    return plan_edits(root, changes) | exact


def apply(root: Path, state: Path, edits: Mapping[str, Edit], *, undo: bool) -> None:
    recorded = _recorded(state)
    # A folder that init made is listed with a slash. One that was there before may be the sign of an agent.
    made = {name[:-1] for name in recorded if name.endswith("/")}
    tops = {name.partition("/")[0] for name in edits if "/" in name}
    recorded = {} if undo else recorded | {f"{top}/": Edit(None, None) for top in tops if not (root / top).exists()}
    try:
        for name, edit in edits.items():
            if edit.after is not None:
                write_file(root, (root / name).resolve(), edit.after)
            else:
                (root / name).unlink(missing_ok=True)
                with contextlib.suppress(OSError):  # unless it holds something else
                    for folder in list(Path(name).parents)[:-1]:
                        if folder.as_posix() in made or len(folder.parts) > 1:
                            (root / folder).rmdir()
            earlier = recorded.get(name)
            if earlier and earlier.after == edit.before:
                recorded[name] = Edit(earlier.before, edit.after)
            elif not undo and b"vagus" not in (edit.before or b""):
                recorded[name] = edit
        make_private_folder(str(state))
        replace_file(state / UNDO_FILE, msgspec.json.encode(recorded), 0o600)
    except OSError as error:
        raise Refused(f"{error.filename or root} cannot be written: {error.strerror}.") from None


def identity(client: Client, own_port: int | None) -> tuple[str, int, Change]:
    """The project's name and port, and the change that puts in vagus.toml whichever it lacks."""
    client.settings()  # refuses a file with a mistake in it
    root = client.root
    known = {key.lower(): value for key, value in parse_toml(decode_text(_read(root, SETTINGS_FILE) or b"")).items()}
    name = known.get("name") or re.sub(r"[^\w.-]+", "-", root.name).strip("-") or "project"
    port = known["port"] if "port" in known else choose_port(root, own_port)
    missing = "".join(
        f"{key} = {json.dumps(value, ensure_ascii=False)}\n"
        for key, value in (("name", name), ("port", port))
        if key not in known
    )
    return str(name), port, lambda text: missing + text  # top-level keys come before any table


def _recorded(state: Path) -> dict[str, Edit]:
    try:
        return msgspec.json.decode((state / UNDO_FILE).read_bytes(), type=dict[str, Edit])
    except (OSError, msgspec.MsgspecError):
        return {}


def _read(root: Path, name: str) -> bytes | None:
    path = Path(os.path.realpath(root / name))
    if not path.is_relative_to(root):
        raise Refused(f"{name} leads out of the project, to {path}, so nothing was changed.")
    try:
        if path.exists() and (not path.is_file() or path.stat().st_size > MAX_FILE_BYTES):
            raise Refused(f"{name} is not a file of at most 4 MB, so nothing was changed.")
        return path.read_bytes() if path.exists() else None
    except OSError as error:
        raise Refused(f"{name} cannot be read: {error.strerror}.") from None


def _like(original: bytes, text: str) -> bytes:
    """With the line ends and the byte order mark that the file had."""
    mark = codecs.BOM_UTF8 if original.startswith(codecs.BOM_UTF8) else b""
    return mark + (text.replace("\n", "\r\n") if b"\r\n" in original.replace(b"\0", b"") else text).encode(
        errors="backslashreplace"
    )
