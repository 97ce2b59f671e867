"""How fast a chain makes blocks, and which block was the newest at a given time."""

import asyncio
from contextlib import suppress

from blockcite.evm.reader import Reader
from blockcite.evm.source import ReadError, Source
from blockcite.evm.values import Block

_EVEN_PROBES = 8
_SAMPLES = (1000, 50)
"""How many blocks are timed: many, as timestamps are whole seconds, or few if headers are gone."""


async def block_time(source: Source, head: Block) -> float | None:
    """The mean seconds between the blocks before `head`, or None if that cannot be measured."""
    # Not block 0, whose timestamp is often made up.
    for number in sorted({max(head.number - depth, 1) for depth in _SAMPLES}):
        with suppress(ReadError):
            if number < head.number and (pace := _pace(await source.block(number), head)):
                return pace
    return None


def _pace(earlier: Block, later: Block) -> float:
    return max(later.timestamp - earlier.timestamp, 0) / max(later.number - earlier.number, 1)


async def block_at(reader: Reader, timestamp: int, slack: int = 0) -> Block | None:
    """The last block made at or before a time, or None if the chain is younger.

    With `slack`, a block up to that many seconds earlier will do, which saves rounds.
    """
    low: Block | None = None
    high = reader.block
    if high.timestamp <= timestamp:
        return high
    while high.number > (low.number + 1 if low else 0):
        if low and timestamp - low.timestamp < slack:
            break
        for block in await _headers(reader, _probes(reader, low, high, timestamp)):
            if block.timestamp > timestamp:
                high = block
                break
            low = block
    return low


async def first_block_from(reader: Reader, timestamp: int) -> int:
    """The number of the first block made at or after a time, which may be yet to come."""
    before = await block_at(reader, timestamp - 1)
    return before.number + 1 if before else 0


def _probes(reader: Reader, low: Block | None, high: Block, timestamp: int) -> list[int]:
    """Dense around the best guess, for steady chains, and evenly spread, for all the others."""
    # The table's pace only aims the first round. Any later one goes by the headers read so far.
    pace = (_pace(low, high) if low else _pace(high, reader.block)) or reader.chain.block_seconds
    first = low.number + 1 if low else 0
    distance = round((high.timestamp - timestamp) / pace)
    guess = high.number - distance
    if low:
        steps = [0, 1, 2, 3, 6, 12, 50, 200]
    else:
        steps = [0, 1, *(distance * share // 128 for share in (1, 2, 3, 4, 8, 16, 64))]
    probes = {guess + sign * step for step in steps for sign in (1, -1)}
    # Far-off headers may be pruned, so the spread waits until a guess has missed.
    if low or guess < first or high != reader.block:
        probes |= {first + (high.number - first) * i // _EVEN_PROBES for i in range(_EVEN_PROBES)}
    if high == reader.block:  # a guess that is far too old may meet nothing but pruned headers
        probes.add(high.number - _SAMPLES[-1])
    return sorted(number for number in probes if first <= number < high.number) or [first]


async def _headers(reader: Reader, numbers: list[int]) -> list[Block]:
    found = await asyncio.gather(*map(reader.header, numbers), return_exceptions=True)
    blocks = [block for block in found if isinstance(block, Block)]
    for error in found:
        if isinstance(error, BaseException) and not (blocks and isinstance(error, ReadError)):
            raise error
    return blocks
