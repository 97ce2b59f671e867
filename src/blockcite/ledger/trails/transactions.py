"""Reading one transaction for a trace, with the coin that balances show where no trace does."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from blockcite.evm.inside import Frame
from blockcite.evm.reader import Pin
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.transactions import Transaction, decode_swap
from blockcite.evm.values import Address
from blockcite.ledger.movement import Movement, Seen
from blockcite.ledger.of_block import BlockReader
from blockcite.ledger.of_transaction import coin_movements, may_hide_coin, token_movements
from blockcite.ledger.token_search import is_unmoved
from blockcite.ledger.trails.passage import Passage

_MOST_NAMED = 8


@dataclass(frozen=True)
class Opened:
    tx: Transaction
    passage: Passage
    hides_coin: bool
    """Whether code may have moved coin that the passage lacks."""
    is_traced: bool


@dataclass
class Hidden:
    gains: list[Movement] = field(default_factory=list)
    """With no sender."""
    losers: list[Address] = field(default_factory=list)
    """Contracts along the way that paid coin to someone unseen."""
    lost: int = 0
    """What they paid beyond `gains`."""


async def open_transaction(pin: Pin, tx: Transaction, uses_traces: bool) -> Opened:
    chain, frames = pin.chain, list[Frame]()
    if (hides_coin := may_hide_coin(tx, chain)) and uses_traces:
        try:
            frames = await pin.source.trace(tx)
        except ReadError as error:
            if error.code == ChainCode.REORG:
                raise
    coin = [m._replace(position=n) for n, m in enumerate(coin_movements(tx, chain, frames))]
    pools = (log.address for log in tx.logs if decode_swap(log))
    passage = Passage([*coin, *token_movements(tx.logs, chain)], pools, chain)
    return Opened(tx, passage, hides_coin and not frames, bool(frames))


async def is_forged(pin: Pin, movement: Movement) -> bool:
    """Whether it is an unlisted token's log, and its block moved neither party's balance."""
    if movement.token in (None, pin.chain.wrapped, *pin.chain.symbols):
        return False
    parties = filter(None, (movement.sender, movement.recipient))
    try:
        return all(await asyncio.gather(*(is_unmoved(pin, each, movement) for each in parties)))
    except ReadError as error:
        if error.code != ChainCode.PRUNED:
            raise
        return False


async def hidden_coin(
    pin: Pin, opened: Opened, holder: Address, reached: Collection[Movement]
) -> Hidden:
    """Who gained what the contracts along the way lost, going by balances around the block.

    Only those whom the transaction names are asked.
    """
    tx, passage = opened.tx, opened.passage
    paid = (passage.recipient(each) for each in reached if each.token is None)
    contracts = [a for a in dict.fromkeys(paid) if a and a not in (holder, pin.chain.wrapped)]
    named = [a for a in dict.fromkeys([holder, tx.sender, *_named_in(tx)]) if a not in contracts]
    try:
        changes = await _unseen(pin, tx, contracts)
        losers = [a for a, change in zip(contracts, changes, strict=True) if change < 0]
        has_proceeds = any(passage.recipient(each) == holder for each in reached)
        named = named if losers else [] if has_proceeds else [holder]
        gains = await _unseen(pin, tx, named)
    except ReadError as error:
        if error.code != ChainCode.PRUNED:
            raise
        return Hidden([], contracts, sum(each.amount for each in reached if not each.token))
    hidden = Hidden([], losers, -sum(change for change in changes if change < 0))
    for address, gain in zip(named, gains, strict=True):
        # A pool that holds the coin itself pays it out with no contract seen to lose it.
        if 0 < gain <= hidden.lost or (gain > 0 and not losers):
            place = tx.block, len(passage.movements) + len(hidden.gains), tx.hash
            hidden.gains.append(Movement(*place, None, None, address, gain, seen=Seen.IN_BALANCE))
            hidden.lost = max(hidden.lost - gain, 0)
    return hidden


async def _unseen(pin: Pin, tx: Transaction, addresses: Sequence[Address]) -> list[int]:
    """Of each one's change in the block, the part that the block does not show."""

    async def of(address: Address) -> int:
        ends = (pin.source.balance_after(address, None, tx.block - back) for back in (1, 0))
        reader = BlockReader(pin, address, may_run_code=True)
        (before, after), block = await asyncio.gather(
            asyncio.gather(*ends), reader.look(tx.block, [tx.hash])
        )
        read = await reader.read(block, (after or 0) - (before or 0), uses_traces=False)
        return sum(each.change_for(address) for each in read.movements if each.is_unseen)

    return await asyncio.gather(*map(of, addresses))


def _named_in(tx: Transaction) -> list[Address]:
    """The arguments that are shaped like addresses, and too large to be amounts."""
    data = (tx.input or b"")[4:]
    words = (data[start : start + 32] for start in range(0, len(data) - 31, 32))
    shaped = (word[12:] for word in words if not any(word[:12]) and any(word[12:17]))
    return [Address.of(raw) for raw in list(dict.fromkeys(shaped))[:_MOST_NAMED]]
