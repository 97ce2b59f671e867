"""Every number in a text, in digits or in English or Chinese words.

In doubt, a word counts as a number: a false alarm costs the model one more try, while a miss puts
an unchecked figure in a report.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from blockcite.report.check.numerals_chinese import chinese_spans
from blockcite.report.check.numerals_english import CURRENCIES, Span, english_spans


class Numeral(NamedTuple):
    """`value` tells two spellings of one number apart from two numbers; it is None if unclear."""

    start: int
    end: int
    text: str
    value: Fraction | None


_BLANK = "\ufffc"
_NOT_ASCII = re.compile(rf"[^\x00-\x7f{_BLANK}]")
_MAX_DIGITS = 200
_LOOK_ALIKES = dict(
    zip(
        "аеорсухіјѕһԁԛԝӏѵтпгАВЕКМНОРСТУХІЈЅԜѴοινυερχΑΒΕΖΗΙΚΜΝΟΡΤΥΧı−‐‑‒–٫٬٪",
        "aeopcyxijshdqwlvtnrABEKMHOPCTYXIJSWVoivuepxABEZHIKMNOPTYXi-----.,%",
        strict=True,
    )
) | {"，": "，"}  # Unlike ",", it usually parts two numbers even with no space after it.
_LATIN_VARIANT = re.compile(r"LATIN (?:\w+ )?LETTER (?:SMALL CAPITAL )?([A-Z])(?: WITH .*)?$")

# Closed lists: with an open pattern, "ERC-1250000" would carry any number past the check.
_STANDARDS = (
    "20|55|137|155|165|173|191|223|712|721|777|897|1014|1155|1167|1186|1193|1271|1363|1559|1822"
    "|1898|1967|2535|2612|2771|2930|2981|3009|3156|4337|4626|4844|6909|7201|7528|7702|7708"
)
_NAMES = (
    rf"(?:i?erc|eip|bep)[- ]?(?:{_STANDARDS})(?:s|proxy)?",
    r"(?:uniswap|uni|sushiswap|pancakeswap|aave)?v[1-4](?:pair|pool|factory|router)?",
    r"l[1-3]s?|layer[- ]?[1-3]|(?:token|reserve|amount)[01]|slot0|sqrtpricex96",
    r"u?int(?:8|16|24|32|64|96|112|128|160|256)|bytes(?:4|20|32)",
    r"weth9|multicall[23]|permit2|create2|web3|utf-?(?:8|16)|base64",
    r"keccak-?256|sha-?(?:3|256)|secp256k1",
)
_NAME = re.compile(
    rf"(?<![a-z\d])(?:{'|'.join(_NAMES)})(?![a-z\d]|[.,]\d| ?[%‰]|[万萬亿億])", re.I | re.A
)

_DIGITS = re.compile(
    r"""(?P<hex>0x[\da-f]+)
    | (?P<date>\d{4}-\d\d?-\d\d?(?!\d))
    | (?P<plain>
        (?:[1-9]\d{0,2}(?:[,，_'’ ]\d{3}(?!\d))+ | \d+ | (?<![\w.\ufffc])(?=\.\d))
        (?:\.\d+)?
      )
      (?:e(?P<exponent>[-+]?\d+))?
      (?P<unclear>(?:(?:[.,:/_]|\^-?|\*\*)\d+)*)""",
    re.I | re.A | re.X,
)
_ORDINAL_ENDING = re.compile(r"(?:st|nd|rd|th)\b", re.I | re.A)

# What stands next to a number and makes it another one: (pattern, factor, or None if unclear).
_END = rf"(?=$|[^a-z]|{CURRENCIES})"
_SUFFIXES = (
    (rf" ?k{_END}|[ -]*(?:thousand|grand){_END}| ?[千仟]", Fraction(10**3)),
    (rf" ?m[mn]?{_END}|[ -]*mil(?:lion)?{_END}", Fraction(10**6)),
    (rf"b{_END}| ?bn{_END}|[ -]*billion{_END}", Fraction(10**9)),
    (rf"t{_END}| ?tn{_END}|[ -]*trillion{_END}", Fraction(10**12)),
    (rf"[ -]*hundred{_END}| ?[百佰](?!分)", Fraction(100)),
    (r"w(?![a-z])| ?[个個]?[万萬]", Fraction(10**4)),
    (r" ?[个個]?[亿億]", Fraction(10**8)),
    (rf"[ -]*dozen{_END}", Fraction(12)),
    (r" ?%|[ -]*(?:per ?cent|pct)\b| ?[个個]百分[点點]", Fraction(1, 100)),
    (r" ?‰", Fraction(1, 1000)),
    (r" ?(?:‱|bps\b|basis points?\b|[个個]基[点點])", Fraction(1, 10**4)),
    (r"成(?![功为為交员員本])", Fraction(1, 10)),
    (r"[x×](?![a-z])|-?fold\b| ?[倍折]|[多几幾]|[余餘](?![额額下])", None),
)
_PREFIXES = (
    (r"百分之 ?", Fraction(1, 100)),
    (r"千分之 ?", Fraction(1, 1000)),
    (r"[万萬]分之 ?", Fraction(1, 10**4)),
    (r"(?:(?<![\w%\ufffc-])-[$€£¥]?|\b(?:minus|negative) |[负負])", Fraction(-1)),
    (r"(?<![\w%\ufffc])\+", Fraction(1)),
)
_AFTER = [(re.compile(pattern, re.I | re.A), factor) for pattern, factor in _SUFFIXES]
_BEFORE = [(re.compile(rf"{pattern}\Z", re.I | re.A), factor) for pattern, factor in _PREFIXES]
_MAX_PREFIX = len("negative ")
_MAX_SUFFIXES = 4


def find_numerals(text: str) -> list[Numeral]:
    """Maximal spans that never overlap, in order. Idioms and well-known names are left out."""
    folded, origin = _fold(text)
    folded = _NAME.sub(lambda name: _BLANK * len(name[0]), folded)
    bare = [
        *_digit_spans(folded),
        *_symbol_spans(folded),
        *english_spans(folded),
        *chinese_spans(folded),
    ]
    numerals = []
    for span in _merge([_with_affixes(folded, span) for span in bare]):
        start, end = origin[span.start], origin[span.end]
        numerals.append(Numeral(start, end, text[start:end], span.value))
    return numerals


def _fold(text: str) -> tuple[str, Sequence[int]]:
    """The text in plain letters and digits, and where each of its characters came from."""
    if not _NOT_ASCII.search(text):
        return text, range(len(text) + 1)
    pieces = [_fold_char(char) for char in text]
    origin = [index for index, piece in enumerate(pieces) for _ in piece]
    return "".join(pieces), [*origin, len(text)]


@lru_cache(maxsize=4096)
def _fold_char(char: str) -> str:
    if char.isdecimal():
        return str(int(char))
    # Symbols stay as they are, or "10²" would read as 102.
    if char.isascii() or _is_number_symbol(char):
        return char
    if char in _LOOK_ALIKES:
        return _LOOK_ALIKES[char]
    plain = "".join(
        _LOOK_ALIKES.get(part, part)
        for part in unicodedata.normalize("NFKD", char)
        if unicodedata.category(part)[0] != "M"
    )
    if len(plain) > 1:
        # Only ligatures are spelled out: "five™" has to remain the word "five".
        return plain if "LATIN" in unicodedata.name(char, "") and char.isalpha() else char
    if not plain.isascii() and (variant := _LATIN_VARIANT.search(unicodedata.name(plain, ""))):
        return variant[1].lower()
    return plain


def _is_number_symbol(char: str) -> bool:
    if char.isascii() or char == "〇":
        return False
    category = unicodedata.category(char)
    if category == "So":
        return char in "🔟💯" or any(map(str.isdecimal, unicodedata.normalize("NFKD", char)))
    return category in ("No", "Nl")


def _symbol_spans(text: str) -> Iterator[Span]:
    for found in _NOT_ASCII.finditer(text):
        if _is_number_symbol(char := found[0]):
            number = unicodedata.numeric(char, None)
            value = None if number is None else Fraction(number).limit_denominator(1000)
            yield Span(*found.span(), value)


def _digit_spans(text: str) -> Iterator[Span]:
    for match in _DIGITS.finditer(text):
        ending = _ORDINAL_ENDING.match(text, match.end())
        yield Span(match.start(), (ending or match).end(), _digit_value(match))


def _digit_value(match: re.Match[str]) -> Fraction | None:
    if len(match[0]) > _MAX_DIGITS or match["date"] or match["unclear"]:
        return None
    if match["hex"]:
        return Fraction(int(match["hex"], 16))
    exponent = int(match["exponent"] or 0)
    if abs(exponent) > _MAX_DIGITS:
        return None
    return Fraction(re.sub(r"[^\d.]", "", match["plain"])) * Fraction(10) ** exponent


def _with_affixes(text: str, span: Span) -> Span:
    start, end, value = span
    factors = []
    for _ in range(_MAX_SUFFIXES):
        for pattern, factor in _AFTER:
            if suffix := pattern.match(text, end):
                end = suffix.end()
                factors.append(factor)
                break
        else:
            break
    for pattern, factor in _BEFORE:
        if prefix := pattern.search(text, max(0, start - _MAX_PREFIX), start):
            start = prefix.start()
            factors.append(factor)
    for factor in factors:
        value = None if value is None or factor is None else value * factor
    return Span(start, end, value)


def _merge(spans: list[Span]) -> list[Span]:
    """Drop a span that lies inside another; join those that touch into one of unclear value."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not merged or span.start > merged[-1].end:
            merged.append(span)
        elif span.end > merged[-1].end:
            merged[-1] = Span(merged[-1].start, span.end, None)
    return merged
