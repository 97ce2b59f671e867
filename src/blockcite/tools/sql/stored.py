"""Running a guarded query on the store, as it stood at the task's pin."""

import asyncio
import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from blockcite.engines.sql.database import Cell, refusal
from blockcite.engines.sql.guard import Query
from blockcite.evm.chains import NATIVE, Chain
from blockcite.evm.protocols.erc20 import read_decimals
from blockcite.evm.reader import Reader
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address, iso_time
from blockcite.ledger.querying import coin_rows, database
from blockcite.ledger.selection import Selection
from blockcite.ledger.spans import MAX_SPANS, Extent, MovementsRead, Span, gaps, merged
from blockcite.ledger.store import Book, Segment, Store
from blockcite.ledger.stores import Stores
from blockcite.ledger.sufficiency import (
    chains_named,
    may_match,
    may_sum_wraps,
    sufficient,
    tokens_named,
)
from blockcite.ledger.upkeep import canonical
from blockcite.ledger.views import Shelf, Shelves
from blockcite.runtime import Status, ToolError
from blockcite.tools.sql.rebuilding import rebuilt
from blockcite.tools.sql.shared import filtering_role

MAX_TOKENS = 2000


@dataclass(frozen=True)
class Answer:
    rows: list[list[Cell]]
    read: Selection
    suffices: bool
    """Whether `read` is known to hold all that the query asks for."""
    extent: Extent


def chain_of(task: ChainTask, stores: Stores, query: Query) -> int:
    """The chain that the query names, or else that the task has pinned, or else the only one."""
    named_ = chains_named(query)
    candidates = [task.allowed(each).id for each in named_ or task.pins or task.chains]
    synced = [each for each in candidates if stores(each, Book.TRANSFERS).exists()]
    if len(synced) > 1 or len(named_) > 1:
        advice = f"Add WHERE chain_id = one of {', '.join(map(str, synced))}."
        raise refusal("which_chain", "a query reads one chain", advice)
    if not synced:
        raise _not_synced()
    return synced[0]


def _not_synced() -> ToolError:
    message = "no transfers are stored for this chain up to the pinned block"
    advice = "A person can run `blockcite sync`; until then use list_recent_transfers."
    return ToolError(Status.UNAVAILABLE, "not_synced", message, advice)


async def run_stored(task: ChainTask, reader: Reader, stores: Stores, query: Query) -> Answer:
    """Over all that is stored, or over as much of it as suffices."""
    _check_tokens(query)
    asked = _asked(query, reader.chain)
    shelves, listed = await _shelves(reader, stores, asked)
    stored = replace(
        asked, wraps=merged(shelves[Book.WRAPS].segments), coin=merged(shelves[Book.COIN].segments)
    )
    read, suffices = await _narrowed(query, reader, stored.only(listed))
    if any(gaps(span, shelves[Book.TRANSFERS].segments) for span in read.transfers):
        message = "a part of the stored transfers is missing or damaged"
        advice = "A person can run any `blockcite sync` of this chain, which fetches it again."
        raise ToolError(Status.UNAVAILABLE, "database", message, advice)
    rows = await _rows(reader, query, shelves, read)
    omits_wraps = await _omits_wraps(reader, query, shelves, read, rows)
    extent = await _extent(task, reader, query, shelves, read, omits_wraps=omits_wraps)
    return Answer(rows, read, suffices, extent)


async def run_again(
    task: ChainTask, reader: Reader, stores: Stores, query: Query, earlier: Extent
) -> Answer:
    """Over the spans that an earlier call read, whatever is stored now."""
    read, suffices = await _narrowed(query, reader, recorded(query, reader, earlier))
    own, _ = await _shelves(reader, stores, read)
    claimed = earlier.movements.coin_rows if earlier.movements else None
    with TemporaryDirectory() as scratch:
        shelves = await rebuilt(task, reader, Path(scratch), own, read, claimed)
        rows = await _rows(reader, query, shelves, read)
        extent = await _extent(task, reader, query, shelves, read, omits_wraps=earlier.omits_wraps)
    return Answer(rows, read, suffices, extent)


def recorded(query: Query, reader: Reader, extent: Extent) -> Selection:
    """What an extent says was read."""
    read = _asked(query, reader.chain)
    if beside := extent.movements:
        if beside.wrapped != read.wrapped:
            message = "it was read with another wrapped coin than these settings give"
            raise ToolError(Status.UNAVAILABLE, "other_wrapped", message, "Check `wrapped`.")
        read = replace(read, wraps=beside.wraps, coin=beside.coin)
    return read.only(merged(extent.spans, reader.block.number))


