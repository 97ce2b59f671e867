"""A sentence as the things that it mentions: values, addresses, assets and topics, in order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from blockcite.measures.tokens import Label
from blockcite.report.check.context import Context
from blockcite.report.check.layout import HEX, PLACEHOLDER, blank, in_full, split_sentences
from blockcite.report.check.readings import Reading, Topic
from blockcite.report.check.sense import vocabulary as words
from blockcite.report.check.sense.vocabulary import PARTY, VALUE
from blockcite.runtime.facts import Kind

_ADDRESS = r"0x[0-9a-fA-F]{40}(?![0-9a-fA-F])"
_NICKNAME = re.compile(
    rf"\b(?P<name>[A-Z][A-Za-z]*)(?: ?\(|: ?| ?= ?| is )(?P<address>{_ADDRESS})"
    rf"|(?P<before>{_ADDRESS}) \((?P<after>[A-Z][A-Za-z]*)\)",
    re.A,
)
_NO_NICKNAME = re.compile(r"What|Who|Which|It|This|That|Here|Address|Token|Pool|Wallet|Account")
_MARK_LENGTH = 40


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    key: str
    """A fact's id, an address, an asset or a topic."""
    mark: str = ""
    """For an address, the word before it that gives its part: `to`, `from` or `than`."""


Span = tuple[int, int]


def within(mentions: Sequence[Mention], start: int, end: int) -> list[Mention]:
    return [each for each in mentions if start <= each.start < end]


class Sentence:
    def __init__(self, text: str, context: Context, before: Sequence[str] = ()) -> None:
        """`before` are the addresses that were last spoken of."""
        self.text, self.context = text, context
        plain = re.sub("[*`]", " ", text)
        self.masked = blank(HEX, blank(PLACEHOLDER, plain, VALUE), PARTY)
        self.talk = list(before) if words.PRONOUN.match(self.masked) else []
        """Those that an "it" at its start may stand for."""

    @cached_property
    def question(self) -> "Sentence":
        return Sentence(self.context.question, self.context)

    @cached_property
    def values(self) -> list[Mention]:
        found = PLACEHOLDER.finditer(self.text)
        return [Mention(*each.span(), each[1]) for each in found if each[1] in self.context.cited]

    @cached_property
    def uses(self) -> list["Use"]:
        return [Use(self, v.start, v.end, self.context.readings[v.key]) for v in self.values]

    @cached_property
    def numbers(self) -> list["Use"]:
        return [use for use in self.uses if use.reading.number is not None]

    @cached_property
    def addresses(self) -> list[Mention]:
        """However they are named: typed, pointed at, or by what the question calls them."""
        found = [(*m.span(), m[0]) for m in re.finditer(_ADDRESS, self.text)]
        lines = ((value, self.context.cited[value.key]) for value in self.values)
        found += [(v.start, v.end, line.value) for v, line in lines if line.kind == Kind.ADDRESS]
        if self.text is not self.context.question:
            for pattern, address in _other_names(self.context, self.text):
                found += [(*m.span(), address) for m in pattern.finditer(self.masked)]
        return [Mention(a, b, key.lower(), self._mark(a)) for a, b, key in sorted(found)]

    def _mark(self, at: int) -> str:
        start = max(at - _MARK_LENGTH, 0)
        marks = (mark for mark, word in words.MARKS.items() if word.search(self.masked, start, at))
        return next(marks, "")

    @cached_property
    def parties(self) -> list[Mention]:
        """The addresses that are not known to be tokens."""
        return [each for each in self.addresses if each.key not in self.context.tokens]

    @cached_property
    def assets(self) -> list[Mention]:
        symbols, tokens = self.context.symbols, self.context.tokens
        found = {
            each.start: Mention(each.start, each.end, symbols.get(each.key, each.key))
            for each in self.addresses
            if each.key in tokens
        }
        listed = "|".join(map(re.escape, symbols.values())) or "(?!)"
        for pattern in (re.compile(rf"\b(?:{listed})\b(?!\.\w)", re.I | re.A), words.ASSET):
            for word in pattern.finditer(self.masked):
                is_party = any(party.start == word.start() for party in self.parties)
                if not is_party and self._means_an_asset(word):
                    found.setdefault(word.start(), Mention(*word.span(), self._asset(word)))
        return [found[start] for start in sorted(found)]

    def _means_an_asset(self, word: re.Match[str]) -> bool:
        """Some symbols are also an acronym (ENS), a chain (OP) or a word (link)."""
        if words.CHAIN.match(self.masked, word.start()):
            return False
        is_so_used = words.AS_AN_ASSET.match(self.masked, word.end())
        if words.ACRONYMS.fullmatch(word[0].rstrip("0123456789")):
            return bool(is_so_used and word[0].lower() in self.context.symbols.values())
        if words.ALSO_WORDS.fullmatch(word[0]) and not word[0].isupper():
            return bool(is_so_used or self._follows(words.BEFORE_AN_ASSET, word))
        return True

    def _follows(self, before: re.Pattern[str], word: re.Match[str]) -> bool:
        return bool(before.search(self.masked, max(word.start() - _MARK_LENGTH, 0), word.start()))

    def _asset(self, found: re.Match[str]) -> str:
        word = found[0]
        bridged = f"{word.lower()}.e"
        if bridged in self.context.symbols.values() and self._follows(words.BRIDGED, found):
            return bridged
        for asset, names in words.ASSET_NAMES.items():
            if re.fullmatch(names, word, re.I):
                return asset
        for reading in self.context.readings.values():  # what an unlisted token calls itself
            label, text = reading.measure, reading.line.text
            if isinstance(label, Label) and text and not text.flags and text.untrusted_text == word:
                return self.context.symbols.get(label.token.lower(), label.token.lower())
        return word.lower()

    @cached_property
    def topics(self) -> list[Mention]:
        found = (
            Mention(*word.span(), topic)
            for topic, pattern in words.TOPICS.items()
            for word in pattern.finditer(self.masked)
        )
        return sorted(found, key=lambda each: each.start)

    def topics_in(self, start: int, end: int) -> list[Topic]:
        return [Topic(each.key) for each in within(self.topics, start, end)]

    @cached_property
    def clauses(self) -> list[Span]:
        cuts = [at for end in words.CLAUSE_END.finditer(self.masked) for at in end.span()]
        bounds = [0, *cuts, len(self.text)]
        return list(zip(bounds[::2], bounds[1::2], strict=True))

    def clause_at(self, at: int) -> Span:
        return next(clause for clause in self.clauses if at <= clause[1])

    def has(self, pattern: re.Pattern[str], clause: Span | None = None) -> re.Match[str] | None:
        return pattern.search(self.masked, *(clause or ()))

    def subjects_at(self, at: int) -> list[str]:
        """Of whom the words at this place are said: the last address named, or else an "it"."""
        before = [each for each in within(self.parties, 0, at) if not each.mark]
        return [before[-1].key] if before else self.talk

    def asserts(self, clause: Span) -> bool:
        """False of a question, a supposition, and the admission that something is not known."""
        is_open = self.has(words.CANNOT, clause) or self.has(words.SUPPOSES, clause)
        return not (is_open or words.ASKS.match(self.masked))


