"""The store in the state folder: Parquet files, and a manifest that is replaced in one step."""

import asyncio
import json
import os
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Sequence
from contextlib import asynccontextmanager, closing, suppress
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import ValidationError

from blockcite.engines.sql.locks import take
from blockcite.evm.values import Block
from blockcite.language import Phrase
from blockcite.ledger.movement import Kind, Seen
from blockcite.ledger.rows import Csv
from blockcite.ledger.spans import Span, Stored
from blockcite.ledger.store import GRACE_SECONDS, Book, Segment, Store, label
from blockcite.runtime import Status, ToolError
from blockcite.runtime.writing import write_whole

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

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
_CSV = "header = false, auto_detect = false, hive_partitioning = false, buffer_size = 4000000"
_MAGIC = b"PAR1"


class _Manifest(Stored):
    format: Literal[1] = 1
    segments: list[Segment]


class ParquetStore(Store):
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

    def is_intact(self, segment: Segment) -> bool:
        """False if its file was deleted, cut short or written over."""
        if segment.file is None:
            return True
        with suppress(FileNotFoundError), (self.folder / segment.file).open("rb") as file:
            if file.read(len(_MAGIC)) == _MAGIC and file.seek(0, os.SEEK_END) > 2 * len(_MAGIC):
                file.seek(-len(_MAGIC), os.SEEK_END)
                return file.read() == _MAGIC
        return False

    def rows_of(self, segments: Iterable[Segment]) -> str:
        alike = f", '{Kind.TRANSFER}' AS kind, '{Seen.IN_BLOCK}' AS seen"
        kinds = alike if self.book == Book.TRANSFERS else ""
        by_subject = {name: list(its) for name, its in groupby(sorted(segments, key=label), label)}
        return " UNION ALL ".join(
            f"SELECT * RENAME (digits AS amount){kinds}, '{name}' AS subject "
            f"FROM ({self._files_of(its)})"
            for name, its in (by_subject or {"": []}).items()
        )

    @asynccontextmanager
    async def writing(self, progress: Callable[[str], None]) -> AsyncIterator[None]:
        """One writer at a time."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.folder / "lock", timeout=0)) as lock:
            if not take(lock):
                progress("waiting for another sync of this chain")
                while not take(lock):  # noqa: ASYNC110
                    await asyncio.sleep(0.2)
            self._sweep()
            yield

    def append(self, span: Span, block_hash: str, csv: Csv, pin: Block) -> None:
        file = self._write(csv) if csv.rows else None
        self._add(Segment(**dict(span), block_hash=block_hash, rows=csv.rows, file=file))

    def keep(self, segments: list[Segment], pin: Block) -> None:
        if segments != self.segments():
            self._commit(segments)

    def join(self, run: Sequence[Segment]) -> None:
        files = [each.file for each in run if each.file]
        file = self._copy(self._files_of(run)) if len(files) > 1 else next(iter(files), None)
        whole = {"from_block": run[0].from_block, "rows": sum(s.rows for s in run), "file": file}
        self._add(run[-1].model_copy(update=whole), in_place_of=run)

    def _fetch(self, sql: str) -> Sequence[Sequence[Any]]:
        import duckdb

        try:
            with _duckdb().cursor() as db:
                return db.execute(sql).fetchall()
        except duckdb.Error as error:
            raise ValueError(error) from None

    def _files_of(self, segments: Iterable[Segment]) -> str:
        files = [_literal(self.folder / each.file) for each in segments if each.file]
        reader = f"read_parquet([{', '.join(files)}], hive_partitioning = false)"
        nulls = ", ".join(f"NULL::{type_} AS {name}" for name, type_ in self._columns.items())
        return f"SELECT * FROM {reader}" if files else f"SELECT {nulls} WHERE false"

    def _write(self, csv: Csv) -> str:
        """A new file's name. It is no part of the store until it is committed."""
        staged, columns = self.folder / f"{os.urandom(8).hex()}.tmp", json.dumps(_COLUMNS | _KINDS)
        options = f"columns = {columns}, {_CSV}"
        try:
            staged.write_bytes(csv.text.encode("ascii"))
            reader = f"read_csv({_literal(staged)}, {options})"
            return self._copy(f"SELECT {', '.join(self._columns)} FROM {reader}")
        finally:
            staged.unlink(missing_ok=True)

    def _copy(self, query: str) -> str:
        import duckdb

        path = self.folder / f"{os.urandom(8).hex()}.parquet"
        try:
            with _duckdb().cursor() as db:
                db.execute(f"COPY ({query}) TO {_literal(path)} (FORMAT parquet)")
            _flush(path)
        except (duckdb.Error, OSError) as error:
            path.unlink(missing_ok=True)
            message = Phrase("the transfers could not be stored: {error}", error=str(error))
            raise OSError(message) from None
        return path.name

    def _commit(self, segments: list[Segment]) -> None:
        for name in {s.file for s in self.segments()} - {s.file for s in segments}:
            if name:
                with suppress(FileNotFoundError):
                    os.utime(self.folder / name)  # its grace starts now
        write_whole(self._manifest, _Manifest(segments=segments).model_dump_json())

    def _add(self, segment: Segment, in_place_of: Collection[Segment] = ()) -> None:
        """If it cannot be listed, its new file goes too, since the disk may be full."""
        listed = self.segments()
        try:
            self._commit([*(each for each in listed if each not in in_place_of), segment])
        except OSError:
            if segment.file and segment.file not in {each.file for each in listed}:
                (self.folder / segment.file).unlink(missing_ok=True)
            raise

    def _sweep(self) -> None:
        for path in self.folder.glob("*.tmp"):  # of a writer that was killed
            path.unlink(missing_ok=True)
        listed = {segment.file for segment in self.segments()}
        for path in self.folder.glob("*.parquet"):
            if path.name not in listed and path.stat().st_mtime < time.time() - GRACE_SECONDS:
                path.unlink()


@cache
def _duckdb() -> "DuckDBPyConnection":
    """One for the process, as opening it costs more than a small file does. Use a cursor of it."""
    import duckdb

    db = duckdb.connect(config={"threads": 1})
    db.execute("SET enable_external_file_cache = false")
    return db


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _literal(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"
