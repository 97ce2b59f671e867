"""A fact as format 1 stated it, where more than its wording has changed since.

Its wording is in `locales/format1/`.
"""

from dataclasses import replace

from blockcite.evm.flags import LOOK_ALIKE_SYMBOL, Flag
from blockcite.language import Say
from blockcite.measures.transactions import NetChange, SwapLeg
from blockcite.measures.transfers import Transfer
from blockcite.runtime import Fact
from blockcite.runtime.facts import flagged


def as_format1(fact: Fact, say: Say) -> Fact:
    measure, is_negative = fact.measure, fact.value.startswith("-")
    match measure:
        case NetChange(holder=who):
            claim = say("the transfers seen give {who} a net gain of {value}", who=who)
            if is_negative:
                claim = say("the transfers seen give {who} a net loss of {value}", who=who)
            return _unsigned(fact, measure.placed(say, flagged(claim, measure.flags)))
        case SwapLeg():
            names = {"pool": measure.full_pool, "v": measure.version}
            claim = say("{pool} logged a {v} swap that took in {value}", **names)
            if is_negative:
                claim = say("{pool} logged a {v} swap that paid out {value}", **names)
            return _unsigned(fact, measure.placed(say, claim))
        case Transfer(flags=flags):
            older = tuple(
                LOOK_ALIKE_SYMBOL if f is Flag.IMITATES_KNOWN_SYMBOL else f for f in flags
            )
            return replace(fact, wording=flagged(replace(measure, flags=()).wording(say), older))
    return fact


def _unsigned(fact: Fact, wording: str) -> Fact:
    return replace(fact, wording=wording, value=fact.value.removeprefix("-"), display=None)
