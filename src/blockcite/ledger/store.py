"""One chain's stored movements: Parquet files that never change, and a manifest that lists them.

A file counts only once the manifest names it, and the manifest is replaced in one step. So a reader
needs no lock, and a writer can be killed at any moment.
"""

import asyncio
import json
import os
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, closing, suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from blockcite.evm.values import Address
from blockcite.language import Phrase
from blockcite.ledger.movement import Kind, Movement, Seen
from blockcite.ledger.spans import Span, Stored
from blockcite.runtime import Status, ToolError
from blockcite.runtime.writing import write_whole

_COLUMNS = {
    "block_number": "BIGINT",
    "unix_time": "BIGINT",
    "tx_hash": "VARCHAR",
    "log_index": "BIGINT",
    "token": "VARCHAR",
    "sender": "VARCHAR",
    "recipient": "VARCHAR",
    "digits": "VARCHAR",  # Parquet has no number that holds a uint256
}
_KINDS = {"kind": "VARCHAR", "seen": "VARCHAR"}
"""Two more columns, which a file of transfers does without."""
_MAGIC = b"PAR1"
_GRACE_SECONDS = 600
"""How long a file outlives its place in the manifest, for the queries that are reading it."""


class Book(StrEnum):
    """What a store holds, and its folder's name."""

    TRANSFERS = "transfers"
    WRAPS = "wraps"
    """The token's side of each wrap and unwrap."""
    COIN = "coin"
    """For each address, all that changed its balance of the coin."""


class Segment(Span):
    block_hash: str
    """Of `to_block`. While that block is canonical, so is the whole segment."""
    rows: int
    file: Annotated[str, Field(pattern=r"^[0-9a-f]+\.parquet$")] | None


class _Manifest(Stored):
    format: Literal[1] = 1
    segments: list[Segment]


