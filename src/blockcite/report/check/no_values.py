"""Numbers that state no value: a list's, a label's, a name's, and times that are vouched for."""

import re
from collections.abc import Iterator

from blockcite.measures.identity import SafeOwnerCount, SafeThreshold
from blockcite.report.check.calls import calls_and_names
from blockcite.report.check.context import WORD, Context
from blockcite.report.check.numerals import find_numerals
from blockcite.report.check.numerals_english import UNIT
from blockcite.report.check.times import vouched_times

Span = tuple[int, int]

_SMALL = r"(?:[1-9][0-9]?|100|one|two|three|four|five|six|seven|eight|nine|ten|twenty|fifty)"
_SMALL_IN_CHINESE = "(?:[1-9][0-9]?|[一二三四五六七八九十])"
_ENDS = rf"(?![\w%]|[.,]\d|[ -]*(?:hundred|thousand|[mb]illion|per ?cent|[万亿千百])|{UNIT})"
_LABEL = re.compile(
    rf"\b(?:(?-i:Q[1-4]|H[12])|(?:top[ -]|(?:hop|step|row|part|item|option) #?){_SMALL}){_ENDS}"
    rf"|前 ?{_SMALL_IN_CHINESE} ?[名大位]|第 ?{_SMALL_IN_CHINESE} ?(?:[跳步]|季度)",
    re.I | re.A,
)
_LIST_NUMBER = re.compile(
    r"(?:^ *|(?<=[.:;] )|(?<=[。：；]))\(?(?P<item>[1-9][0-9]?)(?:[.)] (?=\S)|、)"
    r"|^ *\| *(?P<row>[1-9][0-9]?) *(?=\|)",
    re.M,
)
_RANK_HEADING = re.compile(r"^ *\| *(?:#|no\.?|rank|hop|step|序号|排名)? *\|", re.I | re.M)
_OUT_OF = re.compile(r"(?<![\w.])(\w{1,5})[ -](?:out[ -])?of[ -](\w{1,5})(?![\w%]|\.\d)", re.A)
_CHAIN_ID = re.compile(r"(?:\bchain(?:[ _]id)?|链)(?: \w+)??[ :(]{1,2}([0-9]{1,19})\b", re.I | re.A)


def no_values(text: str, context: Context) -> Iterator[Span]:
    yield from (label.span() for label in _LABEL.finditer(text))
    yield from _list_numbers(text)
    yield from _thresholds(text, context)
    yield from _names(text, context)
    yield from calls_and_names(text, context)
    yield from vouched_times(text, context)
    pinned = {str(pin.chain_id) for pin in context.pins}
    yield from (found.span(1) for found in _CHAIN_ID.finditer(text) if found[1] in pinned)


def _list_numbers(text: str) -> Iterator[Span]:
    """They count up from one, so none can be chosen. Within a line it takes two to make a list."""
    marks = [m for m in _LIST_NUMBER.finditer(text) if m["item"] or _RANK_HEADING.search(text)]
    numbers, last = [int(mark["item"] or mark["row"]) for mark in marks], 0
    for index, (mark, number) in enumerate(zip(marks, numbers, strict=True)):
        opens_a_line = mark.start() == 0 or text[mark.start() - 1] == "\n"
        opens_a_list = number == 1 and (opens_a_line or numbers[index + 1 : index + 2] == [2])
        if opens_a_list or (last and number == last + 1):
            last = number
            yield mark.span()


def _thresholds(text: str, context: Context) -> Iterator[Span]:
    """As in "2-of-3", where the question or a fact has the same."""
    if said := {found.span(): pair for found in _OUT_OF.finditer(text) if (pair := _pair(found))}:
        known = _known_thresholds(context)
        yield from (span for span, pair in said.items() if pair in known)


def _known_thresholds(context: Context) -> set[object]:
    written = _OUT_OF.finditer(f"{context.question}\n{context.vouched}")
    readings = context.readings.values()
    of_safes = [
        (needed.number, owners.number)
        for needed in readings
        if isinstance(needed.measure, SafeThreshold)
        for owners in readings
        if isinstance(owners.measure, SafeOwnerCount) and owners.parties == needed.parties
    ]
    return {*map(_pair, written), *of_safes}


def _pair(found: re.Match[str]) -> tuple[object, object] | None:
    first, second = (find_numerals(word) for word in found.groups())
    return (first[0].value, second[0].value) if first and second else None


def _names(text: str, context: Context) -> Iterator[Span]:
    """Such as 1inch or USDT0. A token that calls itself 1000DUSD or 9M gains nothing by it."""
    names = {word for word in set(WORD.findall(text)) if _is_a_name(word, context)}
    return (word.span() for word in WORD.finditer(text if names else "") if word[0] in names)


def _is_a_name(word: str, context: Context) -> bool:
    digits, letters = (len(re.findall(kind, word)) for kind in ("[0-9]", "[A-Za-z]"))
    has_the_shape = 0 < digits <= 3 and letters > 0 and not _is_an_amount(word, context)
    return has_the_shape and context.has_word(word)


def _is_an_amount(word: str, context: Context) -> bool:
    unit = word.lower().lstrip("0123456789.,-")
    if unit == word.lower():  # as in USDT0, unless it is DUSD999
        return bool(re.search(r"[0-9]{3}", word))
    known = {"usd", "eth", "wei", "gwei", "usdc", "usdt", "dai", *map(str.lower, context.names)}
    return len(unit) <= 2 or unit in known or any(map(find_numerals, [unit])) or "-" in word
