"""The files under ``.agent-aware/``. Everything here blocks, and raises `Refused` for a link on the way."""

import os
from pathlib import Path
from typing import Any

from vagus import Refused, codec
from vagus.files import read_file, write_file

FOLDER = ".agent-aware"
KEPT_ALERTS = 100
MAX_FILE_BYTES = 64 * 1024 * 1024


def read_own(root: Path, name: str) -> bytes | None:
    return read_file(root, f"{FOLDER}/{name}", MAX_FILE_BYTES)


def write_own(root: Path, name: str, data: bytes) -> None:
    if not os.path.lexists(root / FOLDER / ".gitignore"):
        write_file(root, f"{FOLDER}/.gitignore", "*\n")
    write_file(root, f"{FOLDER}/{name}", data)


def add_alert(root: Path, name: str, alert: dict[str, Any]) -> None:
    """Append to what the file holds now, so that alerts which someone removed stay removed."""
    before = read_own(root, name) or b""
    try:
        document = codec.loads(before) if before.strip() else {}
    except Refused:
        document = None
    if not (isinstance(document, dict) and isinstance(document.get("alerts", []), list)):
        write_own(root, f"unreadable/{Path(name).name}", before)
        document = {}
    alerts = [*document.get("alerts", []), alert][-KEPT_ALERTS:]
    write_own(root, name, codec.dumps({"version": "1.0", **document, "alerts": alerts}, indent=True))
