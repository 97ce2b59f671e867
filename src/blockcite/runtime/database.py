"""SQLite files that several processes share, each with numbered migrations."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

_LOCK_WAIT = 30.0


def open_database(path: Path | None, migrations: Sequence[str]) -> sqlite3.Connection:
    """Open a file and bring it up to date. Its format version is the count of migrations run.

    With no `path` it is kept in memory.
    """
    if path:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    db = _connect(str(path or ":memory:"))
    _use_write_ahead_log(db)
    db.execute("PRAGMA synchronous = NORMAL")
    if _version(db) != len(migrations):
        with transaction(db):
            if path:
                _check_version(db, path, migrations)
            for statement in migrations[_version(db) :]:
                db.execute(statement)
            db.execute(f"PRAGMA user_version = {len(migrations)}")
    return db


def open_to_read(path: Path, migrations: Sequence[str]) -> sqlite3.Connection:
    """It creates nothing, and works on a full or read-only disk. A missing file reads as empty."""
    if not path.exists():
        return open_database(None, migrations)
    try:
        db = _at(path, "mode=rw" if os.access(path, os.W_OK) else "mode=ro")
        _version(db)
    except sqlite3.OperationalError:
        # Beside the file, no index of its log can be made. It is then read without locks.
        has_log = path.with_name(f"{path.name}-wal").exists() and os.name == "posix"
        db = _at(path, "mode=ro&vfs=unix-none" if has_log else "immutable=1")
        db.execute("PRAGMA locking_mode = EXCLUSIVE")  # which keeps that index in memory
    _check_version(db, path, migrations)
    if _version(db) == len(migrations):
        return db
    db.close()
    return open_database(path, migrations)


def _at(path: Path, options: str) -> sqlite3.Connection:
    return _connect(f"{path.absolute().as_uri()}?{options}", is_uri=True)


def _connect(name: str, is_uri: bool = False) -> sqlite3.Connection:
    return sqlite3.connect(
        name, timeout=_LOCK_WAIT, isolation_level=None, check_same_thread=False, uri=is_uri
    )


def _check_version(db: sqlite3.Connection, path: Path, migrations: Sequence[str]) -> None:
    if _version(db) > len(migrations):
        raise sqlite3.DatabaseError(f"{path.name} was written by a newer blockcite")


def check_takes_writes(db: sqlite3.Connection) -> None:
    """Raises `sqlite3.Error` on a full or read-only disk. It changes nothing."""
    db.execute(f"PRAGMA user_version = {_version(db)}")


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Take the write lock first, so that what is read inside cannot go stale."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    # SQLite's own wait does not cover this switch, and processes race for it on a new file.
    deadline = time.monotonic() + _LOCK_WAIT
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
