"""Numbers as people read them. The evidence keeps them exact."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal

NUMBER = re.compile(r"-?[0-9]{1,700}(?:\.[0-9]{1,2100})?")
_DIGITS = 5
_LEAST_PLACES, _PLACES_KEPT = 2, 4
_TOO_LONG, _TOO_SHORT = 18, -12
"""The powers of ten beyond which the digits are no longer written out."""
_EXACT = Context(prec=3000, rounding=ROUND_HALF_UP)


def readable(value: str) -> str:
    """Its digits in groups, and with ≈ if it was shortened: to five digits, or to cents."""
    if not NUMBER.fullmatch(value):
        return value
    number = Decimal(value)
    size, places = number.adjusted(), len(value.partition(".")[2])
    if number and not _TOO_SHORT < size < _TOO_LONG:
        short = Context(prec=_DIGITS, rounding=ROUND_HALF_UP).normalize(number)
        text = f"{short.scaleb(-short.adjusted()):f}×10^{short.adjusted()}"
    else:
        kept = max(_DIGITS - 1 - size, _LEAST_PLACES) if places > _PLACES_KEPT else places
        short = _EXACT.quantize(number, Decimal(1).scaleb(-min(kept, places)))
        text = f"{short:,f}"
    return text if short == number else f"≈{text}"
