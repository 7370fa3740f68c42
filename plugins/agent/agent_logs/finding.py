"""Finding agents' logs. It blocks."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence

from vagus import Refused
from vagus.agents import LogFormat
from vagus.bus.topics.logs import LogFile, LogFiles

#: By the agent's name.
Formats = Mapping[str, LogFormat]


def usual_folders(logs: LogFormat) -> list[str]:
    return [os.path.realpath(os.path.expanduser(folder)) for folder in logs.folders()]


def find_logs(formats: Formats, paths: Sequence[str] = ()) -> LogFiles:
    """Any agent's logs in the given files and folders, or else each agent's in its usual folders."""
    places = [(os.path.realpath(path), list(formats.values())) for path in paths]
    places = places or [(folder, [logs]) for logs in formats.values() for folder in usual_folders(logs)]
    found: set[LogFile] = set()
    for path, wanted in places:
        if os.path.isdir(path):
            found.update(_walk(path, wanted, set()))
        elif os.path.isfile(path):
            found.add(_described(path))
        elif paths:
            raise Refused(f"There is no file or folder {path}.")
    data = {file.path for file in found if file.path.lower().endswith(".json") and _is_data_file(file.path)}
    logs = {file.path: file for file in found if file.path not in data and file.path.isprintable()}.values()
    return LogFiles(tuple(sorted(logs, key=lambda log: (log.mtime_ns, log.path))), tuple(sorted(data)))


def _described(path: str) -> LogFile:
    own = os.stat(path)
    if ".jsonl" not in path[-12:]:
        with contextlib.suppress(OSError):  # a database's latest changes are in this file
            journal = os.stat(f"{path}-wal")
            return LogFile(path, own.st_size + journal.st_size, max(own.st_mtime_ns, journal.st_mtime_ns))
    return LogFile(path, own.st_size, own.st_mtime_ns)


def _is_data_file(path: str) -> bool:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return os.path.basename(path).lower().startswith("plugin_analytics_") or b'"unit"' in file.read(200)
    return False


def _walk(folder: str, formats: Sequence[LogFormat], above: set[str]) -> Iterator[LogFile]:
    try:
        with os.scandir(folder) as scan:
            entries = list(scan)
    except PermissionError:
        yield LogFile(folder, 0, 0)  # reading it fails too, which names it and the cause
        return
    except OSError:
        return
    names = [entry.name for entry in entries]
    wanted = {name for logs in formats for name in logs.files(names)}
    for entry in entries:
        with contextlib.suppress(OSError):  # removed while we looked
            if entry.name in wanted and entry.is_file():
                yield _described(entry.path)
            elif entry.is_dir() and entry.name not in ("node_modules", ".git"):
                real = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
                if real not in above and not f"{folder}{os.sep}".startswith(f"{real}{os.sep}"):
                    yield from _walk(real, formats, above | {folder})
