"""Whether a trail goes on through an address, and if so that address's movements."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from blockcite.evm.abi.bytecode import delegate_of
from blockcite.evm.contents import Lead
from blockcite.evm.protocols import safe
from blockcite.evm.protocols.pools import identify_pool
from blockcite.evm.reader import Reader
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.values import Address
from blockcite.language import Phrase
from blockcite.ledger.ledger import Search, read_ledger
from blockcite.ledger.means import Means, Progress, TooBusy
from blockcite.ledger.movement import Movement
from blockcite.ledger.trails.trail import Edge, Stop

BUSY_MOVEMENTS = 100
"""Of the coin, or of tokens, since the money came."""
BUSY_NONCE = 5000


@dataclass(frozen=True)
class Holder:
    first: int
    by_asset: dict[Address | None, list[Movement]]
    openings: dict[Address | None, int]
    search: Search
    is_whole: bool
    """Whether all of its blocks could be read."""
    is_shared: bool = False
    """A contract that is no wallet, whose other money is other people's."""

    def has(self, arrival: Edge) -> bool:
        """Whether its balances bear a transfer out. The coin cannot be forged."""
        movement = arrival.movement
        return movement.token is None or movement in self.by_asset.get(movement.token, ())


async def read_holder(
    reader: Reader, address: Address, first: int, means: Means, progress: Progress
) -> Holder:
    ledger, search = await read_ledger(reader, address, first, means, progress)
    by_asset, forged = dict[Address | None, list[Movement]](), set(ledger.forged)
    for each in (each for each in ledger.movements if each.amount and each not in forged):
        by_asset.setdefault(each.token, []).append(each)
    source, last = reader.pin.source, reader.block.number
    closings = await asyncio.gather(*(source.balance_after(address, t, last) for t in by_asset))
    # Worked back from the end, as the start's state may be gone.
    openings = {
        token: max((closing or 0) - sum(each.change_for(address) for each in movements), 0)
        for (token, movements), closing in zip(by_asset.items(), closings, strict=True)
    }
    is_scanned = ledger.scanned.from_block <= first and not ledger.scanned.only_tokens
    return Holder(first, by_asset, openings, search, is_scanned and ledger.first <= max(first, 1))


async def visit(
    reader: Reader, address: Address, arrivals: Sequence[Edge], means: Means, progress: Progress
) -> Holder | Stop:
    first = min((edge.movement for edge in arrivals), key=lambda each: each.block)
    try:
        code, nonce = await asyncio.gather(reader.code(address), reader.nonce(address))
        is_shared = bool(code) and not await _is_a_wallet(reader, address, code)
        if is_shared and await _pools_money(reader, address, first):
            return Stop.POOL
        if nonce >= BUSY_NONCE:
            return Stop.BUSY
        # What came and went again has left the balance as it was.
        leads = [Lead(m.block, m.tx_hash) for _, m, *_ in arrivals if m.token is None]
        means = replace(means, most=BUSY_MOVEMENTS, leads=leads)
        holder = await read_holder(reader, address, first.block, means, progress)
    except TooBusy:
        return Stop.BUSY
    except ReadError as error:
        if error.code == ChainCode.REORG:
            raise
        progress(
            Phrase("{address} could not be followed: {why}", address=address, why=error.message)
        )
        return Stop.UNREAD
    return replace(holder, is_shared=is_shared)


async def _is_a_wallet(reader: Reader, address: Address, code: bytes) -> bool:
    if delegate_of(code):
        return True
    replies = await asyncio.gather(*(reader.call(address, getter) for getter in safe.GETTERS))
    return safe.safe_of(dict(zip(safe.GETTERS, replies, strict=True))) is not None


async def _pools_money(reader: Reader, contract: Address, arrival: Movement) -> bool:
    chain, source = reader.chain, reader.pin.source
    if contract in (chain.wrapped, chain.uniswap_v4_manager) or await identify_pool(
        reader, contract
    ):
        return True
    with suppress(ReadError):
        before = await source.balance_after(contract, arrival.token, arrival.block - 1)
        return (before or 0) >= arrival.amount
    return False
