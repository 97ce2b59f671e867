"""What a sentence asserts without printing it: more and less, none and some, yes and no.

Each assertion is worked out again from the cited facts, and then stands or falls with them.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

from blockcite.language import speaker
from blockcite.measures.identity import Nature, Paused
from blockcite.measures.transactions import TransactionField
from blockcite.measures.transfers import Transfer, TransferCount
from blockcite.report.check import vocabulary as words
from blockcite.report.check.attribution import wrong_range
from blockcite.report.check.figures import typed_numbers
from blockcite.report.check.mentions import Clause, Sentence, question_of, within
from blockcite.report.check.readings import Reading
from blockcite.report.check.vocabulary import Topic
from blockcite.runtime import Status

_QUANTITIES = (Topic.SENT, Topic.RECEIVED, Topic.TRANSFERS, Topic.APPROVING, Topic.SUPPLY)
_SPEAKERS = (speaker("en"), speaker("zh"))
_NO_CODE = {
    phrase
    for say in _SPEAKERS
    for phrase in (
        say("an unused address"),
        say("the zero address"),
        say("an address that has no code and has sent nothing"),
        say("an ordinary account (EOA)"),
        say("an account (EOA) with an EIP-7702 delegation"),
    )
}


@dataclass(frozen=True)
class Assertion:
    words: str
    is_true: bool | None
    """None if the facts do not say."""
    grounds: Sequence[Reading] = ()
    advice: str = "read it, or say that it is unknown"

    def denied(self, is_denied: object = True) -> "Assertion":
        is_true = self.is_true if self.is_true is None else self.is_true != bool(is_denied)
        return Assertion(self.words, is_true, self.grounds, self.advice)


def assertions_in(sentence: Sentence) -> Iterator[Assertion]:
    for clause in filter(sentence.asserts, sentence.clauses):
        yield from _in_clause(sentence, clause)
    yield from _replies(sentence)


def assertion_problems(sentence: Sentence) -> Iterator[str]:
    for assertion in assertions_in(sentence):
        said = assertion.words.strip(" .。")[:200]
        if assertion.is_true is False:
            claims = "; ".join(each.line.claim for each in assertion.grounds[:4])
            yield f'"{said}" is false: {claims}'
        elif assertion.is_true is None and sentence.context.is_closed:
            yield f'no cited fact shows that "{said}": {assertion.advice}'
        elif assertion.is_true:
            scans = ((each, scan) for each in assertion.grounds for scan in each.scans)
            yield from (f'"{said}" {w}' for r, s in scans if (w := wrong_range(sentence, r, s)))


def _in_clause(sentence: Sentence, clause: Clause) -> Iterator[Assertion]:
    said, is_denied = sentence.text[slice(*clause)], sentence.has(words.NEGATION, clause)
    if words.VERDICT.search(sentence.masked, *clause):
        yield Assertion(said, None, advice="no tool judges that, so leave it out")
    if (found := _comparison(sentence, clause) or _change(sentence, clause)) or (
        found := _state(sentence, clause)
    ):
        yield found.denied(is_denied)
    elif found := _absence(sentence, clause):
        if sentence.has(words.ABSENT, clause):
            yield found
        elif not (is_denied or _has_figures(sentence)) and found.is_true is not None:
            yield found.denied()  # that there is some


def _has_figures(sentence: Sentence) -> bool:
    return bool(sentence.values or typed_numbers(sentence.text, sentence.context))


def _replies(sentence: Sentence) -> Iterator[Assertion]:
    """A yes or a no asserts the question. An address alone asserts that it is the one asked for."""
    question = question_of(sentence.context)
    is_yes, is_no = words.YES.match(sentence.masked), words.NO.match(sentence.masked)
    is_one_question = len(re.findall("[?？]", question.text)) <= 1 or len(question.clauses) == 1
    if (is_yes or is_no) and words.ASKS_YES_OR_NO.match(question.masked) and is_one_question:
        whole, said = (0, len(question.text)), "yes" if is_yes else "no"
        none = None if question.has(words.NEGATION) else _absence(question, whole)
        if (
            found := _comparison(question, whole)
            or _state(question, whole)
            or (none and none.denied())
        ):
            yield Assertion(f"the answer is {said}", found.is_true, found.grounds).denied(is_no)
    if len(sentence.parties) == 1 and words.ONLY_A_PARTY.fullmatch(sentence.masked):
        for sign in (sign for sign in (1, -1) if question.has(words.COMPARISONS[sign])):
            claim = f"{sentence.parties[0].key} has {'more' if sign > 0 else 'less'}"
            yield from _in_clause(Sentence(claim, sentence.context), (0, len(claim)))


def _quantities(
    sentence: Sentence, clause: Clause, topic: Topic, party: str | None
) -> list[Reading]:
    """The numbers read under a topic, of a party if one is given, in the assets spoken of."""
    assets = _assets_meant(sentence, clause)
    return [
        reading
        for reading in sentence.context.readings.values()
        if reading.number is not None and not reading.line.inputs and topic in reading.roles
        if party is None or party in reading.roles[topic]
        if not assets or assets & reading.assets
    ]


def _assets_meant(sentence: Sentence, clause: Clause) -> set[str]:
    """Those of the clause, or else of the sentence's values, or else of the question."""
    named = {asset.key for asset in within(sentence.assets, *clause)}
    printed = {asset for value in sentence.values for asset in sentence.reading(value).assets}
    return named or printed or {asset.key for asset in question_of(sentence.context).assets}


