"""Opening the file, transactions, and the writer's lock."""

import json
import os
import re
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from retriever.arrays import Box
from retriever.errors import StoreError
from retriever.text import short_path

Database = sqlite3.Connection

APPLICATION_ID = 0x52545256  # "RTRV"
FORMAT = 2
PAGE_SIZE = 16384  # A network's vector is 3 KB, and would leave a quarter of a 4 KB page empty.
# A reader waits while a writer commits, which takes some seconds for a million images.
BUSY_SECONDS = 120
WRITER_WAIT_SECONDS = 5
# Checking every page takes about a second for this much.
CHECKED_BYTES = 2**28
# The check reads each page once, and filling the whole cache would double its time.
CACHE_KB, CHECK_CACHE_KB = 65536, 1024

EACH = "(SELECT value FROM json_each(?))"
"""Stands for a list of ids passed through `id_list`, which no limit on variables bounds."""


class Damage(Exception):
    """Stored data that cannot be right."""


def id_list(ids: Iterable[int]) -> list[str]:
    return [json.dumps(list(ids))]


def box_text(box: Box | None) -> str | None:
    return box and json.dumps(box)


def box_from(text: str | None) -> Box | None:
    return tuple(json.loads(text)) if text else None


def _connected(address: str) -> Database:
    db = sqlite3.connect(
        address, timeout=BUSY_SECONDS, uri=True, isolation_level=None, check_same_thread=False
    )
    db.execute("PRAGMA trusted_schema = OFF")
    # Spilling would lock readers out from the middle of a publication, not only at its end.
    db.execute("PRAGMA cache_spill = OFF")
    # With auto_vacuum, nothing of a removed image stays in a file that may be sent.
    db.execute("PRAGMA secure_delete = FAST")
    db.execute(f"PRAGMA cache_size = -{CACHE_KB}")
    return db


