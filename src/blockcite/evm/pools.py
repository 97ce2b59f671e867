"""Uniswap V2 and V3 pools. Any contract can answer as one, so the chain's factory is asked too."""

import asyncio
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from blockcite.evm import abi
from blockcite.evm.reader import Reader
from blockcite.evm.values import Address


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


@dataclass(frozen=True)
class Pool:
    kind: Literal["uniswap_v2", "uniswap_v3"]
    token0: Address
    token1: Address
    state: tuple[int, int] | Concentrated
    """A V2 pool's raw reserves, or a V3 pool's state."""
    factory: Address | None
    """The chain's known factory for this kind, never the one that the pool names."""
    genuine: bool | None
    """Whether that factory made the pool. None where the chain has no known factory."""


async def identify_pool(reader: Reader, address: Address) -> Pool | None:
    first, second, reserves = await asyncio.gather(
        reader.call(address, "token0()"),
        reader.call(address, "token1()"),
        reader.call(address, "getReserves()"),
    )
    token0, token1 = abi.address(first), abi.address(second)
    if not token0 or not token1 or token0 == token1:
        return None
    raw0, raw1 = abi.uint(reserves, 0), abi.uint(reserves, 1)
    if raw0 is not None and raw1 is not None:
        factory = reader.chain.uniswap_v2_factory
        made = await _made(reader, factory, address, "getPair(address,address)", token0, token1)
        return Pool("uniswap_v2", token0, token1, (raw0, raw1), factory, made)
    if state := await _read_v3(reader, address):
        factory, getter = reader.chain.uniswap_v3_factory, "getPool(address,address,uint24)"
        made = await _made(reader, factory, address, getter, token0, token1, state.fee)
        return Pool("uniswap_v3", token0, token1, state, factory, made)
    return None


async def _read_v3(reader: Reader, pool: Address) -> Concentrated | None:
    replies = await asyncio.gather(
        reader.call(pool, "slot0()"), reader.call(pool, "liquidity()"), reader.call(pool, "fee()")
    )
    price, liquidity, fee = (
        abi.uint(reply, bits=bits) for reply, bits in zip(replies, (160, 128, 24), strict=True)
    )
    if price is None or liquidity is None or fee is None:
        return None
    return Concentrated(price, liquidity, fee)


async def _made(
    reader: Reader, factory: Address | None, pool: Address, getter: str, *key: Address | int
) -> bool | None:
    return abi.address(await reader.call(factory, getter, *key)) == pool if factory else None
