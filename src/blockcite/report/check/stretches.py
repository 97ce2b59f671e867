"""The stretches of the calendar that a text names: a day, a month, a quarter, or between dates."""

import re
from calendar import month_name
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from blockcite.report.check.times import MONTHS, Date, dates_in

_FLAGS = re.I | re.A
_CHINESE_MONTHS = ["", *"一二三四五六七八九十", "十一", "十二"]
_MONTH_NAME = "|".join(month_name[1:])
_MONTH_ALONE = re.compile(
    rf"\b(?:in|during|for|of|since|after|before|until|from|to) (?P<name>{_MONTH_NAME})\b"
    r"|(?:(?P<year>20\d\d) ?年 ?)?(?P<numeral>十[一二]?|[一二三四五六七八九])月"
    r"|(?<![\w-])(?P<iso_year>20\d\d)-(?P<number>\d\d)(?![\w-])",
    _FLAGS,
)
_TH = "(?:st|nd|rd|th)?"
_DAYS = rf"(?P<a>\d\d?){_TH}(?: ?[日号])? ?(?:to|through|and|[-–至到]) ?(?P<b>\d\d?){_TH}"
_DAYS_OF_A_MONTH = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        rf"\b(?P<m>{_MONTH_NAME}) {_DAYS}\b(?! (?:{_MONTH_NAME}))(?:,? (?P<y>20\d\d))?",
        rf"\b{_DAYS} (?:of )?(?P<m>{_MONTH_NAME})(?:,? (?P<y>20\d\d))?",
        rf"(?:(?P<y>20\d\d) ?年 ?)?(?P<m>\d\d?) ?月 ?{_DAYS} ?[日号]",
    )
]
_ORDINALS = ["first", "second", "third", "fourth", *"1234", *"一二三四"]
_QUARTER = re.compile(
    r"\b(?:Q(?P<a>[1-4])|(?P<b>first|second|third|fourth) quarter)(?:,? (?:of )?(?P<y>20\d\d))?\b"
    r"|(?:(?P<nian>20\d\d) ?年 ?)?第? ?(?P<c>[1-4一二三四]) ?季度",
    _FLAGS,
)
_NEAR_NOW = re.compile(
    r"(?<!the )\b(?P<which>this|last) (?P<unit>year|month|week)\b|\b(?P<day>today|yesterday)\b"
    r"|(?P<zh>[今去]年|(?:本|[这上]个?)[月周]|[今昨]天)",
    _FLAGS,
)
_UNITS = {"年": "year", "月": "month", "周": "week", "天": "day"}
_OF_A_YEAR = re.compile(r",? ?(?:of |的)?", _FLAGS)
_JOINS = re.compile(r" ?(?:to|and|until|through|[-–至到和]) ?", _FLAGS)
_SINCE = re.compile(r"(?:\b(?:since|from) (?:the start of )?|[自从] ?)\Z", _FLAGS)
_AFTER = re.compile(r"\bafter \Z", _FLAGS)
_BEFORE = re.compile(r"\bbefore \Z", _FLAGS)
_UNTIL = re.compile(r"(?:\b(?:until|through|by|as of|up to) (?:the end of )?|截至 ?)\Z", _FLAGS)
_LEAD, _MOST = 25, 50


class Stretch(NamedTuple):
    start: int
    end: int
    first: datetime | None
    """None where it is open at that end."""
    after: datetime | None
    """The first moment that is not in it."""


def stretches_in(text: str, now: datetime) -> list[Stretch]:
    """In UTC. Without a year, it is the latest that has begun. Two joined dates are one."""
    found: list[Stretch] = []
    for each in (*_days(text, now), *_quarters(text, now), *_dates(text, now)):
        if len(found) < _MOST and not any(each.start < x.end and x.start < each.end for x in found):
            found.append(each)
    for near in _near_now(text, now):
        if beside := [each for each in found if _is_its_year(near, each, text)]:
            found[found.index(beside[0])] = _in_year(beside[0], near)
        elif len(found) < _MOST:
            found.append(near)
    found.sort(key=lambda each: each.start)
    if len(found) == 2 and _JOINS.fullmatch(text, found[0].end, found[1].start):
        return [found[0]._replace(end=found[1].end, after=found[1].after)]
    stretches = (_opened(each, text) for each in found)
    return [each for each in stretches if each.first != each.after]  # a time of day is no stretch


