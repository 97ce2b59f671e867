"""The audit log: records in SQLite, each chained by hash to the one before."""

import asyncio
import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import starmap
from pathlib import Path
from typing import Any

from blockcite.runtime.database import check_takes_writes, open_database, open_to_read, transaction
from blockcite.runtime.redact import Redactor

GENESIS = "0" * 64
_MIGRATIONS = [
    "CREATE TABLE records (seq INTEGER PRIMARY KEY, body TEXT NOT NULL, hash TEXT NOT NULL)"
]
_FREE_TEXT = ("arguments", "reason")
encode = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode

Row = tuple[int, str, str]
"""A record's number, its JSON and its hash."""


def chain_hash(previous: str, seq: int, body: str) -> str:
    return hashlib.sha256(f"{previous}:{seq}:{body}".encode()).hexdigest()


class AuditLog:
    def __init__(
        self, path: Path | None, secrets: Iterable[str] = (), *, only_reads: bool = False
    ) -> None:
        """With no `path`, its records are kept in memory."""
        self._db = (
            open_to_read(path, _MIGRATIONS)
            if path and only_reads
            else open_database(path, _MIGRATIONS)
        )
        self._secrets = list(secrets)
        self._redact = Redactor(self._secrets)
        self._waiting: list[tuple[str, asyncio.Future[str]]] = []
        self._time = ""

    def hide(self, secrets: Iterable[str]) -> None:
        """Keep these out of the records to come too."""
        self._secrets += secrets
        self._redact = Redactor(self._secrets)

    async def append(self, record: dict[str, Any]) -> str:
        """Returns its hash once committed. Concurrent records share a transaction and a time."""
        if not self._waiting:
            self._time = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        refused = record.get("code") in ("invalid_argument", "unknown_tool")
        record = {"format": 1, "time": self._time, **record}
        for key in (*_FREE_TEXT, "tool") if refused else _FREE_TEXT:
            if key in record:
                record[key] = self._redact(record[key], refused)
        loop = asyncio.get_running_loop()
        committed: asyncio.Future[str] = loop.create_future()
        self._waiting.append((encode(record), committed))
        if len(self._waiting) == 1:
            loop.call_soon(self._commit)
        return await committed

    def _commit(self) -> None:
        group, self._waiting = self._waiting, []
        failure, rows = None, []
        try:
            with transaction(self._db):
                seq, previous = self.head()
                for body, _ in group:
                    seq += 1
                    previous = chain_hash(previous, seq, body)
                    rows.append((seq, body, previous))
                self._db.executemany("INSERT INTO records VALUES (?, ?, ?)", rows)
        except sqlite3.Error as error:
            failure = error
        for index, (_, committed) in enumerate(group):
            if committed.cancelled():
                continue
            if failure:
                committed.set_exception(failure)
            else:
                committed.set_result(rows[index][2])

    def check_takes_records(self) -> None:
        check_takes_writes(self._db)

    def head(self) -> tuple[int, str]:
        """The newest record's number and hash."""
        row = self._db.execute("SELECT seq, hash FROM records ORDER BY seq DESC LIMIT 1").fetchone()
        return row or (0, GENESIS)

    def rows(self, before: int | None = None) -> Iterator[Row]:
        """All of them in order, or else those `before` a number, newest first."""
        which = "ORDER BY seq" if before is None else f"WHERE seq < {before:d} ORDER BY seq DESC"
        # As bytes, so that a damaged record is one that fails the check, and not an error.
        query = f"SELECT seq, CAST(body AS BLOB), CAST(hash AS BLOB) FROM records {which}"
        for seq, body, digest in self._db.execute(query):
            yield seq, body.decode(errors="replace"), digest.decode(errors="replace")

    def records(self) -> Iterator[dict[str, Any]]:
        return starmap(_record, self.rows())

    def newest(
        self, wanted: Mapping[str, str], before: int | None = None, words: Iterable[str] = ()
    ) -> Iterator[dict[str, Any]]:
        """The records with these values and words, newest first. It reads only what is taken."""
        spelled = [encode(word)[1:-1].lower() for word in words]
        rows = self.rows(before or self.head()[0] + 1)
        found = (
            row for row in rows if all(map(f"{row[1]} {row[2]}".lower().__contains__, spelled))
        )
        records = starmap(_record, found)
        return (r for r in records if all(r.get(name) == wanted[name] for name in wanted))

    def close(self) -> None:
        if self._waiting:
            self._commit()
        self._db.close()


def _record(seq: int, body: str, digest: str) -> dict[str, Any]:
    """A body that is no record's comes out as text, with the status `corrupt`."""
    try:  # a body with a number or a hash of its own gives that keyword twice
        return dict(seq=seq, **json.loads(body), hash=digest)
    except (RecursionError, TypeError, ValueError):
        return {"seq": seq, "status": "corrupt", "body": body, "hash": digest}
