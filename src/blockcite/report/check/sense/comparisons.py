"""That one amount is more or less than another, or than it was."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import product

from blockcite.measures.transfers import Transfer
from blockcite.report.check.figures import typed_numbers
from blockcite.report.check.readings import Reading
from blockcite.report.check.sense import vocabulary as words
from blockcite.report.check.sense.clauses import Assertion, Clause
from blockcite.report.check.sense.mentions import within

Side = Sequence[Reading | Fraction]
_SIGNS = "<>比多少大小高低超"


def comparison(clause: Clause) -> Assertion | None:
    cues = ((sign, clause.has(word)) for sign, word in words.COMPARISONS.items())
    sign, cue = next(((sign, cue) for sign, cue in cues if cue), (0, None))
    if cue is None:
        return None
    subject = _subject(clause, cue.start())
    if sign == 0 and not (subject or clause.sentence.values):  # "they hold the same"
        subject = min(_everyone(clause), default=None)
    left = _printed_before(clause, cue.start()) or (clause.read_of(subject) if subject else None)
    if left is None or not (rivals := _rivals(clause, cue.end(), subject)):
        return None
    pairs = [[pair for pair in product(left, right) if _are_comparable(*pair)] for right in rivals]
    if not all(pairs):
        return Assertion(clause.text, None, advice="read both sides, in the same asset")
    compared = [pair for each in pairs for pair in each]
    grounds = {side.id: side for pair in compared for side in pair if isinstance(side, Reading)}
    return Assertion(
        clause.text, all(_sign(*pair) == sign for pair in compared), [*grounds.values()]
    )


def _subject(clause: Clause, at: int) -> str | None:
    sentence = clause.sentence
    subjects = sentence.subjects_at(at)
    if not within(sentence.parties, 0, at):  # as in "the richer one is A"
        subjects = [party.key for party in clause.parties[:1] if not party.mark] or subjects
    holders = set(subjects) - sentence.context.tokens
    return holders.pop() if len(holders) == 1 else None


def _printed_before(clause: Clause, at: int) -> Side | None:
    """A value directly before "more" is the difference. One further back is the left side."""
    sentence = clause.sentence
    for use in reversed([use for use in sentence.numbers if use.start < at]):
        if within(sentence.parties, use.end, at):
            break
        if sentence.masked[use.end : at].strip() or sentence.masked[at] in _SIGNS:
            return [use.reading]
    return None


def _rivals(clause: Clause, at: int, subject: str | None) -> list[Side]:
    """A side for each that the left is compared with. None if it compares nothing that we know."""
    sentence = clause.sentence
    than = words.THAN.match(sentence.masked, at)
    start = than.end() if than else at
    if printed := [use.reading for use in sentence.numbers if use.start == start]:
        return [printed]
    typed = typed_numbers(sentence.text, sentence.context)
    if asked := [n.value for n in typed if n.start == start and n.value is not None]:
        return [asked]
    named = {party.key for party in clause.parties if party.start >= at} - {subject}
    is_of_assets = than and than[0].strip() and within(sentence.assets, start, clause.span[1])
    if not named and (is_of_assets or subject is None):
        return []
    return [clause.read_of(other) for other in named or _everyone(clause) - {subject}]


def _everyone(clause: Clause) -> set[str]:
    """Those of its own values, or whom the question names, or else all that were read."""
    sentence, topic = clause.sentence, clause.topic
    printed = set[str]().union(*(use.reading.roles.get(topic, ()) for use in sentence.uses))
    asked = {party.key for party in sentence.question.parties}
    read = set[str]().union(*(reading.roles.get(topic, ()) for reading in clause.readings))
    return next((each for each in (printed, asked) if len(each) > 1), read)


def _are_comparable(a: Reading | Fraction, b: Reading | Fraction) -> bool:
    if any(isinstance(side, Reading) and side.line.partial for side in (a, b)):
        return False
    if not (isinstance(a, Reading) and isinstance(b, Reading)):
        return True
    is_one_a_total = isinstance(a.measure, Transfer) != isinstance(b.measure, Transfer)
    is_at_other_times = a.parties != b.parties and a.line.block != b.line.block
    return a.line.unit == b.line.unit and not (is_one_a_total or is_at_other_times)


def _sign(a: Reading | Fraction, b: Reading | Fraction) -> int:
    first, second = (side if isinstance(side, Fraction) else side.number or 0 for side in (a, b))
    return (first > second) - (first < second)


def change(clause: Clause) -> Assertion | None:
    """Where one holder's amount was read at several blocks."""
    # "It held more then" looks the other way, and is left alone.
    cues = [*words.CHANGES.items(), *(() if clause.has(words.PAST) else words.COMPARISONS.items())]
    if (sign := next((sign for sign, word in cues if clause.has(word)), None)) is None:
        return None
    series = sorted(clause.read_of(clause.subject), key=lambda reading: reading.line.block or 0)
    if len({(each.line.unit, each.parties) for each in series}) != 1:
        return None
    first, last = series[0], series[-1]
    is_over_time = first.line.block != last.line.block
    return (
        Assertion(clause.text, _sign(last, first) == sign, [first, last]) if is_over_time else None
    )
