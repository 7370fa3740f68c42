"""Finding a shell call's exit code at the end of a log, for agents whose hooks leave it out. It blocks."""

import os

import msgspec

from vagus import Refused, codec
from vagus.agents import LogFormat, OpenLog, Result

#: The call has just ended, so its record is among the last.
TAIL_BYTES = 4 * 1024 * 1024


def find_exit_code(path: str, call_id: str, logs: LogFormat) -> int | None:
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - TAIL_BYTES, 0))
        lines = file.read(TAIL_BYTES).split(b"\n")
    log = OpenLog(path, msgspec.convert({}, logs.memory), wants_text=True)
    marker = call_id.encode(errors="replace")
    for line in (line for line in lines if marker in line):
        try:
            record = codec.decode(line, logs.record)
        except Refused:  # cut off, or still being written
            continue
        for entry in logs.read(record, log):
            if isinstance(entry, Result) and entry.id == call_id and isinstance(entry.exit_code, int):
                return entry.exit_code
    return None
