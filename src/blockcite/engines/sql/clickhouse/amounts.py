"""Whole numbers wider than ClickHouse's own, whose UInt256 wraps around without a word.

Such a number is `high * 2**192 + low`. Sums and differences are taken of each limb, which has
room to spare. Everywhere else it is packed into a string that sorts as the number does.
"""

from typing import NamedTuple

_BITS = 192
_BIAS = 2**127
_MASK = f"toInt256('{2**_BITS - 1}')"


class Limbs(NamedTuple):
    """Two Int256 expressions, which are NULL together."""

    high: str
    low: str


def of_uint256(sql: str) -> Limbs:
    return Limbs(f"toInt256(bitShiftRight({sql}, {_BITS}))", f"bitAnd(toInt256({sql}), {_MASK})")


def of_integer(sql: str) -> Limbs:
    return Limbs(f"bitAnd(toInt256({sql}), toInt256(0))", f"toInt256({sql})")


def of_constant(number: int) -> Limbs:
    return Limbs(*(f"toInt256('{limb}')" for limb in divmod(number, 2**_BITS)))


def of_packed(sql: str) -> Limbs:
    biased = f"toInt256(reinterpretAsUInt128(reverse(substring({sql}, 1, 16))))"
    low = f"reinterpretAsInt256(reverse(substring({sql}, 17, 32)))"
    return Limbs(f"({biased} - toInt256('{_BIAS}'))", low)


def packed(limbs: Limbs) -> str:
    """Beyond 2**319 it fails."""
    high, low = _carried(limbs)
    biased = f"accurateCast({high} + toInt256('{_BIAS}'), 'Nullable(UInt128)')"
    parts = (f"reverse(reinterpretAsFixedString({limb}))" for limb in (biased, low))
    return f"concat({', '.join(parts)})"


def unpacked(raw: bytes) -> int:
    return ((int.from_bytes(raw[:16]) - _BIAS) << _BITS) + int.from_bytes(raw[16:])


def as_digits(limbs: Limbs) -> str:
    """Beyond an Int256 it fails."""
    high, low = _carried(limbs)
    top = f"bitShiftLeft(toInt256(accurateCast({high}, 'Nullable(Int64)')), {_BITS})"
    return f"toString({top} + {low})"


def _carried(limbs: Limbs) -> Limbs:
    high, low = limbs
    return Limbs(f"({high} + bitShiftRight({low}, {_BITS}))", f"bitAnd({low}, {_MASK})")