def _topic_meant(sentence: Sentence, clause: Clause) -> Topic:
    for topics in (sentence.topics, question_of(sentence.context).topics):
        near = within(topics, *clause) if topics is sentence.topics else topics
        if found := [Topic(each.key) for each in near if each.key in (*_QUANTITIES, Topic.HOLDING)]:
            return next((topic for topic in found if topic is not Topic.HOLDING), Topic.HOLDING)
    return Topic.HOLDING


def _comparison(sentence: Sentence, clause: Clause) -> Assertion | None:
    cues = ((sign, sentence.has(word, clause)) for sign, word in words.COMPARISONS.items())
    sign, cue = next(((sign, cue) for sign, cue in cues if cue), (0, None))
    if cue is None or not (sides := _sides(sentence, clause, cue.start(), cue.end())):
        return None
    said, advice = sentence.text[slice(*clause)], "read both sides, in the same asset"
    pairs = [
        [(a, b) for a, b in product(left, right) if _are_comparable(a, b)] for left, right in sides
    ]
    grounds = [
        each for rival in pairs for pair in rival for each in pair if isinstance(each, Reading)
    ]
    if not all(pairs):
        return Assertion(said, None, advice=advice)
    is_true = all(_sign(a, b) == sign for rival in pairs for a, b in rival)
    return Assertion(said, is_true, list({each.id: each for each in grounds}.values()))


Side = Sequence[Reading | Fraction]


def _sides(sentence: Sentence, clause: Clause, at: int, end: int) -> list[tuple[Side, Side]]:
    """What is compared: one pair of sides for each rival. Empty if it compares nothing we know."""
    context, topic = sentence.context, _topic_meant(sentence, clause)
    numbers = [v for v in sentence.values if sentence.reading(v).number is not None]
    after = within(sentence.parties, end, clause[1])
    named_after = [party.key for party in after[:1] if not party.mark]  # "the richer one is A"
    subjects = sentence.subjects_at(at)
    subjects = named_after if named_after and not within(sentence.parties, 0, at) else subjects
    if sentence.text is context.question:
        subjects = [party.key for party in within(sentence.parties, 0, at)[-1:]]
    subjects = [each for each in subjects if each not in context.tokens]
    # A value just before "more" is the difference, and one further back is the left side.
    printed = [v for v in within(numbers, 0, at) if _is_a_side(sentence, v.end, at)]
    left: Side
    if printed and not within(sentence.parties, printed[-1].end, at):
        left = [sentence.reading(printed[-1])]
    elif len(subjects) == 1:
        left = _quantities(sentence, clause, topic, subjects[0])
    else:
        return []

    rivals = [party for party in after if party.key not in subjects]
    than = words.THAN.match(sentence.masked, end)
    start = than.end() if than else end
    if values := [v for v in numbers if v.start == start]:
        return [(left, [sentence.reading(values[0])])]
    typed = [n for n in typed_numbers(sentence.text, context) if n.start == start]
    if typed and typed[0].value is not None:
        return [(left, [typed[0].value])]
    if than and than[0].strip() and not rivals and within(sentence.assets, start, clause[1]):
        return []
    others = {party.key for party in rivals} or _everyone(sentence, topic) - set(subjects)
    if not subjects and not rivals:
        return []
    return [(left, _quantities(sentence, clause, topic, other)) for other in others]


