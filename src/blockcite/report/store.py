"""Saved reports, in the state folder or a team's database. Each is a file that `verify` reads."""

import hashlib
import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from blockcite.report.schema import Report, load_report, parse_report
from blockcite.runtime.database import Place, open_database
from blockcite.runtime.errors import UsageError
from blockcite.runtime.writing import write_whole

MAX_REPORTS = 1000
"""For one owner. Past that, the oldest go."""
_ID = re.compile(r"[0-9a-f]{16}")
_MIGRATIONS = [
    """CREATE TABLE reports (
        id TEXT PRIMARY KEY, owner TEXT NOT NULL, saved_at REAL NOT NULL, body BLOB NOT NULL,
        notes BLOB)""",
    "CREATE INDEX reports_of_owner ON reports (owner, saved_at)",
]


class Kept(NamedTuple):
    owner: str
    """Hashed: a name may hold anything, and some file systems ignore letter case."""
    id: str
    saved_at: float


def _hashed(owner: str) -> str:
    return hashlib.sha256(owner.encode()).hexdigest()[:24]


class ReportStore(ABC):
    def save(self, owner: str, report: Report) -> Kept:
        kept = Kept(_hashed(owner), os.urandom(8).hex(), time.time())
        self.put(kept, report.to_json().encode())
        return kept

    def newest(self, owner: str) -> list[Kept]:
        return self._newest(_hashed(owner))

    def find(self, owner: str, report_id: str) -> Kept | None:
        return self._find(_hashed(owner), report_id) if _ID.fullmatch(report_id) else None

    @abstractmethod
    def put(self, kept: Kept, content: bytes) -> None: ...
    @abstractmethod
    def _newest(self, owner: str) -> list[Kept]: ...
    @abstractmethod
    def _find(self, owner: str, report_id: str) -> Kept | None: ...
    @abstractmethod
    def content(self, kept: Kept) -> bytes: ...
    @abstractmethod
    def load(self, kept: Kept) -> Report: ...
    @abstractmethod
    def sha256(self, kept: Kept) -> str: ...

    @abstractmethod
    def notes(self, kept: Kept) -> bytes:
        """What the page keeps beside a report, or nothing. They go when it does."""

    @abstractmethod
    def keep_notes(self, kept: Kept, notes: bytes) -> None: ...


class ReportFolder(ReportStore):
    def __init__(self, home: Path) -> None:
        self._root, self._notes = home / "reports", home / "web" / "notes"

    def path(self, kept: Kept) -> Path:
        return self._root / kept.owner / f"{kept.id}.json"

    def put(self, kept: Kept, content: bytes) -> None:
        self.path(kept).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        write_whole(self.path(kept), content)
        for old in self._newest(kept.owner)[MAX_REPORTS:]:
            self.path(old).unlink(missing_ok=True)
            (self._notes / f"{old.id}.json").unlink(missing_ok=True)

    def everyones(self) -> Iterator[Kept]:
        for folder in self._root.glob("*/"):
            yield from reversed(self._newest(folder.name))

    def _newest(self, owner: str) -> list[Kept]:
        names = (path.stem for path in (self._root / owner).glob("*.json"))
        found = (self._find(owner, name) for name in names if _ID.fullmatch(name))
        return sorted(filter(None, found), key=lambda kept: -kept.saved_at)

    def _find(self, owner: str, report_id: str) -> Kept | None:
        path = self._root / owner / f"{report_id}.json"
        return Kept(owner, report_id, path.stat().st_mtime) if path.is_file() else None

    def content(self, kept: Kept) -> bytes:
        return self.path(kept).read_bytes()

    def load(self, kept: Kept) -> Report:
        return load_report(self.path(kept))

    def sha256(self, kept: Kept) -> str:
        return hashlib.sha256(self.content(kept)).hexdigest()

    def notes(self, kept: Kept) -> bytes:
        with suppress(FileNotFoundError):
            return (self._notes / f"{kept.id}.json").read_bytes()
        return b""

    def keep_notes(self, kept: Kept, notes: bytes) -> None:
        for folder in (self._notes.parent, self._notes):
            folder.mkdir(exist_ok=True, mode=0o700)
        write_whole(self._notes / f"{kept.id}.json", notes)


class ReportTable(ReportStore):
    """In PostgreSQL."""

    def __init__(self, place: Place) -> None:
        self._db = open_database(place, _MIGRATIONS)

    def put(self, kept: Kept, content: bytes) -> None:
        with self._db.transaction(kept.owner):
            self._db.execute(
                "INSERT INTO reports (owner, id, saved_at, body) VALUES (?, ?, ?, ?)"
                " ON CONFLICT (id) DO NOTHING",
                (*kept, content),
            )
            self._db.execute(
                "DELETE FROM reports WHERE id IN"
                " (SELECT id FROM reports WHERE owner = ? ORDER BY saved_at DESC OFFSET ?)",
                (kept.owner, MAX_REPORTS),
            )

    def _newest(self, owner: str) -> list[Kept]:
        query = "SELECT owner, id, saved_at FROM reports WHERE owner = ? ORDER BY saved_at DESC"
        return list(map(Kept._make, self._db.execute(query, [owner])))

    def _find(self, owner: str, report_id: str) -> Kept | None:
        query = "SELECT owner, id, saved_at FROM reports WHERE owner = ? AND id = ?"
        row = self._db.execute(query, (owner, report_id)).fetchone()
        return Kept._make(row) if row else None

    def content(self, kept: Kept) -> bytes:
        return self._column("body", kept)

    def load(self, kept: Kept) -> Report:
        return parse_report(self.content(kept), kept.id)

    def sha256(self, kept: Kept) -> str:
        return self._column("sha256(body)", kept).hex()

    def notes(self, kept: Kept) -> bytes:
        return self._column("notes", kept)

    def keep_notes(self, kept: Kept, notes: bytes) -> None:
        with self._db.transaction(kept.owner):
            self._db.execute("UPDATE reports SET notes = ? WHERE id = ?", (notes, kept.id))

    def _column(self, column: str, kept: Kept) -> bytes:
        query = f"SELECT {column} FROM reports WHERE id = ?"
        if (row := self._db.execute(query, [kept.id]).fetchone()) is None:
            raise UsageError("there is no such page, or it is no longer kept")
        return bytes(row[0] or b"")
