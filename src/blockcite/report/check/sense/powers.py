"""That someone can mint, pause, block or upgrade a token, or that it can be sold."""

from collections.abc import Iterator

from blockcite.evm.round_trip import End
from blockcite.measures.control import Officer, PowerHolder, PowerStanding, Standing
from blockcite.measures.markets import SellTest
from blockcite.report.check.readings import Reading
from blockcite.report.check.sense import vocabulary as words
from blockcite.report.check.sense.clauses import Assertion, Clause
from blockcite.report.check.sense.mentions import Sentence, within

_NEVER_SHOWN = "a search cannot show that, so say what was found and what was not recognised"


def abilities(sentence: Sentence) -> Iterator[Assertion]:
    """Only where a token was inspected. "Cannot" asserts here, as it does nowhere else."""
    if not any(call.tool == "inspect_token" for call in sentence.context.calls):
        return
    if sentence.has(words.SUPPOSES) or words.ASKS.match(sentence.masked):
        return
    for clause in (Clause(sentence, span) for span in sentence.clauses):
        if not (modal := clause.has(words.ABLE)) or clause.has(words.NOT_KNOWN):
            continue
        is_denied = clause.has(words.NEGATION) or clause.has(words.UNABLE)
        for power in (name for name, word in words.POWERS.items() if clause.has(word)):
            yield _power(clause, power, modal.start(), bool(is_denied))
        if clause.has(words.SELLING):
            yield _sale(clause).negated() if is_denied else _sale(clause)


def _power(clause: Clause, power: str, verb_at: int, is_denied: bool) -> Assertion:
    found = [
        each
        for each in _of_its_token(clause)
        if isinstance(each.measure, PowerHolder | PowerStanding) and each.measure.power == power
    ]
    values = {each.line.value.lower() for each in found}
    holders = values.difference(Standing)
    tokens = {str(each.line.subject).lower() for each in found}
    mentions = within(clause.sentence.addresses, clause.span[0], verb_at)
    named = {each.key for each in mentions} - tokens
    behind = {r.line.value.lower() for r in clause.readings if isinstance(r.measure, Officer)}
    is_so = Standing.ANYONE in values or bool(holders and named <= holders | behind)
    if clause.has(words.ANYONE) and not is_denied:
        is_so = Standing.ANYONE in values
    if is_so:
        return Assertion(clause.text, not is_denied, found)
    return Assertion(clause.text, None, advice=_NEVER_SHOWN if is_denied else "name who was found")


def _sale(clause: Clause) -> Assertion:
    tests = [each for each in _of_its_token(clause) if isinstance(each.measure, SellTest)]
    outcomes = {End(each.line.value).outcome for each in tests if each.line.value in tuple(End)}
    is_sold = {"sold": True, "blocked": False}.get(outcomes.pop()) if len(outcomes) == 1 else None
    return Assertion(clause.text, is_sold, tests)


def _of_its_token(clause: Clause) -> list[Reading]:
    """Those on the token that the sentence names, or else on any."""
    read = [each for each in clause.readings if each.line.tool == "inspect_token"]
    named = {each.key for each in clause.sentence.addresses}
    return [r for r in read if str(r.line.arguments.get("token")).lower() in named] or read
