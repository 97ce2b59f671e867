"""Uniswap V3 positions, as what `decreaseLiquidity` and `collect` would pay for them."""

import asyncio
from typing import NamedTuple

from blockcite.evm import abi
from blockcite.evm.positions.base import Listing, PositionKind, Protocol, Stake, read_quote
from blockcite.evm.protocols import ticks
from blockcite.evm.protocols.uniswap_v3 import GET_POOL
from blockcite.evm.reader import Reader
from blockcite.evm.source import BALANCE_OF, ReadError
from blockcite.evm.values import Address, keccak
from blockcite.language import Phrase

MAX_POSITIONS = 200
_POOL_CODE_HASH = bytes.fromhex("e34f199b19b2b4f47f68442619d555527d244f78a3297ea89325f843f87b8b54")


class _Position(NamedTuple):
    tokens: tuple[Address, Address]
    fee: int
    ticks: tuple[int, int]
    liquidity: int
    growth_seen: tuple[int, int]
    owed: tuple[int, int]


class _Pool(NamedTuple):
    sqrt_price: int
    growth_inside: tuple[int, ...]


class UniswapV3(Protocol):
    id, title = "uniswap_v3", "Uniswap V3"
    setting = "uniswap_v3_positions"
    spends = True

    async def listed(self, reader: Reader, contract: Address, holder: Address) -> Listing:
        count = await reader.uint(contract, BALANCE_OF, holder)
        newest = range(count)[-MAX_POSITIONS:]
        found = await asyncio.gather(*(_stakes(reader, contract, holder, n) for n in newest))
        return Listing([s for stakes in found for s in stakes], is_cut_short=count > MAX_POSITIONS)


async def _stakes(reader: Reader, manager: Address, holder: Address, index: int) -> list[Stake]:
    listed, named = await asyncio.gather(
        reader.call(manager, "tokenOfOwnerByIndex(address,uint256)", holder, index),
        reader.call(manager, "factory()"),
    )
    if (item := abi.uint(listed)) is None or not (factory := abi.address(named)):
        raise _unfit(manager)
    if not (position := _position(await reader.call(manager, "positions(uint256)", item))):
        raise _unfit(manager)
    if not (position.liquidity or any(position.owed)):
        return []
    pool, quotes = await asyncio.gather(
        _pool_of(reader, factory, position),
        asyncio.gather(*(read_quote(reader, token) for token in position.tokens)),
    )
    earned = zip(position.owed, pool.growth_inside, position.growth_seen, strict=True)
    amounts = {
        PositionKind.LIQUIDITY: ticks.amounts_of(
            position.liquidity, *position.ticks, pool.sqrt_price
        ),
        PositionKind.FEES: [
            (owed + ((now - seen) % 2**256 * position.liquidity >> 128)) % 2**128
            for owed, now, seen in earned
        ],
    }
    return [
        Stake(kind, quote, amount, manager, item)
        for kind, pair in amounts.items()
        for quote, amount in zip(quotes, pair, strict=True)
        if amount
    ]


def _position(reply: abi.Reply) -> _Position | None:
    token0, token1 = abi.address(reply, 2), abi.address(reply, 3)
    lower, upper = abi.signed(reply, 5) or 0, abi.signed(reply, 6) or 0
    is_whole = abi.uint(reply, 11) is not None
    if not (token0 and token1 and is_whole and -ticks.MAX_TICK <= lower < upper <= ticks.MAX_TICK):
        return None
    fee, liquidity, seen0, seen1, owed0, owed1 = (
        abi.uint(reply, index) or 0 for index in (4, 7, 8, 9, 10, 11)
    )
    return _Position(
        (token0, token1), fee, (lower, upper), liquidity, (seen0, seen1), (owed0, owed1)
    )


async def _pool_of(reader: Reader, factory: Address, position: _Position) -> _Pool:
    """Its address is worked out, and read in the round in which the factory confirms it."""
    salt = keccak(b"".join(token.word for token in position.tokens) + abi.word(position.fee))
    likely = Address.of(keccak(b"\xff" + factory.raw + salt + _POOL_CODE_HASH)[12:])
    named, pool = await asyncio.gather(
        reader.call(factory, GET_POOL, *position.tokens, position.fee),
        _read_pool(reader, likely, position.ticks),
    )
    if (address := abi.address(named)) != likely:  # as on zkSync
        pool = await _read_pool(reader, address, position.ticks) if address else None
    if pool is None:
        raise _unfit(address or factory)
    return pool


async def _read_pool(reader: Reader, pool: Address, bounds: tuple[int, int]) -> _Pool | None:
    slot, lower, upper, *totals = await asyncio.gather(
        reader.call(pool, "slot0()"),
        *(reader.call(pool, "ticks(int24)", tick) for tick in bounds),
        *(reader.call(pool, f"feeGrowthGlobal{side}X128()") for side in (0, 1)),
    )
    price, tick, growth = abi.uint(slot), abi.signed(slot, 1), []
    if not price or tick is None:
        return None
    for side, reply in enumerate(totals):
        total, below, above = abi.uint(reply), abi.uint(lower, 2 + side), abi.uint(upper, 2 + side)
        if total is None or below is None or above is None:
            return None
        growth.append(ticks.growth_inside(total, (below, above), bounds, tick))
    return _Pool(price, tuple(growth))


def _unfit(contract: Address) -> ReadError:
    message = Phrase("{contract} does not answer as a part of Uniswap V3", contract=contract)
    return ReadError("unfit_protocol", message, "Check uniswap_v3_positions in the settings.")
