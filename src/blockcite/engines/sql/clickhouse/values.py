"""A ClickHouse expression with the type that DuckDB gives it, and conversions between types.

Decimals and times are held as whole numbers, so ClickHouse's own rounding, ranges and time zone
never apply.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from enum import StrEnum
from typing import Any

from blockcite.engines.sql.clickhouse import amounts
from blockcite.engines.sql.clickhouse.amounts import Limbs
from blockcite.engines.sql.clickhouse.connection import escaped
from blockcite.engines.sql.database import failure, refusal
from blockcite.runtime import ToolError

SECOND = 10**6
DAY = 86_400 * SECOND
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_INTERVAL = re.compile(
    r"(?:(-?\d+) years? ?)?(?:(-?\d+) months? ?)?(?:(-?\d+) days? ?)?(?:(-?)(\d+):(\d+):([\d.]+))?"
)


class Kind(StrEnum):
    """By DuckDB's name, where it has one."""

    NULL = '"null"'
    BOOLEAN = "boolean"
    INTEGER = "bigint"
    DECIMAL = "decimal"
    """Without its point."""
    DOUBLE = "double"
    UINT256 = "uint256"
    WIDE = "bignum"
    """Packed."""
    TEXT = "varchar"
    DATE = "date"
    TIMESTAMP = "timestamp"
    ZONED = "timestamp with time zone"
    ELAPSED = "interval"
    """Between two times. Like them, it is in microseconds."""
    PERIOD = "period"
    """An interval that was typed, which may have months."""


EXACT = (Kind.INTEGER, Kind.DECIMAL)
NUMBERS = (*EXACT, Kind.DOUBLE)
AMOUNTS = (Kind.UINT256, Kind.WIDE)
TIMES = (Kind.DATE, Kind.TIMESTAMP, Kind.ZONED)
_LADDERS = (NUMBERS, (Kind.INTEGER, *AMOUNTS), TIMES)
"""Kinds that meet become the last of them."""
_HELD_AS = {
    Kind.BOOLEAN: "UInt8",
    Kind.DOUBLE: "Float64",
    Kind.UINT256: "UInt256",
    Kind.WIDE: "String",
    Kind.TEXT: "String",
}


@dataclass(frozen=True)
class Value:
    sql: str
    kind: Kind
    scale: int = 0
    """A decimal's places."""
    known: Any = None
    """A constant's number or text. For a period, its months and its microseconds."""
    is_literal: bool = False
    """A quoted literal takes the type of what it meets."""
    limbs: Limbs | None = None
    """Of a wide number before it was packed."""

    def named(self, sql: str) -> "Value":
        """Another expression of this type."""
        return Value(sql, self.kind, self.scale)


NULL = Value("CAST(NULL, 'Nullable(Int64)')", Kind.NULL)


def unsupported(what: str, advice: str = "Write it another way.") -> ToolError:
    return refusal("not_on_clickhouse", f"{what} cannot be run on the ClickHouse store", advice)


def kind_of(type_name: str) -> tuple[Kind, int]:
    """And its scale, from DuckDB's name."""
    if found := re.fullmatch(r"decimal\(\d+,(\d+)\)", type_name):
        return Kind.DECIMAL, int(found[1])
    if type_name in ("integer", "hugeint"):
        return Kind.INTEGER, 0
    if type_name not in set(Kind):
        raise unsupported("a value of that type")
    return Kind(type_name), 0


def number(known: int, kind: Kind = Kind.INTEGER, scale: int = 0) -> Value:
    if kind in AMOUNTS:
        if 0 <= known < 2**256:
            return Value(f"toUInt256('{known}')", Kind.UINT256, known=known)
        if abs(known) >= 2**319:
            raise failure("out of range")
        return wide(amounts.of_constant(known))
    return Value(f"toInt{64 if abs(known) < 2**63 else 128}('{known}')", kind, scale, known)


def wide(limbs: Limbs) -> Value:
    return Value(amounts.packed(limbs), Kind.WIDE, limbs=limbs)


def text(known: str) -> Value:
    return Value(f"'{escaped(known)}'", Kind.TEXT, known=known)


def constant(type_name: str, printed: str | None) -> Value:
    """From what DuckDB printed."""
    kind, scale = kind_of(type_name)
    if printed is None:
        return converted(NULL, Value("", kind, scale))
    try:
        return _constant(kind, scale, printed)
    except (ValueError, OverflowError):  # such as infinity, or a year before Christ
        raise failure("out of range") from None


