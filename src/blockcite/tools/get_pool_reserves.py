import asyncio
from dataclasses import dataclass

from blockcite.evm import abi
from blockcite.evm.task import ChainTask
from blockcite.evm.tokens import read_decimals
from blockcite.evm.values import Address, Amount
from blockcite.runtime import Output
from blockcite.tools._facts import address_fact, no_decimals, not_a, token_fact
from blockcite.tools._parameters import Account, BlockRef, ChainId, chain_tool


@dataclass(frozen=True)
class PoolReserves:
    kind: str
    token0: Address
    token1: Address
    reserve0: Amount
    reserve1: Amount


@chain_tool("pools")
async def get_pool_reserves(
    task: ChainTask, chain_id: ChainId, pool: Account, block: BlockRef
) -> Output[PoolReserves]:
    """Reads the two tokens and reserves of a Uniswap V2 pool or fork; no dollar value or volume.
    In whole tokens, on one chain at one block. Zero reserves are ok; a non-pool is not_found;
    a failed read is unavailable. Five reads.
    Use for "How much liquidity is in pool 0x…?"; for a wallet use get_erc20_balance.
    """
    reader = await task.reader(chain_id, block)
    first, second, reserves = await asyncio.gather(
        reader.call(pool, "token0()"),
        reader.call(pool, "token1()"),
        reader.call(pool, "getReserves()"),
    )
    token0, token1 = abi.address(first), abi.address(second)
    raw0, raw1 = abi.uint(reserves, 0), abi.uint(reserves, 1)
    if not token0 or not token1 or token0 == token1 or raw0 is None or raw1 is None:
        raise await not_a(reader, "a Uniswap pool", pool, reserves)
    decimals = await asyncio.gather(read_decimals(reader, token0), read_decimals(reader, token1))
    amounts = Amount.of(raw0, decimals[0]), Amount.of(raw1, decimals[1])
    sides = list(enumerate(zip((token0, token1), amounts, strict=True)))
    wording = task.say("Pool {pool} has a reserve of {value}", pool=pool)
    facts = [token_fact(task, reader, f"reserve{i}", wording, pool, *side) for i, side in sides]
    wording = task.say("Pool {pool} trades token {value}", pool=pool)
    facts += [address_fact(f"token{i}", wording, pool, token) for i, (token, _) in sides]
    unknown = [no_decimals(task, token) for _, (token, amount) in sides if amount.decimals is None]
    data = PoolReserves("uniswap_v2", token0, token1, *amounts)
    return Output(data, facts, reader.provenance(), unknown)
