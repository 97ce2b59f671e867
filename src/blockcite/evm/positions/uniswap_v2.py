"""Shares of a Uniswap V2 pair, as what `burn` would pay for them."""

import asyncio
from collections.abc import Sequence
from itertools import combinations
from math import isqrt

from blockcite.evm import abi
from blockcite.evm.chains import Chain
from blockcite.evm.positions.base import Listing, PositionKind, Protocol, Stake, read_quote
from blockcite.evm.protocols.uniswap_v2 import GET_PAIR, read_reserves
from blockcite.evm.reader import Reader
from blockcite.evm.source import BALANCE_OF
from blockcite.evm.values import ZERO_ADDRESS, Address


class UniswapV2(Protocol):
    id, title = "uniswap_v2", "Uniswap V2"
    setting = "uniswap_v2_factory"

    def signs(self, chain: Chain) -> Sequence[str]:
        return ["token0()", "token1()"] if self.contract(chain) else []

    async def listed(self, reader: Reader, contract: Address, holder: Address) -> Listing:
        """The factory lists nobody's shares, but the pairs of the main tokens can be asked."""

        async def in_pair(first: Address, second: Address) -> list[Stake]:
            pair = abi.address(await reader.hint(contract, GET_PAIR, first, second))
            if (
                pair
                and pair != ZERO_ADDRESS
                and abi.uint(await reader.hint(pair, BALANCE_OF, holder))
            ):
                return await self.behind(reader, pair, holder)
            return []

        pairs = combinations(reader.chain.quote_tokens, 2)
        found = await asyncio.gather(*(in_pair(*tokens) for tokens in pairs))
        return Listing([stake for stakes in found for stake in stakes])

    async def behind(self, reader: Reader, token: Address, holder: Address) -> list[Stake]:
        if not (factory := self.contract(reader.chain)):
            return []
        held, *named = await asyncio.gather(
            reader.call(token, BALANCE_OF, holder),
            reader.call(token, "token0()"),
            reader.call(token, "token1()"),
        )
        shares, (token0, token1) = abi.uint(held), map(abi.address, named)
        if not (shares and token0 and token1):
            return []
        sides = (token0, token1)
        made, supply, balances, quotes = await asyncio.gather(
            reader.call(factory, GET_PAIR, *sides),
            _supply_after_fee(reader, factory, token),
            asyncio.gather(*(reader.call(side, BALANCE_OF, token) for side in sides)),
            asyncio.gather(*(read_quote(reader, side) for side in sides)),
        )
        if abi.address(made) != token or not supply:
            return []
        return [
            Stake(PositionKind.LIQUIDITY, quote, shares * (abi.uint(balance) or 0) // supply, token)
            for quote, balance in zip(quotes, balances, strict=True)
        ]


async def _supply_after_fee(reader: Reader, factory: Address, pair: Address) -> int:
    """Where the protocol's fee is on, a withdrawal first mints it a sixth of the pool's growth."""
    total, last, fee_to, reserves = await asyncio.gather(
        reader.call(pair, "totalSupply()"),
        reader.call(pair, "kLast()"),
        reader.call(factory, "feeTo()"),
        read_reserves(reader, pair),
    )
    supply, then = abi.uint(total) or 0, isqrt(abi.uint(last) or 0)
    now = isqrt(reserves[0] * reserves[1]) if reserves else 0
    is_due = abi.uint(fee_to) and now > then > 0
    return supply + supply * (now - then) // (5 * now + then) if is_due else supply
