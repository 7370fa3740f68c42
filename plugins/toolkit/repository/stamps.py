"""The sizes and times of many files.

A thread gives up the interpreter's lock at each `lstat`, and waits to get it back. While other threads are busy, as
they are during indexing, that makes a large tree many times slower. So a long list goes to child processes.
"""

import marshal
import math
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain

from vagus.plugins.toolkit.repository import stamp_reader
from vagus.plugins.toolkit.repository.stamp_reader import Stamp

#: For fewer files, starting a process costs more than it saves.
MANY_FILES = 10_000
MOST_PROCESSES = 4
#: Only keeps a hung disk from holding the child forever.
TIME_LIMIT_SECONDS = 120.0


def stamps_of(root: str, paths: list[str]) -> list[Stamp]:
    """Of those of ``paths`` that are regular files, reached through no symbolic link. It blocks."""
    if len(paths) < MANY_FILES or not sys.executable:
        return stamp_reader.read_stamps(root, paths)
    size = math.ceil(len(paths) / min(MOST_PROCESSES, os.cpu_count() or 1))
    shares = [paths[start : start + size] for start in range(0, len(paths), size)]
    with ThreadPoolExecutor(len(shares)) as threads:
        return list(chain.from_iterable(threads.map(partial(_read_in_child, root), shares)))


def _read_in_child(root: str, paths: list[str]) -> list[Stamp]:
    try:
        done = subprocess.run(
            [sys.executable, "-I", "-S", "-X", f"utf8={sys.flags.utf8_mode}", stamp_reader.__file__],
            input=marshal.dumps((root, paths)),
            capture_output=True,
            check=True,
            timeout=TIME_LIMIT_SECONDS,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        stamps: list[Stamp] = marshal.loads(done.stdout)
    except (OSError, subprocess.SubprocessError, EOFError, ValueError):
        return stamp_reader.read_stamps(root, paths)
    return stamps
