"""The order that vagus gave, and the records that answer it. Paths in both are from the root.

A record is one of: started, ended, passed, unpassed (it failed or was skipped), failed (with no name, the file did not
load), ran (lines of the watched files, with no file if no test was running), and live (a copy's run has read this file
of the project's).
"""

from __future__ import annotations

import atexit
import json
import os
from typing import Any

SCRATCH = os.environ["VAGUS_CHECK_RUN"]
#: Tells the processes that a test starts whose they are.
CURRENT_TEST = "VAGUS_CHECK_TEST"

with open(os.path.join(SCRATCH, "order.json"), encoding="utf-8") as order_file:
    ORDER = json.load(order_file)
ROOT, PROJECT = os.path.realpath(ORDER["root"]), os.path.realpath(ORDER["project"])
TARGETS = {os.path.normpath(os.path.join(ROOT, target)): target for target in ORDER.get("targets", ())}
ONLY = set(ORDER.get("only", ()))
# Tests replace these.
_open, _write, _close, _getpid, _dumps = os.open, os.write, os.close, os.getpid, json.dumps
_RECORDS = os.path.join(SCRATCH, "%d.records")

_watcher: Any = None
_last_file = ""


def start() -> None:
    global _watcher
    if ROOT != PROJECT:
        __import__("vagus_copy").Redirection(PROJECT, ROOT, ORDER["differences"], _note_live).start()
    if ORDER.get("watched"):
        _watcher = __import__("vagus_lines").Watcher(ROOT, ORDER["watched"])
        _watcher.start()
        file, _, name = os.environ.get(CURRENT_TEST, "").partition("::")
        atexit.register(_record_lines, file, name)


def record(kind: str, **fields: object) -> None:
    line = _dumps(dict(fields, kind=kind), ensure_ascii=False) + "\n"
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
    descriptor = _open(_RECORDS % _getpid(), flags, 0o600)
    try:
        _write(descriptor, line.encode(errors="replace"))
    finally:
        _close(descriptor)


def stable(name: str) -> str:
    """A test's parameters may have the path of the tree."""
    return name.replace(ROOT, PROJECT)


def is_ordered(file: str, name: str) -> bool:
    return not ONLY or file in ONLY or f"{file}::{name}" in ONLY


def begin_test(file: str, name: str) -> None:
    global _last_file
    _record_lines("", "")
    os.environ[CURRENT_TEST] = f"{file}::{name}".encode(errors="replace").decode().replace("\0", "")
    if _watcher and file != _last_file:
        _watcher.start_over()
    _last_file = file


def end_test(file: str, name: str, *, has_passed: bool) -> None:
    _record_lines(file, name)
    os.environ.pop(CURRENT_TEST, None)
    record("passed" if has_passed else "unpassed", file=file, name=name)
    if _watcher and not has_passed:
        _watcher.start_over()


def _record_lines(file: str, name: str) -> None:
    lines = _watcher.take() if _watcher else None
    if lines and os.path.isdir(SCRATCH):
        record("ran", file=file, name=name, lines=lines)


def _note_live(path: str) -> None:
    record("live", file=path)
