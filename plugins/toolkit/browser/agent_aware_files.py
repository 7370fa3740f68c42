"""The files under ``.agent-aware/``. Everything here blocks."""

import os
from pathlib import Path
from typing import Any

from vagus import Refused, write_file
from vagus.plugins.toolkit.formats import outside_json
from vagus.plugins.toolkit.source.syntax import read_bytes

FOLDER = ".agent-aware"
KEPT_ALERTS = 100
MAX_FILE_BYTES = 64 * 1024 * 1024


def read_own(root: Path, name: str) -> bytes | None:
    path = Path(os.path.realpath(root / FOLDER / name))
    return read_bytes(path, MAX_FILE_BYTES) if path.is_relative_to(root) else None


def write_own(root: Path, name: str, data: bytes) -> None:
    if not os.path.lexists(root / FOLDER / ".gitignore"):
        write_file(root, f"{FOLDER}/.gitignore", "*\n")
    write_file(root, f"{FOLDER}/{name}", data)


def add_alert(root: Path, name: str, alert: dict[str, Any]) -> None:
    """Append to what the file holds now, so that alerts which someone removed stay removed."""
    before = read_own(root, name) or b""
    try:
        document = outside_json.decode(before) if before.strip() else {}
    except Refused:
        document = None
    if not (isinstance(document, dict) and isinstance(document.get("alerts", []), list)):
        write_own(root, f"unreadable/{Path(name).name}", before)
        document = {}
    alerts = [*document.get("alerts", []), alert][-KEPT_ALERTS:]
    write_own(root, name, outside_json.encode({"version": "1.0", **document, "alerts": alerts}, indent=True))
