"""A full-text index of one role's documents, brought up to date as it is used."""

import hashlib
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from blockcite.engines.documents import passages
from blockcite.engines.documents.files import SourceFile, source_files
from blockcite.engines.documents.text import Document, Unreadable, read_document
from blockcite.runtime import Role
from blockcite.runtime.database import open_file

REFRESH_SECONDS = 20
_SPAN = 10_000
"""A part's rowid is its source's times this, plus its own number."""
_MIGRATIONS = [
    """CREATE TABLE sources (row INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL,
    sha256 TEXT NOT NULL, title TEXT NOT NULL, date TEXT NOT NULL, problem TEXT NOT NULL)""",
    """CREATE VIRTUAL TABLE parts USING fts5(title, words, body UNINDEXED,
    tokenize = 'porter unicode61')""",
]
_SEARCH = f"""
WITH found AS MATERIALIZED (
    SELECT rowid AS part, bm25(parts, 3, 1) AS score FROM parts WHERE parts MATCH ?)
SELECT id, title, date, part, min(score) FROM found JOIN sources ON row = part / {_SPAN}
GROUP BY row ORDER BY min(score), id
"""


@dataclass(frozen=True)
class Source:
    file: SourceFile
    title: str
    date: str
    sha256: str
    parts: list[str]


@dataclass(frozen=True)
class Match:
    file: SourceFile
    title: str
    date: str
    part: int
    snippet: str


class SourceIndex:
    """Roles share an index only if they reach the same files, so not even a ranking leaks."""

    def __init__(self, role: Role, home: Path) -> None:
        self.files = source_files(role)
        reach = ascii(([str(folder.resolve()) for folder in role.folders], sorted(role.deny)))
        name = hashlib.sha256(reach.encode()).hexdigest()[:32]
        self._db = open_file(home / "sources" / f"{name}.db", _MIGRATIONS)

    def close(self) -> None:
        self._db.close()

    def refresh(self) -> dict[str, str]:
        """Take in what has changed. Returns, by id, why a file is left out."""
        deadline = time.monotonic() + REFRESH_SECONDS
        known = dict(self._db.execute("SELECT id, stamp FROM sources"))
        for source_id in known.keys() - self.files.keys():
            with self._db.transaction():
                self._forget(source_id)
        changed = [file for file in self.files.values() if known.get(file.id) != file.stamp]
        late = {file.id: "it is not indexed yet; search again" for file in changed}
        for file in sorted(changed, key=_cost):
            with suppress(TimeoutError):
                self._update(file)
                del late[file.id]
            if time.monotonic() > deadline:
                break
        problems = self._db.execute("SELECT id, problem FROM sources WHERE problem != ''")
        return {key: why for key, why in problems if key in self.files} | late

    def search(self, query: str, limit: int, left_out: dict[str, str]) -> list[Match]:
        """Each source's best part. The query is words, and none of it is FTS5 syntax."""
        if not (terms := passages.search_terms(query)):
            return []
        with self._db.transaction():
            rows = self._db.execute(_SEARCH, [" OR ".join(f'"{term}"' for term in terms)])
            best = [row for row in rows if row[0] in self.files and row[0] not in left_out][:limit]
            return [
                Match(self.files[key], title, day, part % _SPAN, self._snippet(part, terms))
                for key, title, day, part, _ in best
            ]

    def read(self, file: SourceFile) -> Source:
        """As it is now: its bytes are hashed again, whatever its times say."""
        self._update(file)
        with self._db.transaction():
            row, title, day, sha256, problem = self._db.execute(
                "SELECT row, title, date, sha256, problem FROM sources WHERE id = ?", [file.id]
            ).fetchone()
            parts = self._db.execute(
                "SELECT body FROM parts WHERE rowid BETWEEN ? AND ? ORDER BY rowid", _rowids(row)
            ).fetchall()
        if problem:
            raise Unreadable(problem)
        return Source(file, title, day, sha256, [body for (body,) in parts])

    def _snippet(self, part: int, terms: list[str]) -> str:
        (body,) = self._db.execute("SELECT body FROM parts WHERE rowid = ?", [part]).fetchone()
        return passages.snippet(body, terms)

    def _update(self, file: SourceFile) -> None:
        sha256, problem, document = "", "", Document("")
        try:
            content = file.content()
            sha256 = hashlib.sha256(content).hexdigest()
            unchanged = "SELECT 1 FROM sources WHERE id = ? AND stamp = ? AND sha256 = ?"
            if self._db.execute(unchanged, [file.id, file.stamp, sha256]).fetchone():
                return
            document = read_document(file.path.suffix.lower(), content)
        except Unreadable as why:
            problem = str(why)
        stem = file.path.stem.encode(errors="replace").decode()
        title = " ".join(document.title.split())[:200] or stem
        heading = " ".join(dict.fromkeys(passages.words(f"{title}, {stem}")))
        parts = [] if problem else passages.split(document.text)
        worded = [" ".join(passages.words(part)) for part in parts]
        with self._db.transaction():
            self._forget(file.id)
            row = self._db.execute(
                "INSERT INTO sources VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                [file.id, file.stamp, sha256, title, _date(document, file), problem],
            ).lastrowid
            for index, body in enumerate(parts):
                self._db.execute(
                    "INSERT INTO parts (rowid, title, words, body) VALUES (?, ?, ?, ?)",
                    [(row or 0) * _SPAN + index + 1, heading, worded[index], body],
                )

    def _forget(self, source_id: str) -> None:
        rows = self._db.execute("DELETE FROM sources WHERE id = ? RETURNING row", [source_id])
        for (row,) in rows.fetchall():
            self._db.execute("DELETE FROM parts WHERE rowid BETWEEN ? AND ?", _rowids(row))


def _rowids(row: int) -> tuple[int, int]:
    return row * _SPAN, (row + 1) * _SPAN - 1


def _cost(file: SourceFile) -> tuple[bool, int]:
    """Cheap files go first, so that a slow one holds up no other."""
    return file.path.suffix.lower() == ".pdf", file.seen.st_size


def _date(document: Document, file: SourceFile) -> str:
    if stated := re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", document.date):
        return stated[0]
    return date.fromtimestamp(file.seen.st_mtime).isoformat()
