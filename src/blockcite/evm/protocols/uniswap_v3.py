"""Uniswap V3 pools."""

import asyncio
from dataclasses import dataclass
from fractions import Fraction

from blockcite.evm import abi
from blockcite.evm.reader import Reader
from blockcite.evm.values import Address

GET_POOL = "getPool(address,address,uint24)"
"""The factory's getter."""


@dataclass(frozen=True)
class Concentrated:
    """The state of a V3 or V4 pool."""

    sqrt_price_x96: int
    """Zero until the pool is initialised."""
    liquidity: int
    """Of the positions whose range holds the current price."""
    fee: int
    """In millionths of a swap's input."""

    @property
    def raw_price(self) -> Fraction:
        """Base units of token1 for one base unit of token0."""
        return Fraction(self.sqrt_price_x96, 2**96) ** 2


async def read_state(reader: Reader, pool: Address) -> Concentrated | None:
    replies = await asyncio.gather(
        reader.call(pool, "slot0()"), reader.call(pool, "liquidity()"), reader.call(pool, "fee()")
    )
    price, liquidity, fee = (
        abi.uint(reply, bits=bits) for reply, bits in zip(replies, (160, 128, 24), strict=True)
    )
    if price is None or liquidity is None or fee is None:
        return None
    return Concentrated(price, liquidity, fee)