def _check_tokens(query: Query) -> None:
    """A symbol would match nothing, and that would pass for a complete answer."""
    for text in tokens_named(query, "movements"):
        if text != NATIVE and not re.fullmatch("0x[0-9a-f]{40}", text):
            advice = f"Give the token's address, or '{NATIVE}' for the chain's coin."
            raise refusal("unknown_token", "it compares `token` with what is no token", advice)


def _asked(query: Query, chain: Chain) -> Selection:
    """With no spans yet."""
    wrapped = chain.wrapped
    return Selection(
        [],
        wrapped=wrapped if wrapped and may_match(query, "movements", wrapped) else None,
        needs_coin=may_match(query, "movements", NATIVE),
    )


async def _shelves(reader: Reader, stores: Stores, asked: Selection) -> tuple[Shelves, list[Span]]:
    """What can be read of each book, and the spans of transfers, whose files may be lost."""
    books = {book: stores(reader.chain.id, book) for book in Book}
    is_needed = {Book.TRANSFERS: True, Book.WRAPS: asked.wrapped, Book.COIN: asked.needs_coin}
    needed = [book for book in Book if is_needed[book]]
    found = await asyncio.gather(*(_standing(reader, books[book]) for book in needed))
    await reader.pin.source.confirm(reader.block)  # so they and the pin are on one fork
    standing = dict(zip(needed, found, strict=True))
    shelves = {
        b: Shelf(s, list(filter(s.is_intact, standing.get(b, ())))) for b, s in books.items()
    }
    # Syncs that start together on a shared store can pass the limit.
    return shelves, merged(standing[Book.TRANSFERS], reader.block.number)[:MAX_SPANS]


async def _standing(reader: Reader, store: Store) -> list[Segment]:
    return await canonical(await asyncio.to_thread(store.segments), reader.pin.source)


async def _narrowed(query: Query, reader: Reader, stored: Selection) -> tuple[Selection, bool]:
    if not stored.transfers:
        raise _not_synced()
    enough = await sufficient(query, stored, reader)
    return (enough, True) if enough and enough.transfers else (stored, False)


async def _rows(
    reader: Reader,
    query: Query,
    shelves: Shelves,
    read: Selection,
    *,
    wraps_are_transfers: bool = False,
) -> list[list[Cell]]:
    over = partial(database, reader.chain, shelves, read, wraps_are_transfers=wraps_are_transfers)
    listing = f"SELECT DISTINCT token FROM transfers LIMIT {MAX_TOKENS + 1}"
    found = await asyncio.to_thread(over({}).run, listing, 1) if "tokens" in query.sources else []
    if len(found) > MAX_TOKENS:
        message = f"the stored transfers are of over {MAX_TOKENS} tokens, too many to list"
        advice = "Leave `tokens` out, and group by token: such sums come in whole units."
        raise ToolError(Status.UNAVAILABLE, "too_many_tokens", message, advice)
    tokens = sorted(Address.parse(row[0][1] or "") for row in found)
    decimals = await asyncio.gather(*(read_decimals(reader, token) for token in tokens))
    db = over(dict(zip(tokens, decimals, strict=True)))
    sql = query.sql(now=iso_time(reader.block.timestamp))
    return await asyncio.to_thread(db.run, sql, len(query.columns))


async def _omits_wraps(
    reader: Reader, query: Query, shelves: Shelves, read: Selection, rows: list[list[Cell]]
) -> bool:
    """Whether a sum over `transfers` is, or may be, another with the wraps among them."""
    wrapped = reader.chain.wrapped
    if not (wrapped and may_sum_wraps(query, wrapped)):
        return False
    store = shelves[Book.WRAPS].store
    try:
        segments = list(filter(store.is_intact, await _standing(reader, store)))
        read = replace(read, wrapped=wrapped, wraps=merged(segments)).only(read.transfers)
        if read.missing_wraps:
            return True
        subjects = {span.subject for span in read.wraps}
        if not any(segment.rows for segment in segments if segment.subject in subjects):
            return False
        shelves = {**shelves, Book.WRAPS: Shelf(store, segments)}
        return rows != await _rows(reader, query, shelves, read, wraps_are_transfers=True)
    except ToolError:  # the rows stand, and only this doubt remains
        return True


async def _extent(
    task: ChainTask,
    reader: Reader,
    query: Query,
    shelves: Shelves,
    read: Selection,
    *,
    omits_wraps: bool,
) -> Extent:
    found = await coin_rows(reader.chain, shelves, read)
    beside = MovementsRead(wrapped=read.wrapped, wraps=read.wraps, coin=read.coin, coin_rows=found)
    return Extent(
        chain_id=reader.chain.id,
        spans=read.transfers,
        role=filtering_role(task, query),
        movements=beside if "movements" in query.sources else None,
        omits_wraps=omits_wraps,
    )
