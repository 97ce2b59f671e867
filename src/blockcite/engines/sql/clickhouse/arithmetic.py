"""DuckDB's arithmetic in ClickHouse: exact or an error, and with DuckDB's rounding."""

from blockcite.engines.sql.clickhouse import times
from blockcite.engines.sql.clickhouse.amounts import Limbs
from blockcite.engines.sql.clickhouse.values import (
    AMOUNTS,
    EXACT,
    NUMBERS,
    TIMES,
    Kind,
    Value,
    checked,
    common,
    converted,
    expected,
    limbs_of,
    number,
    rescaled,
    unsupported,
    wide,
)

_DOUBLE = Value("", Kind.DOUBLE)
_MOST_PLACES = 18


def added(sign: str, left: Value, right: Value) -> Value:
    """`sign` is + or -."""
    if left.kind in TIMES or right.kind in TIMES:
        return times.added(sign, left, right)
    if left.kind in AMOUNTS or right.kind in AMOUNTS:
        pairs = zip(limbs_of(left), limbs_of(right), strict=True)
        return wide(Limbs(*(f"({a} {sign} {b})" for a, b in pairs)))
    return _alike(sign, left, right)


def negated(value: Value) -> Value:
    if value.kind is Kind.DOUBLE:
        return value.named(f"negate({value.sql})")
    return added("-", number(0), value)


def multiplied(left: Value, right: Value) -> Value:
    left, right = expected(left, *NUMBERS), expected(right, *NUMBERS)
    if Kind.DOUBLE in (left.kind, right.kind):
        return _alike("*", left, right)
    product = checked(f"toInt256({left.sql}) * toInt256({right.sql})")
    return Value(product, common([left, right]).kind, left.scale + right.scale)


def divided(left: Value, right: Value) -> Value:
    """By zero it fails: the two engines compare and sort what is not a number differently."""
    top, bottom = double(left).sql, double(right).sql
    is_defined = f"ifNull({bottom} != 0 OR isNull({top}), 1)"
    return _DOUBLE.named(f"({top} / {bottom} * intDiv(1, {is_defined}))")


def quotient(left: Value, right: Value) -> Value:
    if {left.kind, right.kind} != {Kind.INTEGER}:
        return divided(left, right)
    return left.named(checked(f"intDiv(toInt256({left.sql}), toInt256({right.sql}))"))


def remainder(left: Value, right: Value) -> Value:
    return _alike("%", expected(left, *EXACT), expected(right, *EXACT))


def double(value: Value) -> Value:
    return converted(expected(value, *NUMBERS), _DOUBLE)


def absolute(value: Value) -> Value:
    if expected(value, *NUMBERS).kind is Kind.DOUBLE:
        return value.named(f"abs({value.sql})")
    return value.named(checked(f"abs({value.sql})"))


def rounded(value: Value, places: int) -> Value:
    """Halves go away from zero. ClickHouse's own go to the even digit."""
    if abs(places) > _MOST_PLACES:
        raise unsupported("rounding to so many places")
    value, step = expected(value, *NUMBERS), f"toFloat64({10 ** abs(places)})"
    if value.kind is Kind.DOUBLE:
        there, back = ("*", "/") if places >= 0 else ("/", "*")
        return value.named(f"({nearest(f'({value.sql} {there} {step})')} {back} {step})")
    if places >= value.scale:
        return value
    short = Value(rescaled(value, places), value.kind, places)
    return short if places >= 0 else Value(rescaled(short, 0), value.kind)


def nearest(sql: str) -> str:
    return f"(trunc({sql}) + trunc(({sql} - trunc({sql})) * 2))"


def whole(function: str, value: Value) -> Value:
    """`function` is floor or ceil."""
    if value.kind is not Kind.DECIMAL:
        return _DOUBLE.named(f"{function}({double(value).sql})")
    digits, step = f"toInt256({value.sql})", f"toInt256('{10**value.scale}')"
    further = f"- ({digits} % {step} < 0)" if function == "floor" else f"+ ({digits} % {step} > 0)"
    return Value(checked(f"intDiv({digits}, {step}) {further}"), Kind.DECIMAL)


def _alike(operator: str, left: Value, right: Value) -> Value:
    like = common([expected(left, *NUMBERS), expected(right, *NUMBERS)])
    a, b = converted(left, like).sql, converted(right, like).sql
    if like.kind is Kind.DOUBLE:
        return like.named(f"({a} {operator} {b})")
    return like.named(checked(f"toInt256({a}) {operator} toInt256({b})"))
