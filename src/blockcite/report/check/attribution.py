"""The rules on a sentence's values: each is said of its own holder, asset, topic and time."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from blockcite.measures.blocks import BlockAtTime
from blockcite.measures.transfers import ScanTotal, TransferTotal
from blockcite.report.check import vocabulary as words
from blockcite.report.check.mentions import Clause, Mention, Sentence, question_of, within
from blockcite.report.check.readings import Reading
from blockcite.report.check.times import blocks_in, dates_in, moment, parts_of, periods_in
from blockcite.report.check.vocabulary import Topic
from blockcite.report.pins import block_of_event
from blockcite.runtime.facts import NUMERIC, Kind

_AMOUNTS = (Kind.AMOUNT, Kind.RAW_AMOUNT)
_SECOND_PARTY = (Topic.RECEIVED, Topic.SPENDING)
_MOVING = {Topic.SENT, Topic.RECEIVED}
_DAY = timedelta(days=1)


def value_problems(sentence: Sentence) -> Iterator[str]:
    for value in sentence.values:
        yield from problems_of(sentence, value)


def problems_of(sentence: Sentence, value: Mention) -> Iterator[str]:
    reading = sentence.reading(value)
    if not (reading.parties or reading.assets):
        return
    for rule in (_denied, _wrong_party, _wrong_direction, _wrong_topic, _wrong_asset, _wrong_time):
        if why := rule(sentence, value, reading):
            line = reading.line  # a stranger's text must not reach the model by this road
            claim = line.claim.replace(line.shown, "…") if line.kind == Kind.TEXT else line.claim
            yield f'{{{value.key}}} {why}: it says "{claim}"'


def _own_words(sentence: Sentence, value: Mention) -> Clause:
    """The part of its clause that is about this value and no other."""
    start, end = sentence.clause_at(value.start)
    others = [
        v for v in within(sentence.values, start, end) if sentence.reading(v).number is not None
    ]
    before = [other.end for other in others if other.start < value.start]
    is_last = not any(other.start > value.start for other in others)
    return max([start, *before]), end if is_last else value.end


def _denied(sentence: Sentence, value: Mention, reading: Reading) -> str | None:
    start, _ = _own_words(sentence, value)
    clause = sentence.clause_at(value.start)
    compares = any(sentence.has(word, clause) for word in words.COMPARISONS.values())
    denial = sentence.has(words.DENIAL, (start, value.start + 1))
    return "is what was read, and cannot be denied" if denial and not compares else None


def _wrong_party(sentence: Sentence, value: Mention, reading: Reading) -> str | None:
    is_a_rivals = sentence.has(words.AGAINST, (0, value.start)) and sentence.values[0] != value
    if reading.line.kind == Kind.BOOLEAN or not reading.parties or is_a_rivals:
        return None
    named = _said_of(sentence, value, reading)
    if reading.line.kind == Kind.ADDRESS and not named - {reading.line.value.lower()}:
        return None
    if named and not named & reading.parties and not _is_about_a_token(sentence, value, reading):
        return f"is not about {min(named)}"
    return "is about several addresses" if _is_given_to_one(sentence, value, reading) else None


def _said_of(sentence: Sentence, value: Mention, reading: Reading) -> set[str]:
    """The addresses that the sentence may mean this value to be about."""
    parties = [p for p in sentence.addresses if p in sentence.parties or p.key in reading.parties]
    parties = [party for party in parties if party.start != value.start]
    numbers = [v for v in sentence.values if sentence.reading(v).number is not None]
    if owner := _owner_after(sentence, value, parties):
        return {owner.key}
    taken = {_owner_after(sentence, other, parties) for other in numbers}
    before = [p for p in within(parties, 0, value.start) if p not in taken]
    run = [v for v in numbers if before and before[-1].start < v.start]
    run = [v for v in run if not within(parties, before[-1].end, v.start)]
    holders = list(dict.fromkeys(party.key for party in before if party in sentence.parties))
    is_listed = not within(numbers, 0, before[-1].start) if before else False
    if value in run and is_listed and len(run) == len(holders) > 1:  # "A and B hold … and …"
        return {holders[run.index(value)]}
    if (
        before
        and before[-1].mark == "than"
        and words.TAKES_OVER.match(sentence.masked, before[-1].end)
    ):
        return {before[-1].key}
    if reading.line.kind not in NUMERIC or _is_of_two(reading):
        start, end = sentence.clause_at(value.start)
        before = within(parties, start, end) or before
        return {party.key for party in before} or set(sentence.subjects_at(value.start))
    plain = [party for party in before if not party.mark and party in sentence.parties][-1:]
    rivals = [party for party in before[-1:] if party.mark or party not in sentence.parties]
    is_supply = not reading.parties - sentence.context.tokens  # a token may stand anywhere
    named = {party.key for party in (*plain, *(r for r in rivals if is_supply or r.mark))}
    return named | (set() if plain else set(sentence.subjects_at(value.start)))


def _owner_after(sentence: Sentence, value: Mention, parties: list[Mention]) -> Mention | None:
    """As in "{f1} for A"."""
    after = within(parties, value.end, sentence.clause_at(value.start)[1])
    if after and words.OWNED_BY.fullmatch(sentence.masked, value.end, after[0].start):
        is_next_subject = words.OPENS_A_CLAUSE.match(sentence.masked, after[0].end)
        return None if is_next_subject or after[0] not in sentence.parties else after[0]
    return None


def _is_of_two(reading: Reading) -> bool:
    return len(reading.parties) > 1 and not reading.line.inputs


def _is_about_a_token(sentence: Sentence, value: Mention, reading: Reading) -> bool:
    """A token's own value, in a clause that names no holder."""
    start, _ = _own_words(sentence, value)
    is_tokens = reading.parties <= sentence.context.tokens
    is_named = set(sentence.topics_in(*_own_words(sentence, value))) & set(reading.roles)
    has_pronoun = start == 0 and words.PRONOUN.match(sentence.masked)
    return bool(
        is_tokens
        and is_named
        and not has_pronoun
        and not within(sentence.parties, start, value.start)
    )


