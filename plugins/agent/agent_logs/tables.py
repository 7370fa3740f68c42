"""Reading a SQLite log as blocks of JSON lines, one for each row that changed since an earlier read. It blocks."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from vagus import Refused, codec
from vagus.plugins.agent.agent_logs.finding import Formats
from vagus.plugins.agent.agent_logs.lines import Block, Place

MAGIC = b"SQLite format 3\0"
BLOCK_ROWS = 500
#: A row's time is taken before it is committed, so rows may appear this much out of order.
OVERLAP_MS = 10_000


class Tables:
    """Its `Place` has the latest change as `offset`, and the file's identity as `checksum`."""

    unfinished = False

    def __init__(self, path: str, start: Place, formats: Formats) -> None:
        self._path = path
        self._formats = formats
        self._file = os.stat(path)
        self.restarted = not start.seen or start.checksum != self._file.st_ino
        self._since = 0 if self.restarted else start.offset - OVERLAP_MS

    def blocks(self) -> Iterator[Block]:
        # With no journal, no agent has it open. SQLite would then leave one of its own in the agent's folder.
        mode = "mode=ro" if os.path.exists(f"{self._path}-wal") else "immutable=1"
        try:
            uri = f"{Path(self._path).absolute().as_uri()}?{mode}"
            with closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as db:
                db.row_factory = sqlite3.Row
                db.text_factory = lambda text: text.decode(errors="replace")
                yield from self._changed(db)
        except sqlite3.Error as error:
            raise OSError(0, str(error)) from None

    def _changed(self, db: sqlite3.Connection) -> Iterator[Block]:
        db.execute("SELECT 1 FROM sqlite_master")  # a lock or damage shows here, and is not taken for another schema
        for agent, logs in self._formats.items():
            if logs.query and _fits(db, logs.query):
                rows = db.execute(f"SELECT * FROM ({logs.query}) WHERE changed >= ? ORDER BY changed", (self._since,))
                latest = self._since + OVERLAP_MS * (not self.restarted)
                while True:
                    some = rows.fetchmany(BLOCK_ROWS)
                    if some and not isinstance(latest := some[-1]["changed"], int):
                        raise Refused(f"the column `changed` holds {latest!r}, not milliseconds")
                    text = b"".join(codec.encode(dict(row)) + b"\n" for row in some)
                    yield Block(text, Place(latest, 0, self._file.st_size, self._file.st_ino), agent=agent)
                    if len(some) < BLOCK_ROWS:
                        return


def _fits(db: sqlite3.Connection, query: str) -> bool:
    try:
        db.execute(f"EXPLAIN {query}")
    except sqlite3.OperationalError:
        return False
    return True
