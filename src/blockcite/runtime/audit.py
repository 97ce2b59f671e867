"""The audit log: records in a database, each chained by hash to the one before."""

import asyncio
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import partial
from itertools import accumulate, starmap
from typing import Any

from blockcite.runtime.backlog import Backlog
from blockcite.runtime.database import DATABASE_ERRORS, Place, open_database, open_to_read
from blockcite.runtime.redact import Redactor

GENESIS = "0" * 64
MIGRATIONS = [
    "CREATE TABLE records (seq INTEGER PRIMARY KEY, body TEXT NOT NULL, hash TEXT NOT NULL)"
]
_LONGEST_PAGE = 2048
_FREE_TEXT = ("arguments", "reason")
encode = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode

Row = tuple[int, str, str]
"""A record's number, its JSON and its hash."""


def chain_hash(previous: str, seq: int, body: str) -> str:
    return hashlib.sha256(f"{previous}:{seq}:{body}".encode()).hexdigest()


class AuditLog:
    def __init__(
        self, place: Place, secrets: Iterable[str] = (), *, only_reads: bool = False
    ) -> None:
        self._db = (open_to_read if only_reads else open_database)(place, MIGRATIONS)
        self.backlog = Backlog()
        self._secrets = list(secrets)
        self._redact = Redactor(self._secrets)
        self._waiting: list[tuple[list[str], dict[str, Any] | None, asyncio.Future[str]]] = []
        self._time = ""

    def hide(self, secrets: Iterable[str]) -> None:
        """Keep these out of the records to come too."""
        self._secrets += secrets
        self._redact = Redactor(self._secrets)

    async def append(self, record: dict[str, Any], if_late: dict[str, Any] | None = None) -> str:
        """Returns its hash once committed. Concurrent records share a transaction and a time.

        It raises if the record cannot be committed now. With `if_late`, the record then goes in
        as soon as it can, with those fields changed.
        """
        return await self.append_all([record], if_late)

    async def append_all(
        self, records: Iterable[dict[str, Any]], if_late: dict[str, Any] | None = None
    ) -> str:
        """The same for one or more. Returns the hash of the last."""
        if not self._waiting:
            self._time = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        bodies, loop = list(map(self._body, records)), asyncio.get_running_loop()
        committed: asyncio.Future[str] = loop.create_future()
        self._waiting.append((bodies, if_late, committed))
        if len(self._waiting) == 1:
            loop.call_soon(self._commit)
        return await committed

    def _body(self, record: dict[str, Any]) -> str:
        refused = record.get("code") in ("invalid_argument", "unknown_tool")
        record = {"format": 1, "time": self._time, **record}
        for key in (*_FREE_TEXT, "tool") if refused else _FREE_TEXT:
            if key in record:
                record[key] = self._redact(record[key], refused)
        return encode(record)

    def _commit(self) -> None:
        group, self._waiting = self._waiting, []
        rows: list[Row] = []
        ends = list(accumulate(len(bodies) for bodies, _, _ in group))
        try:
            self._insert([body for bodies, _, _ in group for body in bodies], rows)
        except DATABASE_ERRORS as error:
            for (bodies, if_late, committed), end in zip(group, ends, strict=True):
                if if_late is not None:
                    late = [encode(json.loads(body) | if_late) for body in bodies]
                    self.backlog.add(partial(self._insert, late, rows[end - len(bodies) : end]))
                if not committed.cancelled():
                    committed.set_exception(error)
            return
        for (_, _, committed), end in zip(group, ends, strict=True):
            if not committed.cancelled():
                committed.set_result(rows[end - 1][2])
        self.backlog.catch_up()

    def _insert(self, bodies: list[str], tried: list[Row]) -> None:
        """`tried` gets the rows as sent. If those of a failed try did arrive, they stand."""
        with self._db.transaction():
            if tried and self.hash_at(tried[0][0]) == tried[0][2]:
                return
            tried.clear()
            seq, previous = self.head()
            for body in bodies:
                seq += 1
                previous = chain_hash(previous, seq, body)
                tried.append((seq, body, previous))
            self._db.executemany("INSERT INTO records VALUES (?, ?, ?)", tried)

    def check_takes_records(self) -> None:
        self._db.check_takes_writes()

    def hash_at(self, seq: int) -> str | None:
        row = self._db.execute("SELECT hash FROM records WHERE seq = ?", [seq]).fetchone()
        return row[0] if row else None

    def head(self) -> tuple[int, str]:
        """The newest record's number and hash."""
        row = self._db.execute("SELECT seq, hash FROM records ORDER BY seq DESC LIMIT 1").fetchone()
        return row or (0, GENESIS)

    def rows(self, before: int | None = None, *, after: int = -(2**63)) -> Iterator[Row]:
        """In order, from `after` a number on; or else those `before` one, newest first."""
        beyond, order = (">", "ASC") if before is None else ("<", "DESC")
        query = (
            "SELECT seq, CAST(body AS TEXT), CAST(hash AS TEXT) FROM records"
            f" WHERE seq {beyond} ? ORDER BY seq {order} LIMIT ?"
        )
        last, size = after if before is None else before, 8
        while page := list(self._db.execute(query, (last, size))):
            yield from page
            last, size = page[-1][0], min(size * 2, _LONGEST_PAGE)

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
        self.backlog.close()
        self._db.close()


def _record(seq: int, body: str, digest: str) -> dict[str, Any]:
    """A body that is no record's comes out as text, with the status `corrupt`."""
    try:  # a body with a number or a hash of its own gives that keyword twice
        return dict(seq=seq, **json.loads(body), hash=digest)
    except (RecursionError, TypeError, ValueError):
        return {"seq": seq, "status": "corrupt", "body": body, "hash": digest}
