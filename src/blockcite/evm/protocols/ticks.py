"""The integer arithmetic of concentrated liquidity, rounded as Uniswap V3's pools round it."""

from decimal import Context, Decimal
from functools import cache

MAX_TICK = 887_272


@cache
def factors() -> tuple[int, ...]:
    """For each bit of a tick, 1.0001 to the power of minus half its value, in 128 binary places."""
    exact = Context(prec=100)
    root = exact.sqrt(Decimal("1.0001"))
    powers = (exact.power(root, 2**bit) for bit in range(MAX_TICK.bit_length()))
    return tuple(round(exact.divide(2**128, power)) for power in powers)


def sqrt_price_at(tick: int) -> int:
    """In 96 binary places."""
    ratio = 2**128
    for bit, factor in enumerate(factors()):
        if abs(tick) >> bit & 1:
            ratio = ratio * factor >> 128
    if tick > 0:
        ratio = (2**256 - 1) // ratio
    return -(-ratio >> 32)


def amounts_of(liquidity: int, lower: int, upper: int, sqrt_price: int) -> tuple[int, int]:
    """What burning it would give of each token."""
    low, high = sqrt_price_at(lower), sqrt_price_at(upper)
    price = min(max(sqrt_price, low), high)
    return (liquidity << 96) * (high - price) // high // price, liquidity * (price - low) >> 96


def growth_inside(total: int, outside: tuple[int, int], ticks: tuple[int, int], tick: int) -> int:
    """The fees of one unit of liquidity between two ticks, from their counters. It wraps."""
    below = outside[0] if tick >= ticks[0] else total - outside[0]
    above = outside[1] if tick < ticks[1] else total - outside[1]
    return (total - below - above) % 2**256
