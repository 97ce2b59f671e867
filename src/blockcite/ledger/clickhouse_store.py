"""The store in ClickHouse, which any number of machines write to at once, with no lock.

Each segment's rows are a batch with a random number. Writers never touch each other's batches, so
their segments may overlap, or be on different forks. A reader takes each block from one of them.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any

from blockcite.engines.sql.clickhouse.connection import Connection, Refused
from blockcite.evm.values import Address, Block
from blockcite.ledger.clickhouse_tables import MOVEMENTS, SEGMENTS, are_made, make
from blockcite.ledger.rows import COLUMNS, Csv
from blockcite.ledger.spans import Span
from blockcite.ledger.store import GRACE_SECONDS, TIP, Book, Segment, Store, in_blocks, label
from blockcite.runtime import Status, ToolError

_KEY = ("chain_id", "book", "subject", "batch")
_LISTING = ("from_block", "to_block", "block_hash", "rows", "fork")


class _Stage(IntEnum):
    """A segment only goes forward, so its listings may arrive in any order."""

    NEW = 0
    """It is on the fork of its writer's pin."""
    SETTLED = 1
    """A later writer found it on the chain, below the tip. All of these are on one fork."""
    DROPPED = 2


class ClickHouseStore(Store):
    is_shared = True
    fewest_joined = 32
    """Deleting the rows that a join leaves behind rewrites whole parts of the table."""

    def __init__(self, dsn: str, chain_id: int, book: Book = Book.TRANSFERS) -> None:
        self.book, self._dsn, self._chain_id = book, dsn, chain_id
        self._ours = f"chain_id = {chain_id} AND book = '{book}'"
        self._found_tables = False
        self._counts: dict[int, int] = {}
        """The rows of each batch, as of the last listing."""
        self._own_list: list[Segment] | None = None
        """While it writes, it goes by what it has checked or stored itself."""

    @cached_property
    def connection(self) -> Connection:
        return Connection(self._dsn)

    def exists(self) -> bool:
        sql = f"SELECT 1 FROM {self._table(SEGMENTS)} WHERE {self._ours} LIMIT 1"
        return self._has_tables() and bool(self.connection.rows(sql))

    def segments(self) -> list[Segment]:
        if self._own_list is not None:
            return list(self._own_list)
        if not self._has_tables():
            return []
        listed = self._fetch(f"""
            SELECT subject, batch, {", ".join(_LISTING)} FROM {self._table(SEGMENTS)} FINAL
            WHERE {self._ours} AND stage < {_Stage.DROPPED} ORDER BY to_block, batch
        """)
        if listed:
            self._count()  # afterwards, as rows are stored before they are listed
        return [_segment(*row) for row in listed]

    def is_intact(self, segment: Segment) -> bool:
        """False if rows were deleted, or have not reached this replica."""
        return self._counts.get(_batch(segment), 0) == segment.rows

    def rows_of(self, segments: Iterable[Segment]) -> str:
        used = [(segment, first) for segment, first in _without_overlaps(segments) if segment.rows]
        whole = [str(_batch(segment)) for segment, first in used if first == segment.from_block]
        parts = "".join(
            f" OR (batch = {_batch(segment)} AND block_number >= {first})"
            for segment, first in used
            if first > segment.from_block
        )
        subjects = ", ".join({f"'{label(segment)}'" for segment, _ in used})
        which = f"subject IN ({subjects}) AND (batch IN ({', '.join(whole) or 0}){parts})"
        return f"""
            SELECT {", ".join(COLUMNS)}, subject FROM {self._table(MOVEMENTS)}
            WHERE {self._ours} AND {which if used else "false"}
        """

    @asynccontextmanager
    async def writing(self, progress: Callable[[str], None]) -> AsyncIterator[None]:
        if not await asyncio.to_thread(self._has_tables):
            await asyncio.to_thread(make, self.connection)
        await asyncio.to_thread(self._sweep)
        self._own_list = await asyncio.to_thread(self.segments)
        try:
            yield
        finally:
            self._own_list = None

    def append(self, span: Span, block_hash: str, csv: Csv, pin: Block) -> None:
        segment = _new(span, block_hash, csv.rows, fork=pin.hash)
        if csv.rows:
            keyed = csv.text.replace("\n", f",{self._key(segment)}\n")
            self.connection.insert(self._table(MOVEMENTS), COLUMNS + _KEY, keyed, segment.file)
            if self._rows_in(segment) != csv.rows:
                message = "ClickHouse does not hold the rows that it was just sent"
                raise ToolError(Status.UNAVAILABLE, "database", message, "Sync again.")
        self._list({segment: _Stage.NEW})

    def keep(self, segments: list[Segment], pin: Block) -> None:
        used = {segment for segment, _ in _without_overlaps(segments)}
        # What lies past the pin may only be ahead of this writer's endpoint, so it is left.
        reached = [each for each in self.segments() if each.to_block <= pin.number]
        stages = {each: _Stage.DROPPED for each in reached if each not in used}
        deep = (each for each in used if each.fork and each.to_block <= pin.number - TIP)
        self._own_list = [each for each in segments if each in used]
        self._list(stages | dict.fromkeys(deep, _Stage.SETTLED))

    def join(self, run: Sequence[Segment]) -> None:
        last = run[-1]
        joined = _new(last.over(run[0].from_block, last.to_block), last.block_hash, 0)
        columns = ", ".join((*COLUMNS, "subject", "chain_id", "book", "batch"))
        self.connection.command(f"""
            INSERT INTO {self._table(MOVEMENTS)} ({columns})
            SELECT *, {self._chain_id}, '{self.book}', {_batch(joined)} FROM ({self.rows_of(run)})
        """)
        ((rows,),) = self._fetch(f"SELECT count() FROM ({self.rows_of(run)})")
        self._count()
        # Another writer may have dropped and deleted some of them long ago.
        if all(map(self.is_intact, run)) and self._counts.get(_batch(joined), 0) == rows:
            joined = joined.model_copy(update={"rows": rows, "fork": last.block_hash})
            self._list({joined: _Stage.NEW} | dict.fromkeys(run, _Stage.DROPPED))

    def _fetch(self, sql: str) -> Sequence[Sequence[Any]]:
        rows = self.connection.rows(sql)
        return [[c.decode() if isinstance(c, bytes) else c for c in row] for row in rows]

    def _has_tables(self) -> bool:
        self._found_tables = self._found_tables or are_made(self.connection)
        return self._found_tables

    def _table(self, name: str) -> str:
        return f"{self.connection.database}.{name}"

    def _key(self, segment: Segment) -> str:
        return f"{self._chain_id},{self.book},{label(segment)},{_batch(segment)}"

    def _count(self) -> None:
        sql = f"SELECT batch, count() FROM {self._table(MOVEMENTS)} WHERE {self._ours}"
        self._counts = {row[0]: row[1] for row in self._fetch(f"{sql} GROUP BY batch")}

    def _rows_in(self, segment: Segment) -> int:
        sql = f"SELECT count() FROM ({self.rows_of([segment])}) WHERE {in_blocks(segment)}"
        ((self._counts[_batch(segment)],),) = self._fetch(sql)
        return self._counts[_batch(segment)]

    def _list(self, stages: dict[Segment, _Stage]) -> None:
        """All in one step."""
        if not stages:
            return
        lines, own = [], [each for each in self.segments() if each not in stages]
        for segment, stage in stages.items():
            now = segment if stage is _Stage.NEW else segment.model_copy(update={"fork": ""})
            cells = (self._key(now), *(getattr(now, name) for name in _LISTING), stage.value)
            lines.append(",".join(map(str, cells)))
            own += [] if stage is _Stage.DROPPED else [now]
        columns = (*_KEY, *_LISTING, "stage")
        self.connection.insert(self._table(SEGMENTS), columns, "\n".join(lines))
        self._own_list = own

    def _sweep(self) -> None:
        """Deletes the rows of segments that were dropped, and of writers that were killed."""
        long_ago = f"now() - {GRACE_SECONDS}"
        old = self._fetch(f"""
            SELECT batch FROM {self._table(MOVEMENTS)} WHERE {self._ours}
            GROUP BY batch HAVING max(stored_at) <= {long_ago}
        """)
        if not old:
            return
        needed = self._fetch(f"""
            SELECT batch FROM {self._table(SEGMENTS)} FINAL
            WHERE {self._ours} AND (stage < {_Stage.DROPPED} OR listed_at > {long_ago})
        """)
        if unused := {batch for (batch,) in old} - {batch for (batch,) in needed}:
            which = f"{self._ours} AND batch IN ({', '.join(map(str, unused))})"
            with suppress(Refused):  # no query reads them, so they only take up room
                self.connection.command(
                    f"ALTER TABLE {self._table(MOVEMENTS)} DELETE WHERE {which}"
                )


