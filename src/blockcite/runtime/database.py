"""SQLite files that several processes share, each with numbered migrations."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

_LOCK_WAIT = 30.0


def open_database(path: Path, migrations: Sequence[str]) -> sqlite3.Connection:
    """Open a file and bring it up to date. Its format version is the count of migrations run."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    db = sqlite3.connect(path, timeout=_LOCK_WAIT, isolation_level=None, check_same_thread=False)
    _use_write_ahead_log(db)
    db.execute("PRAGMA synchronous = NORMAL")
    if _version(db) != len(migrations):
        with transaction(db):
            if _version(db) > len(migrations):
                raise sqlite3.DatabaseError(f"{path.name} was written by a newer blockcite")
            for statement in migrations[_version(db) :]:
                db.execute(statement)
            db.execute(f"PRAGMA user_version = {len(migrations)}")
    return db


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
