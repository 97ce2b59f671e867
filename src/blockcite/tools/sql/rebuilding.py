"""What a report's query read, for a verifier whose own store may not hold it."""

import asyncio
from dataclasses import replace
from pathlib import Path

from blockcite.evm.chains import NATIVE, Chain
from blockcite.evm.reader import Reader
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.task import ChainTask
from blockcite.ledger.coin_history import read_coin
from blockcite.ledger.means import Means
from blockcite.ledger.movement import Kind
from blockcite.ledger.selection import Selection
from blockcite.ledger.spans import CoinRows, Span, gaps
from blockcite.ledger.store import Book, Store
from blockcite.ledger.stored import Held, keep_coin
from blockcite.ledger.sync import fill
from blockcite.ledger.views import Shelf, Shelves, database


async def rebuilt(
    task: ChainTask,
    reader: Reader,
    scratch: Path,
    own: Shelves,
    read: Selection,
    claimed: CoinRows | None,
) -> Shelves:
    """Our own stores where they hold the spans, and otherwise ones made from the chain."""
    shelves = dict(own)
    for book in (Book.TRANSFERS, Book.WRAPS):
        if _lacks(own[book], read.books[book]):
            store = Store(scratch, reader.chain.id, book)
            shelves[book] = await _logs(task, reader, store, read.books[book])

    async def is_as_claimed() -> bool:
        return await coin_rows(reader.chain, shelves, read) == claimed

    if not read.coin or (not _lacks(own[Book.COIN], read.coin) and await is_as_claimed()):
        return shelves
    for attempt, means in enumerate(_ways(task, claimed)):
        shelves[Book.COIN] = await _coin(task, reader, scratch / str(attempt), read.coin, means)
        if await is_as_claimed():
            break
    return shelves


def _ways(task: ChainTask, claimed: CoinRows | None) -> list[Means]:
    """Traces and leads change which rows are found, so the report may have had fewer of them."""
    full = Means(hints=task.hints, is_a_check=True)
    untraced = replace(full, uses_traces=False)
    if claimed and claimed.has_untraced:
        return [untraced, replace(untraced, asks_for_leads=False), full]
    return [full, replace(full, asks_for_leads=False)]


async def coin_rows(chain: Chain, shelves: Shelves, read: Selection) -> CoinRows | None:
    if not read.coin:
        return None
    sql = f"""
        SELECT left(sha256(coalesce(string_agg(line, ';' ORDER BY line), '')), 32),
            bool_or(tx_hash IS NULL AND kind IN ('{Kind.TRANSFER}', '{Kind.UNEXPLAINED}'))
        FROM (
            SELECT tx_hash, kind, concat(
                block_number, ',', tx_hash, ',', kind, ',', sender, ',', recipient, ',',
                raw_amount::TEXT
            ) AS line
            FROM movements WHERE token = '{NATIVE}'
        )
    """
    db = database(chain, shelves, replace(read, transfers=[], wraps=[]), {})
    (((_, digest), (_, has_untraced)),) = await asyncio.to_thread(db.run, sql, 2)
    return CoinRows(digest=digest or "", has_untraced=has_untraced == "true")


def _lacks(shelf: Shelf, spans: list[Span]) -> bool:
    return any(gaps(span, shelf.segments) for span in spans)


async def _logs(task: ChainTask, reader: Reader, store: Store, spans: list[Span]) -> Shelf:
    store.folder.mkdir(parents=True)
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
    for span in spans:
        held = Held([span])
        if span.to_block:  # nothing moves in the first block of all
            with reader.as_hints():
                found = await read_coin(reader.pin, span, means, task.on_progress)
            if found.stopped_by:
                raise found.stopped_by
            held = Held([span], found.movements, found.times)
        await keep_coin(home, reader.pin, held)
    store = Store(home, reader.chain.id, Book.COIN)
    return Shelf(store, store.segments())
