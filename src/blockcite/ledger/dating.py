"""When each movement of a ledger was made, and the dollar price of its asset in that block."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from blockcite.evm.chains import NATIVE
from blockcite.evm.protocols.chainlink import NoPrice, read_price
from blockcite.evm.reader import Pin, Reader
from blockcite.evm.values import Address
from blockcite.language import Phrase
from blockcite.ledger.ledger import Ledger, Price
from blockcite.ledger.means import Progress

_BLOCKS_AT_ONCE = 500


async def dated_and_priced(
    pin: Pin, ledger: Ledger, priced: Collection[str], progress: Progress
) -> Ledger:
    """`priced` are assets that have a feed. A block whose state may be gone gets no price."""
    wanted: defaultdict[int, set[Address | None]] = defaultdict(set)
    forged = set(ledger.forged)
    for each in ledger.movements:
        is_real = each.amount and each.block >= ledger.first and each not in forged
        if is_real and (each.token or NATIVE) in priced:
            wanted[each.block].add(each.token)
    numbers = sorted({each.block for each in ledger.movements} - ledger.times.keys() | {*wanted})
    times, prices = dict(ledger.times), list[Price]()
    for start in range(0, len(numbers), _BLOCKS_AT_ONCE):
        if start:
            progress(Phrase("dating and pricing movements: {done:.0%}", done=start / len(numbers)))
        part = pin.bare()  # so that what was read for one part is dropped with it
        head = Reader(part, part.block)
        headers = await asyncio.gather(*map(head.header, numbers[start : start + _BLOCKS_AT_ONCE]))
        times |= {header.number: header.timestamp for header in headers}
        asks = (
            _price(Reader(part, header), token)
            for header in headers
            for token in sorted(wanted[header.number], key=str)
        )
        prices += filter(None, await asyncio.gather(*asks))
    return replace(ledger, times=times, prices=prices)


async def _price(reader: Reader, token: Address | None) -> Price | None:
    try:
        latest, decimals = await read_price(reader, reader.chain.feeds[token or NATIVE])
    except NoPrice:
        return None
    return Price(token, reader.block.number, latest.answer, decimals)