class Store:
    def __init__(self, home: Path, chain_id: int, book: Book = Book.TRANSFERS) -> None:
        self.book = book
        self.folder = (home / book / str(chain_id)).absolute()
        self._columns = _COLUMNS if book == Book.TRANSFERS else _COLUMNS | _KINDS
        self._manifest = self.folder / "manifest.json"

    def exists(self) -> bool:
        return self._manifest.exists()

    def segments(self) -> list[Segment]:
        try:
            return _Manifest.model_validate_json(self._manifest.read_bytes()).segments
        except FileNotFoundError:
            return []
        except ValidationError:
            message = "the stored movements are damaged, or from a newer blockcite"
            if self.book == Book.TRANSFERS:
                message = "the stored transfers are damaged, or from a newer blockcite"
            advice = Phrase(
                "Upgrade, or remove `{book}` from the state folder and sync again.", book=self.book
            )
            raise ToolError(Status.UNAVAILABLE, "database", message, advice) from None

    def rows_of(self, segments: Iterable[Segment]) -> str:
        """SQL for the rows of these segments."""
        files = [_literal(self.folder / each.file) for each in segments if each.file]
        reader = f"read_parquet([{', '.join(files)}], hive_partitioning = false)"
        nulls = ", ".join(f"NULL::{type_} AS {name}" for name, type_ in self._columns.items())
        return f"SELECT * FROM {reader}" if files else f"SELECT {nulls} WHERE false"

    def read(
        self, segments: Iterable[Segment], spans: Sequence[Span]
    ) -> tuple[list[Movement], dict[int, int]]:
        """The segments' movements in the blocks of `spans`, and the times of their blocks."""
        filled = [each for each in segments if each.file and any(map(each.overlaps, spans))]
        if not filled:
            return [], {}
        import duckdb

        blocks = (f"block_number BETWEEN {span.from_block} AND {span.to_block}" for span in spans)
        try:
            with duckdb.connect() as db:
                db.execute("SET enable_progress_bar = false")
                rows = db.execute(f"{self.rows_of(filled)} WHERE {' OR '.join(blocks)}").fetchall()
            return [_movement(row) for row in rows], {row[0]: row[1] for row in rows}
        except (duckdb.Error, ValueError, TypeError) as error:
            message = Phrase("the stored movements could not be read: {error}", error=str(error))
            raise OSError(message) from None

    @asynccontextmanager
    async def writing(self, progress: Callable[[str], None]) -> AsyncIterator[None]:
        """One writer at a time. SQLite's lock is portable, and ends with its process."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.folder / "lock", timeout=0)) as lock:
            if not _take(lock):
                progress("waiting for another sync of this chain")
                while not _take(lock):  # noqa: ASYNC110
                    await asyncio.sleep(0.2)
            self._sweep()
            yield

    async def append(
        self, span: Span, block_hash: str, movements: Sequence[Movement], times: Mapping[int, int]
    ) -> None:
        """Stores a span that the store lacks, with its movements, oldest first."""
        file = await asyncio.to_thread(self._write, movements, times)
        self.add(Segment(**dict(span), block_hash=block_hash, rows=len(movements), file=file))

    def _write(self, movements: Sequence[Movement], times: Mapping[int, int]) -> str | None:
        """A new file's name. It is no part of the store until it is committed."""
        if not movements:
            return None
        staged, width = self.folder / f"{os.urandom(8).hex()}.tmp", len(self._columns)
        options = f"columns = {json.dumps(self._columns)}, header = false, auto_detect = false"
        lines = (",".join(_cells(each, times[each.block])[:width]) + "\n" for each in movements)
        try:
            staged.write_text("".join(lines).lower(), "ascii")
            return self.copy(f"FROM read_csv({_literal(staged)}, {options}, hive_partitioning = 0)")
        finally:
            staged.unlink(missing_ok=True)

    def copy(self, query: str) -> str:
        import duckdb

        path = self.folder / f"{os.urandom(8).hex()}.parquet"
        try:
            with duckdb.connect() as db:
                db.execute("SET enable_progress_bar = false")
                db.execute(f"COPY ({query}) TO {_literal(path)} (FORMAT parquet)")
            _flush(path)
        except (duckdb.Error, OSError) as error:
            path.unlink(missing_ok=True)
            message = Phrase("the transfers could not be stored: {error}", error=str(error))
            raise OSError(message) from None
        return path.name

    def commit(self, segments: list[Segment]) -> None:
        for name in {s.file for s in self.segments()} - {s.file for s in segments}:
            if name:
                with suppress(FileNotFoundError):
                    os.utime(self.folder / name)  # its grace starts now
        write_whole(self._manifest, _Manifest(segments=segments).model_dump_json())

    def add(self, segment: Segment, in_place_of: Collection[Segment] = ()) -> None:
        """If it cannot be listed, its new file goes too, since the disk may be full."""
        listed = self.segments()
        try:
            self.commit([*(each for each in listed if each not in in_place_of), segment])
        except OSError:
            if segment.file and segment.file not in {each.file for each in listed}:
                (self.folder / segment.file).unlink(missing_ok=True)
            raise

    def is_intact(self, segment: Segment) -> bool:
        """False if its file was deleted, cut short or written over."""
        if segment.file is None:
            return True
        with suppress(FileNotFoundError), (self.folder / segment.file).open("rb") as file:
            if file.read(len(_MAGIC)) == _MAGIC and file.seek(0, os.SEEK_END) > 2 * len(_MAGIC):
                file.seek(-len(_MAGIC), os.SEEK_END)
                return file.read() == _MAGIC
        return False

    def _sweep(self) -> None:
        for path in self.folder.glob("*.tmp"):  # of a writer that was killed
            path.unlink(missing_ok=True)
        listed = {segment.file for segment in self.segments()}
        for path in self.folder.glob("*.parquet"):
            if path.name not in listed and path.stat().st_mtime < time.time() - _GRACE_SECONDS:
                path.unlink()


def _cells(movement: Movement, unix_time: int) -> list[str]:
    """In the order of the columns. An empty cell is NULL."""
    block, position, tx_hash, *rest = movement
    cells = (block, unix_time, tx_hash, position, *rest)
    return ["" if cell is None else str(cell) for cell in cells]


def _movement(row: Sequence[Any]) -> Movement:
    block, _, tx_hash, position, *addresses, digits = row[: len(_COLUMNS)]
    kind, seen = row[len(_COLUMNS) :] or (Kind.TRANSFER, Seen.IN_BLOCK)
    token, sender, recipient = (a and Address.of(bytes.fromhex(a[2:])) for a in addresses)
    moved = token, sender, recipient, int(digits)
    return Movement(block, position, tx_hash, *moved, Kind(kind), Seen(seen))


def _take(lock: sqlite3.Connection) -> bool:
    try:
        lock.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _literal(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"