def _is_a_side(sentence: Sentence, end: int, at: int) -> bool:
    return bool(sentence.masked[end:at].strip()) or sentence.masked[at] in "<>比多少大小高低超"


def _everyone(sentence: Sentence, topic: Topic) -> set[str]:
    """Those of its own values, or whom the question names, or else all that were read."""
    printed = set[str]().union(*(sentence.reading(v).roles.get(topic, ()) for v in sentence.values))
    asked = {party.key for party in question_of(sentence.context).parties}
    read = (reading.roles.get(topic, ()) for reading in sentence.context.readings.values())
    return next((each for each in (printed, asked) if len(each) > 1), set[str]().union(*read))


def _are_comparable(a: Reading | Fraction, b: Reading | Fraction) -> bool:
    if not (isinstance(a, Reading) and isinstance(b, Reading)):
        return not any(isinstance(each, Reading) and each.line.partial for each in (a, b))
    is_one_transfer = isinstance(a.measure, Transfer) != isinstance(b.measure, Transfer)
    is_other_time = a.parties != b.parties and a.line.block != b.line.block
    is_unsure = a.line.partial or b.line.partial or is_one_transfer or is_other_time
    return a.line.unit == b.line.unit and not is_unsure


def _sign(a: Reading | Fraction, b: Reading | Fraction) -> int:
    first, second = (x if isinstance(x, Fraction) else x.number or 0 for x in (a, b))
    return (first > second) - (first < second)


def _change(sentence: Sentence, clause: Clause) -> Assertion | None:
    """That one holder's amount rose or fell, or is more or less than it was."""
    cues = [*words.CHANGES.items(), *words.COMPARISONS.items()]
    sign = next((sign for sign, word in cues if sentence.has(word, clause)), None)
    topic, who = _topic_meant(sentence, clause), _party_meant(sentence, clause)
    found = sorted(_quantities(sentence, clause, topic, who), key=lambda r: r.line.block or 0)
    is_series = len({(each.line.unit, each.parties) for each in found}) == 1
    if sign is None or not is_series or found[0].line.block == found[-1].line.block:
        return None
    if sentence.has(words.PAST, clause) and not any(map(sentence.has, words.CHANGES.values())):
        return None  # "it held more then" looks the other way
    ends = [found[0], found[-1]]
    return Assertion(sentence.text[slice(*clause)], _sign(ends[1], ends[0]) == sign, ends)


def _party_meant(sentence: Sentence, clause: Clause) -> str | None:
    named = [party.key for party in within(sentence.parties, *clause) if not party.mark]
    asked = [party.key for party in question_of(sentence.context).parties]
    meant = named[:1] or sentence.subjects_at(clause[1]) or asked
    holders = set(meant) - sentence.context.tokens
    return holders.pop() if len(holders) == 1 else None


def _absence(sentence: Sentence, clause: Clause) -> Assertion | None:
    """That there is none of something, which the clause asserts if it has a negation."""
    topics = set(sentence.topics_in(*clause)) & {*_QUANTITIES, Topic.HOLDING}
    named = within(sentence.assets, *clause)
    is_all = not named and sentence.has(words.EVERYTHING, clause)
    is_tokens = not named and sentence.has(words.ANY_TOKEN, clause)
    has_object = named or is_all or is_tokens or sentence.has(words.THE_SAME, clause)
    is_having = Topic.HOLDING in topics or (not topics and sentence.has(words.HAVING, clause))
    if within(sentence.values, *clause) or sentence.has(words.NOT_AN_AMOUNT, clause):
        return None
    if not (topics - {Topic.HOLDING} or (is_having and has_object)):
        return None
    topic, who = _topic_meant(sentence, clause), _party_meant(sentence, clause)
    said = sentence.text[slice(*clause)]
    if (topic is Topic.HOLDING and (is_all or is_tokens)) or topic is Topic.APPROVING:
        return _nothing_held(sentence, clause, topic, who, with_coin=bool(is_all))
    found = _newest(sentence, clause, _quantities(sentence, clause, topic, who))
    if topic is not Topic.HOLDING:
        found += _no_transfers(sentence, clause, who)
    others = {party.key for party in within(sentence.parties, *clause) if party.mark}
    if some := [r for r in found if r.number and others <= r.parties]:
        return Assertion(said, False, some)
    none = [reading for reading in found if not reading.number and not reading.line.partial]
    covered = {asset for reading in none for asset in reading.assets}
    has_any_token = any(not reading.assets for reading in none)
    is_shown = none and (has_any_token or {asset.key for asset in named} <= covered)
    return Assertion(said, True, none) if is_shown else Assertion(said, None)


