"""Times as people write them. Nothing here reads the machine's clock, own zone or locale."""

import re
import unicodedata
from calendar import monthrange
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from blockcite.language import Phrase
from blockcite.runtime.errors import UsageError

_MAX_LENGTH = 80
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for spelling in (name, name[:3])
} | {"sept": 9}


class Ago(NamedTuple):
    """A span before the pinned block. Months are calendar months."""

    months: int
    seconds: int


_UNITS = {
    name: span
    for names, span in {
        "second 秒 秒钟": Ago(0, 1),
        "minute 分钟": Ago(0, 60),
        "hour 小时": Ago(0, 3600),
        "day 天 日": Ago(0, 86_400),
        "week 周 星期": Ago(0, 7 * 86_400),
        "month 月": Ago(1, 0),
        "year 年": Ago(12, 0),
    }.items()
    for name in names.split()
}
_COUNTS = {"a": 1, "an": 1, "one": 1, "两": 2} | {
    c: n for n, c in enumerate("一二三四五六七八九十", 1)
}
_AGO = re.compile(
    rf"([0-9]+|{'|'.join(_COUNTS)}) ?个?({'|'.join(_UNITS)})s?"
    r" ?(?:ago|before(?: the)? pin|[之以]?前)"
)
_YEAR, _DAY, _NAME = r"(?P<y>[0-9]{4})", r"(?P<d>[0-9]{1,2})(?:st|nd|rd|th)?", r"(?P<m>[a-z]+)\.?"
_DATES = [
    rf"{_YEAR} ?[-/.年] ?(?P<m>[0-9]{{1,2}}) ?[-/.月] ?{_DAY}(?: ?[日号])?",
    rf"{_DAY}[ -](?:of )?{_NAME},?[ -]{_YEAR}",
    rf"{_NAME}[ -]{_DAY},?[ -]{_YEAR}",
    rf"{_DAY}[-/.](?P<either>[0-9]{{1,2}})[-/.]{_YEAR}",
]
_OFFSET = r"(?:(?P<sign>[+-])(?P<zh>[0-9]{1,2})(?::?(?P<zm>[0-5][0-9]))?)?"
_TIME = (
    r"(?:(?:t|,? (?:at )?|(?<=[日号]))(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})"
    r"(?::(?P<second>[0-9]{2})(?:\.[0-9]+)?)? ?(?P<half>[ap]m)?"
    rf" ?(?P<utc>z|\+?utc|gmt)? ?{_OFFSET}|(?P<day_in_utc> utc))?"
)
_FORMS = 'must be like "2026-03-01", "2026-03-01T08:00+08:00", "1 March 2026" or "30 days ago"'


def parse_zone(text: str) -> tzinfo:
    """By its name in the IANA database, in any letter case, or by its offset."""
    name = unicodedata.normalize("NFKC", text[:_MAX_LENGTH]).strip().lower().replace("−", "-")
    with suppress(ValueError):
        if name and (found := re.fullmatch(rf"(?:z|utc|gmt)? ?{_OFFSET}", name)):
            return _offset({key: part for key, part in found.groupdict().items() if part})
    if known := {each.lower(): each for each in available_timezones()}.get(name.replace(" ", "_")):
        return ZoneInfo(known)
    raise UsageError(
        Phrase("no time zone is called {name}; write Asia/Tokyo or +09:00", name=text[:_MAX_LENGTH])
    )


def _offset(parts: dict[str, str]) -> timezone:
    offset = timedelta(hours=int(parts.get("zh", 0)), minutes=int(parts.get("zm", 0)))
    return timezone(-offset if parts.get("sign") == "-" else offset)


def parse_when(text: str, zone: tzinfo = UTC) -> datetime | Ago:
    """In `zone`, unless it names another. A date alone is the start of its day."""
    if len(text) > _MAX_LENGTH:
        raise ValueError(_FORMS)
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    if found := _AGO.fullmatch(text):
        count, unit = _COUNTS.get(found[1]) or int(found[1]), _UNITS[found[2]]
        ago = Ago(count * unit.months, count * unit.seconds)
        if ago.months > 1200 or ago.seconds > 36_525 * 86_400:
            raise ValueError("goes back more than a hundred years")
        return ago
    for date in _DATES:
        if found := re.fullmatch(date + _TIME, text):
            return _moment({name: part for name, part in found.groupdict().items() if part}, zone)
    raise ValueError(Phrase("{forms}; write a time zone as an offset", forms=_FORMS))


def resolve(when: datetime | Ago, pinned: int) -> datetime:
    if isinstance(when, datetime):
        return when
    now = datetime.fromtimestamp(pinned, UTC)
    year, month = divmod(now.year * 12 + now.month - 1 - when.months, 12)
    day = min(now.day, monthrange(year, month + 1)[1])
    return now.replace(year, month + 1, day) - timedelta(seconds=when.seconds)


def _moment(parts: dict[str, str], zone: tzinfo) -> datetime:
    year, day, hour, minute, second = (
        int(parts.get(name, 0)) for name in ("y", "d", "hour", "minute", "second")
    )
    if "either" in parts:
        month, day = sorted((day, int(parts["either"])))
        if 0 < month < day <= 12:
            message = Phrase(
                "is ambiguous, as the day or the month may come first; write "
                "{year}-{month:02}-{day:02} or {year}-{day:02}-{month:02}",
                year=year,
                month=month,
                day=day,
            )
            raise ValueError(message)
    else:
        month = int(parts["m"]) if parts["m"].isdigit() else _MONTH_NUMBERS.get(parts["m"], 0)
    if "half" in parts:
        if not 1 <= hour <= 12:
            raise ValueError("has am or pm with an hour that is not 1 to 12")
        hour = hour % 12 + (12 if parts["half"] == "pm" else 0)
    try:
        zone = _offset(parts) if parts.keys() & {"utc", "sign", "day_in_utc"} else zone
        return datetime(year, month, day, hour, minute, second, tzinfo=zone).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError("is no date and time that the calendar has") from None