@dataclass(frozen=True, eq=False)
class Use:
    """One value, where a sentence prints it."""

    sentence: Sentence
    start: int
    end: int
    reading: Reading

    @cached_property
    def clause(self) -> Span:
        return self.sentence.clause_at(self.start)

    @cached_property
    def own_words(self) -> Span:
        """The part of its clause that is about this value and no other number."""
        start, end = self.clause
        others = [use for use in self.sentence.numbers if start <= use.start < end]
        is_last = all(other.start <= self.start for other in others)
        start = max([start, *(other.end for other in others if other.start < self.start)])
        return start, end if is_last else self.end


def sentences_in(text: str, context: Context) -> Iterator[tuple[int, Sentence]]:
    """Each with its index among `split_sentences`. A table's row gives one for each cell."""
    talk = [each.key for each in Sentence(context.question, context).addresses]
    for index, said in in_full(split_sentences(text)):
        yield index, (sentence := Sentence(said, context, talk))
        if sentence.parties:
            talk = [*sentence.talk, *(each.key for each in sentence.addresses)]


def _other_names(context: Context, sentence: str) -> Iterator[tuple[re.Pattern[str], str]]:
    """What else an address may be called: as the question has it, by its place, or by ENS."""
    for found in _NICKNAME.finditer(context.question):
        name, address = found["name"] or found["after"], found["address"] or found["before"]
        if not _NO_NICKNAME.fullmatch(name) and name.lower() not in context.symbols.values():
            yield re.compile(rf"\b{name}\b(?!\W*{PARTY})", re.A), address
    typed = re.findall(_ADDRESS, sentence)
    asked = typed if len(set(typed)) > 1 else re.findall(_ADDRESS, context.question)
    holders = dict.fromkeys(each.lower() for each in asked if each.lower() not in context.tokens)
    yield from zip(words.ORDINALS, holders, strict=False)
    for line in context.cited.values():
        if line.measure and (name := line.measure.get("ens_name")):
            yield re.compile(rf"(?<![\w.]){re.escape(str(name))}\b", re.I | re.A), line.value
