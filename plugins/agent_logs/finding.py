"""Where agents keep their logs. It blocks."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence

from vagus import Refused
from vagus.bus.topics.logs import LogFile, LogFiles

_SUFFIXES = (".jsonl", ".jsonl.zst", ".jsonl.zstd")
_DSH_LOG = re.compile(r"session(?:\.v(\d{1,6}))?\.jsonl(?:\.zstd?)?", re.IGNORECASE)
_DATA_FILE = re.compile(r"plugin_analytics_.*\.json", re.IGNORECASE)


def usual_folders() -> list[str]:
    home = os.path.expanduser("~")
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.join(home, ".config")

    def homes(variable: str, *defaults: str) -> list[str]:
        named = [os.path.expanduser(one.strip()) for one in os.environ.get(variable, "").split(",") if one.strip()]
        return named or list(defaults)

    claude = homes("CLAUDE_CONFIG_DIR", os.path.join(home, ".claude"), os.path.join(settings, "claude"))
    codex, dsh = homes("CODEX_HOME", os.path.join(home, ".codex")), homes("DSH_HOME", os.path.join(home, ".dsh"))
    return [
        *(os.path.join(folder, "projects") for folder in claude),
        *(os.path.join(folder, name) for folder in codex for name in ("sessions", "archived_sessions")),
        *(os.path.join(folder, name) for folder in dsh for name in ("sessions", "storages")),
    ]


def generation_of(path: str) -> int:
    named = _DSH_LOG.fullmatch(os.path.basename(path))
    return int(named[1] or 0) if named else 0


def find_logs(paths: Sequence[str] = ()) -> LogFiles:
    found: dict[str, os.stat_result] = {}
    for given in paths or usual_folders():
        path = os.path.realpath(given)
        if os.path.isdir(path):
            found.update(_walk(path, set()))
        elif os.path.isfile(path):
            found[path] = os.stat(path)
        elif paths:
            raise Refused(f"There is no file or folder {given}.")
    data = {path for path in found if path.lower().endswith(".json") and _is_data_file(path)}
    logs = [
        LogFile(path, one.st_size, one.st_mtime_ns)
        for path, one in found.items()
        if path not in data and path.isprintable()
    ]
    return LogFiles(tuple(sorted(logs, key=lambda log: (log.mtime_ns, log.path))), tuple(sorted(data)))


def _is_data_file(path: str) -> bool:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return bool(_DATA_FILE.fullmatch(os.path.basename(path))) or b'"unit"' in file.read(200)
    return False


def _walk(folder: str, above: set[str]) -> Iterator[tuple[str, os.stat_result]]:
    try:
        with os.scandir(folder) as scan:
            entries = list(scan)
    except OSError:
        return
    latest = max((generation_of(entry.name) for entry in entries if entry.name.startswith("session.v")), default=0)
    for entry in entries:
        try:
            if entry.name.lower().endswith(_SUFFIXES) or _DATA_FILE.fullmatch(entry.name):
                is_superseded = latest and _DSH_LOG.fullmatch(entry.name) and generation_of(entry.name) < latest
                if entry.is_file() and not is_superseded:
                    yield entry.path, entry.stat()
            elif entry.is_dir() and entry.name not in ("node_modules", ".git"):
                real = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
                if real not in above and not f"{folder}{os.sep}".startswith(f"{real}{os.sep}"):
                    yield from _walk(real, above | {folder})
        except OSError:  # removed while we looked
            continue
