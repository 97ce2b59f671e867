"""Casts, the functions of text, and aggregates, each giving what DuckDB's gives."""

from blockcite.engines.sql.clickhouse import amounts, arithmetic, times
from blockcite.engines.sql.clickhouse.amounts import Limbs
from blockcite.engines.sql.clickhouse.values import (
    AMOUNTS,
    NUMBERS,
    TIMES,
    Kind,
    Value,
    checked,
    column,
    expected,
    limbs_of,
    rescaled,
    text,
    unsupported,
    wide,
)

_INTEGERS = {"INT": "Int32", "BIGINT": "Int64"}
_MOMENTS = {"TIMESTAMP": Kind.TIMESTAMP, "TIMESTAMPNTZ": Kind.TIMESTAMP, "TIMESTAMPTZ": Kind.ZONED}


def cast(value: Value, to: str, sizes: list[int]) -> Value:
    """`to` is sqlglot's name for the type, and `sizes` are a decimal's digits and places."""
    if to in ("TEXT", "VARCHAR"):
        return Value(_as_text(value), Kind.TEXT)
    if value.kind is Kind.TEXT:
        raise unsupported("a cast of stored text")
    if to in _INTEGERS:
        is_double = expected(value, *NUMBERS, Kind.BOOLEAN).kind is Kind.DOUBLE
        whole = f"round({value.sql})" if is_double else rescaled(value, 0)
        return Value(f"toInt64({checked(whole, _INTEGERS[to])})", Kind.INTEGER)
    if to == "DECIMAL":
        return _as_decimal(expected(value, *NUMBERS), *sizes)
    if to == "BOOLEAN":
        return Value(f"({expected(value, Kind.BOOLEAN, *NUMBERS).sql} != 0)", Kind.BOOLEAN)
    if to == "DATE":
        return Value(times.truncated("day", value).sql, Kind.DATE)
    if to in _MOMENTS:
        return Value(expected(value, *TIMES).sql, _MOMENTS[to])
    raise unsupported("a cast to that type")


def _as_text(value: Value) -> str:
    if value.kind in TIMES:
        return times.as_text(value).sql
    if value.kind is Kind.WIDE:
        return amounts.as_digits(limbs_of(value))
    if value.kind is Kind.BOOLEAN:
        return f"multiIf({value.sql}, 'true', NOT {value.sql}, 'false', NULL)"
    return f"toString({expected(value, Kind.TEXT, Kind.INTEGER, Kind.UINT256).sql})"


def _as_decimal(value: Value, digits: int, places: int = 0) -> Value:
    if value.kind is Kind.DOUBLE:
        shifted = f"({value.sql} * toFloat64(toInt128('{10**places}')))"
        sql = checked(arithmetic.nearest(shifted))
    else:
        sql = rescaled(value, places)
    is_too_long = f"ifNull(abs({sql}) >= toUInt128('{10**digits}'), 0)"
    return Value(f"({sql} + throwIf({is_too_long}))", Kind.DECIMAL, places)


def of_text(function: str, value: Value, *more: str, gives: Kind = Kind.TEXT) -> Value:
    sql = f"{function}({', '.join([expected(value, Kind.TEXT).sql, *more])})"
    return Value(f"toInt64({sql})" if gives is Kind.INTEGER else sql, gives)


def like(function: str, value: Value, pattern: str) -> Value:
    """A backslash escapes nothing in DuckDB's patterns."""
    return of_text(function, value, text(pattern.replace("\\", "\\\\")).sql, gives=Kind.BOOLEAN)


def substring(value: Value, start: int, length: int | None) -> Value:
    if start < 0 and length is None:
        return of_text("rightUTF8", value, str(-start))
    if start < 1 or (length or 0) < 0:
        raise unsupported("a substring that starts before 1, or has a negative length")
    return of_text("substringUTF8", value, *(str(n) for n in (start, length) if n is not None))


def trimmed(value: Value, characters: str, side: str | None) -> Value:
    if not characters.isascii():
        raise unsupported("trimming those characters")
    function = {"LEADING": "trimLeft", "TRAILING": "trimRight"}.get(side or "", "trimBoth")
    return of_text(function, value, text(characters).sql)


def aggregate(name: str, value: Value, *, is_distinct: bool, only: str | None, over: str) -> Value:
    """Of the rows for which `only` holds. With no rows, all but a count give NULL."""

    def of(function: str, sql: str) -> str:
        taken = f"if({only}, {sql}, NULL)" if only else f"toNullable({sql})"
        return f"{function}({taken}){over}"

    value = column(value)
    if name in ("min", "max"):
        return value.named(of(name, value.sql))
    count = f"toInt64({of('uniqExact' if is_distinct else 'count', value.sql)})"
    if name == "count":
        return Value(count, Kind.INTEGER)
    if value.kind in AMOUNTS:
        if is_distinct:
            raise unsupported("a sum of distinct amounts", "Select them DISTINCT in a subquery.")
        return wide(Limbs(*(of("sum", limb) for limb in limbs_of(value))))
    add = "sumDistinct" if is_distinct else "sum"
    if expected(value, *NUMBERS, Kind.BOOLEAN).kind is Kind.DOUBLE:
        total = value.named(of(add, value.sql))
    else:
        kind = Kind.DECIMAL if value.kind is Kind.DECIMAL else Kind.INTEGER
        total = Value(checked(of(add, f"toInt256({value.sql})")), kind, value.scale)
    if name != "avg":
        return total
    rows = f"nullIf({count}, 0) * toFloat64(toInt128('{10**value.scale}'))"
    return Value(f"(toFloat64({total.sql}) / ({rows}))", Kind.DOUBLE)
