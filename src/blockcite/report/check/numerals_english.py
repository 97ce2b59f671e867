"""Numbers in English words, and the idioms that only look like them."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple


class Span(NamedTuple):
    start: int
    end: int
    value: Fraction | None


class _Word(NamedTuple):
    start: int
    end: int
    text: str


def _table(words: str, start: int, step: int = 1) -> dict[str, int]:
    return {word: start + step * index for index, word in enumerate(words.split())}


_CARDINALS = (
    _table("zero one two three four five six seven eight nine ten eleven twelve", 0)
    | _table("thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 13)
    | _table("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
    | {"fourty": 40, "nought": 0}
)
_POWERS = _table("thousand million billion trillion quadrillion quintillion sextillion", 3, 3)
_SCALES = {"dozen": 12, "hundred": 100} | {word: 10**power for word, power in _POWERS.items()}
_WHOLE = _CARDINALS | _SCALES
_IRREGULAR = {"one": "first", "two": "second", "three": "third", "five": "fifth"}
_IRREGULAR |= {"eight": "eighth", "nine": "ninth", "twelve": "twelfth"}
_ORDINALS = {_IRREGULAR.get(word, re.sub("y$", "ie", word) + "th"): word for word in _WHOLE}
_PARTS = {"half": 2, "halves": 2, "quarter": 4, "quarters": 4} | {
    ordinal + plural: _WHOLE[word]
    for ordinal, word in _ORDINALS.items()
    for plural in ("", "s")
    if _WHOLE[word] > 2
}
_VAGUE = (
    *(word + "s" for word in (*_SCALES, "ten", "zillion")),
    *(
        stem + ending
        for stem in ("doubl", "tripl", "trebl", "quadrupl", "quintupl", "halv")
        for ending in ("e", "es", "ed", "ing")
    ),
    *("twice", "thrice", "zillion", "lakh", "crore"),
)
_GLUE = ("and", "point", "fold", "percent")

CURRENCIES = "usd[ct]?|w?eth|ethers?|w?btc|dai|g?wei|dollars?|cents?|euros?"
# A token's symbol is any word in capitals, bar these acronyms. Before "pool" or the like, it
# names the thing and measures nothing.
UNIT = (
    rf"[\s*_`\"'“($-]{{0,8}}(?!(?:EOA|AMM|DEX|DAO|RPC|EVM|ABI|API|SQL|URL|MCP)s?(?![a-z]))"
    rf"(?:{CURRENCIES}|(?-i:[a-z]{{0,3}}[A-Z]{{2,12}}))(?![a-z])"
    r"(?!(?:[/-][a-z]{2,12})? ?(?:pool|pair|balance|contract|address|池|交易[对對]|合[约約]|地址))"
)
_MEASURES = re.compile(rf"{UNIT}|[ -](?:times|per ?cent|units?|coins?|whole|full)\b| ?%", re.I)

_POINTERS = (
    "no|the|this|which|whichever|each|every|any|either|neither|another|other|same|first|second"
    "|third|last|latest|next|previous|former|latter|right|wrong|larger|largest|bigger|smaller"
    "|smallest|newer|newest|older|oldest|earlier|later|new|old|different|recent|real|fake|valid"
)
# (word, what comes before it, what comes after it). Each holds only for a word that stands alone.
_IDIOM_ROWS = (
    ("one", "", r" (?:of|another|or (?:more|the other)|can|cannot|might|should|must)\b"),
    ("one", "", r"-(?:off|way|sided)\b|['’]s\b"),
    ("one", rf"\b(?:{_POINTERS})[ -]", ""),
    ("one", r"\bthat ", r"\s?(?:[^\w\s]|$)| (?:is|was|has|had|holds|does|did)\b"),
    ("one", r"\bon ", r" hand\b"),
    ("one", r"\bfrom ", r" \w+ to (?:another|the other)\b"),
    ("two", r"\b(?:the|these|those|its|their|pool['’]s|pair['’]s) ", ""),
    ("zero", r"\bnon[ -]?", ""),
    ("zero", "", r"[ -](?:address(?:es)?|knowledge)\b|-value\b| value transfers?\b"),
    ("double", "", r"[ -](?:check|count|spend|spent|quote)"),
    ("third", "", r"[ -]part(?:y|ies)\b"),
    ("third", r"(?<!\ba )", r"(?! of (?:the |its )?(?:supply|total|balance))"),
    ("first", "", ""),
    ("second", "", ""),
)
_IDIOMS = [
    (word, re.compile(rf"{before}\Z", re.I), re.compile(after, re.I))
    for word, before, after in _IDIOM_ROWS
]
_ROUGHLY = re.compile(r"\b(?:few|several|many|couple(?: of)?) \Z", re.I)
_ARTICLE = re.compile(r"\ban? \Z", re.I)
_CONTEXT = 16
_MAX_WORDS = 48

_ANY = "|".join(sorted({*_WHOLE, *_ORDINALS, *_PARTS, *_VAGUE, *_GLUE}, key=len, reverse=True))
# The look-ahead keeps "fourthousand" from being cut after "fourth".
_PIECE = re.compile(rf"(?:{_ANY})(?={_ANY}|(?:{CURRENCIES})?$)")
_LETTERS = re.compile("[A-Za-z]+")
_CAMEL = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_GAP = re.compile(r"[\s_-]{0,8}(?:(?:of )?an?[ -])?", re.I)


def english_spans(text: str) -> Iterator[Span]:
    for run in _runs(text):
        start, end = run[0].start, run[-1].end
        words = [word.text for word in run]
        if len(words) == 1 and _is_idiom(text, run[0]):
            continue
        context = max(0, start - _CONTEXT)
        if rough := _ROUGHLY.search(text, context, start):
            yield Span(rough.start(), end, None)
        elif words[0] in _PARTS and (article := _ARTICLE.search(text, context, start)):
            yield Span(article.start(), end, _value(["one", *words]))
        else:
            yield Span(start, end, _value(words))


def _words(text: str) -> Iterator[_Word]:
    for letters in _LETTERS.finditer(text):
        for start, end, word in _words_of(letters[0]):
            yield _Word(letters.start() + start, letters.start() + end, word)


@lru_cache(maxsize=2048)
def _words_of(letters: str) -> Sequence[_Word]:
    parts = (_pieces(part[0], part.start()) for part in _CAMEL.finditer(letters))
    return _pieces(letters, 0) or [word for pieces in parts for word in pieces]


def _pieces(word: str, offset: int) -> list[_Word]:
    """The number words that a word is made of, or nothing if it is made of anything else."""
    word, pieces, position = word.lower(), [], 0
    while match := _PIECE.match(word, position):
        position = match.end()
        pieces.append(_Word(offset + match.start(), offset + position, match[0]))
    return pieces if re.fullmatch(f"(?:{CURRENCIES})?", word[position:]) else []


def _runs(text: str) -> Iterator[list[_Word]]:
    runs: list[list[_Word]] = [[]]
    for word in _words(text):
        run = runs[-1]
        if run and not _continues(text, run, word):
            runs.append(run := [])
        if run or word.text not in _GLUE:
            run.append(word)
    for run in runs:
        while run and run[-1].text in _GLUE:
            run.pop()
        if run:
            yield run


def _continues(text: str, run: list[_Word], word: _Word) -> bool:
    last = run[-1]
    if not _GAP.fullmatch(text, last.end, word.start) or last.text in ("fold", "percent"):
        return False
    if last.text == "and":
        return run[-2].text in _SCALES or word.text in ("half", "quarter")
    # "The first one" and "the first two" hold no compound number.
    return last.text not in ("first", "second", "third")


def _is_idiom(text: str, word: _Word) -> bool:
    if word.text not in ("first", "second", "third") and _MEASURES.match(text, word.end):
        return False
    return any(
        word.text == idiom
        and before.search(text, max(0, word.start - _CONTEXT), word.start)
        and after.match(text, word.end)
        for idiom, before, after in _IDIOMS
    )


def _value(words: list[str]) -> Fraction | None:
    if len(words) > _MAX_WORDS:
        return None
    *head, last = words
    if last in _SCALES and ("point" in head or (head and head[-1] in _PARTS)):
        value = _value(head)
        return None if value is None else value * _SCALES[last]
    if "point" in head:
        point = words.index("point")
        whole = _integer(words[:point])
        digits = [_CARDINALS.get(word, 10) for word in words[point + 1 :]]
        if whole is None or max(digits) > 9:
            return None
        return whole + Fraction("0." + "".join(map(str, digits)))
    if last in ("half", "quarter") and head[-1:] == ["and"]:
        whole = _integer(head)
        return None if whole is None else whole + Fraction(1, _PARTS[last])
    if last in _PARTS and (last not in _ORDINALS or head == ["one"]):
        count = _integer(head) if head else None if last.endswith("s") else Fraction(1)
        return None if count is None else count / _PARTS[last]
    return _integer([*head, _ORDINALS.get(last, last)])


def _integer(words: list[str]) -> Fraction | None:
    """None unless the words are in a well-formed order: "five five" is not ten."""
    total, group, room, ceiling = 0, 0, 100, float("inf")
    for word in words:
        number = _WHOLE.get(word)
        if word == "and":
            continue
        if number is None or (number == 0 and len(words) > 1):
            return None
        if word in _CARDINALS and number < room:
            group, room = group + number, 10 if number >= 20 else 0
        elif word in ("dozen", "hundred") and group < 100:
            group, room = (group or 1) * number, 100
        elif word in _POWERS and number < ceiling:
            total, group, room, ceiling = total + (group or 1) * number, 0, 100, number
        else:
            return None
    return Fraction(total + group)