def _is_given_to_one(sentence: Sentence, value: Mention, reading: Reading) -> bool:
    """A sum over several holders, stated as what one of them has."""
    holders = reading.parties - sentence.context.tokens
    is_amount = reading.line.inputs and reading.line.unit not in (None, "%") and len(holders) > 1
    start, _ = _own_words(sentence, value)
    named = {party.key for party in within(sentence.parties, 0, value.start)}
    return bool(
        is_amount
        and len(named) == 1
        and within(sentence.parties, start, value.start)
        and sentence.topics_in(start, value.start)
        and not any(sentence.has(word) for word in words.COMPARISONS.values())
        and reading.number not in (each.number for each in _inputs_about(sentence, reading, named))
    )


def _inputs_about(sentence: Sentence, reading: Reading, who: set[str]) -> list[Reading]:
    inputs = (sentence.context.readings.get(each) for each in reading.line.inputs)
    return [each for each in inputs if each and each.parties & who]


def _wrong_direction(sentence: Sentence, value: Mention, reading: Reading) -> str | None:
    start, end = sentence.clause_at(value.start)
    parties = within(sentence.parties, start, end)
    if isinstance(reading.measure, TransferTotal):
        others = [
            p.key for p in parties if p.mark in ("to", "from") and p.key not in reading.parties
        ]
        return f"is a total over everyone, not over {others[0]}" if others else None
    if not _is_of_two(reading) or len(reading.roles) != 2:
        return None
    first, second = reading.roles.values()
    expected = [
        (p, first if p.mark == "from" else second) for p in parties if p.mark in ("to", "from")
    ]
    for verb in within(sentence.topics, start, end)[:1]:
        is_passive = words.PASSIVE.search(sentence.masked, start, verb.start)
        for actor in within(parties, start, verb.start)[-1:] if not is_passive else ():
            expected.append((actor, second if verb.key in _SECOND_PARTY else first))
    wrong = [party.key for party, allowed in expected if party.key not in allowed]
    return f"gives {wrong[0]} another part" if wrong else None


