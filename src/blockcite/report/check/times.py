"""The dates, periods and blocks that a text names, and whether anything vouches for them."""

import re
from calendar import month_abbr, month_name
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from blockcite.measures.blocks import BlockAtTime
from blockcite.report.check.context import Context
from blockcite.report.check.numerals import find_numerals
from blockcite.runtime.facts import Kind

MONTHS = {
    name.lower(): n for names in (month_name, month_abbr) for n, name in enumerate(names) if n
}
_MONTH = rf"\b(?P<m>{'|'.join(MONTHS)})\b\.?"
_YEAR, _DAY = r"(?P<y>(?:19|20)\d\d)", r"(?P<d>[0-3]?\d)(?:st|nd|rd|th)?"
_TIME = (
    r"(?:(?:T|,? (?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?"
    r"(?: ?(?P<half>[ap]m))?Z?)?"
)
_DATES = [
    re.compile(rf"(?<![\w.,]){pattern}(?![\w%]|[.,]\d)", re.I | re.A)
    for pattern in (
        rf"{_YEAR}[-/](?P<m>\d\d?)[-/]{_DAY}{_TIME}",
        rf"(?:{_YEAR} ?年 ?)?(?P<m>\d\d?) ?月(?: ?{_DAY} ?[日号])?",
        rf"{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?{_TIME}",
        rf"{_MONTH} {_DAY}(?:,? {_YEAR})?{_TIME}",
        rf"{_MONTH},? (?:of )?{_YEAR}",
        rf"(?:(?<=\bin )|(?<=\bsince )|(?<=\bof )|(?<=\b[QH]\d )){_YEAR}(?! ?(?-i:[A-Z]{{3}}))",
        rf"{_YEAR} ?年",
    )
]
_UNITS = {
    "minute|分钟": timedelta(minutes=1),
    "hour|小时": timedelta(hours=1),
    "day|天": timedelta(days=1),
    "week|周|星期": timedelta(weeks=1),
    "month|个月": timedelta(days=30),
    "year|年": timedelta(days=365),
}
_PERIOD = re.compile(
    r"(?:(?P<back>\b(?:last|past|previous) |最近|过去|近) ?)?"
    r"(?P<count>(?<![\w.,])(?:\d{1,3}|[a-z]{3,9}(?:-[a-z]{3,5})?)|[一二两三四五六七八九十]{1,3})??"
    rf"[ -]?(?P<unit>{'|'.join(_UNITS)})s?(?![a-z])",
    re.I | re.A,
)
_NUMBER = r"#?\d+(?:,\d{3})*(?![\w%]|\.\d| ?(?-i:(?!UTC)[A-Z]{3}))"
_BLOCKS = re.compile(
    r"(?:\bblock(?:s|(?: number| height)?(?::| is| was)?)|区块(?:高度|号)?为?) ?\(?"
    rf"(?P<first>{_NUMBER})"
    rf"(?: ?(?:to|and|through|[-–至到]) ?(?:block |区块 ?)?(?P<last>{_NUMBER}))?"
    r"|第 ?(?P<only>\d+) ?[个号]?区块",
    re.I | re.A,
)


class Date(NamedTuple):
    start: int
    end: int
    parts: tuple[int | None, ...]
    """From the year to the second, with None for what it does not say."""

    def allows(self, parts: tuple[int | None, ...]) -> bool:
        """Whether all that it says is said by these too."""
        return all(mine in (None, theirs) for mine, theirs in zip(self.parts, parts, strict=True))


class Period(NamedTuple):
    start: int
    end: int
    length: timedelta
    is_to_now: bool
    """As in "the last week"."""

    def is_about(self, length: timedelta) -> bool:
        return abs(self.length - length) <= self.length / 14  # a month has 28 to 31 days


class NamedBlock(NamedTuple):
    start: int
    end: int
    number: int


def dates_in(text: str) -> list[Date]:
    found: list[Date] = []
    for match in (match for pattern in _DATES for match in pattern.finditer(text)):
        if not any(match.start() < date.end and date.start < match.end() for date in found):
            found.append(Date(*match.span(), _parts(match.groupdict())))
    return found


def _parts(said: dict[str, str | None]) -> tuple[int | None, ...]:
    spelled = [said.get(key) for key in ("y", "m", "d", "hour", "minute", "second")]
    parts = [None if part is None else MONTHS.get(part.lower()) or int(part) for part in spelled]
    if (half := said.get("half")) and parts[3] is not None:
        parts[3] = parts[3] % 12 + 12 * (half.lower() == "pm")
    return tuple(parts)


def periods_in(text: str) -> Iterator[Period]:
    for match in _PERIOD.finditer(text):
        numerals = find_numerals(match["count"] or "")
        count = numerals[0].value if numerals else 1 if match["back"] else None
        if count and count < 1000:
            unit = next(v for k, v in _UNITS.items() if match["unit"].lower() in k.split("|"))
            yield Period(*match.span(), unit * float(count), bool(match["back"]))


def blocks_in(text: str) -> Iterator[NamedBlock]:
    for match in _BLOCKS.finditer(text):
        for name in (name for name, digits in match.groupdict().items() if digits):
            if len(digits := re.sub(r"\D", "", match[name])) < 20:
                yield NamedBlock(*match.span(name), int(digits))


def moment(time: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(time or "").replace(tzinfo=UTC)
    except ValueError:
        return None


def parts_of(time: datetime) -> tuple[int, ...]:
    return tuple(time.timetuple()[:6])


def vouched_times(text: str, context: Context) -> Iterator[tuple[int, int]]:
    """Where a text names a block that was read, or a date or period of the question or a fact."""
    for block in blocks_in(text):
        if context.has_block(block.number):
            yield block.start, block.end
    if dates := dates_in(text):
        known = [*map(parts_of, _moments(context)), *(d.parts for d in dates_in(context.question))]
        yield from ((date.start, date.end) for date in dates if any(map(date.allows, known)))
    for period in periods_in(text):
        if any(map(period.is_about, _lengths(context))):
            yield period.start, period.end


def _moments(context: Context) -> list[datetime]:
    times = [time for pin in context.pins for time in (pin.time, *pin.times.values())]
    for reading in context.readings.values():
        if isinstance(reading.measure, BlockAtTime):
            times.append(reading.measure.time)
        elif reading.line.kind == Kind.TIME:
            times.append(reading.line.value)
    return list(filter(None, map(moment, times)))


def _lengths(context: Context) -> Iterator[timedelta]:
    yield from (period.length for period in periods_in(context.question))
    for reading in context.readings.values():
        if isinstance(reading.measure, BlockAtTime) and (pin := context.pin_of(reading.line)):
            then, now = moment(reading.measure.time), moment(pin.time)
            yield from [now - then] if then and now else []
