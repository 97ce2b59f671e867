"""The rules on figures: a planner may point at values, and may not write them."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from blockcite.report.check.context import WORD, Context
from blockcite.report.check.layout import BLANK, HEX, PLACEHOLDER, blank, edited, hex_in
from blockcite.report.check.no_values import no_values
from blockcite.report.check.numerals import Numeral, find_numerals
from blockcite.runtime.facts import Kind
from blockcite.runtime.untrusted import strip_hidden

# A dash with a space after it is punctuation, and so is a long one that follows a word.
_SIGN_BEFORE = re.compile(
    r"""(?: [.\d正]
      | (?: [-‐‒–➖~≈] | (?<!\S)[—―] | [+−±×^$€£¥₿Ξ负負][ ]?
          | (?<![a-z])(?:minus|negative|usd|eur)[ ] ) [("'“‘]*
    )\Z""",
    re.I | re.X,
)
_SCALE_AFTER = re.compile(
    r"""[a-z\d\u0370-\u052f] | [.,]?\{ | [.,]\d
    | [)"”]* -? [ ]* (?: [%‰‱×^$€£¥万萬亿億千百倍折] | 成(?![功为為交员員本立])
      | (?:k|m|mm|mn|b|bn|t|x|percent|per[ ]cent|pct|bps|times|fold|thousand|million|billion
          |trillion)(?![a-z\d]) )""",
    re.I | re.X,
)
UNIT_AFTER = re.compile(
    r" *((?i:wei|gwei|ether|eth|dollars?|euros?|cents?|yuan)(?![A-Za-z0-9])"
    r"|[A-Z][A-Z0-9]{2,9}(?![A-Za-z0-9])|美元|美金|欧元|人民币|元(?!数据)|以太币?)"
)
_BULLET = re.compile(r"^ *\+ ", re.M)
_JOINED = re.compile(r"\} *\{")
# Between two numbers these make a third. Between names, as in a pool's pair, they do not.
_GLUED = re.compile(r"\{(f[0-9]+)\}(?:[/:'’·⋅⁄∕]| ?(?:[点點]|point|分之) ?)(?=\{(f[0-9]+)\})")
_WORDY_KINDS = (Kind.TEXT, Kind.DESCRIPTION, Kind.ADDRESS, Kind.BOOLEAN)


def figure_problems(text: str, context: Context) -> list[str]:
    """Why a tidied text's figures may not be shown, in words for the model. Empty if they may."""
    rules = (_unknown_facts, _stray_braces, _altered_values, _foreign_addresses, _typed_numbers)
    return list(dict.fromkeys(problem for rule in rules for problem in rule(text, context)))


def _unknown_facts(text: str, context: Context) -> Iterator[str]:
    for fact_id in PLACEHOLDER.findall(text):
        if fact_id not in context.cited:
            yield f"no tool has issued {fact_id}"


def _stray_braces(text: str, context: Context) -> Iterator[str]:
    if re.search(r"[{}]", PLACEHOLDER.sub("", text)):
        yield "braces may only hold one fact id, as in {f1}; use calculate for arithmetic"


def _altered_values(text: str, context: Context) -> Iterator[str]:
    # Fold full-width signs and scales, but not the Chinese comma, which may stand between values.
    plain = unicodedata.normalize("NFKC", text.replace("，", "、"))
    # Emphasis and accents change no value, and must not hide what stands next to one.
    plain = re.sub("[*_`]", "", _BULLET.sub("", plain) if "\n" in text else plain)
    if not plain.isascii():
        plain = "".join(c for c in plain if unicodedata.category(c)[0] != "M")
    wordy = {line.id for line in context.cited.values() if line.kind in _WORDY_KINDS}
    if _JOINED.search(plain) or any(wordy.isdisjoint(pair) for pair in _GLUED.findall(plain)):
        yield "two placeholders need a word between them"
    for found in PLACEHOLDER.finditer(plain):
        before, line = (
            plain[max(found.start() - 12, 0) : found.start()],
            context.cited.get(found[1]),
        )
        if _SIGN_BEFORE.search(before):
            yield f"{found[0]} prints its value in full: put no sign before it"
        if _SCALE_AFTER.match(plain, found.end()):
            yield f"{found[0]} prints its value in full: attach no scale or placeholder to it"
        unit = UNIT_AFTER.match(plain, found.end())
        if unit and line and unit[1] not in (line.unit, "ERC", "ERC20", "NFT"):
            yield f'{found[0]} prints its own unit: remove "{unit[1]}"'


def _foreign_addresses(text: str, context: Context) -> Iterator[str]:
    for found in HEX.findall(text):
        if found.lower() not in context.known_hex:
            where = "neither in the question nor" if context.asked_by_person else "not"
            yield f"{found[:70]} is {where} in a cited fact"


def _typed_numbers(text: str, context: Context) -> Iterator[str]:
    for numeral in typed_numbers(text, context):
        if not context.is_askers(numeral):
            yield f'you typed the number "{numeral.text[:40]}": point at a fact, as in {{f1}}'


def typed_numbers(text: str, context: Context) -> list[Numeral]:
    """The numbers that could pass for a value."""

    def blank_name(word: re.Match[str]) -> str:
        return BLANK * len(word[0]) if word[0] in context.names else word[0]

    if text not in context.numerals:
        rest = WORD.sub(blank_name, blank(HEX, blank(PLACEHOLDER, text)))
        found = _numerals_in(rest)
        if found and context.has_edition:
            excused = {at for start, end in no_values(rest, context) for at in range(start, end)}
            found = _numerals_in(edited(rest, [(at, at + 1, BLANK) for at in excused]))
        context.numerals[text] = list(found)
    return context.numerals[text]


@lru_cache(maxsize=16)
def _numerals_in(text: str) -> Sequence[Numeral]:
    """A report's template is searched for its findings, to print it, and for each check."""
    return find_numerals(text)


def figures_in(text: str) -> set[str]:
    """Its addresses, hashes and numbers, whether in digits or in words."""
    rest = blank(HEX, strip_hidden(text))
    signed = re.findall(r"[-−]?[0-9]+(?:\.[0-9]+)?", rest)
    return {*hex_in(text), *signed, *(numeral.text for numeral in find_numerals(rest))}
