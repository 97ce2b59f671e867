"""Whole numbers wider than ClickHouse's own, whose UInt256 wraps around without a word.

Such a number is `high * 2**192 + low`. Sums and differences are taken of each limb, which has
room to spare. Everywhere else it is packed into a string that sorts as the number does.
"""

from typing import NamedTuple

_BITS = 192
_BIAS = 2**127
_LAST_DIGITS = 20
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
    """In two parts, as an Int256 holds all but its last digits. Beyond 2**319 it fails."""
    is_negative = f"(accurateCast({_carried(limbs).high}, 'Nullable(Int128)') < 0)"
    high, low = _carried(Limbs(*(f"({limb} * (1 - 2 * {is_negative}))" for limb in limbs)))
    step = 10**_LAST_DIGITS
    times, over, by = (f"toInt256('{n}')" for n in (*divmod(2**_BITS, step), step))
    rest = f"({high} * {over} + {low})"
    first = f"toString({high} * {times} + intDiv({rest}, {by}))"
    last = f"leftPad(toString({rest} % {by}), {_LAST_DIGITS}, '0')"
    digits = f"replaceRegexpOne(concat({first}, {last}), '^0+(.)', '\\\\1')"
    return f"concat(if({is_negative}, '-', ''), {digits})"


def _carried(limbs: Limbs) -> Limbs:
    high, low = limbs
    return Limbs(f"({high} + bitShiftRight({low}, {_BITS}))", f"bitAnd({low}, {_MASK})")
