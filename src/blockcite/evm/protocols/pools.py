"""Which kind of pool an address is. Any contract can answer as one, so its factory is asked too."""

import asyncio
from dataclasses import dataclass
from typing import Literal

from blockcite.evm import abi
from blockcite.evm.protocols import uniswap_v2, uniswap_v3
from blockcite.evm.protocols.uniswap_v3 import Concentrated
from blockcite.evm.reader import Reader
from blockcite.evm.values import Address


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
        uniswap_v2.read_reserves(reader, address),
    )
    token0, token1 = abi.address(first), abi.address(second)
    if not token0 or not token1 or token0 == token1:
        return None
    if reserves:
        factory = reader.chain.uniswap_v2_factory
        made = await _made(reader, factory, address, uniswap_v2.GET_PAIR, token0, token1)
        return Pool("uniswap_v2", token0, token1, reserves, factory, made)
    if state := await uniswap_v3.read_state(reader, address):
        factory, getter = reader.chain.uniswap_v3_factory, uniswap_v3.GET_POOL
        made = await _made(reader, factory, address, getter, token0, token1, state.fee)
        return Pool("uniswap_v3", token0, token1, state, factory, made)
    return None


async def _made(
    reader: Reader, factory: Address | None, pool: Address, getter: str, *key: Address | int
) -> bool | None:
    return abi.address(await reader.call(factory, getter, *key)) == pool if factory else None