def _without_overlaps(segments: Iterable[Segment]) -> list[tuple[Segment, int]]:
    """Those that add blocks, each with the first that it adds.

    Every machine ranks them alike, so two cannot each drop one in favour of the other.
    """
    ranked = sorted(segments, key=lambda s: (label(s), s.from_block, -s.to_block, s.file))
    found = []
    for _, ours in groupby(ranked, key=lambda segment: segment.subject):
        start = 0
        for segment in ours:
            if segment.to_block >= start:
                found.append((segment, max(start, segment.from_block)))
                start = segment.to_block + 1
    return found


def _new(span: Span, block_hash: str, rows: int, fork: str = "") -> Segment:
    file = f"{secrets.randbits(64):x}"
    return Segment(**dict(span), block_hash=block_hash, rows=rows, file=file, fork=fork)


def _batch(segment: Segment) -> int:
    return int(segment.file or "", 16)


@lru_cache(maxsize=1024)
def _subject(name: str) -> dict[str, Address | None]:
    address, token = (Address.parse(part) if part else None for part in name.split("/"))
    return {"address": address, "token": token}


def _segment(subject: str, batch: int, *listing: Any) -> Segment:
    fields = {**_subject(subject), **dict(zip(_LISTING, listing, strict=True))}
    return Segment(**fields, file=f"{batch:x}")