class Store:
    """One connection to an index, which threads may share.

    It keeps SQLite's rollback journal and not WAL, so that the index is a single file, works on
    network drives, and can be read from a read-only folder.
    """

    def __init__(self, path: Path, create: bool = False, follows: bool = False) -> None:
        """With `follows`, each transaction is on the file that is at `path` by then."""
        self.path, self._follows = path, follows
        self._turn = threading.RLock()
        self._is_in_transaction = False
        # The file's stamp when it was opened: None while it is being opened, () after a failure.
        self._opened: tuple[int, ...] | None = ()
        self._open(create)

    def _open(self, create: bool) -> None:
        if os.path.isdir(self.path):
            raise StoreError(f"{self.name} is a folder. --db takes the index's file name.")
        if not create and not os.path.exists(self.path):
            raise self.missing()
        with self._explained():
            if create:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            # SQLite wants a Windows share as file:////server/share, with no authority.
            uri = re.sub("^file://(?!/)", "file:////", self.path.absolute().as_uri())
            stamp = self._stamp()
            self.db = _connected(f"{uri}?mode={'rwc' if create else 'rw'}")
            self._opened = None
            try:
                self._prepare(create)
            except BaseException:
                self.db.close()
                self._opened = ()
                raise
            self._opened = stamp

    def _stamp(self) -> tuple[int, ...]:
        with suppress(OSError):
            status = self.path.stat()
            return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
        return (0,)

    @property
    def name(self) -> str:
        return short_path(str(self.path))

    def _prepare(self, create: bool) -> None:
        db = self.db
        with self.reading():
            owner, version = (self._pragma(name) for name in ("application_id", "user_version"))
            kinds = {kind for (kind,) in db.execute("SELECT type FROM sqlite_master")}
        if not kinds and not owner and not version:
            if not create:
                raise self.missing()
            db.execute(f"PRAGMA page_size = {PAGE_SIZE}")
            db.execute("PRAGMA auto_vacuum = FULL")
        elif owner != APPLICATION_ID or kinds & {"trigger", "view"}:
            raise StoreError(
                f"{self.name} is another program's database, not a retriever index. It was left "
                "as it is. Pass another --db."
            )
        elif version > FORMAT:
            raise StoreError(
                f"{self.name} has format {version}, from a newer release; this one reads up to "
                f"format {FORMAT}. Upgrade retriever."
            )
        if version < FORMAT:
            self._migrate()

    def _migrate(self) -> None:
        """A file that cannot be written is migrated in a temporary copy, to be read from there."""
        from retriever.store.schema import bring_up_to_date  # Its library is slow to import.

        if self._pragma("user_version"):
            self.check()
        is_locked = not all(os.access(part, os.W_OK) for part in (self.path, self.path.parent))
        if is_locked:
            original, self.db = self.db, _connected("")
            original.backup(self.db)
            original.close()
        with self.writing() as db:
            bring_up_to_date(db)
        self.db.execute(f"PRAGMA query_only = {is_locked}")

    def missing(self) -> StoreError:
        return StoreError(
            f"No index at {self.name}. Run 'retriever index FOLDER' first, or pass --db."
        )

    def copy_to(self, path: Path) -> None:
        with self.reading() as db, closing(sqlite3.connect(path)) as copy:
            db.backup(copy)

    def close(self) -> None:
        self.db.close()

    def reading(self) -> AbstractContextManager[Database]:
        """A transaction that sees one published state. Keep it short: a commit waits for it."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[Database]:
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Database]:
        with self._turn, self._explained():
            if self._is_in_transaction:
                yield self.db
                return
            if self._follows and self._opened not in (None, self._stamp()):
                self.db.close()
                self._opened = ()
                self._open(create=False)
            self.db.execute(begin)
            self._is_in_transaction = True
            try:
                yield self.db
                self.db.commit()
            finally:
                self._is_in_transaction = False
                self.db.rollback()

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        """Keep other writers out for a whole run. The system frees the lock if this one dies."""
        from filelock import FileLock, Timeout

        lock_file = Path(f"{self.path.resolve()}.lock")
        lock = FileLock(lock_file, timeout=WRITER_WAIT_SECONDS)
        with self._explained():
            try:
                lock.acquire()
            except Timeout:
                raise StoreError(
                    f"Another command is writing to {self.name}. Try again when it has finished."
                ) from None
        try:
            yield
        finally:
            # Safe while the lock is held: a waiter that gets a deleted file's lock tries again.
            with suppress(OSError):
                lock_file.unlink()
            lock.release()

    def check(self) -> None:
        """Look through a file of moderate size for damage, before anything is written to it."""
        with self.reading() as db:
            if self.path.stat().st_size > CHECKED_BYTES:
                return
            db.execute(f"PRAGMA cache_size = -{CHECK_CACHE_KB}")
            found = self._pragma("quick_check(1)")
            db.execute(f"PRAGMA cache_size = -{CACHE_KB}")
            if found != "ok":
                raise Damage("its pages do not add up")

    def _pragma(self, name: str) -> Any:
        return self.db.execute(f"PRAGMA {name}").fetchone()[0]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"Cannot write to {self.name}: {error.strerror}.") from error
        except (sqlite3.Error, json.JSONDecodeError, Damage) as error:
            raise StoreError(self._explanation(error)) from error

    def _explanation(self, error: Exception) -> str:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                return (
                    f"Cannot write to {self.name}: {error}. If the disk is full, free some space "
                    "and run the command again; it will resume."
                )
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                return f"Cannot use {self.name}: {error}. Check its permissions and its folder's."
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                return f"{self.name} is held by another program. Try again when it has finished."
            case sqlite3.SQLITE_NOTADB:
                return f"{self.name} is damaged, or is not a retriever index. Pass another --db."
        return (
            f"{self.name} is damaged ({error}). Restore a copy of it, or index the photos into "
            "a new --db."
        )
