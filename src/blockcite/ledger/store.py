"""One chain's stored transfers: Parquet files that never change, and a manifest that lists them.

A file counts only once the manifest names it, and the manifest is replaced in one step. So a reader
needs no lock, and a writer can be killed at any moment.
"""

import asyncio
import json
import os
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Sequence
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from blockcite.ledger.spans import Span, Stored
from blockcite.runtime import Status, ToolError
from blockcite.runtime.writing import write_whole

Row = tuple[int, int, str, int, str, str, str, int]
"""In the order of `_COLUMNS`, with hex in lower case."""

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
NO_ROWS = f"SELECT {', '.join(f'NULL::{t} AS {c}' for c, t in _COLUMNS.items())} WHERE false"
_MAGIC = b"PAR1"
_GRACE_SECONDS = 600
"""How long a file outlives its place in the manifest, for the queries that are reading it."""


class Segment(Span):
    block_hash: str
    """Of `to_block`. While that block is canonical, so is the whole segment."""
    rows: int
    file: Annotated[str, Field(pattern=r"^[0-9a-f]+\.parquet$")] | None


class _Manifest(Stored):
    format: Literal[1] = 1
    segments: list[Segment]


class Store:
    def __init__(self, home: Path, chain_id: int) -> None:
        self.folder = (home / "transfers" / str(chain_id)).absolute()
        self._manifest = self.folder / "manifest.json"

    def exists(self) -> bool:
        return self._manifest.exists()

    def segments(self) -> list[Segment]:
        try:
            return _Manifest.model_validate_json(self._manifest.read_bytes()).segments
        except FileNotFoundError:
            return []
        except ValidationError:
            message = "the stored transfers are damaged, or from a newer blockcite"
            advice = "Upgrade, or remove `transfers` from the state folder and sync again."
            raise ToolError(Status.UNAVAILABLE, "database", message, advice) from None

    def rows_of(self, segments: Iterable[Segment]) -> str:
        """SQL for the rows of these segments."""
        files = [_literal(self.folder / each.file) for each in segments if each.file]
        reader = f"read_parquet([{', '.join(files)}], hive_partitioning = false)"
        return f"SELECT * FROM {reader}" if files else NO_ROWS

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

    def write(self, rows: Sequence[Row]) -> str | None:
        """A new file's name. It is no part of the store until it is committed."""
        if not rows:
            return None
        staged = self.folder / "rows.tmp"
        options = f"columns = {json.dumps(_COLUMNS)}, header = false, auto_detect = false"
        try:
            staged.write_text("".join(",".join(map(str, row)) + "\n" for row in rows), "ascii")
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
            raise OSError(f"the transfers could not be stored: {error}") from None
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
            path.unlink()
        listed = {segment.file for segment in self.segments()}
        for path in self.folder.glob("*.parquet"):
            if path.name not in listed and path.stat().st_mtime < time.time() - _GRACE_SECONDS:
                path.unlink()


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
