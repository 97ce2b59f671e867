"""The store as a statement uses it: reading one address's movements, and saving its coin's."""

import asyncio
import sqlite3
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from blockcite.evm.reader import Pin
from blockcite.evm.source import ChainCode
from blockcite.language import Phrase
from blockcite.ledger.movement import Movement
from blockcite.ledger.rows import csv_of
from blockcite.ledger.spans import Span, gaps, merged, within, wraps_of
from blockcite.ledger.store import Book, Segment, Store
from blockcite.ledger.stores import open_store
from blockcite.ledger.upkeep import canonical, compact, prune, split_at_tip
from blockcite.runtime import ToolError


@dataclass
class Held:
    spans: list[Span] = field(default_factory=list)
    """Merged, and within what was wanted."""
    movements: list[Movement] = field(default_factory=list)
    """Oldest first."""
    times: dict[int, int] = field(default_factory=dict)
    """The timestamps of the movements' blocks."""


async def stored_coin(home: Path, pin: Pin, wanted: Span) -> Held:
    """The coin's movements and fees of `wanted.address`."""
    return await _stored(pin, wanted, {open_store(home, pin.chain.id, Book.COIN): wanted})


async def stored_tokens(home: Path, pin: Pin, wanted: Span) -> Held:
    """The ERC-20 transfers and wraps of `wanted.address`, in the blocks where both are stored."""
    parts = {open_store(home, pin.chain.id): wanted}
    if wraps := wraps_of(wanted, pin.chain.wrapped):
        parts[open_store(home, pin.chain.id, Book.WRAPS)] = wraps
    return await _stored(pin, wanted, parts)


async def _stored(pin: Pin, wanted: Span, parts: dict[Store, Span]) -> Held:
    """What each store holds of its span, in the blocks that all of them hold."""
    listed = {s: await asyncio.to_thread(_usable, s, span, pin) for s, span in parts.items()}
    if not all(listed.values()):
        return Held()
    standing = await asyncio.gather(*(canonical(each, pin.source) for each in listed.values()))
    await pin.source.confirm(pin.block)  # so they and the pin are on one fork
    spans = merged([wanted], pin.block.number)
    for segments in standing:
        spans = within(spans, segments)
    held = Held(spans)
    try:
        for store, segments in zip(listed, standing, strict=True):
            movements, times = await asyncio.to_thread(store.read, segments, spans)
            held.movements += movements
            held.times |= times
    except OSError:
        return Held()
    held.movements.sort(key=lambda movement: movement.order)
    return held


def _usable(store: Store, wanted: Span, pin: Pin) -> list[Segment]:
    with suppress(ToolError, OSError):
        ours = (s for s in store.segments() if s.subject == wanted.subject and s.overlaps(wanted))
        return [s for s in ours if s.from_block <= pin.block.number and store.is_intact(s)]
    return []


async def keep_coin(store: Store, pin: Pin, held: Held) -> None:
    """Stores the parts of `held.spans` that the store lacks.

    Raises `ReadError` if a reorg has replaced the pin, and `OSError` for any other failure.
    """
    if not (spans := merged(held.spans, pin.block.number)):
        return
    try:
        async with store.writing(lambda message: None):
            await _keep(store, pin, spans, held)
    except (ToolError, sqlite3.Error) as error:
        if isinstance(error, ToolError) and error.code == ChainCode.REORG:
            raise
        message = Phrase("the coin's movements could not be stored: {error}", error=str(error))
        raise OSError(message) from None


async def _keep(store: Store, pin: Pin, spans: list[Span], held: Held) -> None:
    await prune(store, pin)
    head, listed = pin.block.number, store.segments()
    parts = {
        part: [each for each in held.movements if part.holds_block(each.block)]
        for span in spans
        for gap in gaps(span, listed)
        for part in split_at_tip(gap, head)
    }
    if not parts:
        return
    undated = {each.block for part in parts.values() for each in part} - held.times.keys()
    numbers = ({part.to_block for part in parts} | undated) - {head}
    headers = [pin.block, *await asyncio.gather(*map(pin.source.block, numbers))]
    await pin.source.confirm(pin.block)  # so the headers just read are its ancestors'
    hashes = {header.number: header.hash for header in headers}
    times = held.times | {header.number: header.timestamp for header in headers}
    for part, movements in parts.items():
        csv = csv_of(movements, times)
        await asyncio.to_thread(store.append, part, hashes[part.to_block], csv, pin.block)
    for span in {span.subject: span for span in spans}.values():
        await compact(store, span, head)
