"""Dates and times, held as microseconds in UTC. The calendar's functions fail outside 1970-2105."""

import re

from blockcite.engines.sql.clickhouse.values import (
    DAY,
    SECOND,
    TIMES,
    Kind,
    Value,
    checked,
    expected,
    text,
    unsupported,
)

_LENGTHS = {
    "second": SECOND,
    "minute": 60 * SECOND,
    "hour": 3600 * SECOND,
    "day": DAY,
    "week": 7 * DAY,
}
_A_MONDAY = 4 * DAY
_STARTS = {"month": "toStartOfMonth", "quarter": "toStartOfQuarter", "year": "toStartOfYear"}
_PARTS = {
    "year": "toYear({})",
    "quarter": "toQuarter({})",
    "month": "toMonth({})",
    "week": "toISOWeek({})",
    "day": "toDayOfMonth({})",
    "dayofyear": "toDayOfYear({})",
    "isodow": "toDayOfWeek({})",
    "hour": "toHour({})",
    "minute": "toMinute({})",
    "second": "toSecond({})",
}
_SPECIFIERS = {f"%{c}": f"%{c}" for c in "YymdjHSab%"} | {"%M": "%i", "%A": "%W"}
_MOST_MONTHS = 600
"""So that the day is one that a Date32 holds."""


def added(sign: str, left: Value, right: Value) -> Value:
    if left.kind not in TIMES and sign == "+":
        left, right = right, left
    left = expected(left, *TIMES)
    if right.kind in TIMES:
        between = f"({left.sql} - {right.sql})"
        if left.kind is right.kind is Kind.DATE:
            return Value(f"intDiv({between}, {DAY})", Kind.INTEGER)
        return Value(between, Kind.ELAPSED)
    if right.kind is Kind.INTEGER:
        return left.named(_moved(left.sql, sign, f"toInt256({right.sql}) * {DAY}"))
    if right.kind is not Kind.PERIOD:
        return Value(_moved(left.sql, sign, expected(right, Kind.ELAPSED).sql), _timed(left))
    (months, microseconds), moment = right.known, left.sql
    if abs(months) > _MOST_MONTHS:
        raise unsupported("an interval of so many years")
    if months:
        day = f"toDate32({_calendar(left)})"
        days = f"toInt64(addMonths({day}, {sign}({months}))) - toInt64({day})"
        moment = f"({moment} + ({days}) * {DAY})"
    return Value(_moved(moment, sign, f"toInt256('{microseconds}')"), _timed(left))


def truncated(unit: str, value: Value) -> Value:
    value = expected(value, *TIMES)
    if unit in _LENGTHS:
        past = f"toInt64(positiveModulo({value.sql} - {_A_MONDAY}, {_LENGTHS[unit]}))"
        return Value(f"({value.sql} - {past})", _timed(value))
    if unit not in _STARTS:
        raise unsupported("that unit of time")
    return Value(f"(toInt64({_STARTS[unit]}({_calendar(value)})) * {DAY})", _timed(value))


def part(unit: str, value: Value) -> Value:
    if unit == "epoch":
        return Value(f"({expected(value, *TIMES, Kind.ELAPSED).sql} / {SECOND})", Kind.DOUBLE)
    if unit == "day" and value.kind is Kind.ELAPSED:
        return Value(f"intDiv({value.sql}, {DAY})", Kind.INTEGER)
    if unit not in _PARTS:
        raise unsupported("that unit of time")
    return Value(f"toInt64({_PARTS[unit].format(_calendar(value))})", Kind.INTEGER)


def formatted(value: Value, pattern: str) -> Value:
    if not _SPECIFIERS.keys() >= set(re.findall("%.?", pattern)):
        raise unsupported("that format", f"Use only {' '.join(_SPECIFIERS)}.")
    theirs = text(re.sub("%.", lambda found: _SPECIFIERS[found[0]], pattern))
    return Value(f"formatDateTime({_calendar(value)}, {theirs.sql}, 'UTC')", Kind.TEXT)


def as_text(value: Value) -> Value:
    """With a fraction of a second it fails."""
    value = expected(value, Kind.DATE, Kind.TIMESTAMP)
    whole = value.named(f"({value.sql} + throwIf(ifNull({value.sql} % {SECOND} != 0, 0)))")
    return formatted(whole, "%Y-%m-%d" if value.kind is Kind.DATE else "%Y-%m-%d %H:%M:%S")


def _calendar(value: Value) -> str:
    seconds = checked(f"intDiv({expected(value, *TIMES).sql}, {SECOND})", "UInt32")
    return f"toDateTime({seconds}, 'UTC')"


def _moved(moment: str, sign: str, by: str) -> str:
    return checked(f"toInt256({moment}) {sign} {by}", "Int64")


def _timed(value: Value) -> Kind:
    return Kind.TIMESTAMP if value.kind is Kind.DATE else value.kind
