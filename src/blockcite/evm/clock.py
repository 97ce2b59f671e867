"""From a time to a block, in few rounds of requests."""

import asyncio

from blockcite.evm.reader import Reader
from blockcite.evm.source import ReadError
from blockcite.evm.values import Block

_EVEN_PROBES = 8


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


def _probes(reader: Reader, low: Block | None, high: Block, timestamp: int) -> list[int]:
    """Dense around the best guess, for steady chains, and evenly spread, for all the others."""
    pace = reader.chain.block_seconds
    if low:
        pace = (high.timestamp - low.timestamp) / (high.number - low.number)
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
    return sorted(number for number in probes if first <= number < high.number) or [first]


async def _headers(reader: Reader, numbers: list[int]) -> list[Block]:
    found = await asyncio.gather(*map(reader.header, numbers), return_exceptions=True)
    blocks = [block for block in found if isinstance(block, Block)]
    for error in found:
        if isinstance(error, BaseException) and not (blocks and isinstance(error, ReadError)):
            raise error
    return blocks
