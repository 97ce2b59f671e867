"""How far back an endpoint still has balances."""

import asyncio

from blockcite.evm.reader import Pin
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.values import Address
from blockcite.language import Phrase

STATE_GONE = (ChainCode.PRUNED, ChainCode.BLOCK_UNKNOWN, ChainCode.REFUSED)
_PARTS = 16
_SLIDING = 64
"""A window this long moves on while we read, so its oldest eighth is left alone."""


async def oldest_state(pin: Pin, holder: Address, gone: int) -> int:
    """The oldest block after `gone` whose state can be counted on."""

    async def is_gone(number: int) -> bool:
        try:
            await pin.source.balance_after(holder, None, number)
        except ReadError as error:
            if error.code not in STATE_GONE:
                raise
            return True
        return False

    held = newest = max((await pin.source.block(None)).number, pin.block.number)
    while held - gone > 1:
        blocks = sorted({gone + (held - gone) * n // _PARTS for n in range(1, _PARTS)} - {gone})
        found = await asyncio.gather(*map(is_gone, blocks))
        gone = max((n for n, is_lost in zip(blocks, found, strict=True) if is_lost), default=gone)
        held = min((n for n in blocks if n > gone), default=held)
    return held + ((newest - held) // 8 if newest - held >= _SLIDING else 0)


def state_is_gone(oldest: int) -> ReadError:
    message = Phrase("the endpoint keeps no balances from before block {oldest}", oldest=oldest)
    return ReadError(ChainCode.PRUNED, message, "Use an archive endpoint, which has them all.")