def _constant(kind: Kind, scale: int, printed: str) -> Value:
    if kind is Kind.TEXT:
        return text(printed)
    if kind is Kind.BOOLEAN:
        return Value(f"toUInt8({int(printed == 'true')})", kind)
    if kind is Kind.DOUBLE:
        top, bottom = float(printed).as_integer_ratio()  # which, unlike digits, is never rounded
        if max(abs(top), bottom) >= 2**255:
            raise OverflowError
        return Value(f"(toFloat64(toInt256('{top}')) / toFloat64(toInt256('{bottom}')))", kind)
    if kind in TIMES:
        moment = datetime.fromisoformat(printed.removesuffix("+00"))
        return number((moment - _EPOCH) // _MICROSECOND, kind)
    if kind is Kind.ELAPSED:
        return Value("", Kind.PERIOD, known=_period(printed))
    return number(int(printed.replace(".", "")), kind, scale)


def _period(printed: str) -> tuple[int, int]:
    if not (found := _INTERVAL.fullmatch(printed)):
        raise ValueError
    years, months, days, sign, hours, minutes, seconds = found.groups("0")
    time = int((int(hours) * 3600 + int(minutes) * 60 + Decimal(seconds)) * SECOND)
    return 12 * int(years) + int(months), int(days) * DAY + (-time if sign == "-" else time)


def common(values: Sequence[Value]) -> Value:
    """A value of the type that all of them can become."""
    kinds = {each.kind for each in values} - {Kind.NULL}
    if len(kinds) > 1:
        ladder = next((each for each in _LADDERS if kinds <= set(each)), None)
        if ladder is None:
            raise unsupported("a mix of those types", "Cast them to one type.")
        kinds = {max(kinds, key=ladder.index)}
    kind = next(iter(kinds), Kind.NULL)
    integers = (each.known for each in values if each.kind is Kind.INTEGER)
    if kind is Kind.UINT256 and any(known is None or known < 0 for known in integers):
        kind = Kind.WIDE
    return Value("", kind, max(each.scale for each in values) if kind is Kind.DECIMAL else 0)


def converted(value: Value, like: Value) -> Value:
    """To a type that `common` gave."""
    if like.kind is Kind.PERIOD:
        raise unsupported("an interval that is not added to a time or compared with a difference")
    if (value.kind, value.scale) == (like.kind, like.scale):
        return value
    if value.kind is Kind.NULL:
        return like.named(f"CAST(NULL, 'Nullable({_HELD_AS.get(like.kind, 'Int64')})')")
    match like.kind:
        case Kind.UINT256:
            return number(value.known, like.kind)
        case Kind.WIDE:
            return wide(limbs_of(value))
        case Kind.DOUBLE:
            return like.named(
                f"(toFloat64({value.sql}) / toFloat64(toInt128('{10**value.scale}')))"
            )
        case Kind.DECIMAL:
            return like.named(rescaled(value, like.scale))
    return like.named(value.sql)


def limbs_of(value: Value) -> Limbs:
    if value.kind is Kind.WIDE:
        return value.limbs or amounts.of_packed(value.sql)
    if value.kind is Kind.UINT256:
        return amounts.of_uint256(value.sql)
    return amounts.of_integer(expected(value, Kind.INTEGER).sql)


def expected(value: Value, *kinds: Kind) -> Value:
    """NULL becomes the first kind."""
    if value.kind is Kind.NULL:
        return converted(value, Value("", kinds[0]))
    if value.kind not in kinds:
        raise unsupported("that use of a value of that type")
    return value


def checked(sql: str, held_as: str = "Int128") -> str:
    """Narrowed, or an error where a plain cast would wrap around."""
    return f"accurateCast({sql}, 'Nullable({held_as})')"


def rescaled(value: Value, scale: int) -> str:
    """Halves go away from zero."""
    whole, step = f"toInt256({value.sql})", f"toInt256('{10 ** abs(scale - value.scale)}')"
    if scale >= value.scale:
        return checked(f"{whole} * {step}")
    return checked(f"intDiv({whole} + sign({whole}) * intDiv({step}, 2), {step})")


def column(value: Value) -> Value:
    """As a query's result, which is no longer a literal."""
    return replace(converted(value, value), is_literal=False)


def printed(value: Value, raw: Any) -> str | None:
    """As DuckDB casts it to text, from what the client gave."""
    if raw is None:
        return None
    match value.kind:
        case Kind.BOOLEAN:
            return "true" if raw else "false"
        case Kind.DECIMAL:
            return f"{Decimal(f'{raw}e-{value.scale}'):f}"
        case Kind.DOUBLE if not math.isfinite(raw):
            raise failure("out of range")
        case Kind.WIDE:
            return str(amounts.unpacked(raw))
        case Kind.TEXT:
            return str(raw.decode(errors="replace"))
        case Kind.ELAPSED:
            return _printed_interval(raw)
        case Kind.DATE | Kind.TIMESTAMP | Kind.ZONED:
            return _printed_time(value.kind, raw)
    return str(raw)


def _printed_time(kind: Kind, microseconds: int) -> str:
    try:
        moment = _EPOCH + microseconds * _MICROSECOND
    except OverflowError:
        raise failure("out of range") from None
    if kind is Kind.DATE:
        return moment.date().isoformat()
    return f"{moment.date()} {_clock(microseconds % DAY)}{'+00' if kind is Kind.ZONED else ''}"


def _printed_interval(microseconds: int) -> str:
    sign, (days, rest) = "-" if microseconds < 0 else "", divmod(abs(microseconds), DAY)
    parts = [f"{sign}{days} day{'s' if days > 1 else ''}"] if days else []
    return " ".join([*parts, sign + _clock(rest)] if rest or not days else parts)


def _clock(microseconds: int) -> str:
    clock = (_EPOCH + microseconds * _MICROSECOND).strftime("%H:%M:%S.%f")
    return clock.rstrip("0").removesuffix(".")
