"""The numbers in a result, in the terms that a question's truth is given in."""

import json
import re

from blockcite.evm.provenance import on_chain
from blockcite.lab.log import Value
from blockcite.lab.loose import Unissued
from blockcite.measures.base import AssetAmount
from blockcite.measures.prices import Price
from blockcite.measures.tokens import TotalSupply
from blockcite.measures.transactions import Payment
from blockcite.measures.transfers import TransferCount, TransferTotal
from blockcite.runtime import Fact, Result
from blockcite.runtime.facts import Measure
from blockcite.tools.derivation import CALCULATION


def readings_of(result: Result) -> list[Value]:
    read = on_chain(result.origin)
    facts = read.facts if isinstance(read, Unissued) else result.facts
    if read.source == CALCULATION:  # a typed number is no reading for being typed
        facts = [fact for fact in facts if fact.inputs]
    elif not facts and not result.error:  # a tool with no facts: any number in its data
        numbers = re.findall(r"(?<![\w.])\d{1,80}(?:\.\d{1,80})?(?!\w)", json.dumps(result.data))
        return [Value(measure="number", value=number) for number in numbers[:1000]]
    block = read.place.block_number if read.place else None
    return [_reading(fact, block) for fact in facts if fact.is_numeric]


def _reading(fact: Fact, block: int | None) -> Value:
    measure, unit = fact.measure, fact.unit
    if isinstance(measure, AssetAmount):
        unit = measure.asset.symbol or measure.asset.token
    name = _name(measure) if measure else fact.name
    return Value(measure=name, subject=fact.subject, unit=unit, value=fact.value, block=block)


def _name(measure: Measure) -> str:
    match measure:
        case TotalSupply():
            return "supply"
        case TransferTotal(direction=direction):
            return {"in": "received", "out": "sent"}.get(direction, direction)
        case TransferCount():
            return "transfers"
        case Payment(is_fee=True):
            return "fee"
        case Price():
            return "price"
    return measure.id
