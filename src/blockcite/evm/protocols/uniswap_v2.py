"""Uniswap V2 pairs."""

import asyncio
from fractions import Fraction

from blockcite.evm import abi
from blockcite.evm.reader import Reader
from blockcite.evm.values import Address

GET_PAIR = "getPair(address,address)"
"""The factory's getter."""


async def read_reserves(reader: Reader, pair: Address) -> tuple[int, int] | None:
    reply = await reader.call(pair, "getReserves()")
    first, second = abi.uint(reply, 0), abi.uint(reply, 1)
    return None if first is None or second is None else (first, second)


async def is_stable(reader: Reader, pair: Address) -> bool:
    """Solidly's forks and Camelot have pairs with the same getters, and the curve x³y + xy³."""
    replies = await asyncio.gather(reader.call(pair, "stable()"), reader.call(pair, "stableSwap()"))
    return 1 in map(abi.uint, replies)


def stable_price(x: Fraction, y: Fraction) -> Fraction:
    """The slope of that curve: y for one x, with both reserves in whole tokens."""
    return y * (3 * x**2 + y**2) / (x * (x**2 + 3 * y**2)) if x else Fraction()