def _newest(sentence: Sentence, clause: Clause, found: list[Reading]) -> list[Reading]:
    """Of a balance at several blocks, the present tense means the last, and the past the first."""
    blocks = [reading.line.block or 0 for reading in found]
    block = (min if sentence.has(words.PAST, clause) else max)(blocks, default=0)
    return [reading for reading in found if (reading.line.block or 0) == block]


def _no_transfers(sentence: Sentence, clause: Clause, who: str | None) -> list[Reading]:
    """Counts of zero, which show that no token was sent and none received."""
    assets = _assets_meant(sentence, clause)
    return [
        reading
        for reading in sentence.context.readings.values()
        if isinstance(reading.measure, TransferCount) and reading.number == 0
        if who in (None, *reading.parties) and "eth" not in assets
        if not reading.assets or reading.assets & assets
    ]


def _nothing_held(
    sentence: Sentence, clause: Clause, topic: Topic, who: str | None, *, with_coin: bool
) -> Assertion:
    """Only a search of all that an address holds can show that there is no token, or no approval."""
    context, said = sentence.context, sentence.text[slice(*clause)]
    read = [
        reading
        for reading in context.readings.values()
        if reading.number is not None and not reading.line.inputs
        if topic in reading.roles and who in (None, *reading.roles[topic])
    ]
    coins = [reading for reading in read if (reading.line.measure or {}).get("asset") == "native"]
    counted = read if with_coin else [reading for reading in read if reading not in coins]
    is_besides = sentence.has(words.BESIDES, clause)
    if (some := [reading for reading in counted if reading.number]) and not is_besides:
        return Assertion(said, False, some)
    is_searched = any(
        call.tool == "get_holdings"
        and who in (None, str(call.argument("address")).lower())
        and call.complete
        and (call.status is Status.EMPTY or is_besides or topic is Topic.APPROVING)
        and call.covered
        and (call.covered.from_block <= 1 or sentence.has(words.HEDGE))
        for call in context.calls
    )
    if is_searched and (coins or not with_coin):
        return Assertion(said, True, counted)
    advice = (
        "name the asset that you read, or call get_holdings from block 0 and get_native_balance"
    )
    return Assertion(said, None, advice=advice)


def _state(sentence: Sentence, clause: Clause) -> Assertion | None:
    """That a transaction succeeded, a token is paused, or an address is a contract."""
    said, who = sentence.text[slice(*clause)], _party_meant(sentence, clause)
    named = {each.key for each in within(sentence.addresses, *clause)} or {who} - {None}
    is_of_another = sentence.topics_in(*clause) or within(sentence.values, *clause)
    found: list[tuple[Reading, bool]] = []
    for reading in sentence.context.readings.values():
        value, is_meant = reading.line.value, not named or named & reading.parties
        match reading.measure:
            case TransactionField(field="status") if sentence.has(words.SUCCEEDED, clause):
                found.append((reading, value == "succeeded"))
            case TransactionField(field="status") if sentence.has(words.FAILED, clause):
                found.append((reading, value == "failed"))
            case Paused() if is_meant and sentence.has(words.PAUSED, clause):
                found.append((reading, value in (say("paused") for say in _SPEAKERS)))
            case Nature() if is_meant and not is_of_another:
                if sentence.has(words.AN_ACCOUNT, clause):
                    found.append((reading, value in _NO_CODE))
                elif sentence.has(words.A_CONTRACT, clause):
                    found.append((reading, value not in _NO_CODE))
    if len({is_true for _, is_true in found}) != 1:
        return None
    return Assertion(said, found[0][1], [reading for reading, _ in found])
