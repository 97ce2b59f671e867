"""The answer check: a planner may point at values, and may not write them."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from blockcite.language import Say
from blockcite.report.check.numerals import Numeral, find_numerals
from blockcite.report.schema import Evidence
from blockcite.runtime.facts import FreeText, Kind
from blockcite.runtime.untrusted import strip_hidden

PLACEHOLDER = re.compile(r"\{(f[0-9]{1,9})\}")
_BLANK = "\ufffc"
# Without 0x it takes a letter to make hex: a long run of digits is a number.
_HEX = re.compile(
    r"0[xX][0-9a-fA-F]{3,}(?:(?:\.{2,}|…)[0-9a-fA-F]*)?|\b(?=[0-9]*[a-fA-F])[0-9a-fA-F]{40,}\b"
)
_NAME_WITH_DIGITS = re.compile(r"[A-Za-z0-9][A-Za-z0-9.-]*[A-Za-z0-9]")
# A dash with a space after it is punctuation, and so is a long one that follows a word.
_SIGN_BEFORE = re.compile(
    r"""(?: [.\d正]
      | (?: [-‐‒–➖~≈] | (?<!\S)[—―] | [+−±×^$€£¥₿Ξ负負][ ]?
          | (?<![a-z])(?:minus|negative|usd|eur)[ ] ) [("'“‘]*
    )$""",
    re.I | re.X,
)
_SCALE_AFTER = re.compile(
    r"""[a-z\d\u0370-\u052f] | [.,]?\{ | [.,]\d
    | [)"”]* -? \s* (?: [%‰‱×^$€£¥万萬亿億千百倍折] | 成(?![功为為交员員本立])
      | (?:k|m|mm|mn|b|bn|t|x|percent|per[ ]cent|pct|bps|times|fold|thousand|million|billion
          |trillion)(?![a-z\d]) )""",
    re.I | re.X,
)
_UNIT_AFTER = re.compile(
    r"\s*((?i:wei|gwei|ether|eth|dollars?|euros?|cents?|yuan)(?![A-Za-z0-9])"
    r"|[A-Z][A-Z0-9]{2,9}(?![A-Za-z0-9])|美元|美金|欧元|人民币|元(?!数据)|以太币?)"
)
_JOINED = re.compile(r"\}\s*\{")
# Between two numbers these make a third. Between names, as in a pool's pair, they do not.
_GLUED = re.compile(r"\{(f[0-9]+)\}(?:[/:'’·⋅⁄∕]| ?(?:[点點]|point|分之) ?)(?=\{(f[0-9]+)\})")
_WORDY_KINDS = (Kind.TEXT, Kind.DESCRIPTION, Kind.ADDRESS, Kind.BOOLEAN)


@dataclass(frozen=True)
class Context:
    """What a text is checked against."""

    question: str
    cited: Mapping[str, Evidence]
    numerals: dict[str, list[Numeral]] = field(default_factory=dict, init=False, compare=False)
    """By text. A conclusion is searched when it is checked, and again when it is filled."""

    @cached_property
    def known_hex(self) -> set[str]:
        texts = (self.question, *map(_vouched_for, self.cited.values()))
        return {found for text in texts for found in hex_in(text)}

    @cached_property
    def asked(self) -> list[Numeral]:
        return find_numerals(_blank(_HEX, strip_hidden(self.question)))

    @cached_property
    def names(self) -> set[str]:
        """Words such as `1inch.eth` and listed symbols, whose digits are no numbers."""
        words = _NAME_WITH_DIGITS.findall(self.question)
        units = {line.unit for line in self.cited.values() if line.unit}
        return {word for word in words if word.endswith(".eth")} | units

    def is_askers(self, numeral: Numeral) -> bool:
        return any(
            numeral.text == asked.text
            or (numeral.value is not None and numeral.value == asked.value)
            for asked in self.asked
        )


def _vouched_for(line: Evidence) -> str:
    """A line's data as text. Citing a stranger's text does not vouch for an address in it."""
    is_strangers = line.kind == Kind.TEXT
    if line.measure is None or line.measure.get("id") == FreeText.id:  # its sentence is all it has
        return line.claim.replace(line.shown, "") if is_strangers else line.claim
    value = "" if is_strangers else line.value
    return json.dumps([line.measure, value, line.unit], ensure_ascii=False)


def hex_in(text: str) -> list[str]:
    """Its addresses and hashes, in order and in lower case."""
    return [found.lower() for found in _HEX.findall(text)]


def figures_in(text: str) -> set[str]:
    """Its addresses, hashes and numbers, whether in digits or in words."""
    rest = _blank(_HEX, strip_hidden(text))
    signed = re.findall(r"[-−]?[0-9]+(?:\.[0-9]+)?", rest)
    return {*hex_in(text), *signed, *(numeral.text for numeral in find_numerals(rest))}


def tidy(text: str) -> str:
    """One line, without the invisible characters that could split a number in two."""
    return " ".join(strip_hidden(" ".join(text.split())).replace(_BLANK, "").split())


def problems(text: str, context: Context) -> list[str]:
    """Why a tidied text may not be shown, in words for the model. Empty if it may."""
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
    plain = re.sub("[*_`]", "", plain)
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
        unit = _UNIT_AFTER.match(plain, found.end())
        if unit and line and unit[1] not in (line.unit, "ERC", "ERC20", "NFT"):
            yield f'{found[0]} prints its own unit: remove "{unit[1]}"'


def _foreign_addresses(text: str, context: Context) -> Iterator[str]:
    for found in _HEX.findall(text):
        if found.lower() not in context.known_hex:
            where = "neither in the question nor" if context.question else "not"
            yield f"{found[:70]} is {where} in a cited fact"


def _typed_numbers(text: str, context: Context) -> Iterator[str]:
    for numeral in _numerals(text, context):
        if not context.is_askers(numeral):
            yield f'you typed the number "{numeral.text[:40]}": point at a fact, as in {{f1}}'


def _numerals(text: str, context: Context) -> list[Numeral]:
    def blank_name(word: re.Match[str]) -> str:
        return _BLANK * len(word[0]) if word[0] in context.names else word[0]

    if text not in context.numerals:
        rest = _NAME_WITH_DIGITS.sub(blank_name, _blank(_HEX, _blank(PLACEHOLDER, text)))
        context.numerals[text] = find_numerals(rest)
    return context.numerals[text]


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: _BLANK * len(found[0]), text)


def fill(text: str, context: Context, shown: Mapping[str, str], say: Say) -> str:
    """Print a checked text: values for placeholders, and the asker's numbers marked as theirs."""
    edits = [
        (
            n.start,
            n.end,
            say("{number} (as asked, not checked)", number=text[n.start : n.end]),
        )
        for n in _numerals(text, context)
    ]
    for found in PLACEHOLDER.finditer(text):
        unit = _UNIT_AFTER.match(text, found.end())
        repeats_unit = unit and unit[1] == context.cited[found[1]].unit
        edits.append(
            (found.start(), unit.end() if unit and repeats_unit else found.end(), shown[found[1]])
        )
    parts, position = [], 0
    for start, end, replacement in sorted(edits):
        parts += [text[position:start], replacement]
        position = end
    return "".join([*parts, text[position:]])


def split_sentences(text: str) -> list[str]:
    return re.findall(r".+?(?:[.!?](?: |$)|[。！？]|$)", text)


def sound_sentences(text: str, context: Context) -> tuple[str, int]:
    """What is left of a text without its faulty sentences, and how many those were."""
    sentences = split_sentences(text)
    kept = [sentence for sentence in sentences if not problems(sentence.strip(), context)]
    rest = "".join(kept).strip()
    return ("", len(sentences)) if problems(rest, context) else (rest, len(sentences) - len(kept))
