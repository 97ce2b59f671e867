"""That there is none of something. It takes a zero that was read; a failed read shows nothing."""

from blockcite.evm.chains import NATIVE
from blockcite.measures.positions import Position, Worth
from blockcite.measures.transfers import TransferCount
from blockcite.report.check.readings import Reading, Topic
from blockcite.report.check.sense import vocabulary as words
from blockcite.report.check.sense.clauses import QUANTITIES, Assertion, Clause
from blockcite.report.check.sense.mentions import within
from blockcite.report.schema import CallMade
from blockcite.runtime import Status

_HOW_TO_SHOW_NOTHING = "name the asset that you read, or call get_holdings from block 0"


def absence(clause: Clause) -> Assertion | None:
    """As if the clause denied what it speaks of. None if that is no amount."""
    if within(clause.sentence.values, *clause.span) or clause.has(words.NOT_AN_AMOUNT):
        return None
    if Topic.DEBT in clause.topics and (debt := _no_debt(clause)):
        return debt
    is_all = not clause.named_assets and bool(clause.has(words.EVERYTHING))
    is_any_token = not clause.named_assets and clause.has(words.ANY_TOKEN)
    has_object = clause.named_assets or is_all or is_any_token or clause.has(words.THE_SAME)
    is_having = Topic.HOLDING in clause.topics or clause.has(words.HAVING)
    if set(clause.topics).isdisjoint(QUANTITIES) and not (is_having and has_object):
        return None
    if clause.topic is Topic.APPROVING or (
        clause.topic is Topic.HOLDING and (is_all or is_any_token)
    ):
        return _nothing_held(clause, with_coin=is_all)
    return _none_of(clause)


def _no_debt(clause: Clause) -> Assertion | None:
    """A total is given only where all debts to the known protocols were read."""
    own = [each for each in clause.readings if clause.subject in (None, *each.parties)]
    debts = [r for r in own if isinstance(r.measure, Position) and Topic.DEBT in r.roles]
    debts = [r for r in debts if not clause.named_assets or clause.named_assets & r.assets]
    totals = [each for each in own if isinstance(each.measure, Worth) and each.measure.sought_debts]
    return Assertion(clause.text, not debts, debts or totals) if debts or totals else None


def _none_of(clause: Clause) -> Assertion:
    found = _at_its_time(clause, clause.read_of(clause.subject))
    found += [] if clause.topic is Topic.HOLDING else _no_transfers(clause)
    others = {party.key for party in clause.parties if party.mark}
    if some := [reading for reading in found if reading.number and others <= reading.parties]:
        return Assertion(clause.text, False, some)
    zeros = [reading for reading in found if not reading.number and not reading.line.partial]
    covered = {asset for reading in zeros for asset in reading.assets}
    is_of_any_token = any(not reading.assets for reading in zeros)
    is_shown = zeros and (is_of_any_token or clause.named_assets <= covered)
    return Assertion(clause.text, True, zeros) if is_shown else Assertion(clause.text, None)


def _at_its_time(clause: Clause, found: list[Reading]) -> list[Reading]:
    """Of readings at several blocks, the present tense means the last, and the past the first."""
    blocks = [reading.line.block or 0 for reading in found]
    block = (min if clause.has(words.PAST) else max)(blocks, default=0)
    return [reading for reading in found if (reading.line.block or 0) == block]


def _no_transfers(clause: Clause) -> list[Reading]:
    """Counts of zero, which show that no token was sent and none received."""
    return [
        reading
        for reading in clause.readings
        if isinstance(reading.measure, TransferCount) and reading.number == 0
        if clause.subject in (None, *reading.parties) and "eth" not in clause.assets
        if not reading.assets or reading.assets & clause.assets
    ]


def _nothing_held(clause: Clause, *, with_coin: bool) -> Assertion:
    """Only a search of all that an address holds shows that it has no token, or no approval."""
    read = clause.read_of(clause.subject, any_asset=True)
    coins = [reading for reading in read if (reading.line.measure or {}).get("asset") == NATIVE]
    counted = read if with_coin else [reading for reading in read if reading not in coins]
    if (some := [each for each in counted if each.number]) and not clause.has(words.BESIDES):
        return Assertion(clause.text, False, some)
    is_searched = any(_finds_nothing(clause, call) for call in clause.sentence.context.calls)
    if is_searched and (coins or not with_coin):
        return Assertion(clause.text, True, counted)
    advice = _HOW_TO_SHOW_NOTHING + " and get_native_balance" * with_coin
    return Assertion(clause.text, None, advice=advice)


def _finds_nothing(clause: Clause, call: CallMade) -> bool:
    is_its = clause.subject in (None, str(call.argument("address")).lower())
    if not (call.tool == "get_holdings" and is_its and call.complete and call.covered):
        return False
    # A result with tokens in it can still show that there is no approval, or no other token.
    may_have_tokens = clause.has(words.BESIDES) or clause.topic is Topic.APPROVING
    is_whole = call.covered.from_block <= 1 or clause.sentence.has(words.HEDGE)
    return bool(is_whole and (call.status is Status.EMPTY or may_have_tokens))