def _dates(text: str, now: datetime) -> Iterator[Stretch]:
    months = []
    for match in _MONTH_ALONE.finditer(text):
        month = _month_number(match["name"] or match["numeral"] or match["number"])
        year = int(match["year"] or match["iso_year"] or 0) or None
        span = match.span("name") if match["name"] else match.span()
        months.append(Date(*span, (year, month, None, None, None, None)))
    # The longer spelling goes first: "March 2026" before its "March", and "2026-03" before "2026".
    for date in sorted([*dates_in(text), *months], key=lambda date: date.start - date.end):
        with suppress(ValueError):  # such as 31 April
            yield _whole(date, now)


def _days(text: str, now: datetime) -> Iterator[Stretch]:
    for match in (match for pattern in _DAYS_OF_A_MONTH for match in pattern.finditer(text)):
        month = (int(match["y"]) if match["y"] else None, _month_number(match["m"]))
        with suppress(ValueError):
            first = _whole(Date(*match.span(), (*month, int(match["a"]), None, None, None)), now)
            assert first.after
            yield first._replace(after=first.after + timedelta(int(match["b"]) - int(match["a"])))


def _quarters(text: str, now: datetime) -> Iterator[Stretch]:
    for match in _QUARTER.finditer(text):
        month = 3 * (_ORDINALS.index((match["a"] or match["b"] or match["c"]).lower()) % 4) + 1
        year = int(match["y"] or match["nian"] or now.year - (month > now.month))
        yield Stretch(*match.span(), _month(year, month), _month(year, month + 3))


def _near_now(text: str, now: datetime) -> Iterator[Stretch]:
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    for match in _NEAR_NOW.finditer(text):
        back = int(match[0].lower().startswith(("last", "yester", "去", "上", "昨")))
        unit = _UNITS[match["zh"][-1]] if match["zh"] else (match["unit"] or "day").lower()
        if unit == "year":
            bounds = _month(now.year - back, 1), _month(now.year - back + 1, 1)
        elif unit == "month":
            bounds = _month(now.year, now.month - back), _month(now.year, now.month - back + 1)
        else:
            length = timedelta(7 if unit == "week" else 1)
            first = today - timedelta(today.weekday() if unit == "week" else 0) - back * length
            bounds = first, first + length
        yield Stretch(*match.span(), *bounds)


def _is_its_year(near: Stretch, date: Stretch, text: str) -> bool:
    """As in "March last year", or "去年 3 月"."""
    between = text[min(near.end, date.end) : max(near.start, date.start)]
    is_a_year = text[near.start : near.end].lower().endswith(("year", "年"))
    return is_a_year and bool(_OF_A_YEAR.fullmatch(between))


def _in_year(date: Stretch, year: Stretch) -> Stretch:
    assert date.first and date.after and year.first
    first = _month(year.first.year, date.first.month) + timedelta(date.first.day - 1)
    after = _month(first.year + date.after.year - date.first.year, date.after.month)
    span = min(date.start, year.start), max(date.end, year.end)
    return Stretch(*span, first, after + timedelta(date.after.day - 1))


def _whole(date: Date, now: datetime) -> Stretch:
    year, month, day, hour, minute, second = date.parts
    year = year or now.year - ((month or 1, day or 1) > (now.month, now.day))
    first = datetime(year, month or 1, day or 1, hour or 0, minute or 0, second or 0, tzinfo=UTC)
    if hour is not None:
        after = first
    elif day:
        after = first + timedelta(days=1)
    else:
        after = _month(year, month + 1) if month else _month(year + 1, 1)
    return Stretch(date.start, date.end, first, after)


def _month_number(spelled: str) -> int:
    if spelled.isdecimal():
        return int(spelled)
    return MONTHS.get(spelled.lower()) or _CHINESE_MONTHS.index(spelled)


def _month(year: int, month: int) -> datetime:
    """Its first moment. `month` may run into the year before or after."""
    return datetime(year + (month - 1) // 12, (month - 1) % 12 + 1, 1, tzinfo=UTC)


def _opened(whole: Stretch, text: str) -> Stretch:
    """As the words around it have it: "since March", "3 月以前"."""
    said = text[whole.start : whole.end]
    if any(pattern.fullmatch(said) for pattern in _DAYS_OF_A_MONTH):  # its "from" has a "to"
        return whole
    lead = text[max(whole.start - _LEAD, 0) : whole.start]
    tail = text[whole.end : whole.end + _LEAD].lstrip(" 份")
    if _AFTER.search(lead) or tail.startswith(("之后", "以后")):
        return whole._replace(first=whole.after, after=None)
    if _BEFORE.search(lead) or tail.startswith(("之前", "以前")):
        return whole._replace(first=None, after=whole.first)
    if _SINCE.search(lead) or tail.startswith(("以来", "起", "至今")):
        return whole._replace(after=None)
    return whole._replace(first=None) if _UNTIL.search(lead) else whole
