"""Uniswap V2 pairs."""

from blockcite.evm import abi
from blockcite.evm.reader import Reader
from blockcite.evm.values import Address

GET_PAIR = "getPair(address,address)"
"""The factory's getter."""


async def read_reserves(reader: Reader, pair: Address) -> tuple[int, int] | None:
    reply = await reader.call(pair, "getReserves()")
    first, second = abi.uint(reply, 0), abi.uint(reply, 1)
    return None if first is None or second is None else (first, second)
