"""The files under ``.agent-aware/``. Everything here blocks, and raises `Refused` for a link on the way."""

import os
from pathlib import Path
from typing import Any

from vagus import Project, Refused, codec
from vagus.files import read_file, write_file

FOLDER = ".agent-aware"
KEPT_ALERTS = 100
MAX_FILE_BYTES = 64 * 1024 * 1024


def read_own(root: Path, name: str) -> bytes | None:
    return read_file(root, f"{FOLDER}/{name}", MAX_FILE_BYTES)


def write_own(project: Project, name: str, data: bytes) -> None:
    """Where a daemon in another process serves the project, the files are that daemon's, and nothing is written."""
    if project.daemon_elsewhere():
        return
    root = project.root
    if not os.path.lexists(root / FOLDER / ".gitignore"):
        write_file(root, f"{FOLDER}/.gitignore", "*\n")
    write_file(root, f"{FOLDER}/{name}", data)


def add_alert(project: Project, name: str, alert: dict[str, Any]) -> None:
    """Append to what the file holds now, so that alerts which someone removed stay removed."""
    before = read_own(project.root, name) or b""
    try:
        document = codec.loads(before) if before.strip() else {}
    except Refused:
        document = None
    if not (isinstance(document, dict) and isinstance(document.get("alerts", []), list)):
        write_own(project, f"unreadable/{Path(name).name}", before)
        document = {}
    alerts = [*document.get("alerts", []), alert][-KEPT_ALERTS:]
    write_own(project, name, codec.dumps({"version": "1.0", **document, "alerts": alerts}, indent=True))
