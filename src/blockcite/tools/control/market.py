"""A token's pools at the known factories, and the sell test in the deepest of them."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from blockcite.evm import abi
from blockcite.evm.positions.base import Quote, read_quote
from blockcite.evm.protocols.pools import identify_pool
from blockcite.evm.protocols.uniswap_v2 import GET_PAIR
from blockcite.evm.protocols.uniswap_v3 import GET_POOL, Concentrated
from blockcite.evm.reader import Reader
from blockcite.evm.round_trip import SHALLOWEST, End, Trip, round_trip
from blockcite.evm.source import BALANCE_OF, ReadError, or_error
from blockcite.evm.task import ChainTask
from blockcite.evm.values import ZERO_ADDRESS, Address
from blockcite.tools.control.holders import Holders, read_holders

_FEE_TIERS = (100, 500, 3000, 10_000)
_V2_FEE = 3000
_V3_TRANSFER_FAILED = "TF"
_PAIRS_SCANNED = 3
_SHARE_HOLDERS = 5


@dataclass(frozen=True)
class Listed:
    address: Address
    is_v3: bool
    fee: int
    other: Address
    quote: Quote
    held: tuple[int, int]
    """Of the token, and of the other."""
    is_liquid: bool
    """For V3, whether any liquidity is in range. A launch often begins just outside it."""
    price: Fraction | None = None
    """For V3, in base units of the other."""
    shares: int = 0
    share_holders: Holders | None = None

    @property
    def worth(self) -> Fraction | None:
        return self.quote.worth(self.held[1])


@dataclass(frozen=True)
class Market:
    pools: list[Listed]
    """The deepest first."""
    tested: Listed | None
    trip: Trip | ReadError


async def read_market(
    task: ChainTask,
    reader: Reader,
    token: Address,
    first: int,
    others: Sequence[Address],
    likely: Sequence[Address],
    leads: Mapping[Address, Sequence[Address]],
) -> Market:
    """`others` may be pools too. Those in `likely` may hold any pair's shares."""
    addresses = sorted({*await pools_with_main_tokens(reader, token), *others})
    found = await asyncio.gather(*(_listed(reader, token, address) for address in addresses))
    pools = _deepest_first(reader, [pool for pool in found if pool and any(pool.held)])
    pairs = [pool for pool in pools if not pool.is_v3][:_PAIRS_SCANNED]

    async def with_holders(pool: Listed) -> Listed:
        if pool not in pairs:
            return pool
        known = [*likely, *leads.get(pool.address, ())]
        supply, holders = await asyncio.gather(
            reader.call(pool.address, "totalSupply()"),
            read_holders(task, reader, pool.address, first, _SHARE_HOLDERS, known),
        )
        return replace(pool, shares=abi.uint(supply) or 0, share_holders=holders)

    listed, (tested, trip) = await asyncio.gather(
        asyncio.gather(*map(with_holders, pools)), _sell_test(reader, token, pools)
    )
    return Market(listed, tested, trip)


async def pools_with_main_tokens(reader: Reader, token: Address) -> list[Address]:
    chain, asked = reader.chain, []
    for quote in (quote for quote in chain.quote_tokens if quote != token):
        if v2 := chain.uniswap_v2_factory:
            asked.append(reader.hint(v2, GET_PAIR, token, quote))
        if v3 := chain.uniswap_v3_factory:
            asked += [reader.hint(v3, GET_POOL, token, quote, fee) for fee in _FEE_TIERS]
    found = map(abi.address, await asyncio.gather(*asked))
    return [pool for pool in found if pool and pool != ZERO_ADDRESS]


async def _listed(reader: Reader, token: Address, address: Address) -> Listed | None:
    pool = await identify_pool(reader, address)
    if not (pool and pool.genuine and token in (pool.token0, pool.token1)):
        return None
    other = pool.token1 if token == pool.token0 else pool.token0
    ours, theirs, quote = await asyncio.gather(
        reader.call(token, BALANCE_OF, address),
        reader.call(other, BALANCE_OF, address),
        read_quote(reader, other),
    )
    held, state = (abi.uint(ours) or 0, abi.uint(theirs) or 0), pool.state
    if isinstance(state, Concentrated):
        price = state.raw_price and state.raw_price ** (1 if token == pool.token0 else -1)
        return Listed(address, True, state.fee, other, quote, held, bool(state.liquidity), price)
    return Listed(address, False, _V2_FEE, other, quote, held, all(state))


def _deepest_first(reader: Reader, pools: list[Listed]) -> list[Listed]:
    """By the dollars that a seller could be paid from. With no prices, by the token's own side."""
    known = [pool for pool in pools if pool.other in reader.chain.symbols or pool.worth is not None]
    by_worth = all(pool.worth is not None for pool in known)
    known.sort(key=lambda pool: -(pool.worth or 0) if by_worth else -pool.held[0])
    return known + sorted((p for p in pools if p not in known), key=lambda pool: -pool.held[0])


async def _sell_test(
    reader: Reader, token: Address, pools: list[Listed]
) -> tuple[Listed | None, Trip | ReadError]:
    """In the first pool that gives an answer."""
    unanswered: list[tuple[Listed | None, Trip | ReadError]] = []
    for pool in sorted(pools, key=lambda pool: not pool.is_liquid)[:_PAIRS_SCANNED]:
        trip = await or_error(_trip_in(reader, token, pool))
        if isinstance(trip, ReadError) or trip.end.outcome != "unknown":
            return pool, trip
        unanswered.append((pool, trip))
    return unanswered[0] if unanswered else (None, Trip(End.NO_POOL))


async def _trip_in(reader: Reader, token: Address, pool: Listed) -> Trip:
    ours, theirs = pool.held
    if not (pool.is_liquid or pool.price):
        return Trip(End.TOO_SHALLOW)
    if pool.price and theirs < SHALLOWEST:
        theirs = min(int(ours * pool.price), 2**128)
    trip = await round_trip(reader, pool.address, token, pool.other, (ours, theirs))
    is_the_tokens_doing = trip.reason and trip.reason.untrusted_text == _V3_TRANSFER_FAILED
    if trip.end is End.PURCHASE_BLOCKED and not (pool.is_liquid or is_the_tokens_doing):
        return Trip(End.TOO_SHALLOW)
    return trip