def _wrong_topic(sentence: Sentence, value: Mention, reading: Reading) -> str | None:
    if not reading.is_typed or (reading.number is None and reading.line.kind != Kind.ADDRESS):
        return None
    named, own = set(_topics_of(sentence, value, reading)), set(reading.roles)
    if reading.line.kind == Kind.ADDRESS and own & _MOVING:
        mark = next(each.mark for each in sentence.addresses if each.start == value.start)
        named = {"to": {Topic.RECEIVED}, "from": {Topic.SENT}}.get(mark, named)
    if Topic.SPENDING in own:
        named -= _MOVING
    if (reading.line.kind not in _AMOUNTS and not reading.line.unit) or named & own:
        named -= {Topic.HOLDING} - own  # "has" and "holds" fit anything that is no amount
    if own & _MOVING:
        named -= {Topic.TRANSFERS}
    if Topic.TRANSFERS in own and named >= _MOVING:
        named -= _MOVING
    if reading.line.kind == Kind.ADDRESS:
        named &= {
            Topic.OWNER,
            Topic.ADMIN,
            Topic.IMPLEMENTATION,
            *(_MOVING if own & _MOVING else ()),
        }
    else:  # these say who is meant, unless it is a count of them
        named -= {Topic.OWNER, Topic.ADMIN, Topic.IMPLEMENTATION} if reading.line.unit else set()
    if named & own:  # the other topics may be those of the sentence's other values
        named -= {t for v in sentence.values for t in sentence.reading(v).roles}
    foreign = named - own
    return f"is not {min(foreign)}" if foreign else None


def _topics_of(sentence: Sentence, value: Mention, reading: Reading) -> list[Topic]:
    """Those of its own words. A bare item of a list has those of the clause that began the list."""
    start, end = _own_words(sentence, value)
    if purpose := sentence.has(words.PURPOSE, (value.end, end)):
        end = purpose.start()
    if found := sentence.topics_in(start, end):
        return found
    bare = [(m.start, m.end) for m in within(sentence.assets, start, value.start)]
    lead = "".join(
        char
        for at, char in enumerate(sentence.masked[start : value.start], start)
        if not any(a <= at < b for a, b in bare)
    )
    if reading.number is None or not words.FILLER.fullmatch(lead):
        return []
    earlier = (sentence.topics_in(a, min(b, start)) for a, b in reversed(sentence.clauses))
    return next(filter(None, earlier), [])


def _wrong_asset(sentence: Sentence, value: Mention, reading: Reading) -> str | None:
    if reading.number is None or not reading.assets:
        return None
    start, end = _own_words(sentence, value)
    for unit in within(sentence.assets, value.end, len(sentence.text))[:1]:
        is_unit = words.OF_ASSET.fullmatch(sentence.masked, value.end, unit.start)
        if is_unit and unit.start < end and unit.key not in reading.assets:
            return f"is not in {sentence.text[unit.start : unit.end]}"
    named = [a for a in within(sentence.assets, start, value.start) if a.key not in reading.parties]
    earlier = {asset.key for asset in within(sentence.assets, 0, value.start)}
    is_among = earlier & reading.assets and len(sentence.values) > 1
    if named and not is_among and not {asset.key for asset in named} & reading.assets:
        return f"is not about {sentence.text[named[-1].start : named[-1].end]}"
    return None


def _wrong_time(sentence: Sentence, value: Mention, reading: Reading) -> str | None:
    if reading.scans:
        return next(filter(None, (wrong_range(sentence, reading, s) for s in reading.scans)), None)
    pin, block = sentence.context.pin_of(reading.line), reading.line.block
    if reading.number is None or not pin or block_of_event(reading.measure) is not None:
        return None
    start, end = _own_words(sentence, value)
    if sum(sentence.reading(v).number is not None for v in sentence.values) == 1:
        start, end = 0, len(sentence.text)
    said = sentence.masked[start:end]
    blocks = [b.number for b in blocks_in(said) if words.AT.search(said, 0, b.start)]
    if blocks and block not in blocks:
        return f"was read at block {block}, not {blocks[0]}"
    dates = [date for date in dates_in(said) if words.AT.search(said, 0, date.start)]
    times = [moment(pin.time_of(block)), *_looked_up(sentence, block)]
    known = [parts_of(time) for time in times if time]
    if dates and known and not any(date.allows(parts) for date in dates for parts in known):
        return f"was read at block {block}, of another date; find_block gives a date's block"
    return None


