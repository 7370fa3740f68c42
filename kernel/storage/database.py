"""One SQLite file, and what happens when it is busy, corrupt, removed or cannot be written. All of this blocks."""

import contextlib
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from vagus.bus.errors import AnswerFailed, PluginError
from vagus.kernel.daemon.places import make_private_folder
from vagus.kernel.storage.migrations import Migration, migrate, stored_version

__all__ = ["Database", "Migration", "Outcome", "Replaced", "Work"]

T = TypeVar("T")
Work = Callable[[sqlite3.Connection], Any]
Outcome = tuple[Any, BaseException | None]

#: How long another process may keep the file to itself. We wait in steps, so that shutdown can cut it short.
BUSY_SECONDS = 120.0
BUSY_STEP = 0.25
#: How often a store that fell back to memory tries the disk again.
RETRY_SECONDS = 10.0

_BUSY = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL}
_CORRUPT = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}
_UNWRITABLE = {
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PERM,
}


class Replaced(AnswerFailed):
    """The file turned out to be corrupt while in use. Whatever the actor remembers of it no longer holds."""


def _code(error: BaseException) -> int:
    return (getattr(error, "sqlite_errorcode", None) or 0) & 0xFF


class Database:
    def __init__(
        self,
        path: Path | None,
        migrations: Sequence[Migration],
        setup: Work | None,
        log: logging.Logger,
        *,
        shared: bool = False,
        snapshot: bool = False,
    ) -> None:
        """`shared` says that other processes write the file too. A `snapshot` works on a copy in memory."""
        self.path = path
        self.on_disk = False
        self.closing = False
        self._migrations = migrations
        self._setup = setup
        self._log = log
        self._shared = shared
        self._snapshot = snapshot
        self._writing = threading.RLock()
        self._writer: sqlite3.Connection | None = None
        self._readers: list[sqlite3.Connection] = []
        self._identity: os.stat_result | None = None
        self._retry_at = 0.0

    def open(self) -> None:
        with self._writing:
            if self.path is None or self._snapshot:
                self._use_memory()
                return
            try:
                try:
                    self._patiently(self._use_disk)
                except sqlite3.DatabaseError as error:
                    if _code(error) not in _CORRUPT:
                        raise
                    self._set_aside(error)
                    self._patiently(self._use_disk)
            except (OSError, sqlite3.DatabaseError) as error:
                if not isinstance(error, OSError) and _code(error) not in _UNWRITABLE:
                    raise
                self._fall_back(error)

    def write(self, works: Sequence[Work]) -> list[Outcome]:
        """Run them in one transaction. One that raises is undone alone."""
        with self._writing:
            self._return_to_disk()
            try:
                return self._patiently(lambda: self._commit(works))
            except sqlite3.DatabaseError as error:
                self._raise_if_corrupt(error)
                if not self.on_disk or _code(error) not in _UNWRITABLE:
                    raise
                self._fall_back(error)
                return self._commit(works)

    def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            if self.on_disk and self._is_in_place():
                return self._patiently(lambda: self._read_from_disk(work))
        except sqlite3.DatabaseError as error:
            self._raise_if_corrupt(error)
            if _code(error) not in _UNWRITABLE:
                raise
        with self._writing:
            db = self._connection()
            db.execute("PRAGMA query_only = ON")
            try:
                return work(db)
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_READONLY:
                    raise
                raise PluginError("`store.read` cannot change the database. Use `store.write` for that.") from error
            finally:
                db.rollback()
                db.execute("PRAGMA query_only = OFF")

    def empty_caches(self) -> None:
        self._close_readers()
        if self._writing.acquire(blocking=False):
            try:
                if self._writer is not None:
                    self._writer.execute("PRAGMA shrink_memory")
            finally:
                self._writing.release()

    def close(self) -> None:
        with self._writing:
            self._retry_at = 0.0
            if self._writer is not None:
                self._return_to_disk()
            self._switch_to(None, on_disk=False)

    def _connection(self) -> sqlite3.Connection:
        if self._writer is None:
            raise AnswerFailed("The store is closed, because its plugin stopped.")
        return self._writer

    def _commit(self, works: Sequence[Work]) -> list[Outcome]:
        db = self._connection()
        outcomes: list[Outcome] = []
        db.execute("BEGIN IMMEDIATE")
        with db:
            # A savepoint has SQLite copy each page that changes, so a lone write goes without.
            shares = len(works) > 1
            for work in works:
                if shares:
                    db.execute("SAVEPOINT work")
                try:
                    outcomes.append((work(db), None))
                except BaseException as error:  # even SystemExit is this writer's own failure
                    if _code(error) in _BUSY | _CORRUPT | _UNWRITABLE or not db.in_transaction:
                        raise
                    db.execute("ROLLBACK TO work" if shares else "ROLLBACK")
                    outcomes.append((None, error))
                if shares:
                    db.execute("RELEASE work")
        return outcomes

    def _read_from_disk(self, work: Callable[[sqlite3.Connection], T]) -> T:
        pool = self._readers
        try:
            db = pool.pop()
        except IndexError:
            db = self._connect(self.path)
            db.execute("PRAGMA query_only = ON")
        try:
            db.execute("BEGIN")  # one snapshot for all its statements
            return work(db)
        finally:
            db.rollback()
            if pool is self._readers:
                pool.append(db)
            else:
                db.close()

    def _patiently(self, action: Callable[[], T]) -> T:
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                return action()
            except sqlite3.OperationalError as error:
                if _code(error) not in _BUSY:
                    raise
                if self.closing or time.monotonic() > deadline:
                    raise AnswerFailed(f"Another program keeps {self.path} locked. Close it, and try again.") from None
                time.sleep(0.01)

    def _connect(self, path: Path | None) -> sqlite3.Connection:
        db = sqlite3.connect(path or ":memory:", timeout=BUSY_STEP, isolation_level=None, check_same_thread=False)
        try:
            if self._setup is not None:
                self._setup(db)
        except BaseException:
            db.close()
            raise
        return db

    def _use_disk(self, content: sqlite3.Connection | None = None) -> None:
        assert self.path is not None
        make_private_folder(str(self.path.parent))
        if not self.path.exists():  # closing a descriptor of a file in use would drop SQLite's locks on it
            os.close(os.open(self.path, os.O_RDONLY | os.O_CREAT, 0o600))
        db = self._connect(self.path)
        try:
            stored_version(db, self._migrations, self.path)
            if content is not None:
                content.backup(db)
            db.execute("PRAGMA journal_mode = WAL")
            # With WAL, a commit survives the death of the process. Only a power cut can take the last ones.
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("PRAGMA journal_size_limit = 16000000")
            migrate(db, self._migrations, self.path)
            self._identity = self.path.stat()
        except BaseException:
            db.close()
            raise
        self._switch_to(db, on_disk=True)

    def _use_memory(self) -> None:
        """Carry on with a copy of whatever can still be read."""
        memory = self._connect(None)
        with contextlib.suppress(sqlite3.Error, OSError):
            if self._writer is not None:
                self._writer.backup(memory)
            elif self.path is not None and self.path.stat().st_size:
                self._copy_unwritable(self.path, memory)
        migrate(memory, self._migrations, self.path)
        self._switch_to(memory, on_disk=False)

    def _copy_unwritable(self, path: Path, memory: sqlite3.Connection) -> None:
        # Reading a WAL file needs a shared-memory file beside it, unless SQLite is told that nothing changes.
        for options in ("mode=ro", "immutable=1"):
            source = sqlite3.connect(f"{path.absolute().as_uri()}?{options}", uri=True)
            with contextlib.closing(source), contextlib.suppress(sqlite3.Error):
                source.backup(memory)
                return
        self._shared = True  # what we could not read must never be overwritten

    def _switch_to(self, writer: sqlite3.Connection | None, *, on_disk: bool) -> None:
        old = self._writer
        self._writer, self.on_disk = writer, on_disk
        self._close_readers()
        if old is not None:
            old.close()

    def _close_readers(self) -> None:
        """One that is in use is closed when its read ends."""
        readers, self._readers = self._readers, []
        with contextlib.suppress(IndexError):
            while True:
                readers.pop().close()

    def _fall_back(self, error: Exception) -> None:
        self._log.warning("%s cannot be written (%s). Its data is kept in memory until it can.", self.path, error)
        self._use_memory()
        self._retry_at = time.monotonic() + RETRY_SECONDS

    def _is_in_place(self) -> bool:
        try:
            return bool(self.path and self._identity and os.path.samestat(self._identity, self.path.stat()))
        except OSError:
            return False

    def _return_to_disk(self) -> None:
        if self.path is None or self._snapshot or (self.on_disk and self._is_in_place()):
            return
        if self.on_disk:
            self._log.warning("%s was removed while in use. It is written again.", self.path)
            self._use_memory()
        elif time.monotonic() < self._retry_at:
            return
        self._retry_at = time.monotonic() + RETRY_SECONDS
        # Our copy must not replace what other processes may have written meanwhile.
        others_wrote = self._shared and self.path.exists()
        if others_wrote and (self._identity is None or self._is_in_place()):
            return
        with contextlib.suppress(OSError, sqlite3.Error):
            self._use_disk(None if others_wrote else self._writer)

    def _raise_if_corrupt(self, error: sqlite3.DatabaseError) -> None:
        if _code(error) in _CORRUPT and self.path is not None:
            with self._writing:
                if self.on_disk:
                    self._switch_to(None, on_disk=False)
                    with contextlib.suppress(OSError):
                        self._set_aside(error)
            raise Replaced(f"{self.path} was corrupt, and has been set aside. Try again.") from None

    def _set_aside(self, error: Exception) -> None:
        aside = f"{self.path}.corrupt-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        for suffix in ("-wal", "-shm", ""):
            with contextlib.suppress(FileNotFoundError):
                os.replace(f"{self.path}{suffix}", aside + suffix)
        self._log.error("%s is corrupt (%s). It is kept as %s, and a new one begins.", self.path, error, aside)
