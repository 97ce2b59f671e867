"""Uniswap V4 pools, which are entries in one PoolManager and have an id but no address."""

from asyncio import gather
from dataclasses import dataclass

from blockcite.evm import abi
from blockcite.evm.protocols.uniswap_v3 import Concentrated
from blockcite.evm.reader import Reader
from blockcite.evm.source import ReadError
from blockcite.evm.values import Address, Log, LogFilter, keccak

INITIALIZE = abi.topic("Initialize(bytes32,address,address,uint24,int24,address,uint160,int24)")
_DYNAMIC_FEE = 0x800000
# The manager's storage layout, as v4-core's StateLibrary gives it.
_POOLS_SLOT = 6
_LIQUIDITY_OFFSET = 3
_LP_FEE_BIT = 208


@dataclass(frozen=True)
class PoolKey:
    """The zero address is the native coin as a currency, and no contract as hooks."""

    currency0: Address
    currency1: Address
    has_dynamic_fee: bool
    hooks: Address


async def read_state(reader: Reader, manager: Address, pool_id: bytes) -> Concentrated | None:
    """None if `manager` does not answer as a PoolManager. An unknown id reads as zeros."""
    slot = int.from_bytes(keccak(pool_id + abi.word(_POOLS_SLOT)))
    replies = await gather(
        reader.call(manager, "extsload(bytes32)", slot),
        reader.call(manager, "extsload(bytes32)", (slot + _LIQUIDITY_OFFSET) % 2**256),
    )
    slot0, liquidity = map(abi.uint, replies)
    if slot0 is None or liquidity is None:
        return None
    return Concentrated(slot0 % 2**160, liquidity % 2**128, (slot0 >> _LP_FEE_BIT) % 2**24)


async def find_key(reader: Reader, manager: Address, pool_id: bytes) -> PoolKey:
    """The key of a pool that exists. The manager stores only its hash, so a log must give it."""

    async def search() -> PoolKey:
        async for chunk in reader.scan([LogFilter((manager,), ((INITIALIZE,), (pool_id,)))], 0):
            for log in chunk.logs:
                if key := key_of(log, pool_id):
                    return key
        message = "the endpoint has no Initialize log that matches the pool's id"
        raise ReadError("log_missing", message, "Use an endpoint that keeps old logs.")

    with reader.as_hints():  # the key is checked against its hash, so it needs no whole scan
        return await reader.once(("v4_key", manager, pool_id), search)


def key_of(log: Log, pool_id: bytes) -> PoolKey | None:
    """The key in an Initialize log. It counts only if it hashes to the id: no node can fake it."""
    words = b"".join(log.topics[2:]) + log.data[:96]
    first, second, hooks = (abi.address(words, index) for index in (0, 1, 4))
    if keccak(words) != pool_id or not (first and second and hooks):
        return None
    return PoolKey(first, second, abi.uint(words, 2) == _DYNAMIC_FEE, hooks)
