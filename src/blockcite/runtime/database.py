"""Tables that several processes share, with numbered migrations: a SQLite file, or a server's."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Literal, Protocol

Values = Sequence[Any] | dict[str, Any]
Care = Literal["OFF", "NORMAL", "FULL"]
"""How sure a file's commit is to outlast a power cut."""

_LOCK_WAIT = 30.0


class StateError(ConnectionError):
    """The server that holds a team's state failed. The message names no host and no password."""


DATABASE_ERRORS = (sqlite3.Error, StateError)


class Rows(Protocol):
    @property
    def rowcount(self) -> int: ...
    def fetchone(self) -> Any: ...
    def __iter__(self) -> Iterator[Any]: ...


class Database(Protocol):
    """Its SQL is what SQLite and PostgreSQL both take, with `?` or `:name` for a value."""

    def execute(self, query: str, values: Values = (), /) -> Rows: ...
    def executemany(self, query: str, rows: Iterable[Values], /) -> object: ...
    def close(self) -> None: ...

    def transaction(self, key: str = "") -> AbstractContextManager[None]:
        """It takes the write lock first, so that what is read inside cannot go stale.

        Transactions with different keys may run at once.
        """

    def check_takes_writes(self) -> None:
        """Raises on a full or read-only disk, or a server that is down. It changes nothing."""


class ServerPlace(Protocol):
    def version(self) -> int: ...
    def opened(self, migrations: Sequence[str]) -> Database: ...


Place = Path | ServerPlace | None
"""None is in memory."""


class _File(sqlite3.Connection):
    @contextmanager
    def transaction(self, key: str = "") -> Iterator[None]:
        self.execute("BEGIN IMMEDIATE")
        with self:
            yield

    def check_takes_writes(self) -> None:
        self.execute(f"PRAGMA user_version = {_version(self)}")


def open_database(place: Place, migrations: Sequence[str], care: Care = "NORMAL") -> Database:
    """Open it and bring it up to date. Its format version is the count of migrations run."""
    if isinstance(place, Path | None):
        return open_file(place, migrations, care)
    return place.opened(migrations)


def open_file(path: Path | None, migrations: Sequence[str], care: Care = "NORMAL") -> _File:
    if path:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    db = _connect(str(path or ":memory:"))
    _use_write_ahead_log(db)
    db.execute(f"PRAGMA synchronous = {care}")
    if _version(db) != len(migrations):
        with db.transaction():
            if path:
                _check_version(db, path, migrations)
            for statement in migrations[_version(db) :]:
                db.execute(statement)
            db.execute(f"PRAGMA user_version = {len(migrations)}")
    return db


def open_to_read(path: Place, migrations: Sequence[str]) -> Database:
    """It creates nothing, and works on a full or read-only disk. What is missing reads as empty."""
    if not isinstance(path, Path):
        return open_database(path if path and path.version() else None, migrations)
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


def _at(path: Path, options: str) -> _File:
    return _connect(f"{path.absolute().as_uri()}?{options}", is_uri=True)


def _connect(name: str, is_uri: bool = False) -> _File:
    db = _File(name, timeout=_LOCK_WAIT, isolation_level=None, check_same_thread=False, uri=is_uri)
    # So that a damaged audit record is one that fails the check, and not an error.
    db.text_factory = lambda raw: raw.decode(errors="replace")
    return db


def _check_version(db: sqlite3.Connection, path: Path, migrations: Sequence[str]) -> None:
    if _version(db) > len(migrations):
        raise sqlite3.DatabaseError(f"{path.name} was written by a newer blockcite")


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
