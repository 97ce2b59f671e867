"""What a report's query read, for a verifier whose own store may not hold it."""

import asyncio
from dataclasses import replace
from pathlib import Path

from blockcite.evm.reader import Reader
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.task import ChainTask
from blockcite.ledger.coin_history import read_coin
from blockcite.ledger.means import Means
from blockcite.ledger.parquet_store import ParquetStore
from blockcite.ledger.querying import coin_rows
from blockcite.ledger.rows import csv_of
from blockcite.ledger.selection import Selection
from blockcite.ledger.spans import CoinRows, Span, gaps, within
from blockcite.ledger.store import Book
from blockcite.ledger.stored import Held, keep_coin
from blockcite.ledger.sync import fill
from blockcite.ledger.views import Shelf, Shelves


async def rebuilt(
    task: ChainTask,
    reader: Reader,
    scratch: Path,
    own: Shelves,
    read: Selection,
    claimed: CoinRows | None,
) -> Shelves:
    """Our own stores where they hold the spans, and otherwise ones made from the chain."""

    async def is_as_claimed(shelves: Shelves) -> bool:
        return await coin_rows(reader.chain, shelves, read) == claimed

    lacking = {book for book in Book if _lacks(own[book], read.books[book])}
    if read.coin and Book.COIN not in lacking and not await is_as_claimed(own):
        lacking.add(Book.COIN)
    if not lacking:
        return own
    shelves = {}
    for book, spans in read.books.items():
        store = ParquetStore(scratch, reader.chain.id, book)
        store.folder.mkdir(parents=True)
        if book not in lacking:
            shelves[book] = await asyncio.to_thread(_in_files, reader, own[book], spans, store)
        elif book is not Book.COIN:
            shelves[book] = await _logs(task, reader, store, spans)
    for attempt, means in enumerate(_ways(task, claimed) if Book.COIN in lacking else ()):
        shelves[Book.COIN] = await _coin(task, reader, scratch / str(attempt), read.coin, means)
        if await is_as_claimed(shelves):
            break
    return shelves


def _in_files(reader: Reader, shelf: Shelf, spans: list[Span], scratch: ParquetStore) -> Shelf:
    """One query cannot read both files and ClickHouse, so rows that are there are copied."""
    if isinstance(shelf.store, ParquetStore):
        return shelf
    for segment in shelf.segments:
        for span in within((each for each in spans if each.subject == segment.subject), [segment]):
            for part in gaps(span, scratch.segments()):  # as segments may overlap
                csv = csv_of(*shelf.store.read([segment], [part]))
                scratch.append(part, segment.block_hash, csv, reader.block)
    return Shelf(scratch, scratch.segments())


def _ways(task: ChainTask, claimed: CoinRows | None) -> list[Means]:
    """Traces and leads change which rows are found, so the report may have had fewer of them."""
    full = Means(hints=task.hints, is_a_check=True)
    untraced = replace(full, uses_traces=False)
    if claimed and claimed.has_untraced:
        return [untraced, replace(untraced, asks_for_leads=False), full]
    return [full, replace(full, asks_for_leads=False)]


def _lacks(shelf: Shelf, spans: list[Span]) -> bool:
    return any(gaps(span, shelf.segments) for span in spans)


async def _logs(task: ChainTask, reader: Reader, store: ParquetStore, spans: list[Span]) -> Shelf:
    try:
        for span in spans:
            await fill(store, reader.pin, span, task.on_progress)
    except ReadError as error:
        if error.code == ChainCode.SCAN_BUDGET:
            error.message += "; `blockcite sync` of the same range has no budget"
        raise
    return Shelf(store, store.segments())


async def _coin(
    task: ChainTask, reader: Reader, home: Path, spans: list[Span], means: Means
) -> Shelf:
    store = ParquetStore(home, reader.chain.id, Book.COIN)
    for span in spans:
        held = Held([span])
        if span.to_block:  # nothing moves in the first block of all
            with reader.as_hints():
                found = await read_coin(reader.pin, span, means, task.on_progress)
            if found.stopped_by:
                raise found.stopped_by
            held = Held([span], found.movements, found.times)
        await keep_coin(store, reader.pin, held)
    return Shelf(store, store.segments())
