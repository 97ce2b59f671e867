"""That a transaction succeeded, a token is paused, nothing was logged, or it is a contract."""

import re

from blockcite.language import speaker
from blockcite.measures.calls import Operation
from blockcite.measures.contracts import ContractValue, EventCount
from blockcite.measures.identity import Nature, Paused
from blockcite.measures.transactions import TransactionField
from blockcite.report.check.readings import Reading
from blockcite.report.check.sense import vocabulary as words
from blockcite.report.check.sense.clauses import Assertion, Clause
from blockcite.report.check.sense.mentions import within

# These values are phrases, which belong to the report's format.
_SPEAKERS = (speaker("en"), speaker("zh"))
_PAUSED = {say("paused") for say in _SPEAKERS}
_NO_CONTRACT = {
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


def state(clause: Clause) -> Assertion | None:
    """None too where readings disagree, as it is then unclear which is meant."""
    judged = [
        (each, is_so) for each in clause.readings if (is_so := _is_so(clause, each)) is not None
    ]
    if len({is_so for _, is_so in judged}) != 1:
        return None
    return Assertion(clause.text, judged[0][1], [reading for reading, _ in judged])


def _is_so(clause: Clause, reading: Reading) -> bool | None:
    value = reading.line.value
    match reading.measure:
        case TransactionField(field="status", failed_inside=[_, *_]):
            # Only a clause on the transaction itself may call it a success.
            is_narrow = clause.has(words.OUTER_TRANSACTION) or _names_an_account(clause)
            if clause.has(words.SUCCEEDED) and not is_narrow:
                return False
        case Operation() if _names(clause, reading) and clause.has(words.SUCCEEDED):
            return value == "succeeded"
        case Operation() if _names(clause, reading) and clause.has(words.FAILED):
            return value == "failed"
        case TransactionField(field="status") if clause.has(words.SUCCEEDED):
            return value == "succeeded"
        case TransactionField(field="status") if clause.has(words.FAILED):
            return value == "failed"
        case Paused() if clause.has(words.PAUSED) and _is_about(clause, reading):
            return value in _PAUSED
        case ContractValue(function="paused()", returns="(bool)") if clause.has(words.PAUSED):
            return value == "true" if _is_about(clause, reading) else None
        case EventCount() if clause.has(words.NO_EVENTS) and _is_of_its_event(clause, reading):
            return value != "0" or reading.line.partial  # that there may be some
        case Nature() if clause.has(words.AN_ACCOUNT) and _is_about(clause, reading):
            return value in _NO_CONTRACT
        case Nature() if clause.has(words.A_CONTRACT) and _is_about(clause, reading):
            return value not in _NO_CONTRACT
    return None


def _names_an_account(clause: Clause) -> bool:
    return any(isinstance(r.measure, Operation) and _names(clause, r) for r in clause.readings)


def _names(clause: Clause, reading: Reading) -> bool:
    named = within(clause.sentence.addresses, *clause.span)
    return any(each.key == str(reading.line.subject).lower() for each in named)


def _is_of_its_event(clause: Clause, count: Reading) -> bool:
    name = str(count.line.arguments.get("event")).partition("(")[0].lower()
    is_meant = name in re.findall(r"\w+", clause.text.lower(), re.A) or clause.has(words.SUCH)
    named = {each.key for each in within(clause.sentence.addresses, *clause.span)}
    return bool(is_meant and (not named or named & count.parties))


def _is_about(clause: Clause, reading: Reading) -> bool:
    """Not of "its owner is an EOA", which is about another."""
    sentence = clause.sentence
    named = [each.key for each in within(sentence.addresses, *clause.span)]
    named = named or list(filter(None, [clause.subject]))
    is_of_another = clause.topics or within(sentence.values, *clause.span)
    return not is_of_another and (not named or not reading.parties.isdisjoint(named))