def _looked_up(sentence: Sentence, block: int | None) -> Iterator[datetime | None]:
    """The times for which this block was found. The start of a day is also the end of the last."""
    for reading in sentence.context.readings.values():
        if isinstance(reading.measure, BlockAtTime) and reading.number == block:
            time = moment(reading.measure.time)
            yield from (time, time and time - timedelta(seconds=1))


def wrong_range(sentence: Sentence, reading: Reading, scan: ScanTotal) -> str | None:
    """A total holds for the blocks that were scanned, and for no other stretch of time."""
    pin, first = sentence.context.pin_of(reading.line), scan.from_block
    covers = f"covers only blocks {first} to {scan.to_block}"
    is_whole = first <= 1 and scan.complete and (not pin or scan.to_block == pin.block)
    if not is_whole and _is_of_all_time(sentence, scan):
        return f'{covers}; for all time, scan again with from_block "0"'
    blocks = {block.number for block in blocks_in(sentence.masked)}
    if len(blocks) > 1 and not blocks & {first, first - 1}:
        return covers
    if not pin or not (start := _start_named(sentence, moment(pin.time))):
        return None
    time, slack = start
    inside, outside = moment(pin.time_of(max(first, 1))), moment(pin.time_of(first - 1))
    is_too_early = inside and inside < time - slack
    is_too_late = scan.complete and first > 1 and outside and outside > time + slack
    if is_too_early or is_too_late:
        return f"{covers}, which are not that period; call find_block, and scan from the next block"
    return None


def _is_of_all_time(sentence: Sentence, scan: ScanTotal) -> bool:
    """By its own words, or else by its question's. A lower bound is true of all time too."""
    question = question_of(sentence.context)
    if names_a_range(sentence) and not sentence.has(words.WHOLE_HISTORY):
        return False
    if sentence.has(words.ALL_TIME):
        return scan.complete or bool(sentence.has(words.WHOLE_HISTORY))
    is_meant = question.has(words.A_BLOCK) or sentence.has(words.A_BLOCK)
    is_one_block = scan.from_block == scan.to_block and not is_meant
    asks_for_all = question.has(words.ALL_TIME) or question.has(words.IN_ALL) or is_one_block
    return bool(scan.complete and asks_for_all and not names_a_range(question))


def names_a_range(sentence: Sentence) -> bool:
    said = sentence.masked
    is_since = any(words.SINCE.search(said, 0, b.start) for b in blocks_in(said))
    has_blocks = is_since or len(list(blocks_in(said))) > 1 or sentence.has(words.HEDGE)
    return bool(has_blocks or _own_start(sentence, datetime.now(UTC)))


def _start_named(sentence: Sentence, now: datetime | None) -> tuple[datetime, timedelta] | None:
    """When the stretch that it speaks of begins, give or take. Its question's, if it names none."""
    if now is None:
        return None
    if names_a_range(sentence) or sentence.has(words.ALL_TIME):
        return _own_start(sentence, now)
    return _own_start(question_of(sentence.context), now)


def _own_start(sentence: Sentence, now: datetime) -> tuple[datetime, timedelta] | None:
    periods = [period for period in periods_in(sentence.masked) if period.is_to_now]
    if len(periods) == 1:
        return now - periods[0].length, periods[0].length / 14
    for date in dates_in(sentence.masked):
        year, month, day = date.parts[:3]
        if words.SINCE.search(sentence.masked, 0, date.start) and year and month and day:
            time = moment(f"{year}-{month:02}-{day:02}")
            return (time, _DAY) if time else None
    return None
