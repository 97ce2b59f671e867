"""Filling the store from a chain: only what it lacks, newest first, a segment at a time."""

import asyncio
import time
from pathlib import Path

from blockcite.evm.abi.events import DEPOSIT, TRANSFER, WITHDRAWAL
from blockcite.evm.bulk import collector_paused
from blockcite.evm.reader import Pin
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.values import LogFilter
from blockcite.ledger.means import Progress
from blockcite.ledger.rows import Csv, dated, joined, undated_by_block
from blockcite.ledger.spans import MAX_SPANS, Span, gaps, merged, within, wraps_of
from blockcite.ledger.store import Book, Store
from blockcite.ledger.stores import open_store
from blockcite.ledger.upkeep import SEGMENT_ROWS, compact, prune, split_at_tip
from blockcite.runtime.errors import UsageError

_SAVE_SECONDS = 5.0
_HEADERS_AT_ONCE = 100


async def sync(
    store: Store, pin: Pin, wanted: Span, progress: Progress, warn: Progress | None = None
) -> int:
    """Returns how many movements it stored. If it fails, what it had stored stays.

    It also fetches again any segment whose rows are lost, whoever it is about, and `warn`s.
    """
    warn = warn or progress
    async with store.writing(progress):
        is_full = len(merged([*store.segments(), wanted])) > MAX_SPANS
        if is_full and store.book == Book.TRANSFERS:
            raise UsageError(f"a chain's store holds at most {MAX_SPANS} addresses and tokens")
        replaced, lost = await prune(store, pin)
        if replaced:
            progress("dropping stored blocks that are no longer on the chain")
        if store.book == Book.WRAPS:  # no log is a wrap of a token that the settings have dropped
            lost = [segment for segment in lost if segment.token == pin.chain.wrapped]
        for segment in lost:
            why = f"What was stored of {_described(segment)} is missing or damaged"
            last = min(segment.to_block, pin.block.number)
            warn(f"{why}. It is fetched again, up to block {last}.")
        before = sum(segment.rows for segment in store.segments())
        for span in merged([*lost, wanted], pin.block.number):
            await _complete(store, pin, span, progress)
        added = sum(segment.rows for segment in store.segments()) - before
        await compact(store, wanted, pin.block.number)
        return added


async def sync_wraps(
    home: Path, pin: Pin, wanted: Span, progress: Progress, warn: Progress | None = None
) -> int:
    """Stores the wraps of the blocks that `synced_of` gives for `wanted`."""
    store = open_store(home, pin.chain.id, Book.WRAPS)
    spans = (wraps_of(span, pin.chain.wrapped) for span in reversed(synced_of(home, pin, wanted)))
    return sum([await sync(store, pin, span, progress, warn) for span in spans if span])


def synced_of(home: Path, pin: Pin, subject: Span) -> list[Span]:
    """The blocks up to the pin in which a subject's transfers are stored.

    In a shared store, only its own: the machines that have the others are still at work on them.
    """
    store = open_store(home, pin.chain.id)
    spans = merged((s for s in store.segments() if s.subject == subject.subject), pin.block.number)
    return within(spans, [subject]) if store.is_shared else spans


def _described(span: Span) -> str:
    whose = " and ".join(filter(None, span.subject)) or "all tokens"
    return f"blocks {span.from_block} to {span.to_block} of {whose}"


async def _complete(store: Store, pin: Pin, wanted: Span, progress: Progress) -> None:
    while missing := gaps(wanted, store.segments()):
        gap = split_at_tip(missing[-1], pin.block.number)[-1]
        try:
            with collector_paused():  # it catches up after each scan's budget
                await fill(store, pin, gap, progress)
        except ReadError as error:
            # The budget bounds one question. A sync goes on for as long as it gains ground.
            if error.code != ChainCode.SCAN_BUDGET or gaps(wanted, store.segments()) == missing:
                raise


async def fill(store: Store, pin: Pin, span: Span, progress: Progress) -> None:
    """Store a span that the store lacks altogether, within one scan's budget."""
    blocks: list[Csv] = []
    top, low, rows, saved_at = span.to_block, span.to_block + 1, 0, time.monotonic()

    async def save() -> None:
        nonlocal blocks, top, rows, saved_at
        if low > top:
            return
        end = await pin.source.block(top)
        await pin.source.confirm(pin.block)  # so the headers just read are its ancestors'
        csv, blocks = joined(blocks[::-1]), []
        await asyncio.to_thread(store.append, span.over(low, top), end.hash, csv, pin.block)
        done = (span.to_block - low + 1) / (span.to_block - span.from_block + 1)
        stored = f"{rows} {store.book} of blocks {low} to {top}"
        progress(f"stored {stored}, {done:.0%} of this range")
        top, rows, saved_at = low - 1, 0, time.monotonic()

    filters = _filters(store.book, span)
    try:
        async for chunk in pin.source.scan(filters, span.from_block, top, pin.block):
            lines = undated_by_block(chunk.logs, pin.chain)
            for first, numbers in _batches(sorted(lines, reverse=True), chunk.first):
                headers = await asyncio.gather(*map(pin.source.block, numbers))
                found = [dated(h.number, h.timestamp, lines.pop(h.number)) for h in headers]
                blocks += found
                low, rows = first, rows + sum(each.rows for each in found)
                if rows >= SEGMENT_ROWS or time.monotonic() - saved_at >= _SAVE_SECONDS:
                    await save()
    except ReadError as error:
        if error.code != ChainCode.REORG:
            await save()
        raise
    await save()


def _filters(book: Book, span: Span) -> list[LogFilter]:
    emitters = (span.token,) if span.token else ()
    if book == Book.WRAPS:
        whose = [(span.address.word,)] if span.address else []
        return [LogFilter(emitters, ((DEPOSIT, WITHDRAWAL), *whose))]
    if span.address is None:
        return [LogFilter(emitters, ((TRANSFER,),))]
    party = (span.address.word,)
    return [LogFilter(emitters, ((TRANSFER,), *where)) for where in ((party,), ((), party))]


def _batches(numbers: list[int], first: int) -> list[tuple[int, list[int]]]:
    """A chunk's blocks in parts, newest first, each with the block that it reaches down to."""
    starts = range(0, len(numbers), _HEADERS_AT_ONCE)
    parts = [numbers[start : start + _HEADERS_AT_ONCE] for start in starts] or [[]]
    return [*((part[-1], part) for part in parts[:-1]), (first, parts[-1])]
